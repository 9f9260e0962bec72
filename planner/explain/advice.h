// Finds changes to a schema that would make a routine cheaper, by planning it as if each had been made.
#pragma once

#include <functional>
#include <vector>

#include "planner/explain/explain.h"
#include "planner/planner.h"

namespace tidepool::planner {

/// The best change first. Each later one assumes those before it.
std::vector<Advice> advise(const Environment& environment, const sql::Symbols& symbols,
                           const std::function<RoutinePlan(const Environment&)>& plan);

}  // namespace tidepool::planner
