// Reads a write-ahead log without playing it. SQLite stops at the first frame that is damaged and says
// nothing, so this also reads what lies beyond.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "storage/persistent/file/stamp.h"

namespace tidepool::detail {

inline constexpr std::size_t kLogHeaderBytes = 32;
inline constexpr std::size_t kFrameHeaderBytes = 24;

struct Log {
  struct Commit {
    /// The bytes of the log up to its last frame's end.
    std::uint64_t end = 0;
    /// Absent if another program made it, or a build that wrote format 1.
    std::optional<CommitStamp> stamp;
  };

  /// `page_size` is the database's, for a log whose own header is damaged.
  static Result<Log> read(const OsFile& file, std::size_t page_size);

  /// The bytes that hold the first `count` commits.
  std::uint64_t bytes_of(std::size_t count) const { return count == 0 ? 0 : commits[count - 1].end; }

  std::vector<Commit> commits;
  /// How many of them SQLite would play.
  std::size_t intact = 0;
  /// Where the last of those versions of each page starts.
  std::map<std::uint64_t, std::uint64_t> pages;
  /// The page that holds the stamps, or 0.
  std::uint64_t stamp_page = 0;
};

/// Makes a synced file at `path` of the first `size` bytes of `log`.
Result<OsFile> copy_log(const OsFile& log, std::uint64_t size, const std::string& path);

}  // namespace tidepool::detail
