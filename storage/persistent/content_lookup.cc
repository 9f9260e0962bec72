// Reads a content table by its keys, and matches one set of keys to another.
#include "src/base/content.h"
#include "src/base/former_names.h"
#include "storage/persistent/content_ids.h"
#include "storage/persistent/stored_table.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::detail {

Result<KeyList> read_keys(const StoredTable& table) {
  const TableShape& shape = table.shape();
  const ColumnIndex column = *key_column(shape.info);
  const ColumnInfo& info = shape.info.columns[column];
  KeyList list{shape.info.name, info.name};
  const Pushdown key_only{.columns = {&column, 1}};
  SavedCursor cursor(table, &key_only);
  while (const RowRef row = cursor.next())
    list.keys.emplace_hint(list.keys.end(), shape.id(row), format_value(shape.catalog, info.type, shape.cell(row, column)));
  TIDEPOOL_TRY(cursor.status());
  return list;
}

Result<std::optional<std::int64_t>> find_by_key(const StoredTable& table, ColumnIndex column, std::string key) {
  const TableShape& shape = table.shape();
  std::vector<std::byte> cell(shape.cells[column].size);
  if (!parse_scalar(shape.catalog, shape.info.columns[column].type, key, cell.data())) return std::optional<std::int64_t>();
  const KeyPart part = load_part(shape.cells[column].kind, cell.data());
  const Pushdown id_only;
  SavedCursor cursor(table, KeyRange{.index = *unique_index_on(shape.info, column), .equal = {&part, 1}}, &id_only);
  const RowRef row = cursor.next();
  TIDEPOOL_TRY(cursor.status());
  return row ? std::optional(shape.id(row)) : std::nullopt;
}

Result<Renumbering> find_again(KeyList before, const StoredTable& table) {
  // If another column has become the key, the old keys are still in theirs.
  const TableInfo& info = table.shape().info;
  ColumnIndex column = *key_column(info);
  const std::optional<ColumnIndex> old = info.find_column(before.column);
  if (old && unique_index_on(info, *old) && std::ranges::count(former_names(info.columns[column]), before.column) == 0)
    column = *old;
  Renumbering renumbering{std::move(before)};
  for (const auto& [id, key] : renumbering.before.keys) {
    if (key) {
      TIDEPOOL_TRY_VALUE(found, find_by_key(table, column, *key));
      if (found != id) renumbering.moved.emplace(id, found);
    } else {
      TIDEPOOL_TRY_VALUE(has_row, table.contains(id));
      if (has_row) renumbering.moved.emplace(id, std::nullopt);
    }
  }
  return renumbering;
}

Renumbering fit_to(KeyList incoming, const KeyList& known) {
  std::map<std::string_view, std::int64_t> ids;
  for (const auto& [id, key] : known.keys) {
    if (key) ids.emplace(*key, id);
  }
  Renumbering renumbering{std::move(incoming)};
  std::int64_t unused = 0;
  for (const auto& [id, key] : renumbering.before.keys) {
    const auto found = key ? ids.find(*key) : ids.end();
    if (found != ids.end() ? found->second == id : !known.keys.contains(id)) continue;
    std::optional<std::int64_t>& moved = renumbering.moved[id];
    if (found != ids.end()) {
      moved = found->second;
    } else if (key) {
      do ++unused;
      while (known.keys.contains(unused) || renumbering.before.keys.contains(unused));
      moved = unused;
    }
  }
  return renumbering;
}

}  // namespace tidepool::detail
