// Reads and writes the rows of `tidepool_meta`.
#include "storage/persistent/stored_schema.h"

#include <algorithm>

#include "src/base/origins.h"
#include "src/base/strings.h"
#include "storage/persistent/file/connecting.h"
#include "storage/persistent/file/pages.h"
#include "storage/persistent/integrity/checksums.h"
#include "storage/persistent/saved_source.h"
#include "storage/persistent/world_tables.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

constexpr const char* kSelectMeta = "SELECT key, value FROM tidepool_meta";

std::set<std::string> lines_in(std::string_view text) {
  std::set<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.emplace(line);
  return lines;
}

std::string as_lines(const std::set<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

std::string dormant_key(std::size_t position, std::string_view item) {
  return concat("dormant ", position, " ", item);
}

Status write_origins(const Connection& connection, const StoredSchema& schema) {
  MetaRows rows;
  if (!schema.origins.empty()) rows["origins"] = schema.origins;
  for (std::size_t i = 0; i < schema.dormant.size(); ++i) {
    rows[dormant_key(i, "origin")] = schema.dormant[i].origin;
    rows[dormant_key(i, "catalog")] = schema.dormant[i].catalog;
    rows[dormant_key(i, "keys")] = schema.dormant[i].keys;
  }
  TIDEPOOL_TRY(connection.execute("DELETE FROM tidepool_meta WHERE key = 'origins' OR key GLOB 'dormant *'"));
  for (const auto& [key, value] : rows) {
    TIDEPOOL_TRY(
        connection
            .query("INSERT INTO tidepool_meta VALUES (?, ?)", {SqlValue::text(key), SqlValue::text(value)})
            .status());
  }
  return {};
}

}  // namespace

Status check_format(const MetaRows& rows, const std::string& file) {
  const std::uint32_t format =
      rows.contains("format") ? parse_number<std::uint32_t>(rows.at("format")).value_or(0) : 0;
  if (format <= kFileFormat) return {};
  return {Code::incompatible,
          concat("`", file, "` has the newer file format ", format, ", and this build reads up to format ",
                 kFileFormat, "; open it with the newer build")};
}

std::optional<StoredSchema> parse_stored_schema(MetaRows rows) {
  const std::uint32_t format = parse_number<std::uint32_t>(rows["format"]).value_or(0);
  const std::optional<std::uint32_t> version = parse_number<std::uint32_t>(rows["schema_version"]);
  if (format == 0 || format > kFileFormat || !version || !rows.contains("catalog") ||
      !parse_catalog(rows["catalog"]))
    return std::nullopt;
  StoredSchema schema{*version,
                      std::move(rows["catalog"]),
                      std::move(rows["source"]),
                      lines_in(rows["history"]),
                      lines_in(rows["peers"]),
                      {},
                      format,
                      std::move(rows["origins"])};
  for (std::size_t i = 0; rows.contains(dormant_key(i, "origin")); ++i) {
    const DormantTables& tables = schema.dormant.emplace_back(DormantTables{
        rows[dormant_key(i, "origin")], rows[dormant_key(i, "catalog")], rows[dormant_key(i, "keys")]});
    if (parse_origins(tables.origin).size() != 1 || !parse_catalog(tables.catalog)) return std::nullopt;
  }
  for (const std::string_view line : split(rows["filled"], '\n')) {
    if (const std::vector<std::string_view> words = split(line, ' '); words.size() == 2)
      schema.filled.emplace(words[0], words[1]);
  }
  return schema;
}

