// Lets the planner fold constants with the interpreter's own arithmetic.
#pragma once

#include "planner/planner.h"

namespace tidepool::compiler {

/// The same environment, with an evaluator.
planner::Environment with_folding(planner::Environment environment);

}  // namespace tidepool::compiler
