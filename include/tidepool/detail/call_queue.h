// The commands that the systems of the open frame have queued with `call`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/detail/memory.h"

namespace tidepool::detail {

class World;

/// It is empty between frames: WaitingCalls takes each frame's calls over when that frame ends.
class CallQueue {
 public:
  explicit CallQueue(World& world);

  /// Queues a copy of the arguments, with their text, for the command at this position of Program::commands.
  Status push(std::uint32_t command, const std::byte* arguments);

  bool empty() const { return entries_.empty(); }
  /// Calls lie between two such positions.
  std::size_t position() const { return entries_.size(); }
  void truncate(std::size_t position) { entries_.truncate(position); }
  void trim() { entries_.trim(); }
  /// Takes back the calls between two positions. Later ones move up.
  void erase(std::size_t begin, std::size_t end);
  /// In the form that each_call() reads.
  std::span<std::byte> entries() const { return {entries_.data(), entries_.size()}; }

 private:
  World& world_;
  Buffer<std::byte> entries_;
};

}  // namespace tidepool::detail
