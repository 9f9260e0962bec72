// Carries the text of recorded rows in the stream of effects.
#include "tidepool/detail/command_buffer.h"

namespace tidepool::detail {
namespace {

std::span<const std::uint32_t> captured_text(Effect& effect, const Table& table) {
  return effect.kind == EffectKind::merge ? effect.merge(table).text_offsets
                                          : std::span<const std::uint32_t>();
}

// Where the captures are, or for another effect where its text starts.
std::byte* after_record(Effect& effect, const Table& table) {
  return effect.captures(table) - (effect.kind == EffectKind::merge ? 0 : Effect::kMergeBytes);
}

}  // namespace

Status CommandBuffer::keep_text(const Table& table, std::byte* record) {
  const auto position = static_cast<std::size_t>(record - stream_.data()) - sizeof(Effect);
  const std::span<const std::uint32_t> offsets = table.layout().text_offsets;
  const std::span<const std::uint32_t> captured = captured_text(at(position), table);
  Status status = check_text_sizes(table.info(), table.layout(), record);
  const std::size_t bytes =
      text_bytes(record, offsets) + text_bytes(after_record(at(position), table), captured);
  if (bytes == 0) return status;
  std::byte* const text =
      status.ok() && bytes <= UINT32_MAX - at(position).size ? stream_.extend(bytes) : nullptr;
  if (text == nullptr) {
    discard_from(position);
    return status.ok() ? out_of_memory() : status;
  }
  Effect& effect = at(position);
  copy_text(after_record(effect, table), captured, copy_text(effect.record(), offsets, text));
  effect.size += static_cast<std::uint32_t>(bytes);
  return {};
}

void Effect::point_at_own_text(const Table& table) {
  const std::span<const std::uint32_t> captured = captured_text(*this, table);
  if (table.layout().text_offsets.empty() && captured.empty()) return;
  std::byte* const tail = after_record(*this, table);
  const std::byte* const text = tail + (kind == EffectKind::merge ? padded(merge(table).capture_size) : 0);
  point_at_text(tail, captured, point_at_text(record(), table.layout().text_offsets, text));
}

}  // namespace tidepool::detail
