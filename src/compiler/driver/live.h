// What the compiler keeps with an open database: its bound schema, and statistics that follow its tables.
#pragma once

#include <memory>

#include "planner/cost/statistics.h"
#include "sql/bound.h"
#include "tidepool/database.h"

namespace tidepool::compiler {

/// Exact row counts, and column statistics from a sample. A table is sampled when the planner first asks
/// about it, and again once its size has changed by a fifth or enough statements have been planned to pay for
/// it. The result must not outlive the database.
planner::Statistics live_statistics(const Database& database);

/// Binds the source in the database's catalog, once.
Result<std::shared_ptr<const sql::Schema>> live_schema(const Database& database);

/// Expires when the database is closed.
std::weak_ptr<void> lifetime_of(const Database& database);

}  // namespace tidepool::compiler
