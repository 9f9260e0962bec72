// What a store to a hierarchy changes besides its own cell.
#pragma once

#include <optional>

#include "tidepool/catalog.h"

namespace tidepool::detail {

/// The other column that a store to `column` changes, in any number of rows: a new parent changes the depth
/// of a whole subtree.
inline std::optional<ColumnIndex> column_stored_with(const TableInfo& table, ColumnIndex column) {
  if (!table.hierarchy || table.hierarchy->parent != column) return std::nullopt;
  return table.hierarchy->depth;
}

}  // namespace tidepool::detail
