// What the compiler keeps with an open database: its schema, its code, and statistics that follow its tables.
#pragma once

#include <memory>

#include "planner/cost/statistics.h"
#include "src/compiler/driver/compilation.h"
#include "tidepool/database.h"

namespace tidepool::interpret {
class Budget;
}  // namespace tidepool::interpret

namespace tidepool::compiler {

struct LiveCode {
  /// Of the schema that the database was opened with. For generated code, null until something needs it.
  std::shared_ptr<const Compilation> opened = {};
  /// As in open_interpreted().
  interpret::Budget* budget = nullptr;
  /// Null until a reload succeeds.
  std::shared_ptr<const Compilation> reloaded = {};
  /// How many have succeeded, and the outcome of the last.
  std::uint64_t reloads = 0;
  Status last_reload = {};
};

LiveCode& live_code(const Database& database);
/// Compiles the source in the catalog of generated code.
Result<std::shared_ptr<const Compilation>> compile_built(const Catalog& catalog);
/// LiveCode::opened, which it compiles if need be.
Result<std::shared_ptr<const Compilation>> opened_compilation(const Database& database);
/// That of the routines that the database has now.
Result<std::shared_ptr<const Compilation>> live_compilation(const Database& database);

/// Exact row counts, and column statistics from a sample. A table is sampled when the planner first asks
/// about it, and again once its size has changed by a fifth or enough statements have been planned to pay for
/// it. The result must not outlive the database.
planner::Statistics live_statistics(const Database& database);

/// The schema of live_compilation(). Where there is none yet, it only binds the source in the catalog.
Result<std::shared_ptr<const sql::Schema>> live_schema(const Database& database);

/// Expires when the database is closed.
std::weak_ptr<void> lifetime_of(const Database& database);

}  // namespace tidepool::compiler
