// What a file says about itself, in its table `tidepool_meta`.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "storage/persistent/catalog_text.h"
#include "storage/persistent/row_codec.h"

namespace tidepool::detail {

/// Raised when a file changes in a way that an earlier library would misread.
inline constexpr std::uint32_t kFileFormat = 2;

/// For each `Table.column` that a migration added, the checksum of the value that its rows were given.
using Fills = std::map<std::string, std::string>;

/// What a file keeps of a DLC or a mod that its schema now lacks.
struct DormantTables {
  /// Its line of the origins.
  std::string origin;
  /// Its share of the catalog, and the keys of the content, as they were when it was last there.
  std::string catalog;
  std::string keys;
};

struct StoredSchema {
  std::uint32_t schema_version = 0;
  /// From serialise_catalog().
  std::string catalog;
  std::string source;
  /// The fingerprints of the catalogs that the file had before. A build with one of `peers` may migrate it
  /// back. One of `history` may not, since a rename or a step has since changed what the rows mean.
  std::set<std::string> history;
  std::set<std::string> peers;
  Fills filled;
  /// As it was read. Writing gives kFileFormat.
  std::uint32_t format = kFileFormat;
  /// As Catalog::origins.
  std::string origins = {};
  std::vector<DormantTables> dormant = {};
};

/// The rows of `tidepool_meta`, by key.
using MetaRows = std::map<std::string, std::string>;
/// Refuses a newer format.
Status check_format(const MetaRows& rows, const std::string& file);
/// Nothing if they are damaged, or of a newer format.
std::optional<StoredSchema> parse_stored_schema(MetaRows rows);

/// Nothing for a file that has no such table. A newer format is a failure.
Result<std::optional<StoredSchema>> read_stored_schema(const Connection& connection);
Status write_stored_schema(const Connection& connection, const StoredSchema& schema);
/// The checksum of the table's rows.
Result<std::uint64_t> sum_meta(const Connection& connection);

/// Leaves out the indexes, which come and go without making a save newer.
std::string fingerprint_of(std::string_view catalog);

/// Keeps ids up to `id` from being assigned in the table.
Status raise_highest_id(const Connection& connection, const std::string& table, std::int64_t id);

}  // namespace tidepool::detail
