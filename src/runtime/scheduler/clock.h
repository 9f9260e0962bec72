// Turns the host's elapsed time into fixed ticks, and keeps the counters that systems see.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "tidepool/frame.h"

namespace tidepool::detail {

Status check_time_scale(double scale);

class Clock {
 public:
  Clock(double fixed_step, std::uint32_t max_ticks) : fixed_step_(fixed_step), max_ticks_(max_ticks) {}

  double time_scale() const { return time_scale_; }
  void set_time_scale(double scale) { time_scale_ = scale; }

  /// Starts a frame that took `seconds` of real time, which is finite and not negative.
  void advance(double seconds, bool is_paused = false);
  /// Starts a frame of exactly one tick, and leaves the time that is carried over alone.
  void advance_one_tick();

  /// The ticks that this frame still owes, and the game time that it will never run.
  std::uint32_t ticks_due() const { return ticks_due_; }
  double dropped_seconds() const { return dropped_seconds_; }

  /// What a system of this phase sees.
  Frame time(Phase phase) const;

  void finish_tick();
  void finish_frame();
  /// Back to frame 0, at the same time scale.
  void reset();

  /// What lasts from one frame to the next.
  struct Position {
    double carried = 0;
    std::int64_t frames = 0;
    std::int64_t ticks = 0;

    /// For one that was read from bytes.
    bool is_sound() const {
      constexpr std::int64_t kMost = std::int64_t{1} << 62;
      return carried >= 0 && carried < 1 && frames >= 0 && frames < kMost && ticks >= 0 && ticks < kMost;
    }
  };
  Position position() const { return {carried_, frames_, ticks_}; }
  void move_to(const Position& position) {
    reset();
    carried_ = position.carried;
    frames_ = position.frames;
    ticks_ = position.ticks;
  }

  /// Passes `visit` each value that advancing changes, for a recording.
  template <class Visit>
  void each_value(Visit visit) {
    for (double* value : {&time_scale_, &carried_, &frame_seconds_, &dropped_seconds_}) visit(*value);
    visit(ticks_due_);
    visit(frames_);
    visit(ticks_);
  }

 private:
  double fixed_step_;
  std::uint32_t max_ticks_;
  double time_scale_ = 1;
  /// Game time since the last tick that is due, in ticks. Below 1.
  double carried_ = 0;
  double frame_seconds_ = 0;
  float unscaled_seconds_ = 0;
  double dropped_seconds_ = 0;
  std::uint32_t ticks_due_ = 0;
  std::int64_t frames_ = 0;
  std::int64_t ticks_ = 0;
};

}  // namespace tidepool::detail
