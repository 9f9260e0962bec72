// The name that each commit leaves in its file, by which a log is tied to the file that it was written for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "src/base/platform/os_file.h"

namespace tidepool::detail {

/// A file that has none, as one of format 1, counts as having zeros.
struct CommitStamp {
  std::uint64_t commit = 0;
  std::uint64_t parent = 0;

  /// That of the next commit, which leaves these checksums.
  CommitStamp next(std::string_view checksums) const;
  bool operator==(const CommitStamp&) const = default;
};

/// Begins a stamp's text. Both numbers follow, in 16 hexadecimal digits each.
inline constexpr std::string_view kStampPrefix = "tidepool:";
inline constexpr std::size_t kStampBytes = kStampPrefix.size() + 32;

/// In 16 digits.
std::string hex_of(std::uint64_t number);
std::string format_stamp(CommitStamp stamp);
/// From the start of `text`.
std::optional<CommitStamp> parse_stamp(std::string_view text);

/// The stamp, if this is the database page that holds it.
std::optional<CommitStamp> stamp_in_page(std::string_view page);

/// Reads a file's stamp from its own bytes: without its log, and even while a checkpoint has left it half
/// written, when SQLite could not read it.
class StampFinder {
 public:
  /// Where to look first. Pages count from 1.
  explicit StampFinder(std::uint64_t page = 0) : page_(page) {}

  Result<CommitStamp> read(const OsFile& file);

 private:
  std::uint64_t page_;
  std::size_t page_size_ = 0;
};

}  // namespace tidepool::detail
