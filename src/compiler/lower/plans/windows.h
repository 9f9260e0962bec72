// Lowers the operator that computes window functions.
#pragma once

#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

class Windows : OperatorLowering {
 public:
  using OperatorLowering::OperatorLowering;

  void add(const planner::WindowStep& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
};

}  // namespace tidepool::lower
