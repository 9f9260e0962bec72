// How a loop on vectors reaches the rows that a word of its own looks up: as 64 ids in a run, which may start
// anywhere.
#pragma once

#include <array>
#include <cstring>

#include "tidepool/detail/chunk.h"
#include "tidepool/detail/row_buffers.h"

namespace tidepool::detail {

struct IdWindow {
  /// `from` may be any number, as for TableView::find().
  TIDEPOOL_FORCE_INLINE IdWindow(const TableView<Layout::aligned>& table, std::uint32_t from,
                                 bool including_disabled)
      : low(&table.chunk(chunk_of(from))), first(from) {
    const auto word = [&](const Chunk& chunk, std::uint32_t id) {
      return (including_disabled ? chunk.present : chunk.visible)[word_of(id)];
    };
    const std::uint32_t last = first + kWordRows - 1;
    const std::uint32_t skipped = first % kWordRows;
    high = is_split() ? &table.chunk(chunk_of(last)) : low;
    rows = word(*low, first) >> skipped | word(*high, last) << 1 << (kWordRows - 1 - skipped);
  }

  bool is_split() const { return index_of(first) > kChunkRows - kWordRows; }

  /// The chunks of its first and last ids.
  const Chunk* low;
  const Chunk* high = nullptr;
  std::uint32_t first;
  /// A bit for each id that has a row.
  std::uint64_t rows = 0;
};

/// Room for one cell of each of a window's rows, where they do not already lie side by side. `kStart` is
/// that of the cell in a block, or for a shadow in its row.
template <class T, std::size_t kStart, std::size_t kSize>
class alignas(kBlockAlignment) WindowCells {
 public:
  /// As a Cell, in what over() and gathered() give.
  struct Place {
    using Value = T;
    static constexpr std::size_t kOffset = kStart % kBlockAlignment;
    static constexpr std::size_t kStride = kSize;
  };

  /// The cells of the window's rows. The others may be read, and if it is a whole word rewritten.
  TIDEPOOL_FORCE_INLINE std::byte* over(const IdWindow& window) {
    return over(window, [](const Chunk& chunk) { return chunk.block() + (kStart - kField); });
  }
  TIDEPOOL_FORCE_INLINE std::byte* over(const IdWindow& window, const RowsById& shadows) {
    return over(window, [&](const Chunk& chunk) { return shadows.row_for(chunk.first_id() + 1) - kSize; });
  }

  /// For the lanes of one vector.
  void gather(std::size_t lane, T value) { store(gathered() + lane * kSize + kField, value); }
  std::byte* gathered() { return gathered_.data(); }

 private:
  // Each array starts on a cache line.
  static constexpr std::size_t kField = Place::kOffset;
  static constexpr std::size_t kMostLanes = 16;

  template <class Array>
  TIDEPOOL_FORCE_INLINE std::byte* over(const IdWindow& window, const Array& array_of) {
    if (window.rows == 0) return copy_.data();
    if (!window.is_split()) [[likely]]
      return array_of(*window.low) + index_of(window.first) * kSize;
    return join(window.low->used != 0 ? array_of(*window.low) : nullptr,
                window.high->used != 0 ? array_of(*window.high) : nullptr, index_of(window.first));
  }

  std::byte* join(const std::byte* low, const std::byte* high, std::size_t index) {
    const std::size_t bytes = (kChunkRows - index) * kSize;
    if (low != nullptr) std::memcpy(copy_.data(), low + index * kSize, bytes);
    if (high != nullptr) std::memcpy(copy_.data() + bytes, high, copy_.size() - bytes);
    return copy_.data();
  }

  std::array<std::byte, kWordRows * kSize> copy_{};
  std::array<std::byte, kMostLanes * kSize> gathered_{};
};

}  // namespace tidepool::detail
