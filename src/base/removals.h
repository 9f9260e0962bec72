// The tables behind `removed()` are the engine's own: users neither name nor fill them.
#pragma once

#include <algorithm>

#include "tidepool/catalog.h"

namespace tidepool::detail {

inline bool holds_removals(const Catalog& catalog, TableIndex table) {
  return std::any_of(catalog.tables.begin(), catalog.tables.end(),
                     [&](const TableInfo& other) { return other.removals == table; });
}

}  // namespace tidepool::detail
