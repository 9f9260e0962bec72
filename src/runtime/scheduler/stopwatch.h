// Times the laps of a frame. Asking the system for the time costs more than a small system does, so on x86-64
// it reads the processor's own counter, once it has seen how fast that runs.
#pragma once

#include <chrono>
#include <cstdint>
#include <utility>

#include "src/base/platform/processor.h"

namespace tidepool::detail {

class Stopwatch {
 public:
  /// The nanoseconds since the last lap.
  std::uint64_t lap() {
    if (nanoseconds_per_tick_ == 0) [[unlikely]]
      return lap_by_clock();
    const std::int64_t now = processor_ticks();
    // The counter of another core may be a little behind.
    const std::int64_t elapsed = now - std::exchange(lap_ticks_, now);
    return elapsed > 0 ? static_cast<std::int64_t>(static_cast<double>(elapsed) * nanoseconds_per_tick_) : 0;
  }

 private:
  using Instant = std::chrono::steady_clock::time_point;

  std::uint64_t lap_by_clock();

  double nanoseconds_per_tick_ = 0;
  std::int64_t lap_ticks_ = 0;
  Instant lap_start_;
  /// An earlier reading of both, or 0 ticks.
  std::int64_t first_ticks_ = 0;
  Instant first_instant_;
};

}  // namespace tidepool::detail
