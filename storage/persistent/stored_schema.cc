// Reads and writes the rows of `tidepool_meta`.
#include "storage/persistent/stored_schema.h"

#include <charconv>
#include <map>

#include "storage/persistent/file/connecting.h"
#include "storage/persistent/saved_source.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::detail {
namespace {

// "TIDE", for tools that tell files apart by their header.
constexpr std::int64_t kApplicationId = 0x54494445;

std::optional<std::uint32_t> parse_count(const std::string& text) {
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(count) : std::nullopt;
}

}  // namespace

Result<std::optional<StoredSchema>> read_stored_schema(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(
      exists, connection.query_integer("SELECT count(*) FROM sqlite_master WHERE name = 'tidepool_meta'"));
  if (exists == 0) return std::optional<StoredSchema>();
  TIDEPOOL_TRY_VALUE(rows, connection.query("SELECT key, value FROM tidepool_meta"));
  std::map<std::string, std::string> values;
  for (std::vector<std::string>& row : rows) values[row[0]] = std::move(row[1]);
  const std::optional<std::uint32_t> format = parse_count(values["format"]);
  if (format > kFileFormat) {
    return Status(Code::incompatible,
                  concat("`", connection.name(), "` has the newer file format ", *format,
                         ", and this build reads format ", kFileFormat, "; open it with the newer build"));
  }
  const std::optional<std::uint32_t> version = parse_count(values["schema_version"]);
  if (format != kFileFormat || !version || !values.contains("catalog") || !parse_catalog(values["catalog"])) {
    return Status(Code::corrupt,
                  concat("`", connection.name(), "` has a damaged table `tidepool_meta`; ", kRestoreAdvice));
  }
  return std::optional(StoredSchema{*version, values["catalog"], values["source"], values["history"]});
}

Result<SavedSource> read_saved_source(const std::string& path) {
  if (!file_exists(path))
    return Status(Code::not_found,
                  concat("there is no file `", path, "`; check the path, or give a schema to make it"));
  TIDEPOOL_TRY_VALUE(connection, connect_for_reading(path));
  TIDEPOOL_TRY_VALUE(stored, read_stored_schema(connection));
  if (!stored || stored->source.empty())
    return Status(Code::incompatible, concat("`", path, "` holds no schema; give the .tide file too"));
  return SavedSource{std::move(stored->source), stored->schema_version};
}

Status write_stored_schema(const Connection& connection, const StoredSchema& schema) {
  TIDEPOOL_TRY(
      connection.execute("CREATE TABLE IF NOT EXISTS tidepool_meta (key TEXT PRIMARY KEY, value NOT NULL)"));
  TIDEPOOL_TRY_VALUE(application, connection.query_integer("PRAGMA application_id"));
  if (application == 0) TIDEPOOL_TRY(connection.execute(concat("PRAGMA application_id = ", kApplicationId)));
  return connection
      .query(
          "REPLACE INTO tidepool_meta VALUES "
          "('format', ?), ('schema_version', ?), ('catalog', ?), ('source', ?), ('history', ?)",
          {SqlValue::integer(kFileFormat), SqlValue::integer(schema.schema_version),
           SqlValue::text(schema.catalog), SqlValue::text(schema.source), SqlValue::text(schema.history)})
      .status();
}

Result<std::string> read_stored_catalog(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(rows, connection.query("SELECT value FROM tidepool_meta WHERE key = 'catalog'"));
  return rows.empty() ? std::string() : std::move(rows[0][0]);
}

std::string fingerprint_of(std::string_view catalog) {
  constexpr std::string_view kIndexLine = "\nindex ";
  std::string text(catalog);
  for (std::size_t at = text.find(kIndexLine); at != std::string::npos; at = text.find(kIndexLine, at))
    text.erase(at, text.find('\n', at + 1) - at);
  const std::uint64_t hash = hash_bytes(text);
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(hash >> shift);
  return format_hex(bytes);
}

Status raise_highest_id(const Connection& connection, const std::string& table, std::int64_t id) {
  const Connection::Arguments arguments = {SqlValue::text(table), SqlValue::integer(id)};
  TIDEPOOL_TRY(
      connection.query("UPDATE sqlite_sequence SET seq = max(seq, ?2) WHERE name = ?1", arguments).status());
  if (sqlite3_changes(connection.handle()) != 0) return {};
  return connection.query("INSERT INTO sqlite_sequence VALUES (?1, ?2)", arguments).status();
}

}  // namespace tidepool::detail
