// Reads a table that was set aside, or that another program made, and fills the new one.
#include "storage/persistent/migration/table_move.h"

#include <algorithm>

#include "src/base/content.h"
#include "src/base/former_names.h"
#include "src/base/strings.h"
#include "storage/persistent/file/stamp.h"
#include "storage/persistent/migration/step.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// The checksum of one column's values in a row.
std::uint64_t checksum_of_column(const RowCodec& codec, ColumnIndex column,
                                 std::span<const SqlValue> values) {
  const bool is_last = column + 1 == codec.shape().cells.size();
  const std::size_t first = codec.position_of(column);
  return checksum_of(
      values.subspan(first, (is_last ? values.size() : codec.position_of(column + 1)) - first));
}

// A table with no id is given ids in the order of its primary key, which must stay unique. `sources` has the
// old name of each wanted column.
Result<std::string> numbering_of(const Connection& connection, const std::string& table,
                                 const std::vector<DeclaredColumn>& present, const TableInfo& wanted,
                                 const std::vector<std::string>& sources) {
  std::vector<std::string> key;
  bool has_all = true;
  for (const DeclaredColumn& column : present) {
    if (column.is_key) key.push_back(column.name);
    const bool is_wanted =
        std::ranges::any_of(sources, [&](const std::string& name) { return same_name(name, column.name); });
    has_all &= is_wanted || (!column.is_key && std::ranges::any_of(present, &DeclaredColumn::is_key));
  }
  if (!has_all) {
    return Status(
        Code::incompatible,
        concat("`", connection.name(), "` has a table ", table, " that is not this schema's: it has no `",
               wanted.columns[*wanted.id_column].name, "` column; check the path, or rename one of the two"));
  }
  const auto is_in_key = [&](ColumnIndex column) {
    return std::ranges::any_of(key,
                               [&](const std::string& name) { return same_name(name, sources[column]); });
  };
  const auto keeps_key = [&](const IndexInfo& index) {
    return index.kind == IndexKind::unique && index.filter.empty() &&
           std::ranges::all_of(index.columns, is_in_key);
  };
  if (key.empty()) return std::string();
  if (std::ranges::any_of(wanted.indexes, keeps_key)) return "ORDER BY " + join_text(key, ", ", quoted_name);
  return Status(Code::incompatible, concat("`", connection.name(), "` has a table ", table,
                                           " whose primary key the schema would not keep "
                                           "unique; add `@@unique(fields: [",
                                           join_text(key, ", "), "])`"));
}

}  // namespace

TableMove::TableMove(std::shared_ptr<const Catalog> old_catalog, TableIndex old_table, const RowCodec& target,
                     bool adopts)
    : old_catalog_(std::move(old_catalog)),
      old_shape_(*old_catalog_, old_table),
      old_codec_(old_shape_),
      target_(target),
      adopts_(adopts),
      conversion_(*old_catalog_, old_shape_.info, target.shape().catalog, target.shape().info),
      rebuilds_(adopts || old_name() != target.shape().info.name || !conversion_.is_same()) {}

