// Compares a file's unique indexes with the schema's keys.
#include "storage/persistent/migration/foreign_indexes.h"

#include <algorithm>

#include "tidepool/detail/concat.h"

namespace tidepool::detail {

Result<std::vector<std::string>> stricter_indexes(const Connection& connection, const RowCodec& table) {
  const TableShape& shape = table.shape();
  TIDEPOOL_TRY_VALUE(indexes, connection.query(concat("PRAGMA index_list(", table.table_sql(), ")")));
  std::vector<std::string> names;
  for (const std::vector<std::string>& index : indexes) {
    const std::string& name = index[1];
    if (index[2] == "0" || name.starts_with(kOwnPrefix)) continue;
    TIDEPOOL_TRY_VALUE(keys, connection.query(concat("PRAGMA index_xinfo(", quoted_name(name), ")")));
    const auto has = [&](ColumnIndex column) {
      return std::ranges::any_of(keys, [&](const std::vector<std::string>& key) {
        return key[5] == "1" && same_name(key[4], "BINARY") &&
               same_name(key[2], shape.info.columns[column].name);
      });
    };
    const auto implies_it = [&](const IndexInfo& own) {
      return own.kind == IndexKind::unique && own.filter.empty() && std::ranges::all_of(own.columns, has);
    };
    if (!has(shape.id_column) && std::ranges::none_of(shape.info.indexes, implies_it)) names.push_back(name);
  }
  return names;
}

Status check_no_stricter_index(const Connection& connection, std::span<const RowCodec* const> tables) {
  for (const RowCodec* table : tables) {
    TIDEPOOL_TRY_VALUE(names, stricter_indexes(connection, *table));
    if (names.empty()) continue;
    return {
        Code::incompatible,
        concat("`", connection.name(), "` has a unique index `", names[0], "` on ", table->shape().info.name,
               " that the schema lacks, and that could refuse a commit; declare the same key with "
               "`@unique`, or drop the index with `sqlite3`")};
  }
  return {};
}

}  // namespace tidepool::detail
