// Matches a table's old columns to its new ones, and converts each row.
#include "storage/persistent/migration/table_move.h"

#include <algorithm>

#include "storage/persistent/file/stamp.h"
#include "storage/table/conversion.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

bool same_type(const Catalog& from, const Type& a, const Catalog& to, const Type& b) {
  if (a.kind != b.kind || a.nullable != b.nullable || a.length != b.length) return false;
  if (a.element != nullptr) return same_type(from, *a.element, to, *b.element);
  if (a.kind == TypeKind::enumeration) {
    const EnumInfo& before = from.enums[a.target];
    const EnumInfo& after = to.enums[b.target];
    return before.underlying == after.underlying &&
           std::ranges::equal(before.members, after.members, [](const auto& x, const auto& y) {
             return x.name == y.name && x.value == y.value;
           });
  }
  return a.kind != TypeKind::structure ||
         std::ranges::equal(from.structs[a.target].fields, to.structs[b.target].fields,
                            [&](const auto& x, const auto& y) {
                              return x.name == y.name && same_type(from, x.type, to, y.type);
                            });
}

// The checksum of one column's values in a row.
std::uint64_t checksum_of_column(const RowCodec& codec, ColumnIndex column,
                                 std::span<const SqlValue> values) {
  const bool is_last = column + 1 == codec.shape().cells.size();
  const std::size_t first = codec.position_of(column);
  return checksum_of(
      values.subspan(first, (is_last ? values.size() : codec.position_of(column + 1)) - first));
}

std::string rows_text(std::int64_t count) { return concat(count, count == 1 ? " row" : " rows"); }

}  // namespace

std::string set_aside_name(const std::string& table) { return "tidepool_old_" + table; }

MigrationReport::Loss possible_downgrade(std::string subject, std::string_view change) {
  return {std::move(subject), concat(change,
                                     "; no value is lost, but the save may be a newer build's, so raise "
                                     "`schema_version` (`--schema-version`) if this is an upgrade")};
}

TableMove::TableMove(std::shared_ptr<const Catalog> old_catalog, TableIndex old_table, const RowCodec& target,
                     bool adopts)
    : old_catalog_(std::move(old_catalog)),
      old_shape_(*old_catalog_, old_table),
      old_codec_(old_shape_),
      target_(target),
      adopts_(adopts) {
  match_columns();
}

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
  for (ColumnIndex column = 0; column < shape.cells.size(); ++column) {
    const ColumnInfo& wanted = shape.info.columns[column];
    const std::string suffix = target.columns()[target.position_of(column)].name.substr(wanted.name.size());
    const std::string& name = has(wanted.name + suffix) ? wanted.name : wanted.renamed_from;
    if (name.empty() || !has(name + suffix)) continue;
    if (column == shape.id_column) table.id_column = static_cast<ColumnIndex>(table.columns.size());
    // A null where none is allowed is then a loss to report, and not damage.
    const bool may_hold_nulls = column != shape.id_column && !wanted.type.is_composite();
    Type type = may_hold_nulls ? wanted.type.with_null() : wanted.type;
    // So is a real that a float cannot hold.
    if (type.kind == TypeKind::float32) type.kind = TypeKind::float64;
    table.columns.push_back({name, type});
  }
  if (!table.id_column) {
    return Status(Code::incompatible,
                  concat("`", connection.name(), "` has a table ", old_name,
                         " that is not this schema's: it has no `", shape.info.columns[shape.id_column].name,
                         "` column; check the path, or rename one of the two"));
  }
  Catalog catalog{
      .enums = shape.catalog.enums, .structs = shape.catalog.structs, .tables = {std::move(table)}};
  return std::make_unique<TableMove>(std::make_shared<const Catalog>(std::move(catalog)), 0, target, true);
}

void TableMove::match_columns() {
  const TableShape& shape = target_.shape();
  std::vector<const ColumnInfo*> wanted;
  for (const ColumnInfo& column : shape.info.columns) wanted.push_back(&column);
  sources_ = match_by_name(old_shape_.info.columns, wanted);
  if (!sources_[shape.id_column] && std::ranges::find(sources_, old_shape_.id_column) == sources_.end())
    sources_[shape.id_column] = old_shape_.id_column;

  rebuilds_ = adopts_ || old_name() != shape.info.name || old_shape_.cells.size() != wanted.size() ||
              sources_[shape.id_column] != old_shape_.id_column;
  for (ColumnIndex column = 0; column < wanted.size() && !rebuilds_; ++column) {
    const ColumnInfo* old = sources_[column] ? &old_shape_.info.columns[*sources_[column]] : nullptr;
    rebuilds_ = old == nullptr || old->name != wanted[column]->name ||
                !same_type(*old_catalog_, old->type, shape.catalog, wanted[column]->type);
  }
}

