// Takes a schema, or one statement against it, from text to loop programs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/explain/explain.h"
#include "planner/planner.h"
#include "sql/front_end.h"
#include "src/compiler/driver/settings.h"
#include "src/compiler/ir/module.h"
#include "tidepool/run_limits.h"

namespace tidepool::compiler {

using loop::Constant;
using loop::IndexFilter;

/// A query, command or system, ready for either back end.
struct Routine : loop::Routine {
  planner::Explanation explanation;
};

struct View : loop::View {
  planner::Explanation explanation;
};

/// The routines are in the order of the schema's.
struct Compilation {
  sql::Schema schema;
  Settings settings;
  std::vector<Constant> constants;
  std::vector<loop::Program> functions;
  std::vector<IndexFilter> index_filters;
  std::vector<View> views;
  std::vector<Routine> queries;
  std::vector<Routine> commands;
  std::vector<Routine> systems;
  /// For each run of a system or a queued call that a mod declares.
  RunLimits mod_limits = {};

  const Catalog& catalog() const { return schema.catalog; }
  const Routine& routine(const sql::Invocation& call) const {
    using Kind = sql::Invocation::Kind;
    return (call.kind == Kind::query     ? queries
            : call.kind == Kind::command ? commands
                                         : systems)[call.routine];
  }
};

std::vector<loop::Extern> externs_of(const sql::Schema& schema);
/// A copy of all that generated code is made from.
loop::Module module_of(const Compilation& compilation);

/// What one routine is compiled against.
struct Environment {
  const sql::Schema& schema;
  const planner::Statistics& statistics;
  Settings settings = {};
  /// For `explain --analyze`.
  bool is_metered = false;
  /// For `explain --stage logical`. May be empty.
  planner::LogicalWatcher watch_logical = {};

  /// It cannot fold constants; see with_folding().
  planner::Environment for_planner() const { return {schema, statistics, settings.rules, {}, watch_logical}; }
};

/// Reads a schema or script, or says why not.
Result<std::string> read_source(const std::string& path);

/// Null if it reported an error. Imports are read from the file system.
std::shared_ptr<Compilation> compile(std::string file_name, std::string text, const Settings& settings,
                                     sql::Diagnostics& diagnostics);

/// The same for a schema that is already bound. Its queries and commands are planned for `recorded`, if that
/// is given. Its systems never are. The tables of `host`, as in sql::SchemaOptions, keep their layouts.
std::shared_ptr<Compilation> compile(sql::Schema bound, const Settings& settings,
                                     sql::Diagnostics& diagnostics,
                                     const planner::Statistics* recorded = nullptr,
                                     const Catalog* host = nullptr);

/// Each is empty if it reported an error.
std::optional<Routine> compile_routine(const Environment& environment, const sql::Query& query,
                                       sql::Diagnostics& diagnostics);
std::optional<Routine> compile_routine(const Environment& environment, const sql::Command& command,
                                       sql::Diagnostics& diagnostics);
std::optional<Routine> compile_routine(const Environment& environment, const sql::System& system,
                                       const SystemInfo& info, sql::Diagnostics& diagnostics);

/// Runs a function that has no parameters. Empty if it reported an error.
std::optional<Constant> evaluate(const Catalog& catalog, const sql::Function& function,
                                 sql::Diagnostics& diagnostics);

}  // namespace tidepool::compiler
