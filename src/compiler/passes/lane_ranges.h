// Fits a body on vectors into lanes of one or two bytes, where the ranges of its values allow.
#pragma once

#include "src/compiler/passes/lane_keys.h"

namespace tidepool::loop {

/// Rewrites the body of a system's driver, or leaves it as it is. It may add variables to the program.
void fit_small_lanes(const Catalog& catalog, Program& program, const IdFunctions& ids, Vectors& vectors);

}  // namespace tidepool::loop
