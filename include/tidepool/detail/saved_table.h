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
#include "tidepool/status.h"

namespace tidepool::detail {

class DiskCursor;
class ResidentIndex;
class SavedStore;
class World;

inline constexpr std::uint32_t kNoSlot = ~std::uint32_t{0};

/// One column of an index key: a bool, enum, fixed-point or time value as its stored integer, and a guid
/// as its 16 bytes. An integer's signedness need not be the column's, and its value need not fit.
class KeyPart {
 public:
  KeyPart() : KeyPart(std::int64_t{0}) {}
  KeyPart(std::int64_t value) : signed_(value), kind_(Kind::signed_integer) {}
  KeyPart(std::uint64_t value) : unsigned_(value), kind_(Kind::unsigned_integer) {}
  KeyPart(double value) : real_(value), kind_(Kind::real) {}
  KeyPart(std::string_view value) : bytes_(value), kind_(Kind::bytes) {}

  /// Each is null for a part of another kind.
  const std::int64_t* as_signed() const { return kind_ == Kind::signed_integer ? &signed_ : nullptr; }
  const std::uint64_t* as_unsigned() const { return kind_ == Kind::unsigned_integer ? &unsigned_ : nullptr; }
  const double* as_real() const { return kind_ == Kind::real ? &real_ : nullptr; }
  const std::string_view* as_bytes() const { return kind_ == Kind::bytes ? &bytes_ : nullptr; }

  template <class Visit>
  auto visit(Visit visit) const {
    if (kind_ == Kind::signed_integer) return visit(signed_);
    if (kind_ == Kind::unsigned_integer) return visit(unsigned_);
    return kind_ == Kind::real ? visit(real_) : visit(bytes_);
  }

 private:
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, real, bytes };

  // Every file of a game includes this, and a std::variant is slow to compile.
  union {
    std::int64_t signed_;
    std::uint64_t unsigned_;
    double real_;
    std::string_view bytes_;
  };
  Kind kind_;
};

/// The rows of an index whose first columns are `equal`, and whose next column is within the bounds. They
/// come in key order and then id order, or the reverse. Nulls are first, NaN is last, and -0 is 0.
/// A `lookup` or `unique` index needs all of its columns in `equal`.
struct KeyRange {
  struct Bound {
    /// Null for no bound.
    const KeyPart* value = nullptr;
    bool inclusive = true;
  };
  std::uint32_t index = 0;
  std::span<const KeyPart> equal;
  Bound lower;
  Bound upper;
  bool descending = false;
};

/// Work that SQLite may do for a cursor over a `residency: disk` table. Other cursors ignore it.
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
  /// The slot of every row, in id order. It never allocates, but the first call after an erase or an insert
  /// out of id order tidies the list.
  std::span<const std::uint32_t> slots() const;
  /// How many of the first of those are 0, 1, 2 and so on, as all are until a row is erased. Call slots()
  /// first.
  std::size_t straight_slots() const;

  // Each write checks every constraint, and changes nothing if it fails. A record's text is copied, and may
  // be that of a row of this table. Outside a Transaction, a write is its own.

  /// Returns the row's id. With `assign_id`, the record's is ignored.
  Result<std::int64_t> insert(const std::byte* record, bool assign_id);
  /// Replaces the row that has the record's id.
  Status update(const std::byte* record);
  /// Returns whether the row was there.
  Result<bool> erase(std::int64_t id);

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
    if (chain_ == nullptr) return next_without_chain();
    current_ = next_;
    if (current_ == kNoSlot) return {};
    next_ = current_ == last_ ? kNoSlot : chain_[current_];
    return table_.view().at(current_);
  }
  /// Passes the rest of the rows that share the first `columns` index columns with the current one.
  void skip_group(std::uint32_t columns);
  /// Reading from disk can fail.
  Status status() const { return disk_ != nullptr ? disk_status() : Status(); }

 private:
  RowRef next_without_chain();
  void close();
  Status disk_status() const;

  const SavedTable& table_;
  DiskCursor* disk_ = nullptr;
  const ResidentIndex* index_ = nullptr;
  /// For a walk of an index in memory: the slot that follows each.
  const std::uint32_t* chain_ = nullptr;
  /// What is left of a scan.
  std::span<const std::uint32_t> scan_;
  std::uint32_t current_ = kNoSlot;
  std::uint32_t next_ = kNoSlot;
  std::uint32_t last_ = kNoSlot;
  bool descending_ = false;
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
