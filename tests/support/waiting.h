// Waits for another thread or process, but never for ever.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace tidepool::testing {

/// Far longer than any wait takes on a loaded machine under a sanitizer.
inline constexpr std::chrono::seconds kPatience{100};

template <class Condition>
[[nodiscard]] bool becomes_true(const Condition& condition, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

/// Ends the program if the condition stays false, since the threads that it waits for could not be joined.
template <class Condition>
void wait_until(const Condition& condition, const char* file = __builtin_FILE(),
                int line = __builtin_LINE()) {
  if (becomes_true(condition, kPatience)) return;
  std::fprintf(stderr, "%s:%d: waited in vain\n", file, line);
  std::abort();
}

}  // namespace tidepool::testing
