// Adds a batch's rows to scratch buffers, in order.
#include <algorithm>

#include "src/compiler/interpret/primitives.h"
#include "src/compiler/interpret/signatures.h"

namespace tidepool::interpret {
namespace {

using detail::RowHashTable;
using As = loop::Append::As;

template <class Buffer>
bool append_rows(const Step& step, Batch& batch) {
  auto& buffer = batch.machine->buffer<Buffer>(step.rows.number);
  const Results<std::uint32_t> keys(*step.result);
  const Values<std::conditional_t<std::is_same_v<Buffer, detail::RowsById>, std::uint32_t, std::uint64_t>>
      given(*step.operands[0]);
  for (const std::uint32_t lane : batch.lanes_of(*step.guard)) {
    const std::byte* row = nullptr;
    if constexpr (std::is_same_v<Buffer, detail::IntegerSet>) {
      row = buffer.add_member(static_cast<std::int64_t>(given[lane]));
    } else if constexpr (std::is_same_v<Buffer, detail::RowsById>) {
      keys.set(lane, given[lane]);
      row = buffer.append_for(given[lane]);
    } else if constexpr (std::is_same_v<Buffer, RowHashTable>) {
      keys.set(lane, buffer.size());
      row = buffer.append(given[lane]);
    } else {
      keys.set(lane, buffer.size());
      row = buffer.append();
    }
    if (row == nullptr) [[unlikely]]
      return batch.machine->lack_scratch();
  }
  return true;
}

bool has_part(const std::byte* row, const Grouping::Part& part, std::uint32_t lane) {
  return with_size(part.size, [&]<class T>(T) {
    using Compared = std::conditional_t<std::is_arithmetic_v<T>, T, std::string_view>;
    return read_value<Compared>(row + part.offset) == Values<Compared>(*part.values)[lane];
  });
}

// Returns kEnd when out of memory.
std::uint32_t find_or_append(RowHashTable& buffer, std::uint64_t hash, const Grouping& grouping,
                             std::uint32_t lane) {
  for (std::uint32_t at = buffer.first(hash); at != RowHashTable::kEnd; at = buffer.next(at)) {
    const auto is_equal = [&](const Grouping::Part& part) { return has_part(buffer.at(at), part, lane); };
    if (std::all_of(grouping.key.begin(), grouping.key.end(), is_equal)) return at;
  }
  std::byte* row = buffer.append(hash);
  if (row == nullptr) return RowHashTable::kEnd;
  // A later lane of the same batch may have the same key.
  for (const Grouping::Part& part : grouping.key)
    with_size(part.size,
              [&]<class T>(T) { detail::store(row + part.offset, Values<T>(*part.values)[lane]); });
  set_lane(*grouping.is_new, lane);
  return buffer.size() - 1;
}

}  // namespace

Primitive append_primitive(As as) {
  switch (as) {
    case As::hashed: return append_rows<RowHashTable>;
    case As::shadow: return append_rows<detail::RowsById>;
    case As::member: return append_rows<detail::IntegerSet>;
    default: return append_rows<detail::RowList>;
  }
}

bool group_rows(const Step& step, Batch& batch) {
  const auto& grouping = *static_cast<const Grouping*>(step.details);
  auto& buffer = batch.machine->buffer<RowHashTable>(step.rows.number);
  const std::span<const std::uint32_t> heads = buffer.dense().heads;
  const Values<std::uint64_t> hashes(*step.operands[0]);
  const Values<std::uint64_t> places(*step.operands[1]);
  const Results<std::uint32_t> keys(*step.result);
  batch.clear(*grouping.is_new);
  for (const std::uint32_t lane : batch.lanes_of(*step.guard)) {
    const std::uint64_t place = places[lane];
    std::uint32_t key =
        place < heads.size() ? heads[place] : find_or_append(buffer, hashes[lane], grouping, lane);
    if (key == RowHashTable::kEnd) {
      key = buffer.size();
      if (place >= heads.size() || buffer.append_at(place) == nullptr) return batch.machine->lack_scratch();
      set_lane(*grouping.is_new, lane);
    }
    keys.set(lane, key);
  }
  return true;
}

}  // namespace tidepool::interpret
