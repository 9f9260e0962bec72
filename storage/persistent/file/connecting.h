// Opens a file for SQLite so that one which is then refused stays exactly as it was.
#pragma once

#include <span>
#include <string>

#include "storage/persistent/file/sqlite.h"

namespace tidepool::detail {

/// Refuses a folder, and text that can be no path.
Status check_path(const std::string& path);
/// The same, and a path with no file.
Status check_exists(const std::string& path);
/// An empty file is a database to SQLite, but Tidepool never leaves one.
Status check_not_empty(const std::string& path);

/// For the file's owner, once its leftovers are settled. `name` is for messages.
Result<Connection> connect_for_writing(const OsFile& owned, const std::string& name);

/// Leaves the file and all beside it as they are, and works on read-only media too. `loss` says if a log that
/// a crash left was not played in full.
Result<Connection> connect_for_reading(const std::string& path, Status& loss);

/// A database of this connection's alone, in memory until it outgrows the cache: a copy of `source`, or
/// empty.
Result<Connection> connect_privately(const std::string& name, const Connection* source);
/// The same, as a copy of a file's bytes.
Result<Connection> connect_to_bytes(const std::string& name, std::span<const std::uint8_t> bytes);

}  // namespace tidepool::detail
