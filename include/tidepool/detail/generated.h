// What a generated source file builds its loops from.
#pragma once

// First, since the bodies of routines are inlined into what the others declare.
#include "tidepool/detail/generated_warnings.h"
//
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "tidepool/detail/changes.h"
#include "tidepool/detail/codecs.h"
#include "tidepool/detail/exact_floats.h"
#include "tidepool/detail/grid.h"
#include "tidepool/detail/operations.h"
#include "tidepool/detail/program.h"
#include "tidepool/detail/quiet_words.h"
#include "tidepool/detail/records.h"
#include "tidepool/detail/results.h"
#include "tidepool/detail/saved_table.h"
#include "tidepool/detail/set_bits.h"
#include "tidepool/detail/shadows.h"
#include "tidepool/detail/stripes.h"
#include "tidepool/detail/sweep.h"
#include "tidepool/detail/workspace.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {

static_assert(std::endian::native == std::endian::little, "loops read a handle as one little-endian integer");

inline constexpr std::uint32_t kInBlock = ~std::uint32_t{0};

/// One scalar of a table's rows. `kColumn` is given where each column is an array of its own, and `extra`
/// is the offset of an array element that was picked at run time.
template <class Stored, std::uint32_t kRecordOffset, std::uint32_t kCellOffset, std::uint32_t kCellStride,
          std::uint32_t kColumn = kInBlock>
struct Cell {
  using Value = typename Codec<Stored>::Value;
  static constexpr std::size_t kOffset = kCellOffset;
  static constexpr std::size_t kStride = kCellStride;

  static Value get(RowRef row, std::int64_t extra = 0) { return Codec<Stored>::read(address(row) + extra); }
  /// The same from the column's array.
  static Value get(const std::byte* column, RowRef row, std::int64_t extra = 0) {
    return Codec<Stored>::read(column + row.index * kStride + kOffset + extra);
  }
  static void set(RowRef row, Value value, std::int64_t extra = 0) {
    Codec<Stored>::write(address(row) + extra, value);
  }
  /// Stores into a record, and not a row.
  static void put(std::byte* record, Value value, std::int64_t extra = 0) {
    Codec<Stored>::write(record + kRecordOffset + extra, value);
  }

 private:
  static std::byte* address(RowRef row) {
    if constexpr (kColumn == kInBlock) return row.cell(kOffset, kStride);
    return row.external_cell(kColumn, kStride) + kOffset;
  }
};

/// The row in a vector's first lane. Its index is as wide as an address, so that a compiler can fold the
/// steps between vectors into constant offsets.
struct LaneRow {
  std::byte* block;
  std::size_t index;
  std::uint32_t id;

  std::byte* cell(std::size_t offset, std::size_t stride) const { return block + offset + index * stride; }
};

/// A RowRef, a FoundRow or a LaneRow whose type tells tools/gdb its table and where the cells are.
template <class Row, class Reference, class Columns, bool kHasColumnArrays>
struct TypedRow : Reference {
  static_assert(sizeof(Row) != 0);  // NOLINT(bugprone-sizeof-expression): Clang then describes it.
  TypedRow(const Reference& row) : Reference(row) {}
};

#ifdef NDEBUG
template <class Row, class Reference>
using RowOf = Reference;
#else
template <class Row, class Reference>
using RowOf = TypedRow<Row, Reference, typename TraitsOf<Row>::Columns, has_column_arrays<Row>()>;
#endif

/// One value for each row of a bitmap word.
template <class T>
struct alignas(kBlockAlignment) Gathered {
  std::array<T, kWordRows> values;
};

/// From this many chunks on, a table is too large for the nearer caches, and a gather asks for its cells
/// early.
inline constexpr std::size_t kFewestChunksToPrefetch = 64;

/// Marked rows lie far apart, so each would wait for memory in turn. This asks for those of a later chunk.
/// The processor finds dense ones by itself.
template <class... Cells>
void prefetch_marked(TableView<Layout::aligned> view, const MarkPage& marks, std::uint32_t number) {
  if (number >= view.directory_size || view.directory[number].generations == nullptr) return;
  const Chunk& chunk = *view.directory[number].chunk;
  prefetch(&chunk.summary);
  keep_prefetches();
  for (const std::uint32_t word : SetBits(~marks.summary != 0 ? marks.summary : 0)) {
    prefetch(&chunk.visible[word]);
    [[maybe_unused]] const LaneRow row{
        chunk.block(), word * kWordRows + lowest_bit(marks.words[word] | bit_of(kWordRows - 1)), 0};
    (prefetch(row.cell(Cells::kOffset, Cells::kStride)), ...);
  }
}

