// An ephemeral table in any of its three layouts, with its columns known only as offsets and sizes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tidepool/detail/chunk.h"
#include "tidepool/detail/domain.h"
#include "tidepool/detail/index_cursor.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/memory.h"
#include "tidepool/detail/pointers.h"

namespace tidepool::detail {

class Changes;
class Grid;
class Image;
class Guards;
class TextHeap;

/// Whether an ephemeral column must be written through its Table and never in place: it holds text, or an
/// index, an index's filter, a hierarchy or an `@on_delete` depends on it.
bool is_guarded(const TableInfo& table, ColumnIndex column);

/// Whether a grid has the column, so that Table::touch must hear of a store to it.
bool is_coordinate(const TableInfo& table, ColumnIndex column);

/// Rows never move, whatever the layout. Scans go through chunks(), in id order.
class Table {
 public:
  Table(Memory& memory, TextHeap& text, const Catalog& catalog, TableIndex index, Domain& domain);
  ~Table();

  const TableInfo& info() const { return info_; }
  const TableLayout& layout() const { return layout_; }
  TableIndex index() const { return index_; }
  Domain& domain() const { return domain_; }
  Shape shape() const { return shape_; }
  /// Whether its domain has other tables.
  bool shares_domain() const { return shares_domain_; }
  const RecordHandles& handles() const { return handles_; }
  /// Those to the table's own domain.
  const RecordHandles& own_handles() const { return own_handles_; }
  /// For the Workspace of an `else set`.
  Shared<void>& scratch_pool() { return scratch_pool_; }
  Memory& memory() const { return memory_; }

  /// The enabled rows.
  std::uint32_t size() const { return size_ - disabled_; }
  std::uint32_t size_including_disabled() const { return size_; }
  std::size_t reserved_rows() const { return reserved_rows_; }
  std::size_t bytes() const;

  /// `kLayout` must be the table's layout, except that chunk() and handle_of() work through any.
  template <Layout kLayout>
  TableView<kLayout> view() const {
    return {directory_.data(), static_cast<std::uint32_t>(directory_.size()),
            kLayout == Layout::external ? external_columns_.data() : pages_.blocks()};
  }

  /// The chunks that have held a row, ascending. Valid until the next structural change.
  std::span<const Chunk* const> chunks() const { return {chunks_.data(), chunks_.size()}; }

  // As in TableView, for callers that learn the layout at run time. `key` is an id or a handle.

  const Chunk& chunk(std::uint32_t number) const { return view<Layout::aligned>().chunk(number); }
  RawHandle handle_of(std::uint32_t id) const { return view<Layout::aligned>().handle_of(id); }
  RowRef row(const Chunk& chunk, std::uint32_t index) const { return at(chunk.first_id() + index); }
  RowRef at(std::uint32_t id) const {
    if (info_.layout == Layout::aligned) return view<Layout::aligned>().at(id);
    return info_.layout == Layout::packed ? view<Layout::packed>().at(id) : view<Layout::external>().at(id);
  }
  template <class Key>
  RowRef find(Key key) const {
    return relocate(view<Layout::aligned>().find(key));
  }
  template <class Key>
  RowRef find_including_disabled(Key key) const {
    return relocate(view<Layout::aligned>().find_including_disabled(key));
  }
  bool contains(std::uint32_t id) const { return test_bit(chunk(chunk_of(id)).present, id); }

  /// Any column but the id.
  std::byte* cell(RowRef row, ColumnIndex column) const {
    const ColumnLayout& place = layout_.columns[column];
    return info_.layout == Layout::external ? row.external_cell(column, place.stride)
                                            : row.cell(place.offset, place.stride);
  }
  /// Copies a row's columns into a record, whose text stays the row's.
  void read(RowRef row, std::byte* record) const;

