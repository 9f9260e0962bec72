// Brings a file to the schema that it is opened with: a new file, an older save, or someone else's database.
#pragma once

#include <span>

#include "storage/persistent/stored_schema.h"
#include "tidepool/migration.h"

namespace tidepool::detail {

class ContentIds;

struct WantedSchema {
  const Catalog& catalog;
  /// Those that belong in the file.
  std::span<const RowCodec* const> tables;
  const MigrationOptions& options;
  /// Whether the file is only read, so that a content table which it lacks could never be filled.
  bool is_read_only = false;
  /// For a save: the content that its relations follow.
  ContentIds* content = nullptr;
};

enum class Fit : std::uint8_t {
  exact,
  same_tables,  ///< Only the schema's source, the format, the checksums or the list of keys are out of date.
  different,
};

/// Only reads. A file from a newer schema or format is a failure.
Result<Fit> measure_fit(const Connection& connection, const WantedSchema& wanted);

/// Runs inside the caller's write transaction, which must be rolled back after a failure. Rows are checked
/// against their checksums before they are moved, so that a migration never makes damage look right.
Result<MigrationReport> migrate(const Connection& connection, const WantedSchema& wanted);

}  // namespace tidepool::detail
