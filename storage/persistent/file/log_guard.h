// Tells the owner of a file in WAL mode whether the next open would find every commit, and puts the log back
// if it was taken away. SQLite notices none of this: it goes on writing to files that nothing can reach.
#pragma once

#include <cstdint>
#include <vector>

#include "storage/persistent/file/sqlite.h"
#include "storage/persistent/file/stamp.h"

namespace tidepool::detail {

enum class Standing : std::uint8_t {
  sound,
  log_lost,     ///< The log or its index was deleted, replaced or cut short.
  edited,       ///< Another program changed the schema's tables, through SQLite.
  diverged,     ///< Its last commit is not ours: ours went with a damaged log, or this is only a reader.
  overwritten,  ///< The file has other bytes than SQLite gave it.
  replaced,     ///< The file was deleted or renamed, or another was renamed into its place.
};

/// For whichever thread has the connection.
class LogGuard {
 public:
  /// `stamp` is the file's as the connection reads it, log and all.
  static Result<LogGuard> start(const Connection& connection, CommitStamp stamp);

  /// After each commit, and each edit by another program that is accepted.
  void add(CommitStamp stamp) { commits_.push_back(stamp.commit); }

  /// Never `edited` or `diverged`, which only the rows can tell.
  Result<Standing> check(const Connection& connection);

  /// Puts a copy of the connection's log in its place, without `unwanted` and the commits after it. The
  /// connection must then be replaced by a new one. It fails as `busy` while any other is open, since that
  /// one would not see the new log, unless this is the `last_chance`.
  static Result<OsFile> put_log_back(const Connection& connection, std::optional<CommitStamp> unwanted,
                                     bool last_chance);

 private:
  Result<Standing> check_contents(const Vfs& files);

  StampFinder finder_;
  /// The stamps that the file alone may have: those of the log's commits, and the one that it starts from.
  std::vector<std::uint64_t> commits_;
};

}  // namespace tidepool::detail
