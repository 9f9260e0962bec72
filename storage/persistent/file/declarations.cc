// Uses PRAGMA statements, since a table in the file could take the name of a `pragma_` function.
#include "storage/persistent/file/declarations.h"

#include <algorithm>

#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

constexpr std::string_view kIsOrdinary = "type = 'table' AND sql LIKE 'CREATE TABLE %'";

}  // namespace

Status check_declarations(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(
      odd, connection.query_integer(
               "SELECT count(*) FROM sqlite_master WHERE (type IN ('table', 'index', 'trigger', 'view') AND "
               "typeof(name) = 'text' AND typeof(tbl_name) = 'text' AND typeof(sql) IN ('text', 'null') AND "
               "(name NOT LIKE 'tidepool:%' OR instr(sql, replace(name, '\"', '\"\"')) > 0)) IS NOT 1"));
  return odd == 0 ? Status() : damaged(connection.name(), "its list of tables is damaged");
}

Result<std::set<std::string>> tables_of(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(rows, connection.query(concat("SELECT name FROM sqlite_master WHERE ", kIsOrdinary)));
  std::set<std::string> names;
  for (std::vector<std::string>& row : rows) {
    if (!row[0].starts_with("sqlite_")) names.insert(std::move(row[0]));
  }
  return names;
}

Result<std::vector<DeclaredColumn>> columns_of(const Connection& connection, const std::string& table) {
  TIDEPOOL_TRY_VALUE(rows, connection.query(concat("PRAGMA table_xinfo(", quoted_name(table), ")")));
  std::vector<DeclaredColumn> columns;
  for (std::vector<std::string>& row : rows)
    columns.push_back({std::move(row[1]), std::move(row[2]), row[5] != "0", row[6] != "0"});
  return columns;
}

Status check_columns(const Connection& connection, const std::string& table,
                     const std::vector<DeclaredColumn>& columns) {
  TIDEPOOL_TRY_VALUE(present, columns_of(connection, table));
  // They are usually in the same order.
  auto next = present.begin();
  for (const DeclaredColumn& column : columns) {
    const auto is_named = [&](const DeclaredColumn& other) { return same_name(other.name, column.name); };
    if (next == present.end() || !is_named(*next)) next = std::ranges::find_if(present, is_named);
    if (next == present.end() || next->is_generated ||
        (column.type && (!same_name(*next->type, *column.type) || next->is_key != column.is_key))) {
      return damaged(connection.name(),
                     concat("its table ", table, " has lost or changed the column ", column.name));
    }
    ++next;
  }
  return {};
}

Result<bool> has_table(const Connection& connection, const std::string& table,
                       const std::vector<DeclaredColumn>& columns) {
  TIDEPOOL_TRY_VALUE(rows, connection.query(concat("SELECT ", kIsOrdinary,
                                                   " FROM sqlite_master WHERE name = ? COLLATE NOCASE"),
                                            {SqlValue::text(table)}));
  if (rows.empty()) return false;
  if (rows.size() > 1 || rows[0][0] != "1")
    return damaged(connection.name(), concat("its `", table, "` is no ordinary table"));
  TIDEPOOL_TRY(check_columns(connection, table, columns));
  return true;
}

}  // namespace tidepool::detail
