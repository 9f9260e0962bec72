// Calls SQLite, and turns its codes into statuses.
#include "storage/persistent/file/sqlite.h"

#include "storage/persistent/file/locks.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

std::string in_quotes(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char letter : text) quoted.append(letter == quote ? 2 : 1, letter);
  return quoted += quote;
}

}  // namespace

Status damaged(const std::string& file, std::string_view cause) {
  return {Code::corrupt, concat("`", file, "` is damaged: ", cause, "; ", kRestoreAdvice)};
}

std::string quoted_name(std::string_view name) { return in_quotes(name, '"'); }

std::string quoted_text(std::string_view text) { return in_quotes(text, '\''); }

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

// The settings follow SQLite's "Defense Against The Dark Arts".
Result<Connection> Connection::open(const std::string& location, int flags, std::string name,
                                    FileSharing sharing) {
  auto vfs = std::make_unique<Vfs>(sharing);
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(location.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, vfs->name());
  Connection connection(handle, std::move(vfs), std::move(name));
  TIDEPOOL_TRY(connection.check(code));
  sqlite3_busy_timeout(handle, static_cast<int>(kLockPatience.count()));
  sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
  connection.set(SQLITE_DBCONFIG_DEFENSIVE, true);
  connection.set(SQLITE_DBCONFIG_TRUSTED_SCHEMA, false);
  connection.set(SQLITE_DBCONFIG_ENABLE_VIEW, false);
  // Otherwise the quoted name of a missing column would be read as a string.
  connection.set(SQLITE_DBCONFIG_DQS_DML, false);
  // The store applies relations itself, and a trigger would change rows behind the ones in memory.
  connection.set(SQLITE_DBCONFIG_ENABLE_FKEY, false);
  connection.set(SQLITE_DBCONFIG_ENABLE_TRIGGER, false);
  TIDEPOOL_TRY(connection.execute("PRAGMA cell_size_check = ON; PRAGMA ignore_check_constraints = ON"));
  if (sharing == FileSharing::shared) return connection;
  // SQLite then indexes a log in its own memory, and needs no `-shm` file.
  TIDEPOOL_TRY(connection.execute("PRAGMA locking_mode = EXCLUSIVE"));
  return connection;
}

// The checkpoint of the last connection to close is also what removes the side files.
void Connection::Close::operator()(sqlite3* handle) const {
  sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, vfs->may_remove_log() ? 0 : 1, nullptr);
  sqlite3_close_v2(handle);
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
    case SQLITE_ERROR:
      if (cause != "unsupported file format") break;
      return about_file(Code::corrupt, "is damaged", kRestoreAdvice);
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
    default: break;
  }
  return {Code::incompatible, concat("`", name_, "`: ", cause)};
}

}  // namespace tidepool::detail
