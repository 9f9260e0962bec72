// The bytes of queued calls: each is a header, a record of arguments, and then the text of those arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/detail/program.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {

struct alignas(Memory::kDefaultAlignment) CallHeader {
  /// The distance to the next call.
  std::size_t bytes = 0;
  std::uint32_t command = 0;
};

/// Calls `visit(command, arguments)` for each call in order, until that returns false.
template <class Visit>
void each_call(const CallQueue& queue, std::span<std::byte> entries, Visit visit) {
  while (!entries.empty()) {
    const auto header = load<CallHeader>(entries.data());
    if (!visit(queue.command(header.command), entries.data() + sizeof(CallHeader))) return;
    entries = entries.subspan(header.bytes);
  }
}

/// Runs one of those, as a transaction of its own or a savepoint.
Status run_call(World& world, const CommandCode& command, std::byte* arguments);

Status removed_by_reload(std::string_view routine);

}  // namespace tidepool::detail
