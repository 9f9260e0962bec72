// Lowers the operator that workers share, as a program of its own whose rows the query then gathers.
#pragma once

#include <deque>

#include "src/compiler/lower/clauses/clauses.h"

namespace tidepool::lower {

class Parts {
 public:
  Parts(Lowering& whole, const sql::Routine& query, const planner::RoutinePlan& plans)
      : whole_(whole), query_(query), plans_(plans) {}

  /// Runs `rows` twice: as it is after workers have run the shared operator, and as it is on one thread.
  void lower(const Body& rows);

  /// Begins a part in which `input` is then to be lowered, with what this returns.
  Pipelines& start(const planner::Plan& input);
  /// Ends it. Returns the query's list of all the workers' `rows`, in the order of their stripes.
  const Scratch& hand_over(const Scratch& rows, std::uint32_t stripe_field);
  /// Both of those, for an operator whose rows are handed over as they are.
  void each_row(const planner::Plan& shared, const Needs& needs, const Body& consume);

 private:
  Lowering& whole_;
  const sql::Routine& query_;
  const planner::RoutinePlan& plans_;
  std::deque<Lowering> parts_;
  std::deque<Scratch> gathered_;
  std::vector<loop::Gather> gathers_;
  bool can_share_ = true;
};

}  // namespace tidepool::lower
