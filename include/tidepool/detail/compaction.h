// Collects the rows of a scan that lie far apart, so that a costly body can take them on full vectors.
#pragma once

#include "tidepool/detail/generated.h"

namespace tidepool::detail {

/// The cell of a Gathered<T>.
template <class T>
using GatheredCell = Cell<T, 0, 0, sizeof(T)>;

struct CompactedRows {
  /// Adds those of a word. `run()` must deal with the rows so far, and is called whenever they fill a word.
  template <class Run>
  TIDEPOOL_FORCE_INLINE void add(std::uint32_t first_id, std::uint64_t rows, const Run& run) {
    for (const std::uint32_t id : SetBits(rows, first_id)) {
      ids.values[count] = id;
      if (++count == kWordRows) [[unlikely]]
        flush(run);
    }
  }
  template <class Run>
  TIDEPOOL_FORCE_INLINE void flush(const Run& run) {
    if (count != 0) run();
    count = 0;
  }

  std::uint64_t lanes() const { return ~std::uint64_t{0} >> (kWordRows - count); }

  Gathered<std::uint32_t> ids{};
  std::size_t count = 0;
};

}  // namespace tidepool::detail
