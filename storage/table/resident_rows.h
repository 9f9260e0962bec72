// The rows of a table with `residency: memory`: columns by slot, with their ids and indexes.
#pragma once

#include <vector>

#include "storage/table/id_map.h"
#include "storage/table/resident_index.h"
#include "storage/table/text_pool.h"

namespace tidepool::detail {

/// A write has two parts. stage() copies the new row into a spare slot, and is all that can fail. Then
/// link(), unlink() and exchange() change what readers see, and each can be undone without allocating. A row
/// that was replaced or erased waits in its slot until discard().
class ResidentRows {
 public:
  /// It keeps `view` current.
  ResidentRows(Memory& memory, const TableShape& shape, SavedView& view);
  ResidentRows(const ResidentRows&) = delete;
  ResidentRows& operator=(const ResidentRows&) = delete;
  ~ResidentRows();

  /// Copies the record and its text. `covered` says which indexes hold it. kNoSlot when out of memory.
  [[nodiscard]] std::uint32_t stage(const std::byte* record, const std::vector<bool>& covered);
  /// Frees a slot that is not linked.
  void discard(std::uint32_t slot);

  void link(std::uint32_t slot);
  void unlink(std::uint32_t slot);
  /// Swaps a linked row with a staged one of the same id.
  void exchange(std::uint32_t slot, std::uint32_t staged);

  // Loading: reserve(), then stage() and list() for each row, then build_indexes().

  [[nodiscard]] bool reserve(std::size_t slots);
  void list(std::uint32_t slot);
  [[nodiscard]] bool build_indexes();

  /// The first call after an erase, or an insert out of order, takes time in the number of rows.
  std::span<const std::uint32_t> slots() {
    if (!is_ordered_) restore_order();
    return order_;
  }
  const SavedView& view() const { return view_; }
  std::size_t size() const { return linked_count_; }
  std::size_t straight_slots() const { return straight_; }
  const ResidentIndex& index(std::uint32_t position) const { return indexes_[position]; }
  std::size_t bytes() const;

 private:
  struct SlotState {
    bool linked : 1 = false;
    /// Whether `order_` has the slot, and whether it may be in the wrong place there.
    bool listed : 1 = false;
    bool misplaced : 1 = false;
  };

  std::int64_t id_at(std::uint32_t slot) const { return shape_.id(view_.at(slot)); }
  std::uint32_t take_slot();
  bool copy_text(RowRef row);
  void restore_order();

  const TableShape& shape_;
  SavedView& view_;
  std::vector<Buffer<std::byte>> columns_;
  std::vector<std::byte*> column_starts_;
  TextPool text_;
  IdMap ids_;
  std::vector<ResidentIndex> indexes_;
  std::vector<ResidentIndex*> moved_indexes_;

  /// Every buffer below has room for this many slots.
  std::size_t capacity_ = 0;
  Buffer<SlotState> states_;
  Buffer<std::uint32_t> free_slots_;
  Buffer<std::uint32_t> order_;
  Buffer<std::uint32_t> misplaced_;
  std::size_t linked_count_ = 0;
  /// While `order_` is tidy, how many of its first slots equal their positions.
  std::size_t straight_ = 0;
  /// No row that is in its place in `order_` has a higher id.
  std::int64_t highest_listed_ = 0;
  bool is_ordered_ = true;
};

}  // namespace tidepool::detail
