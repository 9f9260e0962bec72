// Changes to rows as self-contained bytes, and their replay into SQLite on any thread.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "storage/persistent/row_codec.h"

namespace tidepool::detail {

enum class ChangeKind : std::uint8_t { insert, update, erase };
struct ChangeHeader;

inline ChangeKind kind_of_change(const void* before, const void* after) {
  return before == nullptr ? ChangeKind::insert : after == nullptr ? ChangeKind::erase : ChangeKind::update;
}

/// Appends one change to `changes`: an insert has no `before`, and an erase no `after`. An update keeps only
/// the values that differ, and appends nothing if none does. Joining two such strings joins their changes.
void append_change(std::string& changes, const TableShape& table, std::int64_t id, const EncodedRow* before,
                   const EncodedRow* after);

/// Replays changes through statements that it keeps prepared.
class ChangeWriter {
 public:
  explicit ChangeWriter(const Connection& connection) : connection_(connection) {}

  /// The codec must outlive the writer.
  void add_table(const RowCodec& codec);
  /// Returns what the changes add to the sum of the resident rows' checksums.
  Result<std::uint64_t> apply(std::string_view changes);

 private:
  struct Table {
    const RowCodec* codec = nullptr;
    /// By the kind of change and the columns that it sets.
    std::map<std::pair<ChangeKind, std::uint64_t>, Statement> statements;
  };

  Result<Statement*> statement_for(const ChangeHeader& header);

  const Connection& connection_;
  std::vector<Table> tables_;
  std::vector<SqlValue> values_;
};

}  // namespace tidepool::detail
