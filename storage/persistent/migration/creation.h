// Makes and drops tables, indexes and triggers, in the open transaction, which must be rolled back after a
// failure.
#pragma once

#include <span>
#include <string>

#include "storage/persistent/file/sqlite.h"

namespace tidepool::detail {

/// Runs Tidepool's own CREATE statements, in a time that is proportional to their number.
Status create_all(const Connection& connection, std::span<const std::string> statements);

/// The same for dropping each trigger whose name starts so.
Status drop_triggers(const Connection& connection, std::string_view prefix);

/// Makes a table, index, trigger or view from the text that a file gives for it. Nothing else in that text
/// runs: it fails as `incompatible` if it would do more.
Status create_from_untrusted(const Connection& connection, const std::string& sql);

}  // namespace tidepool::detail
