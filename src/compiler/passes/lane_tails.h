// Sets aside a last branch of a scan's body, for rows to run one by one after their word has run on vectors.
#pragma once

#include <span>

#include "src/compiler/passes/lane_keys.h"

namespace tidepool::loop {

/// Whether rows may run their tails after later rows have run the rest.
bool can_defer(const Summary& turn);

/// `side` as a tail with no marker yet. It finds again those rows of `earlier` that it uses, which it can
/// only where their keys depend on nothing but the id.
std::optional<ScalarTail> as_tail(const Program& program, const Loop& scan, const IdFunctions& ids,
                                  std::span<const Find> earlier, const Block& side);

}  // namespace tidepool::loop
