// Lowers the search of a grid for the rows nearest to a point, as boxes that widen until the best rows are
// known.
#pragma once

#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

class OutwardSearch : OperatorLowering {
 public:
  /// `power` is SortStep::reach_power.
  OutwardSearch(Pipelines& pipelines, double power) : OperatorLowering(pipelines), power_(power) {}

  /// Repeats `attempt`, which must lower the NearbyAccess and start its best rows afresh. It leaves
  /// `worst_key` as the key of the worst of them, or infinite if there are too few.
  void repeat(const Body& attempt, const Expr& worst_key);
  void add(const planner::NearbyAccess& node, const Body& consume);

 private:
  void search(const planner::NearbyAccess& node, const Body& consume);
  Expr reach_of(const Expr& key);

  double power_;
  /// How far the box reaches, in cells, and how many rows it has had.
  Expr cells_;
  Expr found_;
  /// Those of the table and its grid.
  Expr table_rows_;
  double cell_ = 1;
};

}  // namespace tidepool::lower
