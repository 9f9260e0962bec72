// The fixed-step accumulator.
#include "src/runtime/scheduler/clock.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tidepool::detail {

Status check_time_scale(double scale) {
  if (std::isfinite(scale) && scale >= 0) return {};
  return {Code::invalid_argument, "a time scale must be finite and not negative"};
}

void Clock::advance(double seconds, bool is_paused) {
  // 7 ms and 3 ms must make a 10 ms tick, though their sum in binary may fall just short.
  constexpr double kRoundingSlack = 1e-6;
  constexpr double kLongestFrame = std::numeric_limits<float>::max();
  unscaled_seconds_ = static_cast<float>(std::min(seconds, kLongestFrame));
  frame_seconds_ = is_paused ? 0 : std::min(seconds * time_scale_, kLongestFrame);
  const double carried_before = carried_;
  const double elapsed = carried_ + frame_seconds_ / fixed_step_;
  const double whole = std::floor(elapsed + kRoundingSlack);
  carried_ = std::max(elapsed - whole, 0.0);
  ticks_due_ = static_cast<std::uint32_t>(std::min<double>(whole, max_ticks_));
  dropped_seconds_ = (whole - ticks_due_) * fixed_step_;
  if (dropped_seconds_ > 0) frame_seconds_ = (ticks_due_ + carried_ - carried_before) * fixed_step_;
}

void Clock::advance_one_tick() {
  frame_seconds_ = fixed_step_;
  unscaled_seconds_ = static_cast<float>(fixed_step_);
  ticks_due_ = 1;
  dropped_seconds_ = 0;
}

Frame Clock::time(Phase phase) const {
  const double dt = phase == Phase::fixed_update ? fixed_step_ : phase == Phase::startup ? 0 : frame_seconds_;
  return {
      static_cast<float>(dt), static_cast<float>(fixed_step_), static_cast<float>(carried_), frames_, ticks_,
      unscaled_seconds_};
}

void Clock::finish_tick() {
  ++ticks_;
  if (ticks_due_ != 0) --ticks_due_;
}

void Clock::finish_frame() {
  ++frames_;
  ticks_due_ = 0;
}

void Clock::reset() {
  carried_ = frame_seconds_ = dropped_seconds_ = 0;
  unscaled_seconds_ = 0;
  frames_ = ticks_ = 0;
}

}  // namespace tidepool::detail
