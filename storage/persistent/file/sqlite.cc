// Calls SQLite, and turns its codes into statuses.
#include "storage/persistent/file/sqlite.h"

#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// Long enough to outlast another connection's commit, and short enough not to look like a hang.
constexpr int kBusyMilliseconds = 200;

}  // namespace

std::string quoted_name(std::string_view name) {
  std::string text = "\"";
  for (const char letter : name) text.append(letter == '"' ? 2 : 1, letter);
  return text += '"';
}

bool same_name(const std::string& a, const std::string& b) {
  return sqlite3_stricmp(a.c_str(), b.c_str()) == 0;
}

int Statement::bind(int position, const SqlValue& value) {
  // SQLite takes a null pointer for NULL, even with a size of 0.
  const char* data = value.bytes.empty() ? "" : value.bytes.data();
  switch (value.kind) {
    case SqlValue::Kind::integer: return sqlite3_bind_int64(handle(), position + 1, value.number);
    case SqlValue::Kind::real:
      return sqlite3_bind_double(handle(), position + 1, std::bit_cast<double>(value.number));
    case SqlValue::Kind::text:
      return sqlite3_bind_text64(handle(), position + 1, data, value.bytes.size(), SQLITE_STATIC,
                                 SQLITE_UTF8);
    case SqlValue::Kind::blob:
      return sqlite3_bind_blob64(handle(), position + 1, data, value.bytes.size(), SQLITE_STATIC);
    case SqlValue::Kind::null: break;
  }
  return sqlite3_bind_null(handle(), position + 1);
}

Result<Connection> Connection::open(const std::string& location, int flags, std::string name) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(location.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(handle, std::move(name));
  TIDEPOOL_TRY(connection.check(code));
  sqlite3_busy_timeout(handle, kBusyMilliseconds);
  // Otherwise the quoted name of a missing column would be read as a string.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  // The store applies relations itself, and a trigger would change rows behind the ones in memory.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_FKEY, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  return connection;
}

bool Connection::has_moved() const {
  int moved = 0;
  sqlite3_file_control(handle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

Result<Statement> Connection::prepare(std::string_view sql) const {
  sqlite3_stmt* statement = nullptr;
  TIDEPOOL_TRY(
      check(sqlite3_prepare_v2(handle(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr)));
  return Statement(statement);
}

Result<Statement> Connection::prepare(std::string_view sql, Arguments arguments) const {
  TIDEPOOL_TRY_VALUE(statement, prepare(sql));
  int position = 0;
  for (const SqlValue& argument : arguments) TIDEPOOL_TRY(check(statement.bind(position++, argument)));
  return std::move(statement);
}

Result<bool> Connection::step(Statement& statement) const {
  const int code = sqlite3_step(statement.handle());
  if (code == SQLITE_ROW) return true;
  Result<bool> end = code == SQLITE_DONE ? Result<bool>(false) : failure(code);
  statement.reset();
  return end;
}

Status Connection::run(Statement& statement) const {
  for (;;) {
    TIDEPOOL_TRY_VALUE(has_row, step(statement));
    if (!has_row) return {};
  }
}

Status Connection::run_cached(Statement& statement, std::string_view sql) const {
  if (!statement) {
    TIDEPOOL_TRY_VALUE(prepared, prepare(sql));
    statement = std::move(prepared);
  }
  return run(statement);
}

Status Connection::execute(const std::string& sql) const {
  return check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

Result<Connection::TextRows> Connection::query(std::string_view sql, Arguments arguments) const {
  TIDEPOOL_TRY_VALUE(statement, prepare(sql, arguments));
  TextRows rows;
  for (;;) {
    TIDEPOOL_TRY_VALUE(has_row, step(statement));
    if (!has_row) return rows;
    std::vector<std::string>& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement.handle()); ++i) {
      const SqlValue value = statement.column(i);
      row.push_back(value.kind == SqlValue::Kind::integer ? concat(value.number) : std::string(value.bytes));
    }
  }
}

Result<std::int64_t> Connection::query_integer(std::string_view sql, Arguments arguments) const {
  TIDEPOOL_TRY_VALUE(statement, prepare(sql, arguments));
  TIDEPOOL_TRY_VALUE(has_row, step(statement));
  return std::int64_t{has_row ? sqlite3_column_int64(statement.handle(), 0) : 0};
}

Status Connection::copy_from(const Connection& source) const {
  sqlite3_backup* backup = sqlite3_backup_init(handle(), "main", source.handle(), "main");
  if (backup == nullptr) return failure(sqlite3_errcode(handle()));
  const int copied = sqlite3_backup_step(backup, -1);
  const int finished = sqlite3_backup_finish(backup);
  return check(copied == SQLITE_DONE ? finished : copied);
}

Status Connection::failure(int code) const {
  const bool is_latest = handle() != nullptr && sqlite3_errcode(handle()) == code;
  const std::string_view cause = is_latest ? sqlite3_errmsg(handle()) : sqlite3_errstr(code);
  const auto about_file = [&](Code kind, std::string_view problem, std::string_view way_out) {
    return Status(kind, concat("`", name_, "` ", problem, " (", cause, "); ", way_out));
  };
  // Some calls return an extended code, whose low byte is the plain one.
  switch (code & 0xFF) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
      return about_file(Code::busy, "is locked by another connection",
                        "close the other program, or try again");
    case SQLITE_NOTADB:
      return about_file(Code::corrupt, "is not a SQLite database",
                        concat("check the path, or ", kRestoreAdvice));
    case SQLITE_CORRUPT: return about_file(Code::corrupt, "is damaged or truncated", kRestoreAdvice);
    case SQLITE_FULL: return about_file(Code::io, "cannot grow", "free some disk space and try again");
    case SQLITE_CANTOPEN:
      return about_file(Code::io, "cannot be opened", "check that its folder exists, and its permissions");
    case SQLITE_PERM:
    case SQLITE_READONLY:
      return about_file(Code::io, "cannot be written",
                        "check its and its folder's permissions, or open it with `read_only`");
    case SQLITE_IOERR:
      return about_file(Code::io, "could not be read or written", "check the disk and try again");
    case SQLITE_NOMEM: return about_file(Code::out_of_memory, "needs more memory", "free some and try again");
    case SQLITE_CONSTRAINT: return {Code::constraint, concat("`", name_, "`: ", cause)};
    case SQLITE_TOOBIG: return {Code::overflow, concat("`", name_, "`: ", cause)};
    default: return {Code::incompatible, concat("`", name_, "`: ", cause)};
  }
}

}  // namespace tidepool::detail
