// The commands that systems have queued with `call`, and the transaction that runs them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tidepool/detail/memory.h"
#include "tidepool/frame.h"

namespace tidepool::detail {

class World;

class CallQueue {
 public:
  explicit CallQueue(World& world);

  /// Queues a copy of the arguments, with their text, for the command at this position of Program::commands.
  Status push(std::uint32_t command, const std::byte* arguments);

  bool empty() const { return entries_.empty(); }
  /// truncate() takes back what was queued since position().
  std::size_t position() const { return entries_.size(); }
  void truncate(std::size_t position) { entries_.truncate(position); }
  /// Takes back every call but those that wait for a second try.
  void drop_new() { truncate(waiting_); }

  /// Runs the calls in order, in one transaction with a savepoint each, and reports on them. If the save is
  /// busy or its disk fails, nothing has happened and they all wait for the next run().
  Status run(CallsReport& report);

 private:
  Status run_all(CallsReport& report);
  Status run_one(std::uint32_t command, std::byte* arguments);

  World& world_;
  /// Each is a header, a record of arguments and their text.
  Buffer<std::byte> entries_;
  std::size_t waiting_ = 0;
};

}  // namespace tidepool::detail
