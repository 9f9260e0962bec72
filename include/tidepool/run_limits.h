// Bounds on one run of a statement that was given as text.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tidepool {

/// A run that passes one of these fails with Code::limit_exceeded. 0 is no limit.
struct RunLimits {
  /// In steps. Visiting, sorting or giving one row is a step, which takes some nanoseconds.
  std::uint64_t work = 100'000'000;
  /// The bytes of its sorts, hash tables and text, of the rows that it returns, and of those that it inserts.
  std::size_t memory = std::size_t{64} << 20;
  /// While this is true, a run fails with Code::interrupted, within a few thousand steps or at the end of a
  /// sort. Any thread or a signal handler may set it. Tidepool never clears it.
  const std::atomic<bool>* interrupt = nullptr;
};

}  // namespace tidepool
