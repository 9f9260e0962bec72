// What planning one routine may look at.
#pragma once

#include <cstdint>
#include <vector>

#include "planner/cost/statistics.h"
#include "planner/logical/references.h"
#include "planner/rules.h"
#include "sql/bound.h"

namespace tidepool::planner {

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