/// A word with fewer rows than this is not worth a gather of all of them.
inline constexpr int kFewestGathered = 24;
/// The same for a gather from a set's bitmap.
inline constexpr int kFewestTestedInSet = 6;

/// For each row of the word that starts at `first`, copies the stamp and the cells at the id in its `Key`.
/// The cells mean nothing unless the stamp is the handle's generation.
template <class Key, class... Cells>
void gather(const Table& target, LaneRow first, Gathered<std::uint32_t>& stamps,
            Gathered<typename Cells::Value>&... cells) {
  const TableView<Layout::aligned> view = target.view<Layout::aligned>();
  // Where the directory has no gaps, one comparison says that an id's chunk has cells to read.
  const std::size_t sure_ids =
      target.chunks().size() == view.directory_size ? std::size_t{view.directory_size} * kChunkRows : 0;
  const auto id_at = [keys = first.cell(Key::kOffset, Key::kStride)](std::size_t lane) -> std::size_t {
    return load<std::uint32_t>(keys + lane * Key::kStride);
  };
  const auto row_of = [view](std::size_t id) {
    return LaneRow{view.directory[id / kChunkRows].chunk->block(), id % kChunkRows, 0};
  };
  const auto copy = [&](std::size_t lane) {
    const std::size_t id = id_at(lane);
    if (id >= sure_ids && view.chunk(chunk_of(static_cast<std::uint32_t>(id))).generations == nullptr)
        [[unlikely]] {
      stamps.values[lane] = 0;
      ((cells.values[lane] = {}), ...);
      return;
    }
    const LaneRow row = row_of(id);
    stamps.values[lane] = load<Stamp>(row.cell(kChunkHeaderBytes, sizeof(Stamp)));
    (std::memcpy(&cells.values[lane], row.cell(Cells::kOffset, Cells::kStride), sizeof(cells.values[0])),
     ...);
  };
  const bool has_next_word =
      (reinterpret_cast<const Chunk*>(first.block)->used >> first.index / kWordRows & 2) != 0;
  if (target.chunks().size() >= kFewestChunksToPrefetch && has_next_word) {
    for (std::size_t lane = 0; lane < kWordRows; ++lane) {
      copy(lane);
      if (const std::size_t later = id_at(lane + kWordRows / 2); later < sure_ids) [[likely]] {
        const LaneRow row = row_of(later);
        prefetch(row.cell(kChunkHeaderBytes, sizeof(Stamp)));
        (prefetch(row.cell(Cells::kOffset, Cells::kStride)), ...);
      }
    }
    return;
  }
  TIDEPOOL_UNROLL_4
  for (std::size_t lane = 0; lane < kWordRows; ++lane) copy(lane);
}

/// The chunks from either end, for a loop whose order makes no difference. It can then start on what the loop
/// before it left in the cache.
class FromEitherEnd {
 public:
  struct Iterator {
    const Chunk* const* chunks;
    std::ptrdiff_t position;
    std::ptrdiff_t step;

    const Chunk* operator*() const { return chunks[position]; }
    void operator++() { position += step; }
    bool operator!=(const Iterator& other) const { return position != other.position; }
  };

  FromEitherEnd(std::span<const Chunk* const> chunks, bool descends) : chunks_(chunks), descends_(descends) {}

  Iterator begin() const { return {chunks_.data(), descends_ ? count() - 1 : 0, descends_ ? -1 : 1}; }
  Iterator end() const { return {chunks_.data(), descends_ ? -1 : count(), 0}; }

 private:
  std::ptrdiff_t count() const { return static_cast<std::ptrdiff_t>(chunks_.size()); }

  std::span<const Chunk* const> chunks_;
  bool descends_;
};

/// One table's rows in the chunk that a scan has reached.
template <Layout kLayout>
class ChunkRows {
 public:
  ChunkRows(const TableView<kLayout>& view, const Chunk& chunk)
      : view_(view), chunk_(chunk), first_id_(chunk.first_id()) {
    view.look_past(chunk);
  }

  const Chunk* operator->() const { return &chunk_; }
  const Chunk& operator*() const { return chunk_; }
  RowRef operator[](std::uint32_t index) const {
    if constexpr (kLayout == Layout::aligned) return {chunk_.block(), index, first_id_ + index};
    return view_.row(chunk_, index);
  }
  LaneRow lanes(std::size_t index) const {
    return {chunk_.block(), index, first_id_ + static_cast<std::uint32_t>(index)};
  }

