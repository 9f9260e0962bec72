// Runs the compiler as far as a stage, and calls that stage's printer.
#include "src/compiler/driver/stages.h"

#include "planner/logical/logical_text.h"
#include "planner/views/plan.h"
#include "sql/bound_text.h"
#include "src/compiler/driver/explaining.h"
#include "src/compiler/driver/folding.h"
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

// Has the planner add the text of each logical plan to `text`.
void print_logical_plans(Environment& environment, std::string& text) {
  environment.watch_logical = [&catalog = environment.schema.catalog, &text, count = std::make_shared<int>()](
                                  const sql::Routine& routine, const sql::Pipeline& pipeline,
                                  const planner::LogicalPlan& plan, const planner::Definitions& definitions) {
    text +=
        concat("pipeline ", ++*count, "\n", planner::to_text(catalog, routine, pipeline, plan, definitions));
  };
}

std::string view_stage(const Compilation& compilation, Environment environment, std::size_t view,
                       Stage stage) {
  switch (stage) {
    case Stage::bound: return sql::to_text(compilation.catalog(), compilation.schema.views[view]);
    case Stage::physical: return planner::to_text(compilation.views[view].explanation, false);
    case Stage::loops: return view_loops(compilation.catalog(), compilation.views[view]);
    case Stage::logical: break;
  }
  std::string plans;
  print_logical_plans(environment, plans);
  sql::Diagnostics reported_already;
  planner::plan_view(with_folding(environment.for_planner()), compilation.schema.views[view],
                     reported_already);
  return plans;
}

}  // namespace

Result<std::string> print_stage(const Compilation& compilation, const planner::Statistics& statistics,
                                const StatementText& statement, Stage stage) {
  const detail::DefaultFloatMode float_mode;
  Environment environment{compilation.schema, statistics, compilation.settings};
  if (const std::optional<std::size_t> view = find_view(compilation.schema, statement))
    return view_stage(compilation, environment, *view, stage);
  if (stage == Stage::physical) {
    TIDEPOOL_TRY_VALUE(plan, explain(compilation, statistics, statement));
    return planner::to_text(plan, false);
  }
  const Catalog& catalog = compilation.catalog();
  sql::Diagnostics diagnostics;
  const Result<sql::Statement> bound = bind_or_name(compilation.schema, statement, diagnostics);
  if (!bound) return bound.status();
  if (stage == Stage::bound)
    return with_routine(compilation.schema, *bound,
                        [&](const auto& routine) { return sql::to_text(catalog, routine); });

  std::string plans;
  if (stage == Stage::logical) print_logical_plans(environment, plans);
  const std::optional<Routine> routine = compile_statement(environment, *bound, diagnostics);
  if (!routine) return compile_failure(diagnostics);
  if (stage == Stage::logical)
    return plans.empty() ? "it has no pipeline to plan, and runs as `--stage bound` shows\n" : plans;
  const std::string condition = routine->condition ? loop::to_text(catalog, *routine->condition) + "\n" : "";
  return condition + loop::to_text(catalog, routine->program);
}

}  // namespace tidepool::compiler
