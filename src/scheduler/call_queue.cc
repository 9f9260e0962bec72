// Packs calls into one array, and runs them.
#include "tidepool/detail/call_queue.h"

#include <algorithm>

#include "tidepool/detail/program.h"
#include "tidepool/detail/saved_table.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

struct alignas(Memory::kDefaultAlignment) Header {
  std::size_t bytes = 0;
  std::uint32_t command = 0;
};

// Whether the same writes may succeed later.
bool is_passing(const Status& failure) { return failure.code() == Code::busy || failure.code() == Code::io; }

}  // namespace

CallQueue::CallQueue(World& world) : world_(world), entries_(world.memory()) {}

Status CallQueue::push(std::uint32_t command, const std::byte* arguments) {
  const CommandCode& code = world_.program().commands[command];
  std::size_t bytes = sizeof(Header) + code.argument_bytes;
  for (const std::uint32_t offset : code.text_offsets)
    bytes += load<TextCell>(arguments + offset).view().size();
  bytes = (bytes + alignof(Header) - 1) / alignof(Header) * alignof(Header);
  std::byte* entry = entries_.extend(bytes);
  if (entry == nullptr) return world_.memory().exhausted("queued calls");
  store(entry, Header{bytes, command});
  auto* end = std::copy_n(arguments, code.argument_bytes, entry + sizeof(Header));
  for (const std::uint32_t offset : code.text_offsets) {
    const std::string_view text = load<TextCell>(arguments + offset).view();
    end = std::copy_n(reinterpret_cast<const std::byte*>(text.data()), text.size(), end);
  }
  return {};
}

Status CallQueue::run(CallsReport& report) {
  Status status = run_all(report);
  if (!status) report.succeeded = 0;
  if (!status && is_passing(status)) {
    report.failures.clear();
  } else {
    entries_.clear();
  }
  waiting_ = entries_.size();
  return status;
}

Status CallQueue::run_all(CallsReport& report) {
  Transaction all(world_);
  TIDEPOOL_TRY(all.status());
  for (std::size_t position = 0; position < entries_.size();) {
    const auto header = load<Header>(entries_.data() + position);
    Status status = run_one(header.command, entries_.data() + position + sizeof(Header));
    if (is_passing(status)) return status;
    if (status) {
      ++report.succeeded;
    } else {
      report.failures.push_back({world_.program().commands[header.command].name, std::move(status)});
    }
    position += header.bytes;
  }
  return all.commit();
}

Status CallQueue::run_one(std::uint32_t command, std::byte* arguments) {
  const CommandCode& code = world_.program().commands[command];
  const char* text = reinterpret_cast<const char*>(arguments + code.argument_bytes);
  for (const std::uint32_t offset : code.text_offsets) {
    const std::size_t size = load<TextCell>(arguments + offset).view().size();
    store(arguments + offset, TextCell::of({std::exchange(text, text + size), size}));
  }
  return code.run(code.context, world_, arguments);
}

}  // namespace tidepool::detail
