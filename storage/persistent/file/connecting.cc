// Chooses how to open, and catches the damage that SQLite would not.
#include "storage/persistent/file/connecting.h"

#include <algorithm>
#include <filesystem>

#include "src/base/platform/system.h"
#include "storage/persistent/file/leftovers.h"
#include "storage/persistent/file/locks.h"
#include "storage/persistent/file/pages.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// SQLite takes a file of one byte for an empty one, reads the missing end of a page as zeros, and takes a
// version that it does not know for write protection.
Status check_whole(const Connection& connection, const OsFile& file) {
  const std::string& path = file.path();
  TIDEPOOL_TRY_VALUE(header, file.read(0, kFileHeaderBytes));
  if (header.size() == 1) return connection.failure(SQLITE_NOTADB);
  const bool is_settled = size_of_file(path + kWalSuffix) == 0 && size_of_file(path + kJournalSuffix) == 0;
  const bool is_cut = is_settled && size_of_file(path) % page_size_in(header) != 0;
  TIDEPOOL_TRY(connection.execute("SELECT count(*) FROM sqlite_master"));
  return is_cut || big_endian(header, 18, 1) > 2 ? connection.failure(SQLITE_CORRUPT) : Status();
}

Result<Connection> connect_unshared(const OsFile& file, const std::string& name, FileSharing sharing) {
  TIDEPOOL_TRY_VALUE(connection, Connection::open(file.path(), SQLITE_OPEN_READONLY, name, sharing));
  TIDEPOOL_TRY(check_whole(connection, file));
  return std::move(connection);
}

// Nothing if others have the file open, whose log is then a live one. A copy lets a game start meanwhile.
Result<std::optional<Connection>> copy_after_crash(const OsFile& file, const std::string& name,
                                                   Status& loss) {
  const std::string& path = file.path();
  const bool has_log = size_of_file(path + kWalSuffix) != 0;
  if ((!has_log && size_of_file(path + kJournalSuffix) == 0) || !file.lock(kOwnerByte, LockKind::shared))
    return std::optional<Connection>();
  TIDEPOOL_TRY(check_not_empty(name));
  const bool is_alone = !file.would_block(kSharedBytes, LockKind::exclusive);
  // This keeps a program that comes and goes from merging the log and deleting it.
  TIDEPOOL_TRY(file.lock(kSharedBytes, LockKind::shared));
  TIDEPOOL_TRY_VALUE(verdict, judge_leftovers(file));
  loss = verdict.loss;
  if (verdict.plays && (!is_alone || !has_log)) return std::optional<Connection>();
  TIDEPOOL_TRY_VALUE(
      original,
      connect_unshared(file, name, verdict.plays ? FileSharing::file_and_log : FileSharing::file_alone));
  TIDEPOOL_TRY_VALUE(copy, connect_privately(name, &original));
  return std::optional(std::move(copy));
}

Result<Connection> connect_as_reader(const std::string& path, Status& loss) {
  TIDEPOOL_TRY_VALUE(file, OsFile::open(real_path(path), OsFile::Access::read));
  TIDEPOOL_TRY_VALUE(copy, copy_after_crash(file, path, loss));
  if (copy) return *std::move(copy);
  TIDEPOOL_TRY(file.lock({kSharedBytes.first, kSharedBytes.count + kOwnerByte.count}, LockKind::none));

  // Only a connection that may write removes, as it closes, the files that it made beside the database.
  TIDEPOOL_TRY_VALUE(connection, Connection::open(file.path(), SQLITE_OPEN_READWRITE, path));
  TIDEPOOL_TRY_VALUE(header, file.read(0, kFileHeaderBytes));
  const bool needs_side_files = is_in_wal_mode(header) && !file_exists(file.path() + kWalSuffix);
  if (needs_side_files && sqlite3_db_readonly(connection.handle(), "main") == 1)
    return connect_unshared(file, path, FileSharing::file_alone);
  const Status whole = check_whole(connection, file);
  if (whole.code() == Code::io && needs_side_files)
    return connect_unshared(file, path, FileSharing::file_alone);
  TIDEPOOL_TRY(whole);
  return std::move(connection);
}

}  // namespace

Status check_path(const std::string& path) {
  std::error_code error;
  if (!path.empty() && path.find('\0') == std::string::npos &&
      !std::filesystem::is_directory(path_of(path), error))
    return {};
  return {Code::invalid_argument,
          concat("`", path, "` is a folder or is no valid path; give the path of a file")};
}

Status check_exists(const std::string& path) {
  TIDEPOOL_TRY(check_path(path));
  return file_exists(path) ? Status()
                           : Status(Code::not_found, concat("there is no file `", path, "`; check the path"));
}

Status check_not_empty(const std::string& path) {
  if (size_of_file(path) != 0) return {};
  return {Code::corrupt, concat("`", path,
                                "` is empty, which no save ever is; restore a backup (see Damage in "
                                "docs/saves.md), or delete it to start afresh")};
}

Result<Connection> connect_for_writing(const OsFile& owned, const std::string& name) {
  TIDEPOOL_TRY_VALUE(connection, Connection::open(owned.path(), SQLITE_OPEN_READWRITE, name));
  if (sqlite3_db_readonly(connection.handle(), "main") == 1) return connection.failure(SQLITE_READONLY);
  if (!owned.is_in_place()) return connection.failure(SQLITE_BUSY);
  TIDEPOOL_TRY(check_whole(connection, owned));
  TIDEPOOL_TRY(connection.execute("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON"));
  return std::move(connection);
}

Result<Connection> connect_for_reading(const std::string& path, Status& loss) {
  TIDEPOOL_TRY(check_exists(path));
  TIDEPOOL_TRY_VALUE(connection, connect_as_reader(path, loss));
  TIDEPOOL_TRY(connection.execute("PRAGMA query_only = ON"));
  return std::move(connection);
}

Result<Connection> connect_privately(const std::string& name, const Connection* source) {
  TIDEPOOL_TRY_VALUE(connection, Connection::open("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, name));
  if (source != nullptr) TIDEPOOL_TRY(connection.copy_from(*source));
  return std::move(connection);
}

Result<Connection> connect_to_bytes(const std::string& name, std::span<const std::uint8_t> bytes) {
  TIDEPOOL_TRY_VALUE(connection, connect_privately(name, nullptr));
  if (bytes.size() < kFileHeaderBytes) return connection.failure(SQLITE_NOTADB);
  auto* const copy = static_cast<unsigned char*>(sqlite3_malloc64(bytes.size()));
  if (copy == nullptr) return connection.failure(SQLITE_NOMEM);
  std::ranges::copy(bytes, copy);
  const std::string header(reinterpret_cast<const char*>(copy), kFileHeaderBytes);
  // Memory has no write-ahead log.
  if (is_in_wal_mode(header)) copy[18] = copy[19] = 1;
  const auto size = static_cast<sqlite3_int64>(bytes.size());
  TIDEPOOL_TRY(
      connection.check(sqlite3_deserialize(connection.handle(), "main", copy, size, size,
                                           SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE)));
  TIDEPOOL_TRY(connection.execute("SELECT count(*) FROM sqlite_master"));
  if (bytes.size() % page_size_in(header) != 0) return connection.failure(SQLITE_CORRUPT);
  return std::move(connection);
}

}  // namespace tidepool::detail
