// A persistent table, with its columns known only as offsets and sizes: what both back ends run on.
//
// Its rows are RowRefs in the external form, read with RowRef::external_cell(). `string` and `binary`
// cells are TextCells. A row and its text are valid until that table is next written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "tidepool/detail/chunk.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/slot_scan.h"
#include "tidepool/status.h"

namespace tidepool::detail {

class DiskCursor;
class Grid;
class SavedStore;
class World;

/// Work that SQLite may do for a cursor over a `residency: disk` table. Other cursors heed only `descending`.
struct Pushdown {
  enum class Comparison : std::uint8_t { equal, less, less_equal, greater, greater_equal };
  /// Rows that fail it may be left out. The caller tests it again on those that come.
  struct Condition {
    ColumnIndex column = 0;
    Comparison comparison = Comparison::equal;
    KeyPart value;
  };
  /// The cells to fill, besides the id, which always is.
  std::span<const ColumnIndex> columns;
  std::span<const Condition> conditions;
  /// Makes a cursor over every row go from the highest id down.
  bool descending = false;
};

/// What a loop needs to read a table that is in memory. Valid until that table is next written.
struct SavedView {
  struct HashedId {
    std::int64_t id = 0;
    std::uint32_t slot = kNoSlot;
  };

  /// One array for each column, by slot.
  std::byte* const* columns = nullptr;
  /// The slot of each id below `direct_size`. Other ids are in `hashed`, which may be null.
  const std::uint32_t* direct = nullptr;
  std::size_t direct_size = 0;
  const HashedId* hashed = nullptr;
  std::size_t hashed_mask = 0;
  /// By their positions in TableInfo::indexes and TableInfo::grids. Both give slots.
  const Index* const* indexes = nullptr;
  Grid* const* grids = nullptr;

  RowRef at(std::uint32_t slot) const {
    return {reinterpret_cast<std::byte*>(const_cast<std::byte**>(columns)), slot};
  }
  RowRef find(std::int64_t id) const {
    const std::uint32_t slot = slot_of(id);
    return slot != kNoSlot ? at(slot) : RowRef{};
  }
  std::uint32_t slot_of(std::int64_t id) const {
    if (static_cast<std::uint64_t>(id) < direct_size) [[likely]]
      return direct[id];
    return hashed != nullptr ? hashed[place_of(id)].slot : kNoSlot;
  }

  /// Where in `hashed` the search for an id starts, and where it ends.
  std::size_t home_of(std::int64_t id) const {
    const auto bits = static_cast<std::uint64_t>(id);
    return static_cast<std::size_t>((bits ^ bits >> 32) * 0x9E3779B97F4A7C15 >> 32) & hashed_mask;
  }
  std::size_t place_of(std::int64_t id) const {
    std::size_t place = home_of(id);
    while (hashed[place].slot != kNoSlot && hashed[place].id != id) place = (place + 1) & hashed_mask;
    return place;
  }
};

/// When a write's unique keys are checked.
enum class KeyCheck : bool {
  at_once,
  /// By SavedTable::check_keys(), which must come before the open Transaction commits. After any failure
  /// meanwhile, that must roll back.
  deferred,
};

/// Each is owned by its World, and is for that World's thread.
class SavedTable {
 public:
  SavedTable(const SavedTable&) = delete;
  SavedTable& operator=(const SavedTable&) = delete;

  std::size_t size() const { return size_; }
  /// What it holds of the database's Memory.
  std::size_t bytes() const;
  /// For a view, the fault that has emptied it.
  const Status& status() const { return status_; }

  // For `residency: memory` only.

  SavedView view() const { return view_; }
  const Index& key_index(std::uint32_t position) const { return *view_.indexes[position]; }
  Grid& grid(std::uint32_t position) const { return *view_.grids[position]; }

  // Each write checks every constraint, and changes nothing if it fails. A record's text is copied, and may
  // be that of a row of this table. Outside a Transaction, a write is its own.

  /// Returns the row's id. With `assign_id`, the record's is ignored.
  Result<std::int64_t> insert(const std::byte* record, bool assign_id, KeyCheck check = KeyCheck::at_once);
  /// Replaces the row that has the record's id.
  Status update(const std::byte* record, KeyCheck check = KeyCheck::at_once);
  /// Returns whether the row was there.
  Result<bool> erase(std::int64_t id);
  /// Ends a statement: fails if its deferred writes have left two rows with one unique key.
  Status check_keys();

  /// Copies a row's cells into a record.
  void read(RowRef row, std::byte* record) const;
  /// The failure for an id that no row has.
  Status missing(std::int64_t id) const;

 protected:
  SavedTable() = default;
  ~SavedTable() = default;

  SavedView view_;
  std::size_t size_ = 0;
  Status status_;
};

/// Walks a table of either residency, which must not be written meanwhile. A row is valid until the next.
/// The one row that is found by id may be updated while the cursor lives, and then shows its new values.
class SavedCursor {
 public:
  /// Every row in id order; the row with this id; a range. Keys and conditions must outlive the cursor.
  explicit SavedCursor(const SavedTable& table, const Pushdown* pushdown = nullptr);
  SavedCursor(const SavedTable& table, std::int64_t id, const Pushdown* pushdown = nullptr);
  SavedCursor(const SavedTable& table, const KeyRange& range, const Pushdown* pushdown = nullptr);
  SavedCursor(const SavedCursor&) = delete;
  SavedCursor& operator=(const SavedCursor&) = delete;
  ~SavedCursor() {
    if (disk_ != nullptr) close();
  }

  /// No row at the end, or after a failure.
  RowRef next() {
    if (index_ == nullptr) return next_without_index();
    slot_ = range_.next();
    return slot_ != kNoSlot ? table_.view().at(slot_) : RowRef();
  }
  /// Passes the rest of the rows that share the first `columns` index columns with the current one.
  void skip_group(std::uint32_t columns);
  /// Reading from disk can fail.
  Status status() const { return disk_ != nullptr ? disk_status() : Status(); }

 private:
  RowRef next_without_index();
  void close();
  Status disk_status() const;

  const SavedTable& table_;
  DiskCursor* disk_ = nullptr;
  /// For a table in memory: the index that is walked, and the current row there. A scan from the highest id
  /// down is in `range_` too.
  const Index* index_ = nullptr;
  std::uint32_t slot_ = kNoSlot;
  IndexCursor range_;
  SlotScan scan_;
};

/// A transaction, or a savepoint inside one. Unless commit() succeeds, the destructor takes it all back.
class Transaction {
 public:
  explicit Transaction(World& world);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  /// Test it first.
  Status status() const { return status_; }
  /// Queues a copy of an event, which joins its table at the outermost commit.
  Status send(TableIndex events, const std::byte* record);
  /// At most once. A commit that fails has rolled back.
  Status commit();

 private:
  DefaultFloatMode float_mode_;
  SavedStore& store_;
  Status status_;
  bool is_open_;
};

}  // namespace tidepool::detail
