// Keeps the times of the last frames, for reports and traces.
#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "tidepool/frame.h"

namespace tidepool::detail {

class FrameLog {
 public:
  static constexpr std::size_t kFrames = 300;

  struct Entry {
    std::int64_t frame = 0;
    std::chrono::steady_clock::time_point start;
    /// For each system of a FrameReport, and then for each boundary.
    std::span<const float> nanoseconds;
  };

  /// Starts afresh, with all the memory that add() needs for reports of this shape.
  void reserve(const FrameReport& shape) {
    parts_ = shape.systems.size() + shape.boundaries.size();
    nanoseconds_.resize(kFrames * parts_);
    entries_.resize(kFrames);
    clear();
  }

  void open_frame() { start_ = std::chrono::steady_clock::now(); }
  void add(const FrameReport& report) {
    const std::size_t place = added_++ % kFrames;
    entries_[place] = {report.frame, start_};
    float* part = &nanoseconds_[place * parts_];
    for (const SystemReport& system : report.systems) *part++ = to_float(system.nanoseconds);
    for (const BoundaryReport& boundary : report.boundaries) *part++ = to_float(boundary.nanoseconds);
  }
  void clear() { added_ = 0; }

  std::size_t size() const { return added_ < kFrames ? added_ : kFrames; }
  /// The oldest comes first.
  Entry operator[](std::size_t position) const {
    const std::size_t place = (added_ - size() + position) % kFrames;
    return {entries_[place].frame, entries_[place].start,
            std::span(nanoseconds_).subspan(place * parts_, parts_)};
  }

 private:
  // Converting a signed number is one instruction.
  static float to_float(std::uint64_t count) { return static_cast<float>(static_cast<std::int64_t>(count)); }

  std::vector<float> nanoseconds_;
  /// Their spans are left empty, so that a log can be copied.
  std::vector<Entry> entries_;
  std::size_t parts_ = 0;
  std::size_t added_ = 0;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace tidepool::detail
