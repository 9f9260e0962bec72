// What a schema says about the identity of content rows.
#pragma once

#include <algorithm>
#include <optional>

#include "tidepool/catalog.h"

namespace tidepool::detail {

inline bool is_content(const TableInfo& table) {
  return table.kind == TableKind::persistent && table.backing == Backing::content;
}

/// The first unique index that has this column alone, for every row.
inline std::optional<std::uint32_t> unique_index_on(const TableInfo& table, ColumnIndex column) {
  const auto found = std::ranges::find_if(table.indexes, [&](const IndexInfo& index) {
    return index.kind == IndexKind::unique && index.filter.empty() && index.columns == std::vector{column};
  });
  return found != table.indexes.end()
             ? std::optional(static_cast<std::uint32_t>(found - table.indexes.begin()))
             : std::nullopt;
}

/// Its `@key`, or else a content table's first unique column. One that may be null, or holds an id, cannot
/// last.
inline std::optional<ColumnIndex> key_column(const TableInfo& table) {
  if (table.key_column || !is_content(table)) return table.key_column;
  for (const IndexInfo& index : table.indexes) {
    const ColumnIndex column = index.columns[0];
    const ColumnInfo& info = table.columns[column];
    if (unique_index_on(table, column) && !info.type.nullable && !info.references &&
        column != table.id_column)
      return column;
  }
  return std::nullopt;
}

/// The content table whose ids this column holds. A table whose own id is a relation shares the ids of the
/// table that it refers to.
inline std::optional<TableIndex> content_of(const Catalog& catalog, TableIndex table, ColumnIndex column) {
  std::optional<TableIndex> owner =
      column == catalog.tables[table].id_column ? table : catalog.tables[table].columns[column].references;
  for (std::size_t steps = 0; owner && steps < catalog.tables.size(); ++steps) {
    const TableInfo& info = catalog.tables[*owner];
    if (info.kind != TableKind::persistent) break;
    const std::optional<TableIndex> next = info.columns[*info.id_column].references;
    if (!next) return is_content(info) ? owner : std::nullopt;
    owner = next;
  }
  return std::nullopt;
}

/// The same, if that table has a key.
inline std::optional<TableIndex> keyed_content_of(const Catalog& catalog, TableIndex table,
                                                  ColumnIndex column) {
  const std::optional<TableIndex> content = content_of(catalog, table, column);
  return content && key_column(catalog.tables[*content]) ? content : std::nullopt;
}

/// Whether any `@relation` refers to the table.
inline bool is_referred_to(const Catalog& catalog, TableIndex table) {
  return std::ranges::any_of(catalog.tables, [&](const TableInfo& other) {
    return std::ranges::count(other.columns, table, &ColumnInfo::references) != 0;
  });
}

}  // namespace tidepool::detail
