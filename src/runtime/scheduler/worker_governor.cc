// The trials, and their verdicts.
#include "src/runtime/scheduler/worker_governor.h"

#include <algorithm>

namespace tidepool::detail {

double WorkerGovernor::recent_cost() const {
  std::array<double, kTimedFrames> sorted = costs_;
  std::ranges::sort(sorted);
  return sorted[kTimedFrames / 2];
}

void WorkerGovernor::note(const FrameReport& frame, std::uint32_t workers) {
  // A trial must be too short for a player to see, even if one thread does all that the workers did.
  constexpr std::uint64_t kLongestNanosecondsAlone = 2'000'000;
  if (frame.nanoseconds * (works_alone() ? 1 : workers) > kLongestNanosecondsAlone) {
    prefers_alone_ = false;
    frames_ = 0;
    return;
  }
  std::uint64_t rows = 1;
  for (const SystemReport& system : frame.systems) rows += system.rows;
  costs_[frames_++ % kTimedFrames] = static_cast<double>(frame.nanoseconds) / static_cast<double>(rows);
  if (frames_ == wait_) usual_cost_ = recent_cost();
  if (frames_ < wait_ + kTrialFrames) return;
  const bool switches = recent_cost() < usual_cost_;
  prefers_alone_ = prefers_alone_ != switches;
  wait_ = switches ? kShortestWait : std::min(2 * wait_, kLongestWait);
  frames_ = 0;
}

}  // namespace tidepool::detail
