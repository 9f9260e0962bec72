// Cuts a driver's rows into even parts.
#pragma once

#include <bit>

#include "tidepool/detail/run.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {

inline std::uint64_t words_of(const Table& table) {
  const std::span<const Chunk* const> chunks = table.chunks();
  return chunks.empty() ? 0 : (chunks.size() - 1) * kChunkWords + std::bit_width(chunks.back()->used);
}

/// Cuts at the first id, or with no table the first position, of each of `slices` even parts.
inline Slice nth_slice(const Table* table, std::uint64_t units, std::uint32_t slice, std::uint32_t slices) {
  const auto start_of = [&](std::uint32_t part) -> std::uint32_t {
    if (part == 0 || part == slices) return part == 0 ? 0 : Slice::kEnd;
    const auto unit = static_cast<std::uint32_t>(units * part / slices);
    return table == nullptr
               ? unit
               : table->chunks()[unit / kChunkWords]->first_id() + unit % kChunkWords * kWordRows;
  };
  return {start_of(slice), start_of(slice + 1)};
}

}  // namespace tidepool::detail
