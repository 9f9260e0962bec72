// Checks that a logical plan keeps the rules that the rest of the planner relies on.
#pragma once

#include "planner/context.h"
#include "planner/logical/logical.h"
#include "tidepool/status.h"

namespace tidepool::planner {

/// Checks the plan's shape, that its tests are bools, and that it and the outputs of `pipeline`, whose plan
/// it is, read only what is in sight. It fails with the first broken rule.
Status verify(const Context& context, const sql::Pipeline& pipeline, const LogicalPlan& plan);

}  // namespace tidepool::planner
