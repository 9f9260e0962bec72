// Copies a column as it is before a system runs, for `old()`.
#pragma once

#include <cstring>

#include "tidepool/detail/row_buffers.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {

/// The column holds no text or list. Each of the table's chunks gets one in `shadows`. False when out of
/// memory.
[[nodiscard]] inline bool copy_column(const Table& table, ColumnIndex column, RowsById& shadows) {
  const ColumnLayout& place = table.layout().columns[column];
  const std::size_t size = place.size;
  shadows.reset(size);
  for (const Chunk* chunk : table.chunks()) {
    // Id 0 has no row to ask for.
    std::byte* copies = shadows.append_for(chunk->first_id() + 1);
    if (copies == nullptr) return false;
    copies -= size;
    if (table.info().layout == Layout::aligned && place.stride == size && chunk->used != 0) {
      const std::size_t begin = lowest_bit(chunk->used) * kWordRows * size;
      const std::size_t end = std::size_t{kWordRows} * std::bit_width(chunk->used) * size;
      std::memcpy(copies + begin, chunk->block() + place.offset + begin, end - begin);
    } else {
      each_index(chunk->present, chunk->used, [&](std::uint32_t index) {
        std::memcpy(copies + index * size, table.cell(table.row(*chunk, index), column), size);
      });
    }
  }
  return true;
}

}  // namespace tidepool::detail
