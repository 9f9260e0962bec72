// Makes the tables and indexes of a new file, in a time that is proportional to their number.
#pragma once

#include <span>
#include <string>

#include "storage/persistent/file/sqlite.h"

namespace tidepool::detail {

/// Runs CREATE statements in the open transaction, which must be rolled back after a failure. The file must
/// have no table yet.
Status create_in_empty_file(const Connection& connection, std::span<const std::string> statements);

}  // namespace tidepool::detail
