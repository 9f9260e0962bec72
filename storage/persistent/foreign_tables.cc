// Asks SQLite what each table declares, and reads its rows for what they really hold.
#include "storage/persistent/foreign_tables.h"

#include <algorithm>

#include "src/base/strings.h"
#include "storage/persistent/file/connecting.h"
#include "storage/persistent/file/declarations.h"
#include "storage/persistent/row_codec.h"

namespace tidepool::detail {
namespace {

std::size_t position_in(const ForeignTable& table, const std::string& name) {
  const auto found = std::ranges::find_if(
      table.columns, [&](const ForeignColumn& column) { return same_name(column.name, name); });
  return static_cast<std::size_t>(found - table.columns.begin());
}

Status survey_values(const Connection& connection, ForeignTable& table) {
  const std::string names = join_text(table.columns, ", ", [](const ForeignColumn& column) {
    return column.is_generated ? "NULL" : quoted_name(column.name);
  });
  return each_sql_row(connection, concat("SELECT ", names, " FROM ", quoted_name(table.name)),
                      [&](std::span<const SqlValue> row) {
                        for (std::size_t i = 0; i < row.size(); ++i) {
                          ForeignColumn& column = table.columns[i];
                          column.has_null |= row[i].kind == SqlValue::Kind::null;
                          column.has_real |= row[i].kind == SqlValue::Kind::real;
                          column.has_text |= row[i].kind == SqlValue::Kind::text;
                          column.has_blob |= row[i].kind == SqlValue::Kind::blob;
                          if (row[i].kind != SqlValue::Kind::integer) continue;
                          column.has_integer = true;
                          column.least = std::min(column.least, row[i].number);
                          column.most = std::max(column.most, row[i].number);
                        }
                        return Status();
                      });
}

Status survey_indexes(const Connection& connection, ForeignTable& table) {
  TIDEPOOL_TRY_VALUE(indexes, connection.query(concat("PRAGMA index_list(", quoted_name(table.name), ")")));
  std::ranges::reverse(indexes);
  for (const std::vector<std::string>& index : indexes) {
    TIDEPOOL_TRY_VALUE(keys, connection.query(concat("PRAGMA index_info(", quoted_name(index[1]), ")")));
    std::vector<std::size_t> columns;
    for (const std::vector<std::string>& key : keys) columns.push_back(position_in(table, key[2]));
    if (index[4] != "0" || std::ranges::count(columns, table.columns.size()) != 0) continue;
    if (index[3] == "pk") {
      table.primary_key = std::move(columns);
    } else {
      (index[2] != "0" ? table.unique_keys : table.indexes).push_back(std::move(columns));
    }
  }
  return {};
}

Status survey_relations(const Connection& connection, ForeignTable& table,
                        const std::vector<ForeignTable>& all) {
  TIDEPOOL_TRY_VALUE(keys,
                     connection.query(concat("PRAGMA foreign_key_list(", quoted_name(table.name), ")")));
  for (const std::vector<std::string>& key : keys) {
    const auto target =
        std::ranges::find_if(all, [&](const ForeignTable& other) { return same_name(other.name, key[2]); });
    const std::size_t from = position_in(table, key[3]);
    if (target == all.end() || target->primary_key.size() != 1 || from == table.columns.size() ||
        std::ranges::count(keys, key[0], [](const auto& other) { return other[0]; }) != 1)
      continue;
    const std::string& id = target->columns[target->primary_key[0]].name;
    if (!key[4].empty() && !same_name(key[4], id)) continue;
    TIDEPOOL_TRY_VALUE(
        strays, connection.query_integer(concat("SELECT count(*) FROM ", quoted_name(table.name), " WHERE ",
                                                quoted_name(key[3]), " IS NOT NULL AND ", quoted_name(key[3]),
                                                " NOT IN (SELECT ", quoted_name(id), " FROM ",
                                                quoted_name(target->name), ")")));
    if (strays != 0) continue;
    table.columns[from].references = target->name;
    table.columns[from].on_delete = key[6];
  }
  return {};
}

}  // namespace

Result<std::vector<ForeignTable>> read_foreign_tables(const std::string& path) {
  Status loss;
  TIDEPOOL_TRY_VALUE(connection, connect_for_reading(path, loss));
  TIDEPOOL_TRY(connection.execute("BEGIN"));
  TIDEPOOL_TRY(check_declarations(connection));
  TIDEPOOL_TRY_VALUE(names, tables_of(connection));
  std::vector<ForeignTable> tables;
  for (const std::string& name : names) {
    ForeignTable& table = tables.emplace_back(ForeignTable{name});
    TIDEPOOL_TRY_VALUE(columns, columns_of(connection, name));
    for (const DeclaredColumn& column : columns) {
      if (column.is_key) table.primary_key.push_back(table.columns.size());
      table.columns.push_back({column.name, column.type.value_or(""), column.is_generated});
    }
    TIDEPOOL_TRY(survey_values(connection, table));
    TIDEPOOL_TRY(survey_indexes(connection, table));
  }
  for (ForeignTable& table : tables) TIDEPOOL_TRY(survey_relations(connection, table, tables));
  return tables;
}

}  // namespace tidepool::detail
