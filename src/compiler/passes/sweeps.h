// Finds the searches of a grid that only count and sum, which can run on vectors over its arrays.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

/// How to run one loop over BoxRows as a detail::Sweep. It points into the program.
struct SweepPlan {
  /// A cell that the body reads from the loop's row, or from a shadow of it.
  struct Input {
    RowId row = 0;
    Cell cell;
    /// Where the grid holds it. Otherwise it is carried.
    std::optional<std::uint32_t> axis;
  };

  const Loop* loop = nullptr;
  std::vector<Input> inputs;
  /// The loop's row and its shadows.
  std::set<RowId> rows;
  /// What each Assign adds to its variable: a float32, an integer that fits an int32, or null for 1.
  std::map<const Assign*, Expr> terms;
  /// The statements that have no part in the vector form.
  std::set<const Statement*> skipped;

  std::size_t carried() const;
};

std::vector<SweepPlan> plan_sweeps(const Catalog& catalog, const Program& program);

/// Whether the driver is a scan of the sweep's own table whose rows may come in any order, and so in cell
/// order, where each search finds in the cache what the last one read.
bool may_go_by_cell(const Catalog& catalog, const Program& program, const SweepPlan& sweep);

}  // namespace tidepool::loop
