// Counts the calls of the global `operator new`, in a program that links allocations.cc.
#pragma once

#include <cstdint>

namespace tidepool::testing {

std::uint64_t allocations();

}  // namespace tidepool::testing
