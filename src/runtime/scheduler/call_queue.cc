// Packs calls into one array, and runs them.
#include "tidepool/detail/call_queue.h"

#include <algorithm>
#include <tuple>

#include "src/runtime/scheduler/call_entries.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

CallQueue::CallQueue(World& world) : world_(world), entries_(world.memory()) {
  for (const CommandCode& code : world.program().commands) commands_.push_back(share<CommandCode>(code));
}

std::uint32_t CallQueue::position_of(std::string_view signature) const {
  const auto is_it = [&](const Shared<CommandCode>& code) { return code->signature == signature; };
  return static_cast<std::uint32_t>(std::ranges::find_if(commands_, is_it) - commands_.begin());
}

// A report may still point at a command's name.
void CallQueue::revise(std::span<const CommandCode> commands) {
  for (const Shared<CommandCode>& code : commands_) code->is_removed = true;
  for (const CommandCode& code : commands) {
    const std::uint32_t position = position_of(code.signature);
    if (position == commands_.size()) commands_.push_back(share<CommandCode>(code));
    CommandCode& kept = *commands_[position];
    std::tie(kept.run, kept.context, kept.owner, kept.is_removed) =
        std::tuple(code.run, code.context, code.owner, false);
  }
}

Status removed_by_reload(std::string_view routine) {
  return {Code::not_found,
          concat("a reload has removed `", routine, "`; declare it again, or stop calling it")};
}

Status CallQueue::push(std::string_view signature, const std::byte* arguments) {
  const std::uint32_t position = position_of(signature);
  return position < commands_.size()
             ? push(position, arguments)
             : Status(Code::not_found, concat("the database has no command `", signature, "`"));
}

Status CallQueue::push(std::uint32_t command, const std::byte* arguments) {
  const CommandCode& code = *commands_[command];
  if (code.is_removed) return removed_by_reload(code.name);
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
