// Answers a sort by distance and a `take` with a search of a grid, outward from the centre.
#pragma once

#include "planner/physical/physical.h"

namespace tidepool::planner {

/// `plan` is that of the first step of `logical`. It is left as it is unless a scan of a table with a grid
/// drives it.
void consider_nearest(const Context& context, const LogicalPlan& logical, Plan& plan);

}  // namespace tidepool::planner
