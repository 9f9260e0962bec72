// Compares a file's unique indexes with the schema's keys.
#include "storage/persistent/foreign_indexes.h"

#include <algorithm>

#include "tidepool/detail/concat.h"

namespace tidepool::detail {

Result<std::vector<std::string>> stricter_indexes(const Connection& connection, const RowCodec& table) {
  const TableShape& shape = table.shape();
  TIDEPOOL_TRY_VALUE(indexes, connection.query("SELECT name FROM pragma_index_list(?) WHERE \"unique\"",
                                               {SqlValue::text(shape.info.name)}));
  std::vector<std::string> names;
  for (const std::vector<std::string>& index : indexes) {
    if (index[0].starts_with(kIndexPrefix)) continue;
    const Result<Connection::TextRows> keys =
        connection.query("SELECT name FROM pragma_index_xinfo(?) WHERE key AND upper(coll) = 'BINARY'",
                         {SqlValue::text(index[0])});
    if (!keys) return keys.status();
    const auto has = [&](ColumnIndex column) {
      return std::ranges::any_of(*keys, [&](const std::vector<std::string>& key) {
        return same_name(key[0], shape.info.columns[column].name);
      });
    };
    const auto implies_it = [&](const IndexInfo& own) {
      return own.kind == IndexKind::unique && own.filter.empty() && std::ranges::all_of(own.columns, has);
    };
    if (!has(shape.id_column) && std::ranges::none_of(shape.info.indexes, implies_it))
      names.push_back(index[0]);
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
