// Deals the statements of a loop's body out to the three parts of its Batches.
#pragma once

#include "src/compiler/ir/batches.h"
#include "src/compiler/passes/summary.h"

namespace tidepool::loop {

/// At worst every statement goes by row. It adds the variables that it needs to `program`. Empty if the
/// statements depend on each other in too long a chain.
std::optional<Batches> split_for_batches(const Catalog& catalog, Program& program, const Loop& loop,
                                         const Summary& summary);

}  // namespace tidepool::loop
