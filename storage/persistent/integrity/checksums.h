// The table `tidepool_checksums`, which tells damage from an edit. It has a sum of row hashes for each table,
// and triggers mark a table that another program edits. Tidepool's own connections run no triggers.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "storage/persistent/file/sqlite.h"
#include "storage/persistent/file/stamp.h"

namespace tidepool::detail {

inline const std::string kMetaTable = "tidepool_meta";
inline const std::string kChecksumsTable = "tidepool_checksums";

struct Checksums {
  /// Empty for a file that has none.
  static Result<Checksums> read(const Connection& connection);
  /// From the values of the table's row.
  static std::optional<Checksums> from_row(std::span<const SqlValue> row);

  /// What the rows of the table at this position must add up to, unless it may have been edited.
  std::optional<std::uint64_t> expected(std::size_t position, const std::string& table) const;
  /// Whether each of these tables has a sum, and its triggers.
  bool covers(std::span<const std::string> tables) const;

  CommitStamp stamp;
  /// That of `tidepool_meta`, then those of the tables in the catalog's order.
  std::vector<std::uint64_t> sums;
  /// The tables that another program has edited.
  std::string edited;
  /// Those that it could not have edited unnoticed.
  std::set<std::string> watched;
};

/// Writes the row, for a commit whose `sums` are right.
class ChecksumWriter {
 public:
  /// Returns the commit's stamp. `worlds_hash` tells it from a commit that saved other worlds.
  Result<CommitStamp> write(const Connection& connection, CommitStamp last,
                            std::span<const std::uint64_t> sums, std::uint64_t worlds_hash = 0);

 private:
  Statement update_;
  std::string bytes_;
};

/// Makes the table, and triggers for exactly these tables. The row is to be written next.
Status watch_tables(const Connection& connection, std::span<const std::string> tables);
/// Does as a trigger would, if the file has checksums.
Status mark_edited(const Connection& connection, const std::string& table);
Status drop_own_triggers(const Connection& connection);

}  // namespace tidepool::detail
