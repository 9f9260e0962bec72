// What stands between a table's guarded columns and their cells: indexes, the hierarchy, references and
// the text heap.
// Every change is two steps. The first checks and allocates; the second cannot fail.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/ephemeral/handle_index.h"
#include "storage/table/grid_rows.h"
#include "storage/table/text_heap.h"
#include "tidepool/detail/grid.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {

class UndoLog;
struct IndexFilterCode;

/// A `@parent` or `@on_delete` column's handles to one domain.
struct Reference {
  ColumnIndex column = 0;
  DomainIndex domain = 0;
  /// The position of the lookup index on it.
  std::uint32_t index = 0;
  OnDelete action = OnDelete::clear;
  bool is_parent = false;
  /// In the cell, or for a list in each element.
  std::vector<HandlePlace> places;
  /// The size of a list's element, or else 0.
  std::uint32_t stride = 0;
  /// For a struct, an array or a list, whose index is not in the catalog, and follows those that are.
  IndexInfo own_index;

  /// Whether the row goes, alone or with its entity.
  bool cascades() const { return action == OnDelete::cascade || action == OnDelete::destroy; }
  /// Children share their parent's fate, so that a destroyed tree leaves no entities behind.
  bool ends_entity(bool target_died) const {
    return action == OnDelete::destroy || (is_parent && target_died);
  }
};

class Guards final : GridRows {
 public:
  Guards(Memory& memory, TextHeap& text, const Catalog& catalog, const Table& table);
  /// While that log is open, it hears of each cell that is written here.
  void connect(UndoLog& undo_log) { undo_log_ = &undo_log; }
  /// Before any row is added. It must outlive this.
  void set_filter(const IndexFilterCode& filter);

  std::span<const Reference> references() const { return references_; }
  const Index& index(std::uint32_t position) const { return *indexes_[position]; }
  /// The lowest id that has this handle in the reference's column, or kNoSlot.
  std::uint32_t first_referrer(const Reference& reference, RawHandle target) const {
    return IndexCursor(index(reference.index), index_key(target)).next();
  }
  /// These three are for a table with a hierarchy.
  bool has_parents_first() const { return late_parents_ == 0 && table_.info().layout == Layout::aligned; }
  IndexCursor children_of(RawHandle parent) const { return {index(children_index_), index_key(parent)}; }
  RawHandle parent_of(std::uint32_t id) const;
  std::span<Grid> grids() { return grids_; }
  void touch(std::uint32_t id) {
    for (Grid& grid : grids_) grid.touch(id);
  }
  std::size_t bytes() const;
  [[nodiscard]] bool reserve(std::size_t rows);
  /// The same, for that many rows of which one is to have this id.
  [[nodiscard]] bool make_room(std::uint32_t id, std::size_t rows);

  /// Whether this id's row, present or not, may hold the record.
  Status admit(std::uint32_t id, const std::byte* record);
  /// Indexes a row that has just been added with an admitted record.
  void link(RowRef row);
  void unlink(RowRef row);
  /// Writes an admitted record over a linked row. It may run out of memory for text, with nothing changed.
  Status overwrite(RowRef row, const std::byte* record) { return write_cells(row, writable_, record); }
  /// The record with copies of its text in these columns, or null. It lasts until the next call.
  const std::byte* with_own_text(std::span<const ColumnIndex> columns, const std::byte* record);
  /// Empties the cells of a row that is going, which a loop may still read. `is_kept` says that their bytes
  /// have another owner.
  void drop_text(RowRef row, bool is_kept);

  // As in Table.
  Status store(RowRef row, ColumnIndex column, const std::byte* value);
  std::byte* stage(RowRef row, ColumnIndex column, bool is_first);
  Status store_staged(RowRef row);
  Status splice(RowRef row, ColumnIndex column, const Splice& change);
  /// Whether another row has one of this one's unique keys, as it may have until a statement ends.
  Status check_no_twin(std::uint32_t id) const;
  /// The row that has the record's key in this unique index, or kNoSlot.
  std::uint32_t find_holder(std::uint32_t position, const std::byte* record) const {
    return index(position).find_holder(
        [&](ColumnIndex column) { return record + table_.layout().columns[column].record_offset; });
  }
  /// Takes each handle to `target` in the column out of its list, or else makes it `none`. Children become
  /// roots.
  void clear_references(const Reference& reference, RawHandle target);
  /// These two keep the indexes right and ask nothing of the hierarchy or the heap, so they also serve to
  /// undo a change.
  void write_indexed(RowRef row, ColumnIndex column, const std::byte* value);
  void index_row(RowRef row);
  void reset();
  void transfer(Image& image, std::size_t rows);
  void trim();

