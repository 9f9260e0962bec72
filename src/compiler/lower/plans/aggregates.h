// Lowers the operators that make one row of many.
#pragma once

#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

class Aggregates : OperatorLowering {
 public:
  using OperatorLowering::OperatorLowering;

  void add(const sql::Aggregate& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::DenseAggregate& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::RowCount& node, const Body& consume);
};

}  // namespace tidepool::lower
