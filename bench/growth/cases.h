// Jobs whose cost must grow no faster than their input.
#pragma once

#include <span>

namespace bench {

struct GrowthCase {
  const char* name = nullptr;
  /// It is run at this size, and at ten times that.
  int size = 0;
  /// Sets the job up, does it, and checks the outcome. Gives the seconds of the job alone.
  double (*run)(int size) = nullptr;
};

std::span<const GrowthCase> growth_cases();

}  // namespace bench
