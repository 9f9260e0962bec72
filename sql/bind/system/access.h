// Derives a system's manifest from its bound clauses.
#pragma once

#include <vector>

#include "sql/bound.h"

namespace tidepool::sql {

/// Sorted by table, column and mode. A column that is written is not also listed as read.
std::vector<Access> derive_access(const Catalog& catalog, const System& system);
std::vector<Access> derive_access(const Catalog& catalog, const Query& query);

}  // namespace tidepool::sql
