// Makes and drops tables, indexes and triggers, in the open transaction, which must be rolled back after a
// failure.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "storage/persistent/file/sqlite.h"

namespace tidepool::detail {

/// Runs Tidepool's own CREATE statements, in a time that is proportional to their number.
/// `reword`, if it is given, gets the position and the failure of one that fails.
using Reword = std::function<Status(std::size_t position, Status failure)>;
Status create_all(const Connection& connection, std::span<const std::string> statements,
                  const Reword& reword = {});

/// The same for dropping those of these tables, or indexes, that exist.
enum class Dropped : bool { tables, indexes };
Status drop_all(const Connection& connection, Dropped kind, std::span<const std::string> names);

struct TableRename {
  std::string from;
  std::string to;
  /// The statement that Tidepool would have made the table with, or empty.
  std::string usual_sql;
};
/// The same for renaming tables, as long as they are as Tidepool made them. Other programs' views and foreign
/// keys keep the old names.
Status rename_tables(const Connection& connection, std::span<const TableRename> renames);

/// The highest id that each table has given out, by name. SQLite reads that whole list for each insert,
/// rename and drop, so work on many tables takes it out of the file first, and gives it back after.
using HighestIds = std::map<std::string, std::int64_t>;
Status take_highest_ids(const Connection& connection, HighestIds& ids);
Status put_back_highest_ids(const Connection& connection, const HighestIds& ids);

struct Trigger {
  std::string name;
  std::string table;
  std::string sql;
};
/// The same for making triggers, whose names must be free and whose tables must exist.
Status create_triggers(const Connection& connection, std::span<const Trigger> triggers);
/// The same for dropping each trigger whose name starts so.
Status drop_triggers(const Connection& connection, std::string_view prefix);

/// Makes a table, index, trigger or view from the text that a file gives for it. Nothing else in that text
/// runs: it fails as `incompatible` if it would do more.
Status create_from_untrusted(const Connection& connection, const std::string& sql);

}  // namespace tidepool::detail
