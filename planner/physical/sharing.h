// Chooses the part of a query that workers share.
#pragma once

#include "planner/physical/physical.h"

namespace tidepool::planner {

/// Sets Plan::is_shared on the operator where workers would save the most, if they would save much.
void share_costliest_scan(const Context& context, const sql::Query& query, RoutinePlan& plans);

/// The scan of a table or a domain whose rows `plan` passes on one by one, or null.
const Plan* streamed_scan(const Plan& plan);

}  // namespace tidepool::planner