  /// Writes one cell of a present row, guarded or not, and copies its text. A repeated unique key, a key
  /// outside its buckets, a parent that is gone, a cycle, too great a depth, a write to `depth` and a text
  /// past the limit are refused with nothing changed.
  Status store(std::uint32_t id, ColumnIndex column, const std::byte* value);
  /// The same for any guarded cells of one row, which are checked together. stage() gives a copy of a cell to
  /// change. `is_first` forgets the earlier ones.
  std::byte* stage(std::uint32_t id, ColumnIndex column, bool is_first = true);
  Status store_staged(std::uint32_t id);
  /// The same for part of a text that is not null.
  Status splice(std::uint32_t id, ColumnIndex column, const Splice& change);

  /// The one at this position of TableInfo::indexes, for an IndexCursor. It has the disabled rows too. A
  /// cursor lasts until one of the index's columns is stored to (`depth` is, by a store to the parent) or
  /// rows come or go.
  const Index& key_index(std::uint32_t position) const;
  std::size_t count_in_index(const KeyRange& range) const;
  /// For a hierarchy: whether no row is disabled, and each parent's id is below its children's.
  bool has_parents_first() const;

  /// The index at this position of TableInfo::grids.
  Grid& grid(std::uint32_t position) const;
  /// Tells the grids of a store to a coordinate of this row.
  void touch(std::uint32_t id) const;
  /// The same, ahead of a loop that may store to the row of each entity that has an enabled one in `driver`.
  void touch_rows_of(const Table& driver) const;
  /// Only where the table has `track: changes`. It must hear of each store that is made in place.
  Changes& changes() const { return *changes_; }

  /// Whether the host has been able to keep a reference to a cell and write through it. No word is then
  /// quiet.
  bool is_exposed() const { return is_exposed_; }
  void expose() {
    if (!is_exposed_) is_exposed_ = true;
  }
  /// Stirs every word: see quiet_words.h.
  void stir() const;

  // The rest is for EphemeralStore, which keeps rows, entities and references in step.

  /// Null for a table with no guarded column.
  Guards* guards() const { return guards_.get(); }

  /// Adds an enabled row for a living entity that has none, with a copy of its text, or changes nothing.
  Status add(std::uint32_t id, const std::byte* record) {
    const Chunk* target = room_for(id);
    if (target == nullptr) [[unlikely]]
      return add_checked(id, record);
    write(add_plainly(*target, id), record);
    return {};
  }

  /// Whether rows come and go with nothing to do but write cells and flip bits. The calls from here to
  /// remove_many() need that, leave the cells to the caller, and take more room only where they say so.
  bool is_plain() const { return plain_capacity_ != 0; }
  /// The chunk that add_plainly() needs for this id, or null if adding takes more than that.
  const Chunk* room_for(std::uint32_t id) const {
    if (size_ >= plain_capacity_ || chunk_of(id) >= directory_.size()) [[unlikely]]
      return nullptr;
    const Chunk* target = directory_[chunk_of(id)].chunk;
    return (target->used >> word_of(id) & 1) != 0 ? target : nullptr;
  }
  RowRef add_plainly(const Chunk& target, std::uint32_t id) {
    mark_present(const_cast<Chunk&>(target), id);
    return {target.block(), index_of(id), id};
  }
  [[nodiscard]] bool make_room(IdWord ids) {
    return ids.count <= plain_capacity_ - size_ && ensure_word(ids.first);
  }
  void add_many(IdWord ids);
  /// Fills the rows' cells from records that lie `stride` apart.
  void write_many(IdWord ids, const std::byte* records, std::size_t stride) const;
  /// Removes whichever of the rows are present, from a table of any kind.
  void remove_many(IdWord ids);

  /// Overwrites a present row, or changes nothing. The record's `depth` is ignored.
  Status replace(std::uint32_t id, const std::byte* record);

  /// Removes a present row, without regard to what refers to it.
  void remove(std::uint32_t id) {
    if (plain_capacity_ == 0) [[unlikely]]
      release_row(id);
    remove_plainly(own_chunk(id), id);
  }
  void remove_plainly(const Chunk& chunk, std::uint32_t id) {
    Chunk& target = const_cast<Chunk&>(chunk);
    if (!test_bit(target.visible, id)) [[unlikely]]
      --disabled_;
    target.present[word_of(id)] &= ~bit_of(id);
    hide(target, id);
    --size_;
  }

