// After each CREATE, SQLite scans all of `sqlite_master` for the new row. So that the table stays short, the
// rows of each batch wait in memory until the last is done. SQLite meanwhile goes by what it has parsed.
#include "storage/persistent/migration/creation.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "tidepool/detail/concat.h"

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
  TIDEPOOL_TRY(hold_back(connection, waiting));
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

template <class Edit>
Status with_writable_schema(const Connection& connection, Edit edit) {
  connection.set(SQLITE_DBCONFIG_DEFENSIVE, false);
  connection.set(SQLITE_DBCONFIG_WRITABLE_SCHEMA, true);
  Status status = edit();
  connection.set(SQLITE_DBCONFIG_WRITABLE_SCHEMA, false);
  connection.set(SQLITE_DBCONFIG_DEFENSIVE, true);
  return status;
}

// A CREATE statement itself writes `sqlite_master`, and may read columns and name functions.
int allow_only_creation(void* /*context*/, int action, const char* /*name*/, const char* /*detail*/,
                        const char* database, const char* /*trigger*/) {
  constexpr std::array kAllowed = {SQLITE_CREATE_TABLE, SQLITE_CREATE_INDEX, SQLITE_CREATE_TRIGGER,
                                   SQLITE_CREATE_VIEW,  SQLITE_INSERT,       SQLITE_UPDATE,
                                   SQLITE_READ,         SQLITE_REINDEX,      SQLITE_FUNCTION};
  const bool is_allowed = std::ranges::find(kAllowed, action) != kAllowed.end() &&
                          (database == nullptr || std::string_view(database) == "main");
  return is_allowed ? SQLITE_OK : SQLITE_DENY;
}

}  // namespace

Status create_all(const Connection& connection, std::span<const std::string> statements) {
  if (statements.size() > 2 * kCreatesInBatch)
    return with_writable_schema(connection, [&] { return create_in_batches(connection, statements); });
  for (const std::string& statement : statements) TIDEPOOL_TRY(connection.execute(statement));
  return {};
}

// A trigger has no pages, so it is gone once its row is, and the schema is read again.
Status drop_triggers(const Connection& connection, std::string_view prefix) {
  return with_writable_schema(connection, [&]() -> Status {
    TIDEPOOL_TRY(connection
                     .query("DELETE FROM sqlite_master WHERE type = 'trigger' AND instr(name, ?) = 1",
                            {SqlValue::text(prefix)})
                     .status());
    if (sqlite3_changes(connection.handle()) == 0) return {};
    TIDEPOOL_TRY_VALUE(version, connection.query_integer("PRAGMA schema_version"));
    return connection.execute(
        concat("PRAGMA schema_version = ", version + 1, "; PRAGMA writable_schema = RESET"));
  });
}

Status create_from_untrusted(const Connection& connection, const std::string& sql) {
  constexpr std::string_view kVerb = "CREATE ";
  if (sqlite3_strnicmp(sql.c_str(), kVerb.data(), kVerb.size()) != 0) return connection.failure(SQLITE_AUTH);
  sqlite3_set_authorizer(connection.handle(), allow_only_creation, nullptr);
  // This runs the first statement alone.
  Status status = connection.query(sql).status();
  sqlite3_set_authorizer(connection.handle(), nullptr, nullptr);
  return status;
}

}  // namespace tidepool::detail
