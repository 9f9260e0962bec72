// After each CREATE, SQLite scans all of `sqlite_master` for the new row. So that the table stays short, the
// rows of each batch wait in memory until the last is done. SQLite meanwhile goes by what it has parsed.
#include "storage/persistent/creation.h"

#include <algorithm>
#include <iterator>

namespace tidepool::detail {
namespace {

constexpr std::size_t kCreatesInBatch = 128;

// Puts the batch's rows at the end of `waiting`, and takes them out of the file.
Status hold_back(const Connection& connection, Connection::TextRows& waiting) {
  TIDEPOOL_TRY_VALUE(
      rows, connection.query("SELECT type, name, tbl_name, rootpage, sql FROM sqlite_master ORDER BY rowid"));
  std::ranges::move(rows, std::back_inserter(waiting));
  return connection.execute("DELETE FROM sqlite_master");
}

Status create_in_batches(const Connection& connection, std::span<const std::string> statements) {
  Connection::TextRows waiting;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    TIDEPOOL_TRY(connection.execute(statements[i]));
    if ((i + 1) % kCreatesInBatch == 0 || i + 1 == statements.size())
      TIDEPOOL_TRY(hold_back(connection, waiting));
  }
  for (const std::vector<std::string>& row : waiting) {
    const auto cell = [&](std::size_t column) { return SqlValue::text(row[column]); };
    TIDEPOOL_TRY(connection
                     .query("INSERT INTO sqlite_master VALUES (?, ?, ?, CAST(? AS INTEGER), nullif(?, ''))",
                            {cell(0), cell(1), cell(2), cell(3), cell(4)})
                     .status());
  }
  return {};
}

void let_schema_be_written(const Connection& connection, bool allowed) {
  sqlite3_db_config(connection.handle(), SQLITE_DBCONFIG_WRITABLE_SCHEMA, allowed ? 1 : 0, nullptr);
}

}  // namespace

Status create_in_empty_file(const Connection& connection, std::span<const std::string> statements) {
  if (statements.size() > 2 * kCreatesInBatch) {
    let_schema_be_written(connection, true);
    // A defensive build of SQLite refuses all the same.
    const bool is_writable = connection.prepare("DELETE FROM sqlite_master").ok();
    Status status = is_writable ? create_in_batches(connection, statements) : Status();
    let_schema_be_written(connection, false);
    if (is_writable) return status;
  }
  for (const std::string& statement : statements) TIDEPOOL_TRY(connection.execute(statement));
  return {};
}

}  // namespace tidepool::detail
