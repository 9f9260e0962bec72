// Finds the walks down a hierarchy that may go in id order whenever each parent's id is below its children's.
// One pass over the chunks then takes the place of a pass for each depth.
#pragma once

#include <optional>
#include <set>

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

struct Descent {
  /// The loop over one depth's rows, and its row.
  const Loop* level = nullptr;
  RowId node = 0;
  /// The rows that are the node's parent in its own table.
  std::set<RowId> parents;
};

/// Gives one if `depths` is a system's loop over them from the roots down, whose body only writes its own
/// entity from that and its parent. The result points into `depths`.
std::optional<Descent> plan_descent(const Catalog& catalog, const Program& program, const Loop& depths);

}  // namespace tidepool::loop
