// Runs a test on generated code's scalar loops, and then on each vector target that this processor has.
#pragma once

#include <hwy/targets.h>

#include <cstdint>
#include <string>

namespace tidepool::testing {

/// Calls `run(name, force_scalar)`.
template <class Run>
void on_each_target(Run run) {
  run(std::string("scalar"), true);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    run(std::string(hwy::TargetName(target)), false);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace tidepool::testing
