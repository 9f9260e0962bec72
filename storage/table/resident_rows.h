// The rows of a table with `residency: memory`: columns by slot, with their ids and indexes.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "storage/table/grid_rows.h"
#include "storage/table/id_map.h"
#include "storage/table/id_order.h"
#include "storage/table/table_shape.h"
#include "storage/table/text_heap.h"
#include "tidepool/detail/grid.h"

namespace tidepool::detail {

/// A write has two parts. stage() copies the new row into a spare slot, and is all that can fail. Then
/// link(), unlink() and exchange() change what readers see, and each can be undone without allocating. A row
/// that was replaced or erased waits in its slot until discard().
class ResidentRows final : GridRows {
 public:
  /// Whether it is ever scanned, for which it keeps its rows' order.
  enum class Scanned : bool { no, yes };

  /// It keeps `view` current.
  ResidentRows(Memory& memory, const TableShape& shape, SavedView& view, Scanned scanned);
  ResidentRows(const ResidentRows&) = delete;
  ResidentRows& operator=(const ResidentRows&) = delete;

  /// Copies the record and its text. `covered` says which indexes hold it. kNoSlot when out of memory.
  [[nodiscard]] std::uint32_t stage(const std::byte* record, const std::vector<bool>& covered);
  /// Frees a slot that is not linked.
  void discard(std::uint32_t slot);

  void link(std::uint32_t slot);
  void unlink(std::uint32_t slot);
  /// Swaps a linked row with a staged one of the same id.
  void exchange(std::uint32_t slot, std::uint32_t staged);

  // Loading an empty one: reserve(), then stage() and list() for each row in id order, then build_indexes().

  [[nodiscard]] bool reserve(std::size_t slots);
  void list(std::uint32_t slot);
  [[nodiscard]] bool build_indexes();

  void open(SlotScan& scan) const { order_->open(scan); }
  void open_descending(IndexCursor& cursor) const { order_->open_descending(cursor); }
  /// Each linked slot is below this.
  std::uint32_t slot_limit() const { return static_cast<std::uint32_t>(arrays_.size()); }
  bool is_linked(std::uint32_t slot) const { return flags_of(slot)[0]; }
  /// Whether the slot's row passes the index's filter.
  bool is_covered(std::uint32_t slot, std::size_t index) const { return flags_of(slot)[1 + index]; }
  const SavedView& view() const { return view_; }
  std::size_t size() const { return linked_count_; }
  const Index& index(std::uint32_t position) const { return *indexes_[position]; }
  std::size_t bytes() const;

 private:
  Numbering numbering() const override { return Numbering::slots; }
  CellFormat format(ColumnIndex column) const override { return shape_.cells[column]; }
  const std::byte* cell(std::uint32_t slot, ColumnIndex column) const override {
    return shape_.cell(view_.at(slot), column);
  }
  std::int64_t id(std::uint32_t slot) const override { return shape_.id(view_.at(slot)); }
  const TableInfo& table_info() const override { return shape_.info; }
  std::size_t row_count() const override { return linked_count_; }
  bool has_row(std::uint32_t slot) const override { return is_linked(slot); }
  void each_word(VisitWord visit) const override;
  std::size_t stride(ColumnIndex column) const override { return shape_.cells[column].size; }
  void order_by_id(std::span<std::uint32_t> slots) const override;

  // Two arrays follow the columns. The first has a free slot's successor, or the length of a stretch.
  std::size_t links_array() const { return shape_.cells.size(); }
  bool* flags_of(std::uint32_t slot) const {
    return arrays_.array<bool>(links_array() + 1) + slot * (1 + indexes_.size());
  }
  void set_linked(std::uint32_t slot, bool is_linked);
  bool make_room_in_trees(std::size_t slots);
  std::uint32_t take_slot();
  bool copy_text(RowRef row);

  Memory& memory_;
  const TableShape& shape_;
  SavedView& view_;
  SlotArrays arrays_;
  TextHeap text_;
  IdMap ids_;
  std::optional<IdOrder> order_;
  std::vector<std::unique_ptr<Index>> indexes_;
  std::vector<std::unique_ptr<Grid>> grids_;
  /// The same two lists, for `view_`.
  std::vector<const Index*> index_list_;
  std::vector<Grid*> grid_list_;
  std::vector<Index*> moved_indexes_;
  std::uint32_t first_free_ = kNoSlot;
  std::size_t linked_count_ = 0;
  /// The trees have room for this many rows.
  std::size_t tree_rows_ = 0;
};

}  // namespace tidepool::detail
