// What a file declares in `sqlite_master`, checked before any of it is read. A view, a virtual table or a
// generated column in the place of one of Tidepool's would run the file's own code.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "storage/persistent/file/sqlite.h"

namespace tidepool::detail {

struct DeclaredColumn {
  std::string name;
  /// Where it is absent, any will do.
  std::optional<std::string> type;
  bool is_key = false;
  bool is_generated = false;
};

/// Fails as `corrupt` for a row that SQLite accepts though it never writes one so, such as a name stored as a
/// blob. A search of the table would pass over it.
Status check_declarations(const Connection& connection);

/// The ordinary ones, without SQLite's own.
Result<std::set<std::string>> tables_of(const Connection& connection);

/// These two are for an ordinary table.
Result<std::vector<DeclaredColumn>> columns_of(const Connection& connection, const std::string& table);
/// Fails as `corrupt` unless it has these columns, among others and in any order.
Status check_columns(const Connection& connection, const std::string& table,
                     const std::vector<DeclaredColumn>& columns);

/// False if nothing has that name, and `corrupt` if it is no ordinary table with these columns.
Result<bool> has_table(const Connection& connection, const std::string& table,
                       const std::vector<DeclaredColumn>& columns);

}  // namespace tidepool::detail
