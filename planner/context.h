// What planning one routine may look at.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "planner/cost/statistics.h"
#include "planner/logical/references.h"
#include "planner/rules.h"
#include "sql/bound.h"

namespace tidepool::planner {

/// What the plan of a subquery is expected to give and to cost.
struct SubqueryEstimate {
  double rows = 0;
  /// Once in a statement, and for each row that asks.
  struct Costs {
    double once = 0;
    double each = 0;
  };
  Costs costs;
  /// The same where it hashes the tables that it would scan for each row.
  Costs hashed;
  bool is_correlated = false;
};

struct PlannedSubqueries {
  std::map<const sql::Pipeline*, SubqueryEstimate> estimates;
  /// By the pipeline of an `exists` or `in` that is a whole test: see other_membership().
  std::map<const sql::Pipeline*, sql::Expr> other_forms;
};

struct Context {
  const sql::Schema& schema;
  const sql::Symbols& symbols;
  const Statistics& statistics;
  const Rules& rules;
  const Definitions& definitions;
  /// Null outside a query or a command.
  const PlannedSubqueries* subqueries = nullptr;

  /// Null unless `expr` is a subquery that has been planned.
  const SubqueryEstimate* estimate_of(const sql::Expr& expr) const {
    const auto* subquery = subqueries != nullptr ? std::get_if<sql::Subquery>(&expr.node) : nullptr;
    if (subquery == nullptr) return nullptr;
    const auto found = subqueries->estimates.find(subquery->pipeline.get());
    return found != subqueries->estimates.end() ? &found->second : nullptr;
  }

  const TableInfo& table_of(sql::AliasId alias) const {
    return schema.catalog.tables[symbols.aliases[alias].table];
  }
};

}  // namespace tidepool::planner
