// Takes a path to a connection whose file has the schema's tables.
#pragma once

#include <optional>
#include <string>

#include "storage/persistent/file/sqlite.h"
#include "storage/persistent/migration/migration.h"
#include "tidepool/options.h"

namespace tidepool::detail {

struct FileSettings {
  /// Empty for no file.
  std::string path;
  bool read_only = false;
  Durability durability = Durability::sync;
  /// A save has a write-ahead log. Content ships with the game, and is better without.
  bool is_save = true;
  std::size_t write_queue_limit = 0;
  /// If there are any they are the file, and `path` only names it. They need last only through the open.
  std::span<const std::uint8_t> bytes = {};
};

struct OpenedFile {
  /// The handle with the owner's lock, for a file that is written. It outlasts the connection.
  std::optional<OsFile> owned;
  /// It is inside a transaction, which holds the migration if there was one.
  Connection connection;
  /// Whether the connection has a copy in place of the file, which is then never changed.
  bool is_private = false;
  std::optional<Permissions> permissions;
  MigrationReport report;
};

/// `loss` says if a log that a crash left was not played in full, even if the open fails.
Result<OpenedFile> open_file(const FileSettings& settings, const WantedSchema& wanted, Status& loss);

}  // namespace tidepool::detail
