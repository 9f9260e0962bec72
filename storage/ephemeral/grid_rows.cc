// How a grid reads a frame table, whose rows are numbered by their ids.
#include "storage/ephemeral/guards.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {

void Guards::each_word(VisitWord visit) const {
  for (const Chunk* chunk : table_.chunks()) {
    for (const std::uint32_t word : SetBits(chunk->used))
      visit(chunk->first_id() + word * kWordRows, chunk->present[word]);
  }
}

std::size_t Guards::stride(ColumnIndex column) const {
  return table_.info().layout == Layout::aligned ? table_.layout().columns[column].stride : 0;
}

}  // namespace tidepool::detail
