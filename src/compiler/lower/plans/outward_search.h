// Lowers the search of a grid for the rows nearest to a point, as boxes that widen until the best rows are
// known.
#pragma once

#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

class OutwardSearch : OperatorLowering {
 public:
  /// `top` is the SortStep's.
  OutwardSearch(Pipelines& pipelines, const planner::Plan& top);

  /// `attempt` must start the best rows afresh and fill them from the plan that it is given. `worst_key` then
  /// gives the key of the worst of them, or infinite if there are too few.
  void repeat(const std::function<void(const planner::Plan&)>& attempt,
              const std::function<Expr()>& worst_key);
  /// Lowers the NearbyAccess, within an attempt.
  void add(const Body& consume);

 private:
  Expr reach_of(const Expr& key);

  const planner::Plan& top_;
  const planner::NearbyAccess& access_;
  /// How far the box reaches, and how many more rows the boxes may have before it gives up and leaves this
  /// section.
  Expr reach_;
  Expr rows_left_;
  loop::LabelId given_up_ = 0;
};

}  // namespace tidepool::lower
