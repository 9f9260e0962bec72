// The time that a system sees, and the report of what a frame did.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/status.h"

namespace tidepool {

/// The values of `@dt`, `@fixed_dt`, `@alpha`, `@frame` and `@fixed_tick`.
struct Frame {
  /// The frame's seconds of game time: scaled, less any that were dropped. In `fixed_update`, the fixed step.
  float dt = 0;
  float fixed_dt = 0;
  /// How far game time has run past the last tick, as a fraction of a tick, for interpolation.
  float alpha = 0;
  /// The frames and the ticks that have finished.
  std::int64_t frame = 0;
  std::int64_t fixed_tick = 0;
  /// The seconds that the host gave for this frame, whatever the time scale and the phase. A step's are one
  /// tick's. It is for menus and cameras, and is no part of a recording.
  float unscaled_dt = 0;
};

/// One system's share of a frame, summed over its runs.
struct SystemReport {
  std::string_view name;
  Phase phase = Phase::update;
  std::uint32_t runs = 0;
  std::uint64_t nanoseconds = 0;
  std::uint64_t rows = 0;
  std::uint64_t allocated_bytes = 0;
  /// The failure that disabled it in this frame, under OnFault::disable_system.
  Status fault;
};

/// The boundaries that ended one phase, summed over a frame.
struct BoundaryReport {
  Phase phase = Phase::update;
  std::uint64_t nanoseconds = 0;
  /// The effects that were played, and those dropped because their target was gone.
  std::uint64_t effects = 0;
  std::uint64_t dropped_effects = 0;
  std::uint64_t allocated_bytes = 0;
};

/// What became of the commands that systems queued with `call`.
struct CallsReport {
  struct Failure {
    std::string_view command;
    Status status;
    /// The frame that queued it, which is an earlier one if it had to wait.
    std::int64_t frame = 0;
  };
  std::uint32_t succeeded = 0;
  /// In the order queued. Each has changed nothing, and is in the log too.
  std::vector<Failure> failures;
};

/// What one finished frame did. The first frame's report includes `startup`.
struct FrameReport {
  /// The frame's number, or -1 before any has finished.
  std::int64_t frame = -1;
  std::uint32_t fixed_ticks = 0;
  /// Game time that was thrown away because of Options::max_fixed_steps.
  double dropped_seconds = 0;
  /// The totals of `systems` and `boundaries`.
  std::uint64_t nanoseconds = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t dropped_effects = 0;
  std::uint32_t faults = 0;
  /// In running order.
  std::vector<SystemReport> systems;
  /// One for each Phase.
  std::vector<BoundaryReport> boundaries;
  CallsReport calls;
};

}  // namespace tidepool
