// Reads a content table by its keys, and matches one set of keys to another.
#include "src/base/content.h"
#include "src/base/former_names.h"
#include "storage/persistent/content_ids.h"
#include "storage/persistent/stored_table.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::detail {

namespace {

Result<KeyList> read_column(const StoredTable& table, ColumnIndex column) {
  const TableShape& shape = table.shape();
  const ColumnInfo& info = shape.info.columns[column];
  KeyList list{shape.info.name, info.name};
  const Pushdown key_only{.columns = {&column, 1}};
  SavedCursor cursor(table, &key_only);
  while (const RowRef row = cursor.next())
    list.keys.emplace_hint(list.keys.end(), shape.id(row),
                           format_value(shape.catalog, info.type, shape.cell(row, column)));
  TIDEPOOL_TRY(cursor.status());
  return list;
}

// If another column has become the key, or none is, the old keys are still in theirs.
std::optional<ColumnIndex> column_of_old_keys(const TableInfo& info, const std::string& name) {
  const std::optional<ColumnIndex> key = key_column(info);
  if (key && std::ranges::count(former_names(info.columns[*key]), name) != 0) return key;
  const std::optional<ColumnIndex> old = info.find_column(name);
  return old && info.columns[*old].type.is_scalar() ? old : key;
}

/// Finds keys in a column that need not be unique any longer.
class KeyFinder {
 public:
  KeyFinder(const StoredTable& table, ColumnIndex column) : table_(table), column_(column) {}

  /// Of several rows that have the key, only the one that has kept its id will do.
  Result<std::optional<std::int64_t>> find(const std::string& key, std::int64_t old_id) {
    if (unique_index_on(table_.shape().info, column_)) return find_by_key(table_, column_, key);
    if (ids_.empty()) {
      TIDEPOOL_TRY_VALUE(list, read_column(table_, column_));
      for (const auto& [id, value] : list.keys) ids_[*value].insert(id);
    }
    const std::set<std::int64_t>& ids = ids_[key];
    if (ids.size() == 1) return std::optional(*ids.begin());
    return ids.contains(old_id) ? std::optional(old_id) : std::nullopt;
  }

 private:
  const StoredTable& table_;
  ColumnIndex column_;
  std::map<std::string, std::set<std::int64_t>> ids_;
};

Result<std::int64_t> find_vacant_id(const StoredTable& table) {
  for (std::int64_t id = 0;; --id) {
    TIDEPOOL_TRY_VALUE(has_row, table.contains(id));
    if (!has_row) return id;
  }
}

}  // namespace

Result<KeyList> read_keys(const StoredTable& table) {
  return read_column(table, *key_column(table.shape().info));
}

Result<std::optional<std::int64_t>> find_by_key(const StoredTable& table, ColumnIndex column,
                                                std::string key) {
  const TableShape& shape = table.shape();
  std::vector<std::byte> cell(shape.cells[column].size);
  if (!parse_scalar(shape.catalog, shape.info.columns[column].type, key, cell.data()))
    return std::optional<std::int64_t>();
  const KeyPart part = load_part(shape.cells[column].kind, cell.data());
  const Pushdown id_only;
  SavedCursor cursor(table, KeyRange{.index = *unique_index_on(shape.info, column), .equal = {&part, 1}},
                     &id_only);
  const RowRef row = cursor.next();
  TIDEPOOL_TRY(cursor.status());
  return row ? std::optional(shape.id(row)) : std::nullopt;
}

Result<Renumbering> find_again(KeyList before, const StoredTable& table) {
  const std::optional<ColumnIndex> column = column_of_old_keys(table.shape().info, before.column);
  TIDEPOOL_TRY_VALUE(vacant_id, find_vacant_id(table));
  Renumbering renumbering{.before = std::move(before), .vacant_id = vacant_id};
  // With neither, its sheets give its ids, and those are all that it is known by.
  if (!column) return renumbering;
  KeyFinder finder(table, *column);
  for (const auto& [id, key] : renumbering.before.keys) {
    if (key) {
      TIDEPOOL_TRY_VALUE(found, finder.find(*key, id));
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
