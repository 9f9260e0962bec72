// SQLite checks the trees and the indexes. It cannot see a changed value, so the checksums do.
#include "storage/persistent/integrity/checking.h"

#include "storage/persistent/file/declarations.h"
#include "storage/persistent/world_tables.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// Position 0 is that of `tidepool_meta`.
Result<std::uint64_t> checked_sum(const Connection& connection, const Catalog& catalog,
                                  const Checksums& recorded, std::size_t position, Status* misfit = nullptr) {
  if (position == 0) return sum_meta(connection);
  const TableShape shape(catalog, static_cast<TableIndex>(position - 1));
  TIDEPOOL_TRY_VALUE(sum, sum_rows(connection, RowCodec(shape), misfit));
  if (recorded.expected(position, shape.info.name).value_or(sum) != sum)
    return wrong_checksum(connection, shape.info.name);
  return sum;
}

Status run_check(const Connection& connection, const std::string& pragma) {
  TIDEPOOL_TRY_VALUE(lines, connection.query(pragma));
  const std::string& verdict = lines[0][0];
  return verdict == "ok" ? Status() : damaged(connection.name(), verdict.substr(verdict.rfind('\n') + 1));
}

}  // namespace

std::vector<std::string> summed_tables(const Catalog& catalog) {
  std::vector<std::string> names = {kMetaTable};
  for (const TableInfo& table : catalog.tables) names.push_back(table.name);
  return names;
}

Status check_declarations(const Connection& connection, const Catalog& catalog) {
  TIDEPOOL_TRY_VALUE(present, tables_of(connection));
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    const TableShape shape(catalog, table);
    if (!present.contains(shape.info.name))
      return damaged(connection.name(), "it has lost its table " + shape.info.name);
    TIDEPOOL_TRY(check_columns(connection, shape.info.name, RowCodec(shape).declared_columns()));
  }
  TIDEPOOL_TRY_VALUE(has_ids, has_table(connection, "sqlite_sequence", {{"name"}, {"seq"}}));
  return has_ids || catalog.tables.empty() ? Status()
                                           : damaged(connection.name(), "it has lost `sqlite_sequence`");
}

Result<std::uint64_t> sum_rows(const Connection& connection, const RowCodec& table, Status* misfit) {
  std::vector<std::byte> record(table.shape().record_size);
  EncodedRow row;
  std::uint64_t sum = 0;
  const Status read = each_sql_row(connection, table.select_all_sql(), [&](std::span<const SqlValue> values) {
    const Status decoded = table.decode(table.all(), values.data(), record.data(), connection.name());
    if (decoded) table.encode(record.data(), row);
    if (!decoded && misfit != nullptr && misfit->ok()) *misfit = decoded;
    sum += checksum_of(decoded ? row.values : values);
    return Status();
  });
  if (read.code() == Code::corrupt)
    return damaged(connection.name(),
                   concat("part of its table ", table.shape().info.name, " cannot be read"));
  return read ? Result<std::uint64_t>(sum) : read;
}

Status wrong_checksum(const Connection& connection, const std::string& table) {
  return damaged(connection.name(), concat("the rows of ", table, " are not those that were saved"));
}

Result<std::vector<std::uint64_t>> current_sums(const Connection& connection, const Catalog& catalog,
                                                const Checksums& recorded, Reread reread) {
  std::vector<std::uint64_t> sums;
  for (const std::string& table : summed_tables(catalog)) {
    const std::optional<std::uint64_t> known = reread == Reread::edited_tables && table != kMetaTable
                                                   ? recorded.expected(sums.size(), table)
                                                   : std::nullopt;
    TIDEPOOL_TRY_VALUE(sum, known ? *known : checked_sum(connection, catalog, recorded, sums.size()));
    sums.push_back(sum);
  }
  return sums;
}

Result<Checksums> write_checksums(const Connection& connection, const Catalog& catalog, CommitStamp last,
                                  std::span<const std::uint64_t> sums) {
  TIDEPOOL_TRY(watch_tables(connection, summed_tables(catalog)));
  TIDEPOOL_TRY(ChecksumWriter().write(connection, last, sums).status());
  return Checksums::read(connection);
}

Result<Checksums> check_database(const Connection& connection,
                                 const std::function<Status(Status)>& on_damage) {
  const auto note = [&](Status status) {
    return status.code() == Code::corrupt && on_damage ? on_damage(std::move(status)) : status;
  };
  TIDEPOOL_TRY_VALUE(stored, read_stored_schema(connection));
  const Status pages = run_check(connection, "PRAGMA quick_check(1)");
  TIDEPOOL_TRY(note(pages));
  if (!stored) return Checksums();
  const Catalog catalog = *parse_catalog(stored->catalog);
  TIDEPOOL_TRY(check_declarations(connection, catalog));
  TIDEPOOL_TRY_VALUE(recorded, Checksums::read(connection));
  std::vector<std::uint64_t> sums;
  for (const std::string& table : summed_tables(catalog)) {
    Status misfit;
    const Result<std::uint64_t> sum = checked_sum(connection, catalog, recorded, sums.size(), &misfit);
    sums.push_back(sum ? *sum : 0);
    Status status = misfit ? sum.status() : misfit;
    // Not for the whole file: other programs' tables may be indexed by functions that only those programs
    // have.
    if (status && pages)
      status = run_check(connection, concat("PRAGMA integrity_check(", quoted_text(table), ")"));
    TIDEPOOL_TRY(note(status));
  }
  const Status worlds = check_worlds(connection, [&](std::string_view /*kind*/, std::string_view /*name*/,
                                                     Status damage) { return note(std::move(damage)); });
  TIDEPOOL_TRY(note(worlds));
  recorded.sums = std::move(sums);
  return std::move(recorded);
}

}  // namespace tidepool::detail
