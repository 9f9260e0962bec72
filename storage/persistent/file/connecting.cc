// Chooses the flags to open with, and catches the damage that SQLite would not.
#include "storage/persistent/file/connecting.h"

#include <filesystem>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::detail {
namespace {

std::uintmax_t size_or_zero(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  return error ? 0 : size;
}

bool awaits_recovery(const std::string& path) {
  return size_or_zero(path + kWalSuffix) != 0 || size_or_zero(path + kJournalSuffix) != 0;
}

// SQLite takes a file of one byte for an empty one, and reads the missing end of a page as zeros.
Status check_whole(const Connection& connection, const std::string& path) {
  const std::uintmax_t size = size_or_zero(path);
  if (size == 1) return connection.failure(SQLITE_NOTADB);
  const bool is_settled = !awaits_recovery(path);
  TIDEPOOL_TRY(connection.execute("SELECT count(*) FROM sqlite_master"));
  TIDEPOOL_TRY_VALUE(page_size, connection.query_integer("PRAGMA page_size"));
  const bool is_cut = is_settled && size % static_cast<std::uintmax_t>(page_size) != 0;
  return is_cut ? connection.failure(SQLITE_CORRUPT) : Status();
}

Result<Connection> connect(const std::string& location, int flags, const std::string& path) {
  TIDEPOOL_TRY_VALUE(connection, Connection::open(location, flags, path));
  allow_checkpoints(connection, size_or_zero(path + kWalSuffix) == 0);
  TIDEPOOL_TRY(check_whole(connection, path));
  return std::move(connection);
}

std::string immutable_uri(const std::string& path) {
  std::string uri = "file:";
  for (const char letter : plain_location(path)) {
    const bool is_special = letter == '%' || letter == '?' || letter == '#';
    uri += is_special ? concat("%", format_hex({&letter, 1})) : std::string(1, letter);
  }
  return uri + "?immutable=1";
}

Status check_path(const std::string& path) {
  std::error_code error;
  if (path.find('\0') == std::string::npos && !std::filesystem::is_directory(path, error)) return {};
  return {Code::invalid_argument,
          concat("`", path, "` is a folder or is no valid path; give the path of a file")};
}

}  // namespace

std::string plain_location(const std::string& path) {
  return std::filesystem::path(path).is_absolute() ? path : "./" + path;
}

bool file_exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

void allow_checkpoints(const Connection& connection, bool allowed) {
  sqlite3_db_config(connection.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, allowed ? 0 : 1, nullptr);
}

Result<Connection> connect_for_writing(const std::string& path) {
  TIDEPOOL_TRY(check_path(path));
  // SQLite would delete the log, which may be all that is left of the save.
  if (size_or_zero(path) == 0 && file_exists(path) && size_or_zero(path + kWalSuffix) != 0) {
    return Status(Code::corrupt, concat("`", path, "` is empty, but `", path, kWalSuffix,
                                        "` is not; delete both to start afresh, or ", kRestoreAdvice));
  }
  TIDEPOOL_TRY_VALUE(connection,
                     connect(plain_location(path), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, path));
  if (sqlite3_db_readonly(connection.handle(), "main") == 1) return connection.failure(SQLITE_READONLY);
  TIDEPOOL_TRY(connection.execute("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON"));
  return std::move(connection);
}

Result<Connection> connect_for_reading(const std::string& path) {
  TIDEPOOL_TRY(check_path(path));
  if (!file_exists(path))
    return Status(Code::not_found, concat("there is no file `", path, "`; check the path"));
  // Only a connection that may write removes, as it closes, the files that it made beside the database.
  const bool is_settled = !awaits_recovery(path);
  Result<Connection> connection =
      connect(plain_location(path), is_settled ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY, path);
  if (connection.status().code() == Code::io && is_settled)
    connection = connect(immutable_uri(path), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, path);
  if (connection) TIDEPOOL_TRY(connection->execute("PRAGMA query_only = ON"));
  return connection;
}

Result<Connection> connect_privately(const std::string& name, const Connection* source) {
  TIDEPOOL_TRY_VALUE(connection, Connection::open("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, name));
  if (source != nullptr) TIDEPOOL_TRY(connection.copy_from(*source));
  return std::move(connection);
}

}  // namespace tidepool::detail
