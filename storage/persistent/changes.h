// Changes to rows as self-contained bytes, and their replay into SQLite on any thread.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "storage/persistent/row_codec.h"

namespace tidepool::detail {

enum class ChangeKind : std::uint8_t {
  insert,
  update,
  erase,
  written,  ///< Already in the open transaction. Only its effect on the table's checksum is left.
};
struct ChangeHeader;

inline ChangeKind kind_of_change(const void* before, const void* after) {
  return before == nullptr ? ChangeKind::insert : after == nullptr ? ChangeKind::erase : ChangeKind::update;
}

/// Appends one change to `changes`: an insert has no `before`, and an erase no `after`. An update keeps only
/// the values that differ, and appends nothing if none does. Joining two such strings joins their changes.
void append_change(std::string& changes, const TableShape& table, std::int64_t id, const EncodedRow* before,
                   const EncodedRow* after);

/// Makes the last change, which starts at `begin`, a `written` one. A savepoint can then still take it back.
void mark_written(std::string& changes, std::size_t begin);

/// Replays changes through statements that it keeps prepared.
class ChangeWriter {
 public:
  /// The codec must outlive the writer. `sum` is the position of the table's checksum.
  void add_table(const RowCodec& codec, std::size_t sum);
  /// Brings the tables' checksums up to date too, unless there are none.
  Status apply(const Connection& connection, std::string_view changes, std::span<std::uint64_t> sums);
  /// Before the connection closes.
  void forget_statements();

 private:
  struct Table {
    const RowCodec* codec = nullptr;
    std::size_t sum = 0;
    /// By the kind of change and the columns that it sets.
    std::map<std::pair<ChangeKind, std::uint64_t>, Statement> statements;
  };

  Result<Statement*> statement_for(const Connection& connection, const ChangeHeader& header);

  std::vector<Table> tables_;
  std::vector<SqlValue> values_;
};

}  // namespace tidepool::detail
