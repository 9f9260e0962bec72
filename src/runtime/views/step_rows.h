// The rows that a step of a view keeps, and their net changes in the update that is under way.
#pragma once

#include <span>
#include <vector>

#include "storage/table/resident_rows.h"

namespace tidepool::detail {

/// A resident table that is in no catalog. Its id follows the given columns.
class PrivateTable {
 public:
  PrivateTable(Memory& memory, const Catalog& catalog, const std::vector<Type>& columns,
               std::vector<IndexInfo> indexes);

 private:
  TableInfo info_;
  SavedView view_;

 public:
  const TableShape shape;
  ResidentRows rows;
};

/// An id from a hash. It is negative, so that it leaves the array of small ids alone, and can be counted up
/// from.
inline std::int64_t id_from_hash(std::uint64_t hash) {
  return -static_cast<std::int64_t>(hash >> 2 | std::uint64_t{1} << 61);
}

/// An update puts and removes rows, and ends with settle(). Until forget(), the rows as they were stay in
/// spare slots.
class StepRows {
 public:
  /// Two slots, of which one may be kNoSlot.
  struct Change {
    std::uint32_t before = kNoSlot;
    std::uint32_t after = kNoSlot;

    /// Where the row is, or was.
    std::uint32_t home() const { return after != kNoSlot ? after : before; }
  };

  StepRows(Memory& memory, const TableShape& shape, ResidentRows& rows);
  StepRows(const StepRows&) = delete;
  StepRows& operator=(const StepRows&) = delete;
  ~StepRows();

  const TableShape& shape() const { return shape_; }
  ResidentRows& resident() const { return rows_; }
  std::uint32_t slot_of(std::int64_t id) const { return rows_.view().slot_of(id); }
  std::int64_t id_at(std::uint32_t slot) const { return load<std::int64_t>(cell(slot, shape_.id_column)); }
  const std::byte* cell(std::uint32_t slot, ColumnIndex column) const {
    return shape_.cell(rows_.view().at(slot), column);
  }
  Key key(std::uint32_t slot, ColumnIndex column) const {
    return shape_.cells[column].key(cell(slot, column));
  }
  /// Fills `keys`, and returns whether none is null.
  bool read_keys(std::uint32_t slot, std::span<const ColumnIndex> columns, std::vector<Key>& keys) const;

  /// `values` is a record of all the columns but the id. False when out of memory, with the row as it was.
  [[nodiscard]] bool put(std::int64_t id, const std::byte* values);
  /// These never allocate. A row stays until settle(), and put() reprieves it.
  void remove(std::int64_t id);
  void remove_all();

  void settle();
  std::span<const Change> changes() const { return {changes_.data(), changes_.size()}; }
  void forget();

 private:
  struct Touch {
    /// A position in `changes_`, or kNoSlot.
    std::uint32_t change = kNoSlot;
    bool is_doomed = false;
  };

  template <class Row>
  bool holds(std::uint32_t slot, Row values) const;
  std::uint32_t stage(std::int64_t id, const std::byte* values);
  Change& touch(std::uint32_t slot);

  const TableShape& shape_;
  ResidentRows& rows_;
  /// Has room for a change to every slot. Until settle(), `after` is the row's home, and so is `before` while
  /// the row is as it was.
  Buffer<Change> changes_;
  /// By slot.
  Buffer<Touch> touches_;
  std::size_t value_bytes_ = 0;
  bool was_put_twice_ = false;
  bool is_settled_ = false;
  std::vector<std::byte> record_;
  std::vector<bool> covered_;
};

}  // namespace tidepool::detail
