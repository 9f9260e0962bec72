// A stretch of a table as arrays, one for each column, for a host's own vector loops and jobs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/detail/calling.h"
#include "tidepool/detail/scan.h"

namespace tidepool {

/// Like std::span, for a column whose cells are interleaved with others by `@@group`.
template <class Value, std::size_t kStride>
class StridedSpan {
 public:
  StridedSpan(Value* first, std::size_t size) : first_(first), size_(size) {}

  /// The slots, with or without a row.
  std::size_t size() const { return size_; }
  Value& operator[](std::size_t position) const {
    using Byte = std::conditional_t<std::is_const_v<Value>, const std::byte, std::byte>;
    return *reinterpret_cast<Value*>(reinterpret_cast<Byte*>(first_) + position * kStride);
  }

 private:
  Value* first_;
  std::size_t size_;
};

/// The same for a column of text or lists, whose slots read as views.
template <class Value, std::size_t kStride>
class ViewSpan {
 public:
  ViewSpan(const std::byte* first, std::size_t size) : first_(first), size_(size) {}

  std::size_t size() const { return size_; }
  auto operator[](std::size_t position) const {
    return detail::CellOfMember<Value>::read(first_ + position * kStride);
  }

 private:
  const std::byte* first_;
  std::size_t size_;
};

namespace detail {

/// Fills a `Ref` with spans of cells. Guarded columns are const.
template <class Grant>
struct SpanCells {
  template <class Column>
  static auto make(RowRef first, std::size_t size) {
    constexpr bool kWritable = Grant::kWrites && Column::kGuard == Guard::none;
    using Value = std::conditional_t<kWritable, typename Column::Value, const typename Column::Value>;
    if constexpr (!Grant::template kCovers<Column::kMember>) {
      return ColumnNotDeclared{};
    } else if constexpr (kHasText<Value>) {
      return ViewSpan<typename Column::Value, Column::kStride>(cell_bytes<Grant, Column>(first), size);
    } else if constexpr (Column::kStride == sizeof(Value)) {
      return std::span<Value>(cell_address<Grant, Column>(first), size);
    } else {
      return StridedSpan<Value, Column::kStride>(cell_address<Grant, Column>(first), size);
    }
  }

  template <class Column>
  using Type = decltype(make<Column>({}, 0));
  using Ref = typename Grant::Traits::template Ref<SpanCells>;
};

}  // namespace detail

/// The slots of consecutive ids. Some may hold no enabled row: their cells may be read and rewritten, except
/// that a disabled row would keep the change. The memory never moves, so a copy of this may go to another
/// thread, and stays right until the owner next changes the table's structure.
template <class Grant>
class ChunkView {
  using Cells = detail::SpanCells<Grant>;

 public:
  /// `mask` is null if every slot has a row.
  template <class... Columns>
  ChunkView(const detail::Chunk& chunk, detail::RowRef first, std::size_t size, const std::uint64_t* mask,
            detail::ColumnList<Columns...>)
      : columns{static_cast<std::int32_t>(first.id), Cells::template make<Columns>(first, size)...},
        chunk_(&chunk),
        mask_(mask),
        first_index_(detail::index_of(first.id)),
        size_(size) {}

  /// A span for each column, by its name. The id's member is the first slot's id.
  typename Cells::Ref columns;

  std::size_t size() const { return size_; }
  /// Bit b says whether slot `64 * word + b` has an enabled row.
  std::uint64_t mask(std::size_t word) const {
    if (mask_ != nullptr) return mask_[word];
    const std::size_t left = size_ - word * detail::kWordRows;
    return left >= detail::kWordRows ? detail::kAllRows : (std::uint64_t{1} << left) - 1;
  }
  /// Whether the slot, which is below size(), has an enabled row.
  bool contains(std::size_t slot) const {
    return (mask(slot / detail::kWordRows) >> slot % detail::kWordRows & 1) != 0;
  }
  /// The slot must have a row.
  Handle<typename Grant::Traits::Domain> handle(std::size_t slot) const {
    return detail::handle_cast<typename Grant::Traits::Domain>(
        chunk_->handle_at(first_index_ + static_cast<std::uint32_t>(slot)));
  }

 private:
  const detail::Chunk* chunk_;
  const std::uint64_t* mask_;
  std::uint32_t first_index_;
  std::size_t size_;
};

namespace detail {

/// Passes `visit` each run of an aligned chunk's initialised words that has an enabled row.
template <class Visit>
void each_word_run(const Chunk& chunk, Visit visit) {
  for (std::uint64_t used = chunk.used; used != 0;) {
    const std::uint64_t later = used & ((used | (used - 1)) + 1);
    if (const std::uint64_t words = (used ^ later) & chunk.summary; words != 0) {
      const std::uint32_t first = lowest_bit(words);
      const auto count = static_cast<std::size_t>(std::bit_width(words)) - first;
      visit(RowRef{chunk.block(), first * kWordRows, chunk.first_id() + first * kWordRows}, count * kWordRows,
            chunk.visible + first);
    }
    used = later;
  }
}

/// For the other layouts: each run of enabled rows that are neighbours both by id and in memory.
template <Layout kLayout, class Visit>
void each_row_run(TableView<kLayout> view, const Chunk& chunk, Visit visit) {
  RowRef first;
  std::uint32_t count = 0;
  each_index(chunk.visible, chunk.summary, [&](std::uint32_t index) {
    const RowRef row = view.row(chunk, index);
    if (row.block != first.block || row.index != first.index + count || row.id != first.id + count) {
      if (count != 0) visit(first, count, nullptr);
      first = row;
      count = 0;
    }
    ++count;
  });
  if (count != 0) visit(first, count, nullptr);
}

template <class Grant, class Function>
void scan_chunks(World& world, Function& function) {
  const Hold hold(world);
  const Table& table = world.table(Grant::Traits::kIndex);
  count_rows(world, table.size());
  for (const Chunk* chunk : table.chunks()) {
    const auto visit = [&](RowRef first, std::size_t size, const std::uint64_t* mask) {
      const ChunkView<Grant> view(*chunk, first, size, mask, typename Grant::Traits::Columns{});
      call_host(function, view);
    };
    if constexpr (Grant::Traits::kLayout == Layout::aligned) {
      each_word_run(*chunk, visit);
    } else {
      each_row_run(table.view<Grant::Traits::kLayout>(), *chunk, visit);
    }
  }
}

}  // namespace detail
}  // namespace tidepool