bool TableMove::had_relation(ColumnIndex column) const {
  if (!sources_[column]) return false;
  const std::optional<TableIndex> before = old_shape_.info.columns[*sources_[column]].references;
  const TableShape& shape = target_.shape();
  return before && old_catalog_->tables[*before].name ==
                       shape.catalog.tables[*shape.info.columns[column].references].name;
}

std::string TableMove::subject(const std::string& column) const {
  return concat(target_.shape().info.name, ".", column);
}

void TableMove::describe(MigrationReport& report) const {
  const TableShape& shape = target_.shape();
  if (adopts_) report.changes.push_back("adopt table " + old_name());
  if (old_name() != shape.info.name)
    report.changes.push_back(concat("rename table ", old_name(), " to ", shape.info.name));
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    const ColumnInfo& wanted = shape.info.columns[column];
    if (!sources_[column]) {
      report.changes.push_back("add column " + subject(wanted.name));
      continue;
    }
    const ColumnInfo& old = old_shape_.info.columns[*sources_[column]];
    if (old.name != wanted.name)
      report.changes.push_back(concat("rename column ", subject(old.name), " to ", wanted.name));
    if (adopts_ || same_type(*old_catalog_, old.type, shape.catalog, wanted.type)) continue;
    const std::string before = old_catalog_->spell(old.type);
    const std::string after = shape.catalog.spell(wanted.type);
    report.changes.push_back(concat("convert column ", subject(wanted.name),
                                    before == after ? " to the new " : concat(" from ", before, " to "),
                                    after));
    for (const std::string& rename :
         Conversion(*old_catalog_, shape.catalog).renamed_members(old.type, wanted.type))
      report.changes.push_back(concat("rename enum member ", rename, " in ", subject(wanted.name)));
  }
}

bool TableMove::renames() const {
  const TableShape& shape = target_.shape();
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    if (!sources_[column]) continue;
    const ColumnInfo& old = old_shape_.info.columns[*sources_[column]];
    const ColumnInfo& wanted = shape.info.columns[column];
    if (old.name != wanted.name ||
        !Conversion(*old_catalog_, shape.catalog).renamed_members(old.type, wanted.type).empty())
      return true;
  }
  return old_name() != shape.info.name;
}

void TableMove::note_fills(const Fills& before, Fills& after) const {
  const TableShape& shape = target_.shape();
  const std::vector<std::byte> record = default_record(shape.catalog, shape.info);
  EncodedRow defaults;
  target_.encode(record.data(), defaults);
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    const std::string name = subject(shape.info.columns[column].name);
    if (!sources_[column]) {
      after[name] = hex_of(checksum_of_column(target_, column, defaults.values));
    } else if (const auto found = before.find(name); found != before.end()) {
      after.insert(*found);
    }
  }
}

std::string TableMove::select_old_rows() const {
  return concat("SELECT ", old_codec_.names_sql(old_codec_.all()), " FROM ",
                quoted_name(set_aside_name(old_name())));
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
    if (is_known && std::ranges::find(sources_, known->column) != sources_.end()) continue;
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
    report.changes.push_back("drop column " + subject(column));
    if (count == 0 && !narrowing.is_meant)
      report.losses.push_back(possible_downgrade(subject(column), "the schema has no such column"));
    if (count == 0) continue;
    report.losses.push_back(
        {subject(column), concat("the schema has no such column, but it has a value in ", rows_text(count),
                                 "; if it was renamed, say so with `@renamed_from`")});
  }
  return {};
}