 private:
  Numbering numbering() const override {
    return table_.info().layout == Layout::aligned ? Numbering::dense_ids : Numbering::sparse_ids;
  }
  CellFormat format(ColumnIndex column) const override {
    return {catalog_, table_.info().columns[column].type, table_.layout().columns[column]};
  }
  const std::byte* cell(std::uint32_t id, ColumnIndex column) const override {
    return table_.cell(table_.at(id), column);
  }
  std::int64_t id(std::uint32_t row) const override { return row; }
  const TableInfo& table_info() const override { return table_.info(); }
  std::size_t row_count() const override { return table_.size_including_disabled(); }
  bool has_row(std::uint32_t id) const override { return table_.contains(id); }
  void each_word(VisitWord visit) const override;
  std::size_t stride(ColumnIndex column) const override;
  void order_by_id(std::span<std::uint32_t> /*ids*/) const override {}

  /// Fails if the index's filter faults, or it would have a repeated key. That waits for a statement's end.
  Status check_index(std::uint32_t position, std::uint32_t id, CellOf cell_of) const;
  Result<bool> passes_filter(std::uint32_t position, CellOf cell_of) const;
  /// A row on which the filter faults is left out. Only a cleared handle can make one.
  bool is_in_index(std::uint32_t position, std::uint32_t id) const;
  Status check_buckets(ColumnIndex column, std::int64_t key) const;
  std::unique_ptr<Index> make_index(std::size_t position) const;
  void add_references(ColumnIndex column);
  bool is_parent(ColumnIndex column) const { return hierarchy_ != nullptr && column == hierarchy_->parent; }
  bool is_depth(ColumnIndex column) const { return hierarchy_ != nullptr && column == hierarchy_->depth; }
  Status admit_value(std::uint32_t id, ColumnIndex column, const std::byte* value);
  void apply_value(RowRef row, ColumnIndex column, const std::byte* value);
  Status write_cells(RowRef row, std::span<const ColumnIndex> columns, const std::byte* record);
  /// Tells the undo log, the grids and change tracking. False if the first has no memory.
  bool begin_write(RowRef row, ColumnIndex column);
  bool is_text(ColumnIndex column) const { return table_.info().columns[column].type.is_unbounded(); }
  std::uint32_t offset_of(ColumnIndex column) const { return table_.layout().columns[column].record_offset; }

  /// Whether a declared index or its filter has it.
  bool is_key(ColumnIndex column) const {
    return !indexes_on_[column].empty() && indexes_on_[column][0] < table_.info().indexes.size();
  }
  HandleIndex& list_index(const Reference& reference) const {
    return static_cast<HandleIndex&>(*indexes_[reference.index]);
  }
  Status admit_text(std::uint32_t id, ColumnIndex column, std::size_t size);
  Status splice_key(RowRef row, ColumnIndex column, const Splice& change);
  bool splice_in_place(RowRef row, ColumnIndex column, const Splice& change);
  void clear_in_list(RowRef row, const Reference& reference, RawHandle target);

  Status plan_move(std::uint32_t id, RawHandle parent);
  Status admit_depth(std::int64_t deepest);
  bool has_late_parent(std::uint32_t id) const { return hierarchy_ != nullptr && parent_of(id).id > id; }
  TypeKind depth_kind() const { return table_.info().columns[hierarchy_->depth].type.kind; }
  std::int64_t depth_of(std::uint32_t id) const;
  void add_descendants();
  void shift_subtree();

  Memory& memory_;
  TextHeap& text_;
  const Catalog& catalog_;
  const Table& table_;
  UndoLog* undo_log_ = nullptr;
  std::vector<std::unique_ptr<Index>> indexes_;
  /// By index. Null unless it is partial.
  std::vector<const IndexFilterCode*> filters_;
  /// By column: the positions of the indexes whose key or filter has it.
  std::vector<std::vector<std::uint32_t>> indexes_on_;
  std::vector<Grid> grids_;
  std::vector<Reference> references_;
  std::vector<ColumnIndex> guarded_;
  /// The stored columns but a hierarchy's depth.
  std::vector<ColumnIndex> writable_;
  /// Three records: the cells that are staged, those with their own text, and a filter's arguments.
  std::vector<std::byte> staged_;
  std::vector<ColumnIndex> staged_columns_;
  std::vector<std::byte> with_own_text_;
  std::vector<std::uint32_t> copied_offsets_;
  mutable std::vector<std::byte> filtered_;
  /// Where the new value of a text that is a key is put together.
  Buffer<char> spliced_key_{memory_};
  /// The rows whose parent's id is above their own.
  std::size_t late_parents_ = 0;

  const HierarchyInfo* hierarchy_ = nullptr;
  std::uint32_t children_index_ = 0;
  /// The move that was planned last: its rows, level by level, and the change in their depth. For a row
  /// that is not there yet, `depth_change_` is its depth. There is room for every row.
  Buffer<std::uint32_t> subtree_;
  std::int64_t depth_change_ = 0;
};

}  // namespace tidepool::detail
