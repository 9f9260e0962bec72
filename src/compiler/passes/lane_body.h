// Rewrites the body of a scan into the form that runs on vectors.
#pragma once

#include "src/compiler/passes/lane_check.h"

namespace tidepool::loop {

struct LaneBody {
  /// Of the form `whole`, if there is one.
  std::optional<Vectors> vectors;
  /// What keeps all of the body, or else its first scalar tail, off vectors.
  Obstacle obstacle;
};

/// It may add variables to the program. Lookups, sums into singletons and scalar tails are only for a
/// system's driver.
LaneBody lane_body_of(const Catalog& catalog, Program& program, const Loop& scan);

}  // namespace tidepool::loop
