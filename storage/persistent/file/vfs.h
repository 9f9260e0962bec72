// The SQLite file system (VFS) of one connection.
#pragma once

#include <sqlite3.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "src/base/platform/os_file.h"

namespace tidepool::detail {

/// The suffixes of the files that SQLite keeps beside a database.
inline constexpr const char* kWalSuffix = "-wal";
inline constexpr const char* kJournalSuffix = "-journal";
inline constexpr const char* kSharedMemorySuffix = "-shm";

enum class FileSharing : std::uint8_t {
  shared,        ///< With other connections, by SQLite's rules.
  file_and_log,  ///< Reads a file that nobody else has open, and its log. It locks and makes nothing.
  file_alone,    ///< The same, as though there were no log.
};

/// What the connections that share a log believe of it.
struct LogIndexHeader {
  static constexpr std::size_t kBytes = 100;
  /// From the start of a log's index, in the machine's byte order.
  static LogIndexHeader at(const volatile void* index);

  std::uint64_t page_size = 0;
  std::uint64_t frames = 0;
  std::uint64_t last_checksum = 0;
  /// As the log's header has it.
  std::array<std::uint32_t, 2> salt = {};
  std::uint64_t merged_frames = 0;
};

/// Reads and writes through the process's default VFS, but takes SQLite's locks on handles of its own, where
/// a stray close() cannot drop them. Those handles also show whether the files are still the ones at their
/// paths.
class Vfs {
 public:
  explicit Vfs(FileSharing sharing);
  Vfs(const Vfs&) = delete;
  Vfs& operator=(const Vfs&) = delete;
  /// Its connection must be closed first.
  ~Vfs();

  const char* name() const { return name_.c_str(); }

  /// These are for a shared connection that has its files open. The last three need WAL mode.
  const OsFile& database() const { return *database_; }
  const OsFile& log() const { return *log_; }
  const OsFile& log_index() const { return *log_index_; }
  LogIndexHeader log_index_header() const;

  /// Whether the file has all that the log does, and the side files are still this connection's.
  bool may_remove_log() const;

 private:
  struct Methods;

  int open_database(const char* path, sqlite3_file* file, int flags, int* granted);
  int open_log(const char* path, sqlite3_file* file, int flags, int* granted);
  int lock(int level);
  int unlock(int level);
  int join_log_index();
  int map_log_index(std::size_t region, std::size_t size, bool extends, volatile void** memory);
  void leave_log_index(bool removes);

  const FileSharing sharing_;
  const std::string name_;
  sqlite3_vfs* const inner_;
  sqlite3_vfs outer_;
  bool has_database_ = false;
  int lock_level_ = SQLITE_LOCK_NONE;
  std::optional<OsFile> database_;
  std::optional<OsFile> log_;
  std::optional<OsFile> log_index_;
  bool has_joined_ = false;
  std::vector<void*> regions_;
};

}  // namespace tidepool::detail