  /// Undoes the last remove() that still stands. It checks nothing, and needs no memory.
  void put_back(std::uint32_t id, const std::byte* record, bool enabled);

  /// The row must be present.
  void set_enabled(std::uint32_t id, bool enabled);
  /// Points an external table at the host's arrays, one for each column. The id's is ignored.
  void set_external_columns(std::span<void* const> columns);
  Status reserve(std::size_t rows);
  Status out_of_memory() const;
  /// Removes every row and keeps the memory.
  void reset();
  void transfer(Image& image);
  /// Frees the chunks and pages that have no row, and builds smaller indexes.
  void trim();

 private:
  RowRef relocate(RowRef row) const { return !row || info_.layout == Layout::aligned ? row : at(row.id); }
  Chunk& own_chunk(std::uint32_t id) const { return *const_cast<Chunk*>(directory_[chunk_of(id)].chunk); }

  void show(Chunk& target, std::uint32_t id) const {
    if (stamped_) [[unlikely]] {
      const std::uint32_t generation = target.generations[index_of(id)];
      target.stamps()[index_of(id)] = static_cast<Stamp>(generation < kLastStamp ? generation : kLastStamp);
    }
    const std::uint64_t before = target.visible[word_of(id)];
    target.visible[word_of(id)] = before | bit_of(id);
    if (before == 0) target.summary |= bit_of(word_of(id));
  }
  void hide(Chunk& target, std::uint32_t id) const {
    if (stamped_) [[unlikely]]
      target.stamps()[index_of(id)] = 0;
    if ((target.visible[word_of(id)] &= ~bit_of(id)) == 0) target.summary &= ~bit_of(word_of(id));
  }
  void mark_present(Chunk& target, std::uint32_t id) {
    target.present[word_of(id)] |= bit_of(id);
    target.stir(id);
    show(target, id);
    ++size_;
  }

  Status add_checked(std::uint32_t id, const std::byte* record);
  bool ensure_word(std::uint32_t id);
  bool add_chunk(std::uint32_t number);
  bool add_page();
  void trim_pages();
  void transfer_chunk(Image& image, std::uint32_t number);
  void release_row(std::uint32_t id);
  void write(RowRef row, const std::byte* record) const;

  Buffer<DirectoryEntry> directory_;
  std::uint32_t size_ = 0;
  std::uint32_t disabled_ = 0;
  /// The rows that add_plainly() may reach: 0 unless the table is aligned and has no guards.
  std::uint32_t plain_capacity_ = 0;
  bool stamped_ = false;
  bool is_exposed_ = false;
  bool shares_domain_ = false;
  TableIndex index_;
  Shape shape_ = 0;
  Memory& memory_;
  const TableInfo& info_;
  Domain& domain_;
  TableLayout layout_;
  /// The columns that have cells of the table's own.
  std::vector<ColumnLayout> stored_;
  RecordHandles handles_;
  RecordHandles own_handles_;
  Buffer<const Chunk*> chunks_;
  BlockPool chunk_pool_;
  BlockPool pages_;
  /// Has room for every slot, so that removing a row cannot fail.
  Buffer<std::uint32_t> free_slots_;
  std::vector<std::byte*> external_columns_;
  std::size_t reserved_rows_ = 0;
  Owned<Guards> guards_;
  Owned<Changes> changes_;
  Shared<void> scratch_pool_;
};

/// Of the tables of a join, the one whose chunks are quickest to go through.
template <class... Others>
const Table& fewest_chunks(const Table& first, const Others&... others) {
  const Table* fewest = &first;
  ((fewest = others.chunks().size() < fewest->chunks().size() ? &others : fewest), ...);
  return *fewest;
}

}  // namespace tidepool::detail
