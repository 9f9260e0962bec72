// What a crash leaves beside a file, and whether SQLite may play it into the file that is there now.
#pragma once

#include <cstdint>
#include <string>

#include "src/base/platform/os_file.h"

namespace tidepool::detail {

struct Verdict {
  /// kWalSuffix or kJournalSuffix, or null if there is nothing to play.
  const char* suffix = nullptr;
  /// How much of it may be played. If that is not all, `loss` says why.
  bool plays = true;
  std::uint64_t intact_bytes = 0;
  Status loss;
};

/// Changes nothing. Nobody may be writing `file`.
Result<Verdict> judge_leftovers(const OsFile& file);

/// For a file's owner, with no connection open: leaves beside it only what belongs to it. Whatever else holds
/// commits is set aside, and `loss` then says so, even after a failure.
Status settle_leftovers(const OsFile& file, Status& loss);

/// Renames a log that is not empty to a free name, which it gives.
Result<std::string> set_aside(const std::string& log_path);

/// For a path that has no file: sets aside any log that an earlier file left, and says so in `loss`.
Status set_aside_orphans(const std::string& path, Status& loss);

void remove_side_files(const std::string& path);

}  // namespace tidepool::detail