Result<std::unique_ptr<TableMove>> TableMove::adopt(const Connection& connection, const std::string& old_name,
                                                    const RowCodec& target) {
  const TableShape& shape = target.shape();
  TIDEPOOL_TRY_VALUE(present, columns_of(connection, old_name));
  const auto has = [&](const std::string& name) {
    return std::ranges::any_of(present,
                               [&](const DeclaredColumn& other) { return same_name(name, other.name); });
  };
  if (const auto found = std::ranges::find(present, true, &DeclaredColumn::is_generated);
      found != present.end()) {
    return Status(Code::incompatible,
                  concat("`", connection.name(), "` computes ", old_name, ".", found->name,
                         ", and nothing in a file is run; make it an ordinary column"));
  }
  TableInfo table{.name = old_name};
  std::vector<std::string> sources(shape.cells.size());
  for (ColumnIndex column = 0; column < shape.cells.size(); ++column) {
    const ColumnInfo& wanted = shape.info.columns[column];
    const std::string suffix = target.columns()[target.position_of(column)].name.substr(wanted.name.size());
    FormerNames names = former_names(wanted);
    names.push_back(wanted.name);
    std::erase_if(names, [&](const std::string& name) { return !has(name + suffix); });
    // As in `code: string @renamed_from("id")`.
    const auto takes_name = [&](const ColumnInfo& other) {
      return std::ranges::any_of(former_names(other),
                                 [&](const std::string& name) { return same_name(name, wanted.name); });
    };
    if (column == shape.id_column && std::ranges::any_of(shape.info.columns, takes_name))
      std::erase(names, wanted.name);
    if (names.empty()) continue;
    sources[column] = names.back();
    if (column == shape.id_column) table.id_column = static_cast<ColumnIndex>(table.columns.size());
    // A null where none is allowed is then a loss to report, and not damage.
    const bool may_hold_nulls = column != shape.id_column && !wanted.type.is_composite();
    Type type = may_hold_nulls ? wanted.type.with_null() : wanted.type;
    // So is a real that a float cannot hold.
    if (type.kind == TypeKind::float32) type.kind = TypeKind::float64;
    table.columns.push_back({names.back(), type});
  }
  std::optional<std::string> numbering;
  if (!table.id_column) {
    TIDEPOOL_TRY_VALUE(order, numbering_of(connection, old_name, present, shape.info, sources));
    numbering = std::move(order);
    const ColumnInfo& id = shape.info.columns[shape.id_column];
    table.id_column = static_cast<ColumnIndex>(table.columns.size());
    table.columns.push_back({has(id.name) ? "tidepool_row" : id.name, id.type});
  }
  Catalog catalog{
      .enums = shape.catalog.enums, .structs = shape.catalog.structs, .tables = {std::move(table)}};
  auto move =
      std::make_unique<TableMove>(std::make_shared<const Catalog>(std::move(catalog)), 0, target, true);
  move->numbering_ = std::move(numbering);
  return move;
}

bool TableMove::had_relation(ColumnIndex column) const {
  if (!conversion_.source(column)) return false;
  const std::optional<TableIndex> before = old_shape_.info.columns[*conversion_.source(column)].references;
  const TableShape& shape = target_.shape();
  return before && old_catalog_->tables[*before].name ==
                       shape.catalog.tables[*shape.info.columns[column].references].name;
}

Status TableMove::add_held_ids(const Connection& connection, HeldIds& held) const {
  const TableShape& shape = target_.shape();
  for (ColumnIndex column = 0; column < shape.cells.size(); ++column) {
    const std::optional<TableIndex> content = content_of(shape.catalog, shape.index, column);
    const std::optional<ColumnIndex> source = conversion_.source(column);
    if (!content || !source || adopts_ || !old_shape_.info.columns[*source].type.is_integer()) continue;
    const auto add = [&](std::span<const SqlValue> row) {
      if (row[0].kind == SqlValue::Kind::integer) held[*content].insert(row[0].number);
      return Status();
    };
    TIDEPOOL_TRY(each_sql_row(
        connection,
        concat("SELECT DISTINCT ", old_codec_.column_sql(*source), " FROM ", old_codec_.table_sql()), add));
  }
  return {};
}

void TableMove::follow(const ContentPatch& patch) {
  if (!adopts_) conversion_.follow(patch, target_.shape().index);
  rebuilds_ |= !conversion_.is_same();
}

void TableMove::note_fills(const Fills& before, Fills& after) const {
  const TableShape& shape = target_.shape();
  const std::vector<std::byte> record = default_record(shape.catalog, shape.info);
  EncodedRow defaults;
  target_.encode(record.data(), defaults);
  for (ColumnIndex column = 0; column < shape.cells.size(); ++column) {
    const std::string name = subject(shape.info.columns[column].name);
    if (!conversion_.source(column)) {
      after[name] = hex_of(checksum_of_column(target_, column, defaults.values));
    } else if (const auto found = before.find(name); found != before.end()) {
      after.insert(*found);
    }
  }
}

