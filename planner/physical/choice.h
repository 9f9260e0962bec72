// Gives a compiled query a second plan, where its best driver depends on row counts that only the call knows.
#pragma once

#include <functional>

#include "planner/context.h"
#include "planner/physical/physical.h"

namespace tidepool::planner {

/// Plans the query afresh.
using Replan = std::function<Plan(const Statistics&, const Rules&)>;

std::optional<Alternative> find_alternative(const Context& context, const Plan& chosen, const Replan& replan);

}  // namespace tidepool::planner