Result<std::optional<StoredSchema>> read_stored_schema(const Connection& connection) {
  const auto damage = [&] { return damaged(connection.name(), "it has a damaged table `tidepool_meta`"); };
  TIDEPOOL_TRY(check_declarations(connection));
  TIDEPOOL_TRY_VALUE(exists, has_table(connection, kMetaTable, {{"key"}, {"value"}}));
  TIDEPOOL_TRY_VALUE(checksums, Checksums::read(connection));
  if (!exists) {
    TIDEPOOL_TRY_VALUE(application, connection.query_integer("PRAGMA application_id"));
    if (application == kApplicationId || !checksums.sums.empty()) return damage();
    return std::optional<StoredSchema>();
  }
  TIDEPOOL_TRY_VALUE(sum, sum_meta(connection));
  if (checksums.expected(0, kMetaTable).value_or(sum) != sum) return damage();
  TIDEPOOL_TRY_VALUE(cells, connection.query(kSelectMeta));
  MetaRows rows;
  for (std::vector<std::string>& row : cells) rows[row[0]] = std::move(row[1]);
  TIDEPOOL_TRY(check_format(rows, connection.name()));
  std::optional<StoredSchema> schema = parse_stored_schema(std::move(rows));
  if (!schema) return damage();
  return schema;
}

Result<SavedSource> read_saved_source(const std::string& path) {
  if (!file_exists(path))
    return Status(Code::not_found,
                  concat("there is no file `", path, "`; check the path, or give a schema to make it"));
  TIDEPOOL_TRY(check_not_empty(path));
  Status loss;
  TIDEPOOL_TRY_VALUE(connection, connect_for_reading(path, loss));
  TIDEPOOL_TRY(connection.execute("BEGIN"));
  TIDEPOOL_TRY_VALUE(stored, read_stored_schema(connection));
  if (!stored || stored->source.empty())
    return Status(Code::incompatible, concat("`", path, "` holds no schema; give the .tide file too"));
  const Result<bool> has_worlds = has_saved_worlds(connection);
  return SavedSource{std::move(stored->source), stored->schema_version, !has_worlds || *has_worlds};
}

Status write_stored_schema(const Connection& connection, const StoredSchema& schema) {
  TIDEPOOL_TRY(
      connection.execute("CREATE TABLE IF NOT EXISTS tidepool_meta (key TEXT PRIMARY KEY, value NOT NULL)"));
  TIDEPOOL_TRY_VALUE(application, connection.query_integer("PRAGMA application_id"));
  if (application == 0) TIDEPOOL_TRY(connection.execute(concat("PRAGMA application_id = ", kApplicationId)));
  TIDEPOOL_TRY(write_origins(connection, schema));
  std::string filled;
  for (const auto& [column, checksum] : schema.filled) filled += concat(column, " ", checksum, "\n");
  return connection
      .query(
          "REPLACE INTO tidepool_meta VALUES ('format', ?), ('schema_version', ?), ('catalog', ?), "
          "('source', ?), ('history', ?), ('peers', ?), ('filled', ?)",
          {SqlValue::integer(kFileFormat), SqlValue::integer(schema.schema_version),
           SqlValue::text(schema.catalog), SqlValue::text(schema.source),
           SqlValue::text(as_lines(schema.history)), SqlValue::text(as_lines(schema.peers)),
           SqlValue::text(filled)})
      .status();
}

Result<std::uint64_t> sum_meta(const Connection& connection) {
  std::uint64_t sum = 0;
  TIDEPOOL_TRY(each_sql_row(connection, kSelectMeta, [&](std::span<const SqlValue> values) {
    sum += checksum_of(values);
    return Status();
  }));
  return sum;
}

std::string fingerprint_of(std::string_view catalog) {
  constexpr std::string_view kIndexLine = "\nindex ";
  std::string text(catalog);
  for (std::size_t at = text.find(kIndexLine); at != std::string::npos; at = text.find(kIndexLine, at))
    text.erase(at, text.find('\n', at + 1) - at);
  return hex_of(hash_bytes(text));
}

Status raise_highest_id(const Connection& connection, const std::string& table, std::int64_t id) {
  const Connection::Arguments arguments = {SqlValue::text(table), SqlValue::integer(id)};
  TIDEPOOL_TRY(
      connection.query("UPDATE sqlite_sequence SET seq = max(seq, ?2) WHERE name = ?1", arguments).status());
  if (sqlite3_changes(connection.handle()) != 0) return {};
  return connection.query("INSERT INTO sqlite_sequence VALUES (?1, ?2)", arguments).status();
}

}  // namespace tidepool::detail
