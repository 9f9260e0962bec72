// Checks a save, and rescues a damaged one. Neither call needs a schema or an open database, changes the file
// that it reads, or belongs to any thread. See "Damage" in docs/saves.md.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tidepool/migration.h"
#include "tidepool/status.h"

namespace tidepool {

/// Reads every page, index and row of a save or content file, and any log that a crash left. It fails as
/// `corrupt`, with a line for each problem, if anything is damaged. A game may have the file open.
Status verify(const std::string& path);

struct RecoveryReport {
  struct Table {
    std::string name;
    std::uint64_t rows = 0;
  };
  /// What the new save has.
  std::vector<Table> tables;
  /// What is missing from it, or may be wrong in it. A subject is a table, or the file as a whole.
  std::vector<MigrationReport::Loss> losses;
};

/// Copies all that can be read of `path` to a new save. It fails as `already_exists` if anything is at
/// `new_path`, as `busy` while a game has `path` open for writing, and as `corrupt` if no table can be read.
/// After a failure there is no new file.
Result<RecoveryReport> recover(const std::string& path, const std::string& new_path);

}  // namespace tidepool
