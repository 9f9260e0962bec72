// Laps by the system's clock, which also measure the processor's counter against it.
#include "src/runtime/scheduler/stopwatch.h"

namespace tidepool::detail {

std::uint64_t Stopwatch::lap_by_clock() {
  // Readings that are this close, and this far apart, give the rate to within a part in a thousand.
  constexpr std::int64_t kMostTicksForReading = 2000;
  constexpr std::chrono::milliseconds kShortestSpan{2};
  // The machine may sleep during a longer one, and then the two need not both run.
  constexpr std::chrono::milliseconds kLongestSpan{500};

  const std::int64_t before = processor_ticks();
  const Instant now = std::chrono::steady_clock::now();
  lap_ticks_ = processor_ticks();
  const std::chrono::duration<double, std::nano> span = now - first_instant_;
  if (lap_ticks_ != 0 && lap_ticks_ - before <= kMostTicksForReading) {
    if (first_ticks_ == 0 || lap_ticks_ <= first_ticks_ || span > kLongestSpan) {
      first_ticks_ = lap_ticks_;
      first_instant_ = now;
    } else if (span >= kShortestSpan) {
      nanoseconds_per_tick_ = span.count() / static_cast<double>(lap_ticks_ - first_ticks_);
    }
  }
  return static_cast<std::uint64_t>(std::chrono::nanoseconds(now - std::exchange(lap_start_, now)).count());
}

}  // namespace tidepool::detail
