// What stands between a table's guarded columns and their cells: indexes, the hierarchy and references.
// Every change is two steps. The first checks and allocates; the second cannot fail.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "storage/ephemeral/key_index.h"
#include "tidepool/detail/grid.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {

class UndoLog;

/// A `@parent` or `@on_delete` column.
struct Reference {
  ColumnIndex column = 0;
  DomainIndex domain = 0;
  /// The position of the lookup index on it.
  std::uint32_t index = 0;
  bool cascades = false;
  bool is_parent = false;
};

class Guards {
 public:
  Guards(Memory& memory, const Catalog& catalog, const Table& table);
  /// While that log is open, it hears of each cell that is written here.
  void connect(UndoLog& undo_log) { undo_log_ = &undo_log; }

  std::span<const Reference> references() const { return references_; }
  std::span<const std::uint32_t> probe(std::uint32_t index, std::uint64_t key) {
    return indexes_[index].probe(key);
  }
  bool has_parents_first();
  /// These two are for a table with a hierarchy.
  std::span<const std::uint32_t> children_of(RawHandle parent) {
    return probe(children_index_, index_key(parent));
  }
  RawHandle parent_of(std::uint32_t id) const;
  /// Does ahead what these two would, so that until the next change they write nothing.
  void tidy(std::uint32_t index) {
    indexes_[index].tidy();
    if (hierarchy_ != nullptr) has_parents_first();
  }
  std::span<Grid> grids() { return grids_; }
  void touch(std::uint32_t id) {
    for (Grid& grid : grids_) grid.touch(id);
  }
  std::size_t bytes() const;
  [[nodiscard]] bool reserve(std::size_t rows);
  /// Also makes room for each row to have a key of its own.
  [[nodiscard]] bool reserve_for_any_keys(std::size_t rows);

  /// Whether this id's row, present or not, may hold the record.
  Status admit(std::uint32_t id, const std::byte* record);
  /// Indexes a row that has just been added with an admitted record.
  void link(RowRef row);
  void unlink(RowRef row);
  /// Writes an admitted record over a linked row.
  void overwrite(RowRef row, const std::byte* record);

  Status store(RowRef row, ColumnIndex column, const std::byte* value);
  /// Sets the column to `none` wherever it holds `target`. Children become roots.
  void clear_references(const Reference& reference, RawHandle target);
  /// These two keep the indexes right and ask nothing of the hierarchy, so they also serve to undo a change.
  void write_indexed(RowRef row, ColumnIndex column, const std::byte* value);
  void index_row(RowRef row);
  void reset();
  void transfer(Image& image, std::size_t rows);

 private:
  bool is_parent(ColumnIndex column) const { return hierarchy_ != nullptr && column == hierarchy_->parent; }
  bool is_depth(ColumnIndex column) const { return hierarchy_ != nullptr && column == hierarchy_->depth; }
  Status admit_value(std::uint32_t id, ColumnIndex column, const std::byte* value);
  void apply_value(RowRef row, ColumnIndex column, const std::byte* value);

  Status plan_move(std::uint32_t id, RawHandle parent);
  Status admit_depth(std::int64_t deepest);
  std::int64_t depth_of(std::uint32_t id) const;
  void add_descendants();
  void shift_subtree();

  const Table& table_;
  UndoLog* undo_log_ = nullptr;
  std::vector<KeyIndex> indexes_;
  std::vector<Grid> grids_;
  std::vector<Reference> references_;
  std::vector<ColumnIndex> guarded_;
  /// As of this revision of the index of children.
  bool has_parents_first_ = true;
  std::uint64_t order_revision_ = 0;

  const HierarchyInfo* hierarchy_ = nullptr;
  std::uint32_t children_index_ = 0;
  /// The move that was planned last: its rows, level by level, and the change in their depth. For a row
  /// that is not there yet, `depth_change_` is its depth. There is room for every row.
  Buffer<std::uint32_t> subtree_;
  std::int64_t depth_change_ = 0;
};

}  // namespace tidepool::detail
