// Chooses a table's SQLite columns, and writes the SQL that names them.
#include <numeric>

#include "src/base/strings.h"
#include "storage/persistent/row_codec.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// Both are part of the file format. The second is SQLite's default limit.
constexpr std::size_t kMostSpreadScalars = 64;
constexpr std::size_t kMostSqlColumns = 2000;

// Counts no further than is needed to tell whether there are too many to spread.
std::size_t count_scalars(const Catalog& catalog, const Type& type) {
  std::size_t count = type.is_composite() && !type.nullable ? 0 : 1;
  if (type.kind == TypeKind::array) count += type.length * count_scalars(catalog, *type.element);
  if (type.kind == TypeKind::structure) {
    for (const StructInfo::Field& field : catalog.structs[type.target].fields)
      count += count_scalars(catalog, field.type);
  }
  return std::min(count, kMostSpreadScalars + 1);
}

// A float has no declared type, because a REAL column would turn -0.0 into 0.0.
std::string_view declared_type(const Type& type) {
  if (type.is_float()) return "";
  if (type.is_text() || type.kind == TypeKind::guid) return "TEXT";
  return !type.is_scalar() || type.kind == TypeKind::binary ? "BLOB" : "INTEGER";
}

}  // namespace

RowCodec::RowCodec(const TableShape& shape) : shape_(shape), table_sql_(quoted_name(shape.info.name)) {
  add_columns(kMostSpreadScalars);
  if (columns_.size() > kMostSqlColumns) add_columns(0);
  for (SqlColumn& column : columns_) {
    column.size = extent_of(shape.catalog, column.type).size;
    if (column.type.is_list()) column.list.emplace(shape.catalog, column.type);
    column.scratch_offset = scratch_size_;
    scratch_size_ += column.type.is_composite() ? column.size : sizeof(ScalarText);
    names_sql_.push_back(quoted_name(column.name));
  }
  all_.resize(columns_.size());
  std::iota(all_.begin(), all_.end(), 0);
}

void RowCodec::add_columns(std::size_t most_scalars) {
  columns_.clear();
  positions_.clear();
  for (ColumnIndex index = 0; index < shape_.info.columns.size(); ++index) {
    const ColumnInfo& column = shape_.info.columns[index];
    positions_.push_back(static_cast<std::uint32_t>(columns_.size()));
    add({.name = column.name,
         .column = index,
         .type = column.type,
         .offset = shape_.cells[index].record_offset},
        count_scalars(shape_.catalog, column.type) <= most_scalars);
  }
}

void RowCodec::add(SqlColumn column, bool spread) {
  const Catalog& catalog = shape_.catalog;
  const Type type = column.type;
  const std::uint32_t flag_offset = column.offset + presence_offset(catalog, type);
  const auto part = [&](std::string_view suffix, const Type& part_type, std::uint32_t offset) {
    return SqlColumn{.name = concat(column.name, suffix),
                     .column = column.column,
                     .type = part_type,
                     .offset = offset,
                     .may_be_null = column.may_be_null};
  };
  if (!spread || !type.is_composite()) {
    column.type = type.without_null();
    column.type.kind = stored_kind(catalog, type);
    column.may_be_null |= type.nullable;
    if (type.nullable) column.flag_offset = flag_offset;
    columns_.push_back(std::move(column));
  } else if (type.nullable) {
    const std::size_t flag = columns_.size();
    columns_.push_back(part("?", {.kind = TypeKind::boolean}, flag_offset));
    column.may_be_null = true;
    add(part("", type.without_null(), column.offset), spread);
    columns_[flag].guards = static_cast<std::uint32_t>(columns_.size() - flag - 1);
  } else if (type.kind == TypeKind::array) {
    const std::uint32_t stride = extent_of(catalog, *type.element).size;
    for (std::uint32_t i = 0; i < type.length; ++i)
      add(part(concat("[", i, "]"), *type.element, column.offset + i * stride), spread);
  } else {
    const StructInfo& structure = catalog.structs[type.target];
    const StructLayout layout = lay_out_struct(catalog, structure);
    for (std::size_t i = 0; i < structure.fields.size(); ++i) {
      const StructInfo::Field& field = structure.fields[i];
      add(part("." + field.name, field.type, column.offset + layout.offsets[i]), spread);
    }
  }
}

// Each NaN is a text that starts with "NaN", so this makes them one key, after the numbers.
std::string RowCodec::key_sql(ColumnIndex column) const {
  return is_float(shape_.cells[column].kind) ? concat("min(", column_sql(column), ", 'NaN')")
                                             : column_sql(column);
}

std::string RowCodec::keys_sql(std::span<const ColumnIndex> columns) const {
  return join_text(columns, ", ", [&](ColumnIndex column) { return key_sql(column); });
}

std::string RowCodec::names_sql(std::span<const std::uint32_t> positions) const {
  return join_text(positions, ", ", [&](std::uint32_t position) { return names_sql_[position]; });
}

std::string RowCodec::select_all_sql() const {
  return concat("SELECT ", names_sql(all()), " FROM ", table_sql_, " ORDER BY ", id_sql());
}

std::string RowCodec::insert_sql() const {
  const std::string places = join_text(std::string(columns_.size(), '?'), ", ");
  return concat("INSERT INTO ", table_sql_, " (", names_sql(all()), ") VALUES (", places, ")");
}

std::vector<DeclaredColumn> RowCodec::declared_columns() const {
  std::vector<DeclaredColumn> declared;
  for (const SqlColumn& column : columns_)
    declared.push_back(
        {column.name, std::string(declared_type(column.type)), column.column == shape_.id_column});
  return declared;
}

std::string RowCodec::create_table_sql() const {
  std::string sql = concat("CREATE TABLE ", table_sql_, " (");
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const SqlColumn& column = columns_[i];
    sql += concat(i == 0 ? "" : ",", "\n  ", names_sql_[i], column.type.is_float() ? "" : " ",
                  declared_type(column.type),
                  column.column == shape_.id_column ? " PRIMARY KEY AUTOINCREMENT"
                  : column.may_be_null              ? ""
                                                    : " NOT NULL");
  }
  return sql + "\n)";
}

std::string RowCodec::index_name(const IndexInfo& index) const {
  return concat(kOwnPrefix, shape_.info.name, ".", index.name);
}

// A filter is not SQL, so a partial index holds every row here, and the store tests the filter.
std::string RowCodec::create_index_sql(const IndexInfo& index) const {
  const bool is_unique = index.kind == IndexKind::unique && index.filter.empty();
  return concat("CREATE ", is_unique ? "UNIQUE " : "", "INDEX ", quoted_name(index_name(index)), " ON ",
                table_sql_, " (", keys_sql(index.columns), ")");
}

}  // namespace tidepool::detail
