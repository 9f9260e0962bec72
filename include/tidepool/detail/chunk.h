// The header of a chunk of ids, a reference to a row, and the by-value view through which loops find rows.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "tidepool/catalog.h"
#include "tidepool/detail/cells.h"
#include "tidepool/detail/compiler.h"
#include "tidepool/handle.h"

namespace tidepool::detail {

constexpr std::uint32_t chunk_of(std::uint32_t id) { return id >> kChunkShift; }
/// An id's place in its chunk.
constexpr std::uint32_t index_of(std::uint32_t id) { return id & (kChunkRows - 1); }
/// The bitmap word, within its chunk, of an id or an index.
constexpr std::uint32_t word_of(std::uint32_t id) { return index_of(id) / kWordRows; }
/// The mask of bit `position % 64`.
constexpr std::uint64_t bit_of(std::uint32_t position) { return std::uint64_t{1} << (position % kWordRows); }
/// `bits` is not 0.
constexpr std::uint32_t lowest_bit(std::uint64_t bits) {
  return static_cast<std::uint32_t>(std::countr_zero(bits));
}
constexpr bool test_bit(const std::uint64_t* bitmap, std::uint32_t id) {
  return (bitmap[word_of(id)] >> (id % kWordRows) & 1) != 0;
}

/// Some of the 64 ids of one bitmap word.
struct IdWord {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  std::uint64_t bits = 0;
};

/// Passes `visit` the position of each set bit, ascending. `words` covers the bitmap's words that are not 0.
template <class Visit>
void each_index(const std::uint64_t* bitmap, std::uint64_t words, Visit&& visit) {
  for (; words != 0; words &= words - 1) {
    const std::uint32_t word = lowest_bit(words);
    for (std::uint64_t bits = bitmap[word]; bits != 0; bits &= bits - 1)
      visit(word * kWordRows + lowest_bit(bits));
  }
}

/// A bit for each of a table's filters that is known to pass no row of a word: see quiet_words.h. It is no
/// character type, so that a compiler need not take a store to one for a store to anything.
enum class Quiet : std::uint8_t {};

/// Which of 4096 ids have a row in one table. An aligned table's stamps and columns follow it, and a packed
/// table's map from index to slot. A chunk never moves. Only the words in `used` have initialised cells, map
/// entries and generations: in those, dead slots may be read and rewritten too.
struct alignas(kBlockAlignment) Chunk {
  /// Present and enabled.
  std::uint64_t visible[kChunkWords];
  std::uint64_t present[kChunkWords];
  /// Bit w is set when `visible[w]` is not 0.
  std::uint64_t summary;
  /// Bit w is set once word w has held a row. It covers the words of `present` that are not 0.
  std::uint64_t used;
  /// The domain's generations for these ids.
  const std::uint32_t* generations;
  std::uint32_t number;
  /// No part of the state.
  alignas(kBlockAlignment) Quiet quiet[kChunkWords];

  std::uint32_t first_id() const { return number << kChunkShift; }
  RawHandle handle_at(std::uint32_t index) const { return {first_id() + index, generations[index]}; }
  /// Cells are not part of the header, so a const header gives writable cells.
  std::byte* block() const { return reinterpret_cast<std::byte*>(const_cast<Chunk*>(this)); }
  /// Where has_stamps(): the stamp of each visible row, and 0 for any other id. All are initialised.
  Stamp* stamps() const { return reinterpret_cast<Stamp*>(block() + kChunkHeaderBytes); }
  std::uint32_t* slots() const { return reinterpret_cast<std::uint32_t*>(block() + kChunkHeaderBytes); }
  /// Forgets which filters pass no row of this id's word.
  void stir(std::uint32_t id) const { const_cast<Chunk*>(this)->quiet[word_of(id)] = {}; }
};
static_assert(sizeof(Chunk) == kChunkHeaderBytes);

/// Stands in for every chunk that a table lacks, so that a lookup needs no null test.
struct EmptyChunk {
  Chunk header;
  Stamp stamps[kChunkRows];
};
inline constexpr EmptyChunk kEmptyBlock{};
inline constexpr const Chunk& kEmptyChunk = kEmptyBlock.header;

/// The generations are repeated here so that a handle lookup loads both pointers at once.
struct DirectoryEntry {
  const Chunk* chunk = &kEmptyChunk;
  const std::uint32_t* generations = nullptr;
};

/// One row, or none. A cell is at `block + offset + index * stride`, by the table's layout. In an external
/// table `block` is the array of column pointers instead. Valid until the row is deleted.
struct RowRef {
  std::byte* block = nullptr;
  std::uint32_t index = 0;
  std::uint32_t id = 0;