std::string TableMove::select_old_rows() const {
  const std::string table = quoted_name(set_aside_name(old_name()));
  return concat("SELECT ", old_codec_.names_sql(old_codec_.all()), " FROM ",
                numbering_ ? concat("(SELECT row_number() OVER (", *numbering_, ") AS ", old_codec_.id_sql(),
                                    ", * FROM ", table, ")")
                           : table);
}

Result<std::int64_t> TableMove::count_unlike(const Connection& connection, ColumnIndex source,
                                             const std::string& fill) const {
  std::int64_t count = 0;
  TIDEPOOL_TRY(each_sql_row(connection, select_old_rows(), [&](std::span<const SqlValue> values) {
    count += hex_of(checksum_of_column(old_codec_, source, values)) != fill ? 1 : 0;
    return Status();
  }));
  return count;
}

// This includes the columns that another program added.
Status TableMove::report_dropped_columns(const Connection& connection, const Narrowing& narrowing,
                                         MigrationReport& report) const {
  const std::string table = set_aside_name(old_name());
  TIDEPOOL_TRY_VALUE(present, columns_of(connection, table));
  std::vector<std::pair<std::string, std::int64_t>> dropped;
  for (const DeclaredColumn& declared : present) {
    const std::string& name = declared.name;
    if (declared.is_generated) continue;
    const auto known = std::ranges::find_if(
        old_codec_.columns(), [&](const SqlColumn& column) { return same_name(column.name, name); });
    const bool is_known = known != old_codec_.columns().end();
    if (is_known && conversion_.is_kept(known->column)) continue;
    const std::string& column = is_known ? old_shape_.info.columns[known->column].name : name;
    if (!dropped.empty() && dropped.back().first == column) continue;
    const auto fill = narrowing.filled.find(subject(column));
    TIDEPOOL_TRY_VALUE(count, is_known && fill != narrowing.filled.end()
                                  ? count_unlike(connection, known->column, fill->second)
                                  : connection.query_integer(concat("SELECT count(", quoted_name(name),
                                                                    ") FROM ", quoted_name(table))));
    dropped.emplace_back(column, count);
  }
  for (const auto& [column, count] : dropped) {
    conversion_.report_dropped(report, column, count);
    if (count == 0 && !narrowing.is_meant)
      report.losses.push_back(possible_downgrade(subject(column), "the schema has no such column"));
  }
  return {};
}

// A table that no schema describes does not say what its values mean.
void TableMove::report_guesses(MigrationReport& report) const {
  const TableShape& shape = target_.shape();
  for (ColumnIndex column = 0; column < shape.cells.size(); ++column) {
    const ColumnInfo& wanted = shape.info.columns[column];
    const bool has_unit = is_of(wanted.type.kind, TypeFamily::scaled, TypeFamily::time);
    if (conversion_.source(column) && has_unit) {
      report.losses.push_back(
          {subject(wanted.name), concat("its integers would be read as the stored counts of a ",
                                        shape.catalog.spell(wanted.type), ", which they may not be")});
    } else if (!conversion_.source(column) && !wanted.has_default && !wanted.type.nullable) {
      report.losses.push_back({subject(wanted.name), "the table lacks this column, which has no `@default`"});
    }
  }
}

// The floats in an adopted struct or array cannot be read as doubles, which would change a blob's layout.
bool TableMove::was_rounded(ColumnIndex source, std::span<const SqlValue> values) const {
  const std::vector<SqlColumn>& parts = old_codec_.columns();
  for (std::size_t i = old_codec_.position_of(source); i < parts.size() && parts[i].column == source; ++i) {
    if (parts[i].type.kind != TypeKind::float32 || values[i].kind != SqlValue::Kind::real) continue;
    const auto real = std::bit_cast<double>(values[i].number);
    if (static_cast<float>(real) != real) return true;
  }
  return false;
}

