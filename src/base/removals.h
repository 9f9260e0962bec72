// The tables behind `removed()` are the engine's own: users neither name nor fill them.
#pragma once

#include <algorithm>

#include "tidepool/catalog.h"

namespace tidepool::detail {

inline bool holds_removals(const Catalog& catalog, TableIndex table) {
  return std::any_of(catalog.tables.begin(), catalog.tables.end(),
                     [&](const TableInfo& other) { return other.removals == table; });
}

/// Starts the name of a singleton in which one system keeps what it last saw of another.
inline constexpr std::string_view kSeenPrefix = "tidepool_seen_";

/// Whether the compiler added it, to track another table's changes.
inline bool serves_tracking(const Catalog& catalog, TableIndex table) {
  return holds_removals(catalog, table) || catalog.tables[table].name.starts_with(kSeenPrefix);
}

}  // namespace tidepool::detail
