// Keeps a resident table's slots in id order, as the stretches that a SlotScan gives.
#pragma once

#include "storage/table/btree.h"
#include "storage/table/index.h"
#include "storage/table/slot_arrays.h"
#include "tidepool/detail/slot_scan.h"

namespace tidepool::detail {

/// A tree has the first row of each stretch, by id. So a change takes the time of one search, and rows that
/// come in id order take none.
class IdOrder {
 public:
  /// The array at the position `lengths` is this one's to use, at the slots that it lists.
  IdOrder(Memory& memory, const IndexedRows& rows, SlotArrays& arrays, std::size_t lengths)
      : rows_(rows), arrays_(arrays), lengths_(lengths), tree_(memory, BTree::Ordinals::any) {}

  std::size_t bytes() const { return tree_.bytes(); }
  /// After this, no change that stays within so many rows needs memory.
  [[nodiscard]] bool reserve(std::size_t rows) { return tree_.reserve(rows); }
  void add(std::uint32_t slot);
  void remove(std::uint32_t slot);
  void open(SlotScan& scan) const;
  /// Has the cursor give every slot, from the highest id down.
  void open_descending(IndexCursor& cursor) const;

 private:
  std::uint64_t ordinal_of(std::uint32_t slot) const {
    return static_cast<std::uint64_t>(rows_.id(slot)) ^ std::uint64_t{1} << 63;
  }
  std::uint32_t length_at(std::uint32_t first) const { return arrays_.array<std::uint32_t>(lengths_)[first]; }
  void set_length(std::uint32_t first, std::uint32_t length);
  void add_stretch(std::uint32_t first, std::uint32_t length);
  void split_at(std::uint32_t first, std::uint64_t ordinal);
  static std::span<const std::uint32_t> retreat(IndexCursor::Walk& walk);

  const IndexedRows& rows_;
  SlotArrays& arrays_;
  std::size_t lengths_;
  BTree tree_;
};

}  // namespace tidepool::detail