// A table that no schema describes does not say what its values mean.
void TableMove::report_guesses(MigrationReport& report) const {
  const TableShape& shape = target_.shape();
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    const ColumnInfo& wanted = shape.info.columns[column];
    const bool has_unit = is_of(wanted.type.kind, TypeFamily::scaled, TypeFamily::time);
    if (sources_[column] && has_unit) {
      report.losses.push_back(
          {subject(wanted.name), concat("its integers would be read as the stored counts of a ",
                                        shape.catalog.spell(wanted.type), ", which they may not be")});
    } else if (!sources_[column] && !wanted.has_default && !wanted.type.nullable) {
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

Status TableMove::check_filled(const Connection& connection, const Conversion& conversion, ColumnIndex column,
                               std::byte* old_record) const {
  const ColumnInfo& wanted = target_.shape().info.columns[column];
  if (wanted.default_value) return {};
  const std::optional<ColumnIndex> source = sources_[column];
  const EnumInfo* info = source ? conversion.unfilled_enum(old_shape_.info.columns[*source].type,
                                                           old_shape_.cell(old_record, *source), wanted.type)
                                : enum_without_zero(target_.shape().catalog, wanted.type);
  if (info == nullptr) return {};
  return {
      Code::incompatible,
      concat("`", connection.name(), "` cannot be migrated, and is unchanged: rows have no value that fits ",
             subject(wanted.name), ", and 0 is no member of ", info->name, "; give it a `@default`",
             source ? ", or if a member was renamed, say so with `@renamed_from`" : "")};
}

Status TableMove::copy_rows(const Connection& connection, const Narrowing& narrowing,
                            MigrationReport& report) const {
  const TableShape& shape = target_.shape();
  const Conversion conversion(*old_catalog_, shape.catalog);
  const std::vector<std::byte> defaults = default_record(shape.catalog, shape.info);
  std::vector<std::byte> old_record(old_shape_.record_size);
  std::vector<std::byte> record;
  std::vector<std::int64_t> lost(sources_.size());
  std::vector<std::int64_t> first_lost(sources_.size());
  std::int64_t rows = 0;
  EncodedRow encoded;
  TIDEPOOL_TRY_VALUE(insert, connection.prepare(target_.insert_sql()));
  const auto copy_row = [&](std::span<const SqlValue> values) -> Status {
    TIDEPOOL_TRY(old_codec_.decode(old_codec_.all(), values.data(), old_record.data(), connection.name()));
    record = defaults;
    for (ColumnIndex column = 0; column < sources_.size(); ++column) {
      TIDEPOOL_TRY(check_filled(connection, conversion, column, old_record.data()));
      const std::optional<ColumnIndex> source = sources_[column];
      if (!source) continue;
      if (!(adopts_ && was_rounded(*source, values)) &&
          conversion.copy(old_shape_.info.columns[*source].type, old_shape_.cell(old_record.data(), *source),
                          shape.info.columns[column].type, shape.cell(record.data(), column))) {
        continue;
      }
      if (lost[column]++ == 0) first_lost[column] = old_shape_.id(old_record.data());
    }
    if (!sources_[shape.id_column] || lost[shape.id_column] != 0) {
      return {Code::incompatible,
              concat("`", connection.name(), "`: ", old_name(), " ", old_shape_.id(old_record.data()),
                     " would have no id that fits the schema; keep the id column as it was")};
    }
    ++rows;
    target_.encode(record.data(), encoded);
    return run_with(connection, insert, encoded.values);
  };
  TIDEPOOL_TRY(each_sql_row(connection, select_old_rows(), copy_row));

  describe(report);
  if (adopts_ && rows != 0) report_guesses(report);
  for (ColumnIndex column = 0; column < lost.size(); ++column) {
    const ColumnInfo& wanted = shape.info.columns[column];
    const std::optional<ColumnIndex> source = sources_[column];
    if (lost[column] == 0) {
      if (source && !adopts_ && !narrowing.is_meant &&
          conversion.narrows(old_shape_.info.columns[*source].type, wanted.type)) {
        report.losses.push_back(possible_downgrade(
            subject(wanted.name),
            concat("the schema's ", shape.catalog.spell(wanted.type), " is narrower than its type")));
      }
      continue;
    }
    report.losses.push_back(
        {subject(wanted.name), concat("its value does not fit ", shape.catalog.spell(wanted.type), " in ",
                                      rows_text(lost[column]), ", such as id ", first_lost[column],
                                      wanted.type.kind == TypeKind::enumeration
                                          ? "; if a member was renamed, say so with `@renamed_from`"
                                          : "")});
  }
  return report_dropped_columns(connection, narrowing, report);
}

}  // namespace tidepool::detail
