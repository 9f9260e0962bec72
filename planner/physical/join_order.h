// Chooses the order of a logical plan's joins, and a method and an access path for each.
#pragma once

#include <vector>

#include "planner/context.h"
#include "planner/physical/physical.h"

namespace tidepool::planner {

/// Plans the relations and conditions of `logical`. `inputs` holds, for each relation that is not a
/// table, the plan that produces it. `read_later` is what is read of the joined rows, and only affects costs.
Plan plan_joins(const Context& context, const LogicalPlan& logical, const std::vector<Plan>& inputs,
                const References& read_later);

}  // namespace tidepool::planner
