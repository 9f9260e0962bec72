// Opens a file for SQLite so that one which is then refused stays exactly as it was.
#pragma once

#include <string>

#include "storage/persistent/file/sqlite.h"

namespace tidepool::detail {

/// The suffixes of the files that SQLite keeps beside a database.
inline constexpr const char* kWalSuffix = "-wal";
inline constexpr const char* kJournalSuffix = "-journal";
inline constexpr const char* kSharedMemorySuffix = "-shm";

/// The path in a form that SQLite takes for a file and for nothing else.
std::string plain_location(const std::string& path);
bool file_exists(const std::string& path);

/// Makes the file if it is not there. Until allow_checkpoints(), closing merges no log that was left behind.
Result<Connection> connect_for_writing(const std::string& path);
void allow_checkpoints(const Connection& connection, bool allowed);
/// Works on read-only media too.
Result<Connection> connect_for_reading(const std::string& path);
/// A database of this connection's alone, in memory until it outgrows the cache: a copy of `source`, or
/// empty.
Result<Connection> connect_privately(const std::string& name, const Connection* source);

}  // namespace tidepool::detail
