// Matches recorded statistics to a schema, which may have changed since.
#include "planner/cost/statistics.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "tidepool/detail/concat.h"

namespace tidepool::planner {
namespace {

using detail::concat;
using Columns = std::map<std::pair<TableIndex, ColumnIndex>, ColumnStatistics>;

constexpr double kUnknownRows = 1000;

// Takes out of `items` the one for a table or column, under its name or the one that it had before.
template <class Item, class Info>
std::optional<Item> take(std::vector<Item>& items, const Info& info) {
  for (const std::string* name : {&info.name, &info.renamed_from}) {
    const auto found =
        std::find_if(items.begin(), items.end(), [&](const Item& item) { return item.name == *name; });
    if (found == items.end()) continue;
    Item item = std::move(*found);
    items.erase(found);
    return item;
  }
  return std::nullopt;
}

void fit_columns(const Catalog& catalog, TableIndex index, TableStatistics recorded, Columns& fitted,
                 std::vector<std::string>& misfits) {
  const TableInfo& table = catalog.tables[index];
  for (ColumnIndex position = 0; position < table.columns.size(); ++position) {
    const ColumnInfo& info = table.columns[position];
    std::optional<ColumnStatistics> column = take(recorded.columns, info);
    const std::string name = concat("`", table.name, ".", info.name, "`");
    if (!column) {
      if (info.type.is_scalar() && info.type.kind != TypeKind::handle)
        misfits.push_back(name + " is missing");
    } else if (column->type != catalog.spell(info.type)) {
      misfits.push_back(name + " had another type");
    } else if (recorded.rows > 0) {
      fitted.emplace(std::pair(index, position), std::move(*column));
    }
  }
  for (const ColumnStatistics& column : recorded.columns)
    misfits.push_back(concat("the schema has no `", table.name, ".", column.name, "`"));
}

}  // namespace

Statistics Statistics::from_hints(const Catalog& catalog) {
  Statistics statistics;
  for (const TableInfo& table : catalog.tables) {
    const std::uint64_t hint = table.capacity != 0 ? table.capacity : table.max_capacity;
    const double rows = hint != 0 ? static_cast<double>(hint) : kUnknownRows;
    statistics.rows.push_back(table.kind == TableKind::singleton ? 1 : rows);
  }
  return statistics;
}

Statistics Statistics::from_recording(const Catalog& catalog, tidepool::Statistics recorded,
                                      std::vector<std::string>& misfits) {
  Statistics statistics = from_hints(catalog);
  const auto columns = std::make_shared<Columns>();
  for (TableIndex index = 0; index < catalog.tables.size(); ++index) {
    std::optional<TableStatistics> table = take(recorded.tables, catalog.tables[index]);
    if (!table) {
      misfits.push_back(concat("`", catalog.tables[index].name, "` is missing"));
      continue;
    }
    // A table that happened to be empty, as events are between frames, says nothing of its usual size.
    if (table->rows > 0) statistics.rows[index] = static_cast<double>(table->rows);
    fit_columns(catalog, index, std::move(*table), *columns, misfits);
  }
  for (const TableStatistics& table : recorded.tables)
    misfits.push_back(concat("the schema has no `", table.name, "`"));
  statistics.column = [columns](TableIndex table, ColumnIndex column) {
    const auto found = columns->find({table, column});
    return found != columns->end() ? &found->second : nullptr;
  };
  return statistics;
}

}  // namespace tidepool::planner
