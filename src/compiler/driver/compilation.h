// Takes a schema, or one statement against it, from text to loop programs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/explain/explain.h"
#include "planner/planner.h"
#include "sql/front_end.h"
#include "src/compiler/ir/loop.h"
#include "tidepool/detail/sharing.h"
#include "tidepool/detail/view_code.h"

namespace tidepool::compiler {

/// A query, command or system, ready for either back end.
struct Routine {
  loop::Program program;
  planner::Explanation explanation;
  /// For a query.
  sql::ResultShape shape = sql::ResultShape::many;
  /// For a system with a `when`.
  std::optional<loop::Program> condition;
  /// For a system of the schema. The text is its plan without the word on fusion, which the schedule decides.
  detail::Sharing sharing = {};
  std::string schedule_text = {};
};

struct Constant {
  std::string name;
  Type type;
  /// As in ColumnInfo::default_value.
  std::optional<std::vector<std::uint8_t>> value;
};

struct IndexFilter {
  TableIndex table = 0;
  std::uint32_t index = 0;
  /// Its arguments are the table's record.
  loop::Program program;
};

struct View {
  struct Functions {
    loop::Program output;
    std::optional<loop::Program> test;
  };

  /// Its functions have no code, which is here for each step.
  detail::ViewCode code;
  std::vector<Functions> functions;
  planner::Explanation explanation;
};

/// The routines are in the order of the schema's.
struct Compilation {
  sql::Schema schema;
  planner::Rules rules;
  std::vector<Constant> constants;
  std::vector<loop::Program> functions;
  std::vector<IndexFilter> index_filters;
  std::vector<View> views;
  std::vector<Routine> queries;
  std::vector<Routine> commands;
  std::vector<Routine> systems;

  const Catalog& catalog() const { return schema.catalog; }
  const Routine& routine(const sql::Invocation& call) const {
    using Kind = sql::Invocation::Kind;
    return (call.kind == Kind::query     ? queries
            : call.kind == Kind::command ? commands
                                         : systems)[call.routine];
  }
};

/// Reads a schema or script, or says why not.
Result<std::string> read_source(const std::string& path);

/// Null if it reported an error. Imports are read from the file system.
std::shared_ptr<Compilation> compile(std::string file_name, std::string text, const planner::Rules& rules,
                                     sql::Diagnostics& diagnostics);

/// The same for a schema that is already bound. Its queries and commands are planned for `recorded`, if that
/// is given. Its systems never are.
std::shared_ptr<Compilation> compile(sql::Schema bound, const planner::Rules& rules,
                                     sql::Diagnostics& diagnostics,
                                     const planner::Statistics* recorded = nullptr);

/// Each is empty if it reported an error.
std::optional<Routine> compile_routine(const planner::Environment& environment, const sql::Query& query,
                                       sql::Diagnostics& diagnostics);
std::optional<Routine> compile_routine(const planner::Environment& environment, const sql::Command& command,
                                       sql::Diagnostics& diagnostics);
std::optional<Routine> compile_routine(const planner::Environment& environment, const sql::System& system,
                                       const SystemInfo& info, sql::Diagnostics& diagnostics);

/// Runs a function that has no parameters. Empty if it reported an error.
std::optional<Constant> evaluate(const Catalog& catalog, const sql::Function& function,
                                 sql::Diagnostics& diagnostics);

}  // namespace tidepool::compiler