  explicit operator bool() const { return block != nullptr; }
  std::byte* cell(std::size_t offset, std::size_t stride) const { return block + offset + index * stride; }
  std::byte* external_cell(ColumnIndex column, std::size_t stride) const {
    return reinterpret_cast<std::byte* const*>(block)[column] + index * stride;
  }
};

/// A RowRef whose test a compiler can fold into the branches that found it.
struct FoundRow : RowRef {
  bool found = false;

  explicit operator bool() const { return found; }
};

/// What a loop needs to find rows, small enough to live in registers. Valid until the next structural
/// change. It writes nothing, so any thread may use it while the owner changes no structure.
template <Layout kLayout>
struct TableView {
  const DirectoryEntry* directory = nullptr;
  std::uint32_t directory_size = 0;
  /// A packed table's pages, or an external table's columns.
  std::byte* const* bases = nullptr;

  /// The chunk with this number, or one with no rows.
  const Chunk& chunk(std::uint32_t number) const {
    return number < directory_size ? *directory[number].chunk : kEmptyChunk;
  }

  /// Asks early for the next chunk's bitmap. A scan of a large table would otherwise wait for each line in
  /// turn.
  TIDEPOOL_FORCE_INLINE void look_past(const Chunk& current) const {
    if (current.summary != ~std::uint64_t{0}) return;
    const Chunk& next = chunk(current.number + 1);
    for (std::size_t word = 0; word < kChunkWords; word += kBlockAlignment / sizeof(std::uint64_t))
      prefetch(&next.visible[word]);
    prefetch(&next.summary);
  }

  /// The row at `index` of one of this table's chunks. It must be present.
  RowRef row(const Chunk& chunk, std::uint32_t index) const {
    return locate(chunk, chunk.first_id() + index);
  }

  /// An external column's array, where id 1 comes first. Unlike a chunk, it has no dead slots to spare.
  std::byte* column(ColumnIndex position) const { return bases[position]; }

  /// Any id may be given: 0, one past the end and a negative one converted to unsigned all miss.
  FoundRow find(std::uint32_t id) const { return find_id<&Chunk::visible>(id); }
  FoundRow find_including_disabled(std::uint32_t id) const { return find_id<&Chunk::present>(id); }
  /// `none`, stale and provisional handles miss.
  template <class Domain>
  RowRef find(Handle<Domain> handle) const {
    return find_handle<&Chunk::visible>(raw(handle));
  }
  template <class Domain>
  RowRef find_including_disabled(Handle<Domain> handle) const {
    return find_handle<&Chunk::present>(raw(handle));
  }

  /// The same as find(), with one test in place of two. Only where has_stamps().
  FoundRow find_stamped(RawHandle handle) const {
    if (chunk_of(handle.id) >= directory_size || handle.generation - 1 >= kLastStamp - 1) [[unlikely]] {
      const RowRef row = find(handle);
      return {row, static_cast<bool>(row)};
    }
    const Chunk& found = *directory[chunk_of(handle.id)].chunk;
    if (found.stamps()[index_of(handle.id)] != handle.generation) [[unlikely]]
      return {};
    return {locate(found, handle.id), true};
  }

  /// The row with this id, and its handle. It must be present.
  RowRef at(std::uint32_t id) const { return locate(*directory[chunk_of(id)].chunk, id); }
  RawHandle handle_of(std::uint32_t id) const {
    return {id, directory[chunk_of(id)].generations[index_of(id)]};
  }

 private:
  RowRef locate(const Chunk& chunk, std::uint32_t id) const {
    if constexpr (kLayout == Layout::aligned) {
      return {chunk.block(), index_of(id), id};
    } else if constexpr (kLayout == Layout::packed) {
      const std::uint32_t slot = chunk.slots()[index_of(id)];
      return {bases[slot / kPageRows], slot % kPageRows, id};
    } else {
      return {reinterpret_cast<std::byte*>(const_cast<std::byte**>(bases)), id - 1, id};
    }
  }

  template <auto kBitmap>
  FoundRow find_id(std::uint32_t id) const {
    if (chunk_of(id) >= directory_size) [[unlikely]]
      return {};
    const Chunk& found = *directory[chunk_of(id)].chunk;
    return test_bit(found.*kBitmap, id) ? FoundRow{locate(found, id), true} : FoundRow{};
  }

  template <auto kBitmap>
  RowRef find_handle(RawHandle handle) const {
    if (chunk_of(handle.id) >= directory_size) [[unlikely]]
      return {};
    const DirectoryEntry entry = directory[chunk_of(handle.id)];
    if (!test_bit(entry.chunk->*kBitmap, handle.id)) return {};
    if (entry.generations[index_of(handle.id)] != handle.generation) return {};
    return locate(*entry.chunk, handle.id);
  }
};

}  // namespace tidepool::detail
