// How a table's records appear in SQLite. docs/file-format.md describes the mapping.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/persistent/file/declarations.h"
#include "storage/table/table_shape.h"

namespace tidepool::detail {

/// One column of the SQLite table: a scalar, the flag of a nullable struct or array, or a packed value.
struct SqlColumn {
  static constexpr std::uint32_t kNoFlag = ~std::uint32_t{0};

  std::string name;
  ColumnIndex column = 0;
  /// Neither nullable nor an enum. A struct, an array or a list is packed into one blob.
  Type type;
  std::optional<ListFormat> list;
  std::uint32_t size = 0;
  /// The places in the record of the value, and of its flag if it is nullable.
  std::uint32_t offset = 0;
  std::uint32_t flag_offset = kNoFlag;
  /// For a flag: how many of the next columns are null when it is false.
  std::uint32_t guards = 0;
  bool may_be_null = false;
  /// Its place in EncodedRow::scratch.
  std::size_t scratch_offset = 0;
};

/// A row as SQLite's values, one for each SqlColumn. They point into `scratch` and the record.
struct EncodedRow {
  std::vector<SqlValue> values;
  std::string scratch;
};

/// Room for a scalar that SQLite holds as bytes and a record does not.
using ScalarText = std::array<char, 40>;

/// Changes when any value of the row does.
std::uint64_t checksum_of(std::span<const SqlValue> values);

class RowCodec {
 public:
  /// The shape must outlive it.
  explicit RowCodec(const TableShape& shape);

  const TableShape& shape() const { return shape_; }
  const std::vector<SqlColumn>& columns() const { return columns_; }
  /// The first SqlColumn of a column, and the only one of a scalar.
  std::uint32_t position_of(ColumnIndex column) const { return positions_[column]; }
  /// Every position, in order.
  std::span<const std::uint32_t> all() const { return all_; }

  void encode(const std::byte* record, EncodedRow& row) const;
  /// A key as it compares with key_sql().
  SqlValue encode_key(ColumnIndex column, const KeyPart& key, ScalarText& scratch) const;

  /// Fills the cells at `positions`, which cover whole columns, from one value for each. Text points into the
  /// values. A value of the wrong type or range is a failure that names it, in `file`.
  Status decode(std::span<const std::uint32_t> positions, const SqlValue* values, std::byte* record,
                const std::string& file) const;

  // Pieces of SQL.

  const std::string& table_sql() const { return table_sql_; }
  const std::string& column_sql(ColumnIndex column) const { return names_sql_[position_of(column)]; }
  const std::string& id_sql() const { return column_sql(shape_.id_column); }
  /// An expression that orders a scalar column as a resident index does.
  std::string key_sql(ColumnIndex column) const;
  std::string keys_sql(std::span<const ColumnIndex> columns) const;
  std::string names_sql(std::span<const std::uint32_t> positions) const;
  std::string select_all_sql() const;
  std::string insert_sql() const;
  std::vector<DeclaredColumn> declared_columns() const;
  std::string create_table_sql() const;
  std::string index_name(const IndexInfo& index) const;
  std::string create_index_sql(const IndexInfo& index) const;

 private:
  void add_columns(std::size_t most_scalars);
  void add(SqlColumn column, bool spread);
  bool decode_value(const SqlColumn& column, const SqlValue& value, std::byte* cell) const;
  Status misfit(std::span<const std::uint32_t> positions, const SqlValue* values, std::size_t culprit,
                const std::string& file) const;

  const TableShape& shape_;
  std::vector<SqlColumn> columns_;
  std::vector<std::uint32_t> positions_;
  std::vector<std::uint32_t> all_;
  std::size_t scratch_size_ = 0;
  std::string table_sql_;
  std::vector<std::string> names_sql_;
};

/// Begins the name of each index and trigger that the store makes.
inline constexpr std::string_view kOwnPrefix = "tidepool:";

/// Passes `visit` the values of each row that `sql` selects, until it returns a failure.
template <class Visit>
Status each_sql_row(const Connection& connection, const std::string& sql, Visit visit) {
  TIDEPOOL_TRY_VALUE(statement, connection.prepare(sql));
  std::vector<SqlValue> values(static_cast<std::size_t>(sqlite3_column_count(statement.handle())));
  for (;;) {
    const int code = sqlite3_step(statement.handle());
    if (code != SQLITE_ROW) return code == SQLITE_DONE ? Status() : connection.failure(code);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = statement.column(static_cast<int>(i));
    TIDEPOOL_TRY(visit(std::span<const SqlValue>(values)));
  }
}

/// Binds a value to each of the statement's parameters, and runs it.
Status run_with(const Connection& connection, Statement& statement, std::span<const SqlValue> values);

}  // namespace tidepool::detail
