// What planning one routine may look at.
#pragma once

#include <cstdint>
#include <vector>

#include "planner/references.h"
#include "planner/rules.h"
#include "sql/bound.h"

namespace tidepool::planner {

/// Estimates only: a plan is right whatever they say.
struct Statistics {
  /// The rows in each table of the catalog.
  std::vector<double> rows;

  /// From each table's `capacity:`.
  static Statistics from_hints(const Catalog& catalog);
};

struct Context {
  const sql::Schema& schema;
  const sql::Symbols& symbols;
  const Statistics& statistics;
  const Rules& rules;
  const Definitions& definitions;

  const TableInfo& table_of(sql::AliasId alias) const {
    return schema.catalog.tables[symbols.aliases[alias].table];
  }
};

}  // namespace tidepool::planner
