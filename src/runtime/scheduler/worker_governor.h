// Decides whether short frames had better run on one thread. Where each worker has little to do, moving rows
// between the cores' caches can cost more than it saves, and how much depends on the machine.
#pragma once

#include <array>
#include <cstdint>

#include "tidepool/frame.h"

namespace tidepool::detail {

/// Now and then it tries a few frames the other way, and keeps whichever took less time for each row.
class WorkerGovernor {
 public:
  /// For the next frame.
  bool works_alone() const { return prefers_alone_ != is_trying(); }
  /// Takes each finished frame's report.
  void note(const FrameReport& frame, std::uint32_t workers);

 private:
  /// A trial's first frames refill the caches, and do not count.
  static constexpr std::uint32_t kTrialFrames = 8;
  static constexpr std::uint32_t kTimedFrames = 5;
  static constexpr std::uint32_t kShortestWait = 16;
  static constexpr std::uint32_t kLongestWait = 256;

  bool is_trying() const { return frames_ >= wait_; }
  double recent_cost() const;

  bool prefers_alone_ = false;
  /// The frames since the last verdict, and how many come before the next trial.
  std::uint32_t frames_ = 0;
  std::uint32_t wait_ = kShortestWait;
  /// Nanoseconds for each row: of the last frames, and the median of those before the trial.
  std::array<double, kTimedFrames> costs_{};
  double usual_cost_ = 0;
};

}  // namespace tidepool::detail
