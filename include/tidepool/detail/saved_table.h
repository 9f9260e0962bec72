// A persistent table, with its columns known only as offsets and sizes: what both back ends run on.
//
// Its rows are RowRefs in the external form, read with RowRef::external_cell(). `string` and `binary`
// cells are TextCells. A row and its text are valid until that table is next written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "tidepool/detail/chunk.h"
#include "tidepool/status.h"

namespace tidepool::detail {

class SavedTable;
class World;

/// One column of an index key: a bool, enum, fixed-point or time value as its stored integer, and a guid
/// as its 16 bytes. An integer's signedness need not be the column's, and its value need not fit.
using KeyPart = std::variant<std::int64_t, std::uint64_t, double, std::string_view>;

/// The rows of an index whose first columns are `equal`, and whose next column is within the bounds. They
/// come in key order and then id order, or the reverse. Nulls are first, NaN is last, and -0 is 0.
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

/// What a loop needs to read a table that is in memory. Valid until that table is next written.
struct SavedView {
  /// One array for each column, by slot.
  std::byte* const* columns = nullptr;

  RowRef at(std::uint32_t slot) const {
    return {reinterpret_cast<std::byte*>(const_cast<std::byte**>(columns)), slot};
  }
  RowRef find(std::int64_t id) const;
};

class SavedTable {
 public:
  std::size_t size() const;

  // For `residency: memory` only.

  SavedView view() const;
  /// The slot of every row, in id order. It never allocates.
  std::span<const std::uint32_t> slots() const;

  // Each write checks every constraint, and changes nothing if it fails. A record's text is copied, and may
  // be that of a row of this table.

  /// Returns the row's id. With `assign_id`, the record's is ignored.
  Result<std::int64_t> insert(const std::byte* record, bool assign_id);
  /// Replaces the row that has the record's id.
  Status update(const std::byte* record);
  /// Returns whether the row was there.
  Result<bool> erase(std::int64_t id);

  /// Copies a row's cells into a record.
  void read(RowRef row, std::byte* record) const;
};

/// Walks a table of either residency, which must not be written meanwhile. A row is valid until the next.
class SavedCursor {
 public:
  /// Every row in id order; the row with this id; a range, whose keys must outlive the cursor.
  explicit SavedCursor(const SavedTable& table);
  SavedCursor(const SavedTable& table, std::int64_t id);
  SavedCursor(const SavedTable& table, const KeyRange& range);

  /// No row at the end, or after a failure.
  RowRef next();
  /// Passes the rest of the rows that share the first `columns` index columns with the current one.
  void skip_group(std::uint32_t columns);
  /// Reading from disk can fail.
  Status status() const;
};

/// A transaction, or a savepoint inside one. Unless commit() succeeds, the destructor takes it all back.
class Transaction {
 public:
  explicit Transaction(World& world);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  /// Test it first.
  Status status() const;
  /// Queues a copy of an event for the boundary after the outermost commit.
  Status send(TableIndex events, const std::byte* record);
  Status commit();
};

}  // namespace tidepool::detail
