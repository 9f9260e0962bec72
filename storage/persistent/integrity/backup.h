// Copies a save to one whole file, which takes the place of any older one atomically.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "storage/persistent/stored_table.h"

namespace tidepool::detail {

/// False if either is empty. Neither need exist.
bool is_same_file(const std::string& a, const std::string& b);

/// Whether a new file at `path` would replace or remove the database `other`, or a file that SQLite keeps
/// beside it.
bool would_disturb(const std::string& path, const std::string& other);

/// The tables in `from_memory` get their resident rows in place of those in `source`, and `worlds` are
/// written too. The rest must pass every check, or nothing is replaced.
Status write_backup(const Connection& source, std::span<const StoredTable* const> from_memory,
                    const WorldWrites& worlds, const std::string& path,
                    std::optional<Permissions> permissions);

}  // namespace tidepool::detail
