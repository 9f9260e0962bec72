// Chooses the part of a query that workers share.
#pragma once

#include "planner/physical/physical.h"

namespace tidepool::planner {

/// Sets Plan::is_shared on the operator where workers would save the most, if they would save much.
void share_costliest_scan(const Context& context, const sql::Query& query, RoutinePlan& plans);

/// The operator whose rows workers divide, where they share `plan`.
const Plan& striped_in(const Plan& plan);

}  // namespace tidepool::planner
