// The planner's entry points: a bound routine in, a physical plan out.
#pragma once

#include <optional>

#include "planner/context.h"
#include "planner/physical/physical.h"
#include "sql/bound.h"

namespace tidepool::sql {
class Diagnostics;
}

namespace tidepool::planner {

/// Is shown the logical plan of each pipeline, once it is rewritten.
using LogicalWatcher =
    std::function<void(const sql::Routine&, const sql::Pipeline&, const LogicalPlan&, const Definitions&)>;

/// What is the same for every routine of a compilation.
struct Environment {
  const sql::Schema& schema;
  const Statistics& statistics;
  Rules rules;
  /// May be empty.
  Evaluator evaluate = {};
  /// May be empty.
  LogicalWatcher watch_logical = {};
};

RoutinePlan plan_query(const Environment& environment, const sql::Query& query);
RoutinePlan plan_command(const Environment& environment, const sql::Command& command);
RoutinePlan plan_statement(const Environment& environment, const sql::Routine& routine,
                           const sql::Apply& statement);

/// Adds the plans of the pipelines among a system's clauses. Each acts as if it scanned in id order.
void plan_sub_pipelines(const Environment& environment, const sql::System& system, RoutinePlan& result);

/// A system keeps the order of its joins, so only access paths are chosen. Fails, with diagnostics, if
/// no index serves an `on index` join or the system stores to the key of one that it walks.
std::optional<RoutinePlan> plan_system(const Environment& environment, const sql::System& system,
                                       sql::Diagnostics& diagnostics);

}  // namespace tidepool::planner
