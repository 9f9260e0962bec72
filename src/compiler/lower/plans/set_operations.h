// Lowers chains of `union`, `intersect` and `except`.
#pragma once

#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

class SetOperations : OperatorLowering {
 public:
  using OperatorLowering::OperatorLowering;

  void add(const planner::SetChain& node, const planner::Plan& plan, const Needs& needs, const Body& consume);

 private:
  void append_inputs(const planner::SetChain& node, const planner::Plan& plan, const Needs& needs,
                     const Body& consume);
  void combine_bitmaps(const planner::SetChain& node, const planner::Plan& plan, const Body& consume);
  void add_loop(const planner::SetChain& node, const planner::Plan& plan, const Body& consume);
  void define_row(const std::vector<sql::VariableId>& variables, const std::vector<sql::Expr>& values,
                  const Needs& needs);
};

}  // namespace tidepool::lower
