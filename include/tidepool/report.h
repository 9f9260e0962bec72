// Shows what a running database holds, and where its last 300 frames spent their time.
#pragma once

#include <string>

#include "tidepool/status.h"

namespace tidepool {

class Database;

/// Writes one HTML file that needs no other: the frames by system, each table's rows, occupancy and memory,
/// and the schedule with its plans. Call it on the thread that owns the database. It replaces any file at
/// `path`, except a save.
Status write_report(const Database& database, const std::string& path);

/// Writes the same frames in the Chrome trace format, for Perfetto or chrome://tracing.
Status write_trace(const Database& database, const std::string& path);

}  // namespace tidepool
