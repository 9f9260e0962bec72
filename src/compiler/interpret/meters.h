// What each operator of a metered run did. At any moment the time is charged to one of them, or to none.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "src/compiler/ir/loop.h"

namespace tidepool::interpret {

class Meters {
 public:
  using Clock = std::chrono::steady_clock;
  struct Reading {
    std::uint64_t starts = 0;
    std::uint64_t rows = 0;
    std::uint64_t ends = 0;
    /// Without that of the operators around and below it.
    Clock::duration time{};
  };

  explicit Meters(std::uint32_t count = 0) : readings_(count) {}

  const Reading& operator[](std::uint32_t meter) const { return readings_[meter]; }

  void note(const loop::Mark& mark) {
    Reading& reading = readings_[mark.meter];
    reading.starts += mark.event == loop::Mark::Event::start ? 1 : 0;
    reading.rows += mark.event == loop::Mark::Event::row ? 1 : 0;
    reading.ends += mark.event == loop::Mark::Event::end ? 1 : 0;
    if (mark.charged == charged_) return;
    const Clock::time_point now = Clock::now();
    if (charged_ != loop::Mark::kNobody) readings_[charged_].time += now - since_;
    since_ = now;
    charged_ = mark.charged;
  }

 private:
  std::vector<Reading> readings_;
  std::uint32_t charged_ = loop::Mark::kNobody;
  Clock::time_point since_;
};

}  // namespace tidepool::interpret
