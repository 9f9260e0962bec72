// What a store changes besides its own cell.
#pragma once

#include <algorithm>
#include <optional>

#include "tidepool/catalog.h"

namespace tidepool::detail {

/// The other column that a store to `column` changes, in any number of rows: a new parent changes the depth
/// of a whole subtree.
inline std::optional<ColumnIndex> column_stored_with(const TableInfo& table, ColumnIndex column) {
  if (!table.hierarchy || table.hierarchy->parent != column) return std::nullopt;
  return table.hierarchy->depth;
}

/// Whether a store to `column` may move a row in the index, into it or out of it.
inline bool depends_on(const IndexInfo& index, ColumnIndex column) {
  return std::ranges::count(index.columns, column) != 0 ||
         std::ranges::count(index.filter_columns, column) != 0;
}

}  // namespace tidepool::detail
