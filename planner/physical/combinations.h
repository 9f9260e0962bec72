// Plans the operators that take whole inputs: set operations, and right and full joins.
#pragma once

#include <vector>

#include "planner/context.h"
#include "planner/physical/physical.h"

namespace tidepool::planner {

double rows_of_loop(const Plan& seed);
Plan plan_combination(const Context& context, const SetChain& chain, std::vector<Plan> inputs);
Plan plan_combination(const Context& context, const OuterPairing& pairing, std::vector<Plan> inputs);

}  // namespace tidepool::planner
