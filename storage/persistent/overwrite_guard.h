// Notices a file that is copied over an open save, which SQLite cannot, and keeps the save's log out of it.
#pragma once

#include <array>
#include <filesystem>

#include "storage/persistent/file/sqlite.h"

namespace tidepool::detail {

/// In WAL mode only a checkpoint writes the main file, so this takes over the connection's checkpoints. It is
/// for whichever thread has the connection, which must outlive it.
class OverwriteGuard {
 public:
  explicit OverwriteGuard(const Connection& connection);
  OverwriteGuard(const OverwriteGuard&) = delete;
  OverwriteGuard& operator=(const OverwriteGuard&) = delete;
  /// Leaves no log beside a file that it does not belong to.
  ~OverwriteGuard();

  /// Whether something other than SQLite has changed the file's bytes.
  bool is_overwritten();
  /// Does nothing to a file that was overwritten. One that fails is made up for by the next.
  void checkpoint(int mode);

 private:
  struct Stamp {
    std::filesystem::file_time_type written;
    sqlite3_int64 size = 0;
    bool operator==(const Stamp&) const = default;
  };
  /// How far the log has been merged, by any connection.
  struct Progress {
    /// Changes whenever the log starts again.
    std::array<std::uint32_t, 2> salt = {};
    std::uint32_t merged = 0;
    std::uint32_t attempted = 0;
    bool operator==(const Progress&) const = default;
  };

  Stamp read_stamp() const;
  Progress read_progress() const;
  std::uint64_t sample_pages(sqlite3_int64 size) const;
  void remember();
  void after_commit(int log_pages);
  void set_log_aside() const;

  const Connection& connection_;
  const std::filesystem::path path_;
  /// SQLite's own handle: closing a second one would release its locks.
  sqlite3_file* file_ = nullptr;
  Stamp stamp_;
  Progress progress_;
  std::uint64_t sample_ = 0;
};

}  // namespace tidepool::detail
