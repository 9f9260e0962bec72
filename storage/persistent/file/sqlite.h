// A thin owner of SQLite's connections and statements, which words each failure for the person who sees it.
#pragma once

#include <sqlite3.h>

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/persistent/file/vfs.h"
#include "tidepool/status.h"

namespace tidepool::detail {

/// A value in one of SQLite's five storage classes. It does not own its bytes.
struct SqlValue {
  enum class Kind : std::uint8_t { null, integer, real, text, blob };

  Kind kind = Kind::null;
  /// An integer, or the bits of a real.
  std::int64_t number = 0;
  std::string_view bytes = {};

  static SqlValue integer(std::int64_t value) { return {Kind::integer, value}; }
  static SqlValue real(double value) { return {Kind::real, std::bit_cast<std::int64_t>(value)}; }
  static SqlValue text(std::string_view value) { return {Kind::text, 0, value}; }
  static SqlValue blob(std::string_view value) { return {Kind::blob, 0, value}; }

  bool has_bytes() const { return kind == Kind::text || kind == Kind::blob; }
  bool operator==(const SqlValue&) const = default;
};

/// The way out of a damaged file.
inline constexpr std::string_view kRestoreAdvice =
    "restore a backup, or copy what can be read with `tidepool recover` (see Damage in docs/saves.md)";

/// The `corrupt` failure for this file.
Status damaged(const std::string& file, std::string_view cause);

/// The name in double quotes, so that SQL takes it as a name whatever it holds.
std::string quoted_name(std::string_view name);
/// The same for text, in single quotes.
std::string quoted_text(std::string_view text);
/// Compares as SQLite compares names.
bool same_name(const std::string& a, const std::string& b);

/// It must not outlive its connection.
class Statement {
 public:
  Statement() = default;
  explicit Statement(sqlite3_stmt* handle) : handle_(handle) {}

  explicit operator bool() const { return handle_ != nullptr; }
  sqlite3_stmt* handle() const { return handle_.get(); }

  /// Positions count from 0. The value's bytes must last until reset(). Returns SQLite's code.
  int bind(int position, const SqlValue& value);
  /// Valid until the next step or reset.
  SqlValue column(int position) const;
  void reset() { sqlite3_reset(handle()); }

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* handle) const { sqlite3_finalize(handle); }
  };
  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
};

/// For one thread at a time. Closing it merges no log into its file: that is for the file's owner to decide.
class Connection {
 public:
  using Arguments = std::initializer_list<SqlValue>;
  using TextRows = std::vector<std::vector<std::string>>;

  /// `location` is a real path, or empty for a private database, and `name` is for messages. The file is not
  /// trusted: its triggers, views and checks never run, and no statement can reach another file.
  static Result<Connection> open(const std::string& location, int flags, std::string name,
                                 FileSharing sharing = FileSharing::shared);

  sqlite3* handle() const { return handle_.get(); }
  const std::string& name() const { return name_; }
  bool in_transaction() const { return sqlite3_get_autocommit(handle()) == 0; }
  const Vfs& files() const { return *handle_.get_deleter().vfs; }
  /// Switches one of SQLite's SQLITE_DBCONFIG_ options.
  void set(int option, bool is_on) const { sqlite3_db_config(handle(), option, is_on ? 1 : 0, nullptr); }

  Result<Statement> prepare(std::string_view sql) const;
  /// Returns whether there is a row. At the end, and after a failure, the statement is reset.
  Result<bool> step(Statement& statement) const;
  /// Runs a statement to its end.
  Status run(Statement& statement) const;
  /// Prepares `statement` on first use.
  Status run_cached(Statement& statement, std::string_view sql) const;

  /// Any number of statements.
  Status execute(const std::string& sql) const;
  /// One statement, with its rows as text. A null is empty.
  Result<TextRows> query(std::string_view sql, Arguments arguments = {}) const;
  /// The first cell, or 0 if there is none.
  Result<std::int64_t> query_integer(std::string_view sql, Arguments arguments = {}) const;

  /// Replaces all of this database with `source`.
  Status copy_from(const Connection& source) const;

  /// Success for SQLITE_OK, and otherwise the cause and the way out.
  Status check(int code) const { return code == SQLITE_OK ? Status() : failure(code); }
  Status failure(int code) const;

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
    std::unique_ptr<Vfs> vfs;
  };

  Connection(sqlite3* handle, std::unique_ptr<Vfs> vfs, std::string name)
      : handle_(handle, Close{std::move(vfs)}), name_(std::move(name)) {}
  Result<Statement> prepare(std::string_view sql, Arguments arguments) const;

  std::unique_ptr<sqlite3, Close> handle_;
  std::string name_;
};

inline SqlValue Statement::column(int position) const {
  sqlite3_value* value = sqlite3_column_value(handle(), position);
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_INTEGER) return SqlValue::integer(sqlite3_value_int64(value));
  if (type == SQLITE_FLOAT) return SqlValue::real(sqlite3_value_double(value));
  if (type == SQLITE_NULL) return {};
  const auto* data = static_cast<const char*>(sqlite3_value_blob(value));
  const std::string_view bytes(data, static_cast<std::size_t>(sqlite3_value_bytes(value)));
  return type == SQLITE_TEXT ? SqlValue::text(bytes) : SqlValue::blob(bytes);
}

}  // namespace tidepool::detail