 private:
  TableView<kLayout> view_;
  const Chunk& chunk_;
  std::uint32_t first_id_;
};

/// Steps through the runs of neighbouring rows in an aligned table's chunk.
class VisibleRuns {
 public:
  explicit VisibleRuns(const Chunk& chunk) : chunk_(chunk), words_(chunk.summary) {}

  bool next() {
    if (bits_ == 0 && words_ == 0) return false;
    if (bits_ == 0) next_word();
    begin = word_ * kWordRows + lowest_bit(bits_);
    bits_ |= bits_ - 1;
    while (~bits_ == 0 && (words_ >> word_ & 2) != 0) next_word();
    end = word_ * kWordRows + static_cast<std::uint32_t>(std::countr_one(bits_));
    bits_ &= bits_ + 1;
    return true;
  }
  RowRef row(std::uint32_t index) const { return {chunk_.block(), index, chunk_.first_id() + index}; }

  std::uint32_t begin = 0;
  std::uint32_t end = 0;

 private:
  void next_word() {
    word_ = lowest_bit(words_);
    words_ &= words_ - 1;
    bits_ = chunk_.visible[word_];
  }

  const Chunk& chunk_;
  std::uint64_t words_;
  std::uint64_t bits_ = 0;
  std::uint32_t word_ = 0;
};

/// For a handle that is known to be `none` or that of a visible row.
inline FoundRow find_unless_none(const TableView<Layout::aligned>& view, RawHandle handle) {
  return handle.id != 0 ? FoundRow{view.at(handle.id), true} : FoundRow{};
}

/// The handle of a row of an aligned table, as a loop holds it.
inline std::uint64_t aligned_handle(RowRef row) {
  return index_key(RawHandle{row.id, reinterpret_cast<const Chunk*>(row.block)->generations[row.index]});
}

inline RowRef event_row(const EventRange& events, std::uint32_t position) {
  return {const_cast<std::byte*>(events[position]), 0, position};
}

template <class T>
std::byte* bytes_of(T& value) {
  return reinterpret_cast<std::byte*>(&value);
}
template <class T>
const std::byte* bytes_of(const T& value) {
  return reinterpret_cast<const std::byte*>(&value);
}

struct FilterResult {
  bool value = false;
};

/// Adapts a partial index's filter to IndexFilterCode.
template <Status (*kFilter)(const std::byte*, RowSink<FilterResult>)>
Result<bool> run_filter(void* /*context*/, const std::byte* record) {
  bool holds = false;
  const auto keep = [&holds](const FilterResult& result) { holds = result.value; };
  TIDEPOOL_TRY(kFilter(record, RowSink<FilterResult>(&keep)));
  return holds;
}

/// Adapts a view's function to ViewFunction.
template <Status (*kFunction)(const std::byte*, RowSink<RecordBytes>)>
Status run_view_function(void* /*context*/, const std::byte* arguments, RowSink<RecordBytes> sink) {
  return kFunction(arguments, sink);
}

template <class Value>
Value value_of(const Returned& returned) {
  if constexpr (kHasText<Value>) {
    const TextCell cell = TextCell::of(returned.bytes);
    return owned(CellOfMember<Value>::read(reinterpret_cast<const std::byte*>(&cell)));
  } else {
    return returned.bytes.empty() ? Value{}
                                  : load<Value>(reinterpret_cast<const std::byte*>(returned.bytes.data()));
  }
}

/// Adapts a call of the host's function to ExternCode.
template <class Call>
Status run_extern(Workspace& workspace, std::string_view& result, std::string_view name, const Call& call) {
  Status kept;
  const Status thrown = catch_as_status([&] {
    const auto value = call();
    using Value = std::remove_const_t<decltype(value)>;
    if constexpr (kHasText<Value>) {
      kept =
          workspace.make_text(result, CellOfMember<Value>::cell(value).view(), {}, TextFunction::concatenate);
    } else {
      kept = workspace.make_text(result, {reinterpret_cast<const char*>(&value), sizeof(value)}, {},
                                 TextFunction::concatenate);
    }
  });
  DefaultFloatMode::enforce();
  if (thrown.ok()) [[likely]]
    return kept;
  return {thrown.code(), "`" + std::string(name) + "` failed: " + std::string(thrown.message())};
}

/// A scratch buffer's row as the struct that describes it.
template <class Row>
Row* row_as(std::byte* row) {
  return reinterpret_cast<Row*>(row);
}

}  // namespace tidepool::detail