Status TableMove::copy_rows(const Connection& connection, const Narrowing& narrowing,
                            MigrationReport& report) {
  const TableShape& shape = target_.shape();
  std::vector<std::byte> old_record(old_shape_.record_size);
  std::vector<ColumnIndex> rounded;
  bool has_rows = false;
  EncodedRow encoded;
  TIDEPOOL_TRY_VALUE(insert, connection.prepare(target_.insert_sql()));
  const auto copy_row = [&](std::span<const SqlValue> values) -> Status {
    TIDEPOOL_TRY(old_codec_.decode(old_codec_.all(), values.data(), old_record.data(), connection.name()));
    rounded.clear();
    for (ColumnIndex column = 0; adopts_ && column < shape.cells.size(); ++column) {
      const std::optional<ColumnIndex> source = conversion_.source(column);
      if (source && was_rounded(*source, values)) rounded.push_back(column);
    }
    const std::int64_t id = old_shape_.id(old_record.data());
    const Result<std::byte*> record = conversion_.convert(old_record.data(), id, rounded);
    if (!record) {
      return {Code::incompatible, concat("`", connection.name(), "` cannot be migrated, and is unchanged: ",
                                         record.status().message())};
    }
    if (!conversion_.source(shape.id_column) || conversion_.has_misfits(shape.id_column)) {
      return {Code::incompatible,
              concat("`", connection.name(), "`: ", old_name(), " ", id,
                     " would have no id that fits the schema; keep the id column as it was")};
    }
    has_rows = true;
    if (conversion_.has_lost_id()) return {};
    target_.encode(*record, encoded);
    return run_with(connection, insert, encoded.values);
  };
  TIDEPOOL_TRY(each_sql_row(connection, select_old_rows(), copy_row));

  if (adopts_) report.changes.push_back("adopt table " + old_name());
  conversion_.describe(report, !adopts_);
  if (adopts_ && has_rows) report_guesses(report);
  conversion_.report_misfits(report, !adopts_ && !narrowing.is_meant);
  return report_dropped_columns(connection, narrowing, report);
}

Status TableMove::copy_columns(const Connection& connection, MigrationReport& report) {
  const ColumnIndex id_column = target_.shape().id_column;
  std::vector<std::uint32_t> positions;
  for (const std::uint32_t position : target_.all()) {
    const ColumnIndex column = target_.columns()[position].column;
    if (column != id_column && conversion_.source(column)) positions.push_back(position);
  }
  TIDEPOOL_TRY(report_dropped_columns(connection, {.is_meant = true}, report));
  if (positions.empty()) return {};
  TIDEPOOL_TRY_VALUE(
      update, connection.prepare(
                  concat("UPDATE ", target_.table_sql(), " SET (", target_.names_sql(positions), ") = (",
                         join_text(positions, ", ", [](std::uint32_t /*position*/) { return "?"; }),
                         ") WHERE ", target_.id_sql(), " = ?")));
  conversion_.leave_other_columns();
  std::vector<std::byte> old_record(old_shape_.record_size);
  EncodedRow encoded;
  std::vector<SqlValue> arguments;
  const auto copy_row = [&](std::span<const SqlValue> values) -> Status {
    TIDEPOOL_TRY(old_codec_.decode(old_codec_.all(), values.data(), old_record.data(), connection.name()));
    const std::int64_t id = old_shape_.id(old_record.data());
    TIDEPOOL_TRY_VALUE(record, conversion_.convert(old_record.data(), id));
    target_.encode(record, encoded);
    arguments.clear();
    for (const std::uint32_t position : positions) arguments.push_back(encoded.values[position]);
    arguments.push_back(SqlValue::integer(id));
    return run_with(connection, update, arguments);
  };
  TIDEPOOL_TRY(each_sql_row(connection, select_old_rows(), copy_row));
  conversion_.report_misfits(report);
  return {};
}

}  // namespace tidepool::detail
