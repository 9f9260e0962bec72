// How a loop on vectors reaches the rows that a word of its own looks up: as 64 ids in a run, which may start
// anywhere. Even the rare paths are inlined: a call from AVX code to a copy that uses SSE can cost more than
// a word does.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "tidepool/detail/arithmetic.h"
#include "tidepool/detail/chunk.h"
#include "tidepool/detail/row_buffers.h"

namespace tidepool::detail {

/// A bit for each of the 64 ids from `first` that has a row. It may be any number, as for TableView::find().
inline std::uint64_t rows_from(const TableView<Layout::aligned>& table, std::uint32_t first,
                               bool including_disabled) {
  const auto word = [&](std::uint32_t id) {
    const Chunk& chunk = table.chunk(chunk_of(id));
    return (including_disabled ? chunk.present : chunk.visible)[word_of(id)];
  };
  const std::uint32_t skipped = first % kWordRows;
  return word(first) >> skipped | word(first + kWordRows - 1) << 1 << (kWordRows - 1 - skipped);
}

/// A bit for each of the 64 int32s from `first` whose remainder by `width` is below `bound`.
TIDEPOOL_FORCE_INLINE std::uint64_t remainders_below(std::int32_t first, std::int32_t width,
                                                     std::int64_t bound) {
  std::uint64_t bits = 0;
  if (first < 0 || first > INT32_MAX - std::int32_t{kWordRows} || width <= 0) [[unlikely]] {
    for (std::int32_t bit = 0; bit < std::int32_t{kWordRows}; ++bit)
      bits |= std::uint64_t{op::remainder(op::add(first, bit), width) < bound} << bit;
    return bits;
  }
  const auto lowest = [](std::int64_t count) {
    return count >= kWordRows ? ~std::uint64_t{0}
                              : (std::uint64_t{1} << std::max<std::int64_t>(count, 0)) - 1;
  };
  const std::int64_t count = std::clamp<std::int64_t>(bound, 0, width);
  const std::int64_t next_zero = width - first % width;
  bits = lowest(next_zero - width + count) | (lowest(next_zero + count) & ~lowest(next_zero));
  for (std::int64_t period = width; period < kWordRows; period *= 2) bits |= bits << period;
  return bits;
}

class IdWindow {
 public:
  /// No row may have come or gone since the last call.
  TIDEPOOL_FORCE_INLINE void aim(const TableView<Layout::aligned>& table, std::uint32_t from,
                                 bool including_disabled) {
    first = from;
    is_in_run = from - run_first < run_starts_;
    if (!is_in_run) aim_anew(table, including_disabled);
  }

  /// How many of the first ids from here on keep it in an unbroken run of rows.
  std::uint32_t starts_left() const { return run_starts_ - (first - run_first); }
  bool is_split() const { return index_of(first) > kChunkRows - kWordRows; }

  /// The chunks of its first and last ids.
  const Chunk* low = nullptr;
  const Chunk* high = nullptr;
  std::uint32_t first = 0;
  /// A bit for each id that has a row.
  std::uint64_t rows = 0;
  /// Whether it has only slid along the unbroken run of rows that it had when it began at `run_first`.
  bool is_in_run = false;
  std::uint32_t run_first = 0;

 private:
  TIDEPOOL_FORCE_INLINE void aim_anew(const TableView<Layout::aligned>& table, bool including_disabled) {
    const std::uint32_t last = first + kWordRows - 1;
    low = &table.chunk(chunk_of(first));
    high = &table.chunk(chunk_of(last));
    rows = rows_from(table, first, including_disabled);
    run_first = first;
    run_starts_ = 0;
    if (~rows != 0 || is_split()) return;
    const std::uint64_t* words = including_disabled ? low->present : low->visible;
    // Most chunks are full, and this loop is much the quicker.
    std::uint64_t common = ~std::uint64_t{0};
    for (std::size_t word = 0; word < kChunkWords; ++word) common &= words[word];
    std::uint32_t end = ~common == 0 ? kChunkWords : word_of(last);
    while (end < kChunkWords && ~words[end] == 0) ++end;
    if (end != word_of(last)) run_starts_ = (end - 1) * kWordRows - index_of(first) + 1;
  }

  std::uint32_t run_starts_ = 0;
};

/// The words of a scan over which all its windows only slide, so that none need be aimed again.
class WindowSpan {
 public:
  bool covers(std::uint32_t first_id) const { return first_id - first_id_ < starts_; }
  /// The windows have just been aimed for the word at `first_id`.
  template <class... Windows>
  void start(std::uint32_t first_id, const Windows&... windows) {
    first_id_ = first_id;
    starts_ = std::min({windows.starts_left()...});
  }
  /// How far they have slid since.
  std::uint32_t slide(std::uint32_t first_id) const { return first_id - first_id_; }

  /// The rows of each word that all the expected lookups find.
  std::uint64_t found = 0;

 private:
  std::uint32_t first_id_ = 0;
  std::uint32_t starts_ = 0;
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
    if (!window.is_in_run) [[unlikely]]
      start_ = find(window, array_of);
    return start_ + std::size_t{window.first - window.run_first} * kSize;
  }

  template <class Array>
  TIDEPOOL_FORCE_INLINE std::byte* find(const IdWindow& window, const Array& array_of) {
    if (window.rows == 0) return copy_.data();
    if (!window.is_split()) return array_of(*window.low) + index_of(window.first) * kSize;
    return join(window.low->used != 0 ? array_of(*window.low) : nullptr,
                window.high->used != 0 ? array_of(*window.high) : nullptr, index_of(window.first));
  }

  TIDEPOOL_FORCE_INLINE std::byte* join(const std::byte* low, const std::byte* high, std::size_t index) {
    const std::size_t bytes = (kChunkRows - index) * kSize;
    if (low != nullptr) std::memcpy(copy_.data(), low + index * kSize, bytes);
    if (high != nullptr) std::memcpy(copy_.data() + bytes, high, copy_.size() - bytes);
    return copy_.data();
  }

  std::array<std::byte, kWordRows * kSize> copy_{};
  std::array<std::byte, kMostLanes * kSize> gathered_{};
  /// What over() gave when the window was at `run_first`.
  std::byte* start_ = nullptr;
};

}  // namespace tidepool::detail
