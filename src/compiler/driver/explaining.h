// Builds the model behind `explain`: for one statement, or for the schedule.
#pragma once

#include "src/compiler/driver/statements.h"
#include "tidepool/database.h"

namespace tidepool::compiler {

struct ExplainOptions {
  bool advises = false;
  /// Runs the statement on this database, which must be of the compilation's schema, and adds what happened.
  Database* analyzed = nullptr;
  /// For a database that a game is using: only a query is run, and within these.
  std::optional<RunLimits> live_limits = {};
};

/// Plans a statement, or the query, command or system that it names or calls.
Result<planner::Explanation> explain(const Compilation& compilation, const planner::Statistics& statistics,
                                     const StatementText& statement, const ExplainOptions& options = {});

/// The phases, and under each its declared systems in order.
planner::Explanation explain_schedule(const Compilation& compilation);

}  // namespace tidepool::compiler
