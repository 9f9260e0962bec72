// Runs the compiler as far as a stage, and calls that stage's printer.
#include "src/compiler/driver/stages.h"

#include "planner/logical/logical_text.h"
#include "sql/bound_text.h"
#include "src/compiler/driver/explaining.h"
#include "src/compiler/ir/print.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::compiler {
namespace {

using detail::concat;

// Calls `use` with the query, command or system that the statement is or calls.
template <class Use>
std::string with_routine(const sql::Schema& schema, const sql::Statement& statement, const Use& use) {
  return match(
      statement, [&](const sql::AdHocSystem& node) { return use(node.system); },
      [&](const sql::Invocation& call) {
        if (call.kind == sql::Invocation::Kind::query) return use(schema.queries[call.routine]);
        if (call.kind == sql::Invocation::Kind::command) return use(schema.commands[call.routine]);
        return use(schema.systems[call.routine]);
      },
      [&](const auto& node) { return use(node); });
}

std::string view_loops(const Catalog& catalog, const View& view) {
  std::vector<std::string> programs;
  for (std::size_t step = 0; step < view.functions.size(); ++step) {
    const View::Functions& functions = view.functions[step];
    programs.push_back(concat("the output of step ", step, ":\n", loop::to_text(catalog, functions.output)));
    if (functions.test)
      programs.push_back(concat("the test of step ", step, ":\n", loop::to_text(catalog, *functions.test)));
  }
  return join_text(programs, "\n");
}

// A view has no choice of plan, so one tree of operators is both its logical and its physical one.
std::string view_stage(const Compilation& compilation, std::size_t view, Stage stage) {
  if (stage == Stage::bound) return sql::to_text(compilation.catalog(), compilation.schema.views[view]);
  if (stage == Stage::loops) return view_loops(compilation.catalog(), compilation.views[view]);
  return planner::to_text(compilation.views[view].explanation, false);
}

}  // namespace

Result<std::string> print_stage(const Compilation& compilation, const planner::Statistics& statistics,
                                const StatementText& statement, Stage stage) {
  if (const std::optional<std::size_t> view = find_view(compilation.schema, statement))
    return view_stage(compilation, *view, stage);
  if (stage == Stage::physical) {
    TIDEPOOL_TRY_VALUE(plan, explain(compilation, statistics, statement));
    return planner::to_text(plan, false);
  }
  const detail::DefaultFloatMode float_mode;
  const Catalog& catalog = compilation.catalog();
  sql::Diagnostics diagnostics;
  const Result<sql::Statement> bound = bind_or_name(compilation.schema, statement, diagnostics);
  if (!bound) return bound.status();
  if (stage == Stage::bound)
    return with_routine(compilation.schema, *bound,
                        [&](const auto& routine) { return sql::to_text(catalog, routine); });

  Environment environment{compilation.schema, statistics, compilation.settings};
  std::vector<std::string> plans;
  environment.watch_logical = [&](const sql::Routine& routine, const sql::Pipeline& pipeline,
                                  const planner::LogicalPlan& plan, const planner::Definitions& definitions) {
    plans.push_back(concat("pipeline ", plans.size() + 1, "\n",
                           planner::to_text(catalog, routine, pipeline, plan, definitions)));
  };
  const std::optional<Routine> routine = compile_statement(environment, *bound, diagnostics);
  if (!routine) return compile_failure(diagnostics);
  if (stage == Stage::logical)
    return plans.empty() ? "it has no pipeline to plan, and runs as `--stage bound` shows\n"
                         : join_text(plans, "");
  const std::string condition = routine->condition ? loop::to_text(catalog, *routine->condition) + "\n" : "";
  return condition + loop::to_text(catalog, routine->program);
}

}  // namespace tidepool::compiler
