// What a file says about itself, in its table `tidepool_meta`.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "storage/persistent/row_codec.h"

namespace tidepool::detail {

/// Raised when a file changes in a way that an earlier library would misread.
inline constexpr std::uint32_t kFileFormat = 1;

struct StoredSchema {
  std::uint32_t schema_version = 0;
  /// From serialise_catalog().
  std::string catalog;
  std::string source;
  /// The fingerprints of the catalogs that the file had before, each followed by a newline.
  std::string history;
};

/// Nothing for a file that has no such table. A newer format is a failure.
Result<std::optional<StoredSchema>> read_stored_schema(const Connection& connection);
Status write_stored_schema(const Connection& connection, const StoredSchema& schema);
/// StoredSchema::catalog alone, or empty.
Result<std::string> read_stored_catalog(const Connection& connection);

/// All that decides what these tables' rows mean, as lines of words. Tables are sorted by name.
std::string serialise_catalog(const Catalog& catalog, std::span<const RowCodec* const> tables);
/// The enums, structs and tables, without their indexes. Nothing if the text is damaged.
std::optional<Catalog> parse_catalog(std::string_view text);
/// A `renamed_from`, which may be any text, as the catalog keeps it.
std::string as_word(std::string name);
/// Leaves out the indexes, which come and go without making a save newer.
std::string fingerprint_of(std::string_view catalog);

/// Keeps ids up to `id` from being assigned in the table.
Status raise_highest_id(const Connection& connection, const std::string& table, std::int64_t id);

}  // namespace tidepool::detail
