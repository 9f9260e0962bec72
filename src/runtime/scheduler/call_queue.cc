// Packs calls into one array, and runs them.
#include "tidepool/detail/call_queue.h"

#include <algorithm>

#include "src/runtime/scheduler/call_entries.h"

namespace tidepool::detail {

CallQueue::CallQueue(World& world) : world_(world), entries_(world.memory()) {}

Status CallQueue::push(std::uint32_t command, const std::byte* arguments) {
  const CommandCode& code = world_.program().commands[command];
  std::size_t bytes = sizeof(CallHeader) + code.argument_bytes + text_bytes(arguments, code.text_offsets);
  bytes = (bytes + alignof(CallHeader) - 1) / alignof(CallHeader) * alignof(CallHeader);
  std::byte* entry = entries_.extend(bytes);
  if (entry == nullptr) return world_.memory().exhausted("queued calls");
  store(entry, CallHeader{bytes, command});
  copy_text(arguments, code.text_offsets,
            std::copy_n(arguments, code.argument_bytes, entry + sizeof(CallHeader)));
  return {};
}

void CallQueue::erase(std::size_t begin, std::size_t end) {
  if (begin == end) return;
  std::copy(entries_.begin() + end, entries_.end(), entries_.begin() + begin);
  entries_.truncate(entries_.size() - (end - begin));
}

// The entry may have moved since it was queued, so its text cells are pointed at its text only now.
Status run_call(World& world, const CommandCode& command, std::byte* arguments) {
  point_at_text(arguments, command.text_offsets, arguments + command.argument_bytes);
  return command.run(command.context, world, arguments);
}

}  // namespace tidepool::detail
