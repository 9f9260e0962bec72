// Cuts a driver's rows into even parts.
#pragma once

#include <bit>
#include <utility>
#include <vector>

#include "tidepool/detail/run.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {

inline std::uint64_t words_of(const Table& table) {
  const std::span<const Chunk* const> chunks = table.chunks();
  return chunks.empty() ? 0 : (chunks.size() - 1) * kChunkWords + std::bit_width(chunks.back()->used);
}

/// The first id of a table's nth word, or with no table the nth position.
inline std::uint32_t start_of_unit(const Table* table, std::uint64_t unit) {
  return static_cast<std::uint32_t>(table == nullptr ? unit
                                                     : table->chunks()[unit / kChunkWords]->first_id() +
                                                           unit % kChunkWords * kWordRows);
}

/// One of `slices` even parts of a table's words, or with no table of some positions.
inline Slice nth_slice(const Table* table, std::uint64_t units, std::uint32_t slice, std::uint32_t slices) {
  return {slice == 0 ? 0 : start_of_unit(table, units * slice / slices),
          slice + 1 == slices ? Slice::kEnd : start_of_unit(table, units * (slice + 1) / slices)};
}

/// The same part, cut again at each multiple of `piece_units`.
inline void cut_slice(const Table* table, std::uint64_t units, std::uint32_t slice, std::uint32_t slices,
                      std::uint64_t piece_units, std::vector<Slice>& pieces) {
  pieces.assign(1, nth_slice(table, units, slice, slices));
  for (std::uint64_t unit = (units * slice / slices / piece_units + 1) * piece_units;
       unit < units * (slice + 1) / slices; unit += piece_units) {
    const std::uint32_t cut = start_of_unit(table, unit);
    pieces.push_back({cut, std::exchange(pieces.back().end, cut)});
  }
}

}  // namespace tidepool::detail
