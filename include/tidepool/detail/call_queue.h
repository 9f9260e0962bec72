// The commands that the systems of the open frame have queued with `call`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tidepool/detail/memory.h"
#include "tidepool/detail/pointers.h"

namespace tidepool::detail {

class World;
struct CommandCode;

/// It is empty between frames: WaitingCalls takes each frame's calls over when that frame ends.
class CallQueue {
 public:
  explicit CallQueue(World& world);

  /// Queues a copy of the arguments, with their text, for the command at this position of Program::commands.
  Status push(std::uint32_t command, const std::byte* arguments);
  /// The same by CommandCode::signature, for code that may be newer than the program.
  Status push(std::string_view signature, const std::byte* arguments);

  /// The program's come first. A reload moves none, so the calls that wait stay good.
  const CommandCode& command(std::uint32_t position) const { return *commands_[position].get(); }
  void revise(std::span<const CommandCode> commands);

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
  std::uint32_t position_of(std::string_view signature) const;

  World& world_;
  std::vector<Shared<CommandCode>> commands_;
  Buffer<std::byte> entries_;
};

}  // namespace tidepool::detail
