// Adds advice and measurements to a plan, and orders the systems' plans into a schedule.
#include "src/compiler/driver/explaining.h"

#include <algorithm>

#include "planner/explain/advice.h"
#include "src/compiler/driver/folding.h"
#include "src/compiler/driver/interpreted.h"
#include "src/runtime/scheduler/manifest.h"
#include "src/runtime/scheduler/order.h"
#include "src/runtime/scheduler/passes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool::compiler {
namespace {

using detail::concat;
using planner::Explanation;
using RoutineKind = sql::Invocation::Kind;

// The statement itself, or the routine of this kind that it calls.
template <class Bound>
const Bound* routine_in(const sql::Statement& statement, RoutineKind kind,
                        const std::vector<Bound>& declared) {
  const auto* call = std::get_if<sql::Invocation>(&statement);
  return call != nullptr && call->kind == kind ? &declared[call->routine] : std::get_if<Bound>(&statement);
}

std::vector<planner::Advice> advise_on(const planner::Environment& environment,
                                       const sql::Statement& statement) {
  if (const sql::Query* query = routine_in(statement, RoutineKind::query, environment.schema.queries))
    return planner::advise(environment, query->symbols,
                           [&](const auto& supposed) { return planner::plan_query(supposed, *query); });
  if (const sql::Command* command = routine_in(statement, RoutineKind::command, environment.schema.commands))
    return planner::advise(environment, command->symbols,
                           [&](const auto& supposed) { return planner::plan_command(supposed, *command); });
  return {};
}

double in_microseconds(interpret::Meters::Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

// A step with no meter passes on the rows of its first child.
void add_readings(const interpret::Meters& meters, Explanation& node) {
  planner::Actual actual;
  for (Explanation& child : node.children) {
    add_readings(meters, child);
    actual.microseconds += child.actual->microseconds;
  }
  if (node.meter) {
    const interpret::Meters::Reading& reading = meters[*node.meter];
    actual = {reading.rows, reading.starts, actual.microseconds + in_microseconds(reading.time),
              reading.ends == reading.starts};
    // A system's clause starts again for each row, but its estimate is for them all.
    if (node.is_clause) actual.runs = 1;
  } else if (!node.children.empty()) {
    actual.rows = node.children[0].actual->rows;
    const bool only_wraps =
        node.role == Explanation::Role::subquery || node.role == Explanation::Role::alternative;
    actual.runs = only_wraps ? node.children[0].actual->runs : 1;
  }
  node.actual = actual;
}

Status analyze(const Compilation& compilation, const sql::Statement& statement, Routine& routine,
               const ExplainOptions& options) {
  Database& database = *options.analyzed;
  const loop::Record& parameters = routine.program.arguments;
  const auto* call = std::get_if<sql::Invocation>(&statement);
  if (!parameters.columns.empty() && (call == nullptr || call->arguments.empty())) {
    return {Code::invalid_argument,
            concat("--analyze runs it, and nothing gives `@", parameters.columns[0].name, "` a value; ",
                   call != nullptr ? concat("pass the arguments, as in -q '", routine.program.name, "(...)'")
                                   : "write the value in its place")};
  }
  std::vector<Constant> values;
  std::vector<std::byte> arguments(parameters.size);
  sql::Diagnostics diagnostics;
  if (call != nullptr &&
      !evaluate_arguments(compilation.catalog(), *call, parameters, values, arguments.data(), diagnostics))
    return compile_failure(diagnostics);

  std::optional<interpret::Budget> budget;
  if (options.live_limits) budget.emplace(*options.live_limits, Allocator());
  interpret::Executable code(compilation.catalog(), routine.program, budget ? &*budget : nullptr,
                             interpret::Undoable::yes);
  const auto start = interpret::Meters::Clock::now();
  if (routine.program.role == loop::Program::Role::system) {
    const SystemInfo& info = call != nullptr ? compilation.catalog().systems[call->routine]
                                             : std::get<sql::AdHocSystem>(statement).info;
    TIDEPOOL_TRY(database.world().run_once(info, code_of(code), arguments.data()));
  } else {
    TIDEPOOL_TRY(code.call(database.world(), arguments.data(), [](const std::byte* /*record*/) {}));
  }
  const double whole = in_microseconds(interpret::Meters::Clock::now() - start);
  add_readings(code.meters(), routine.explanation);
  routine.explanation.actual->microseconds = whole;
  return {};
}

Explanation scheduled_system(const Compilation& compilation, detail::SystemIndex system,
                             const detail::PhaseOrder& order) {
  const Catalog& catalog = compilation.catalog();
  const SystemInfo& info = catalog.systems[system];
  Explanation node = compilation.systems[system].explanation;
  node.system = info.name;
  for (const detail::OrderEdge& edge : order.edges) {
    if (edge.second == system)
      node.after.push_back({catalog.systems[edge.first].name, edge.reason, edge.conflict});
  }
  // Each mode's accesses share one verb.
  for (const AccessMode mode :
       {AccessMode::read, AccessMode::write, AccessMode::append, AccessMode::record, AccessMode::watch}) {
    std::string line;
    for (const Access& access : info.access) {
      const auto names_a_column = [&](const Access& other) {
        return other.table == access.table && other.column;
      };
      const bool is_implied = mode == AccessMode::read && !access.column &&
                              std::any_of(info.access.begin(), info.access.end(), names_a_column);
      if (access.mode != mode || is_implied) continue;
      const std::string phrase = detail::describe(catalog, access);
      line += line.empty() ? phrase : "," + phrase.substr(phrase.rfind(' '));
    }
    if (!line.empty()) node.notes.push_back(std::move(line));
  }
  if (!info.group.empty()) node.notes.push_back("in the group " + info.group);
  if (info.every != 1) node.notes.push_back(concat("runs one time in ", info.every));
  return node;
}

}  // namespace

Result<Explanation> explain(const Compilation& compilation, const planner::Statistics& statistics,
                            const StatementText& statement, const ExplainOptions& options) {
  const detail::DefaultFloatMode float_mode;
  if (const std::optional<std::size_t> view = find_view(compilation.schema, statement)) {
    if (options.analyzed == nullptr || options.live_limits) return compilation.views[*view].explanation;
    return Status(Code::invalid_argument,
                  concat("a view has no run to analyze; to time a read of it, give -q 'from ",
                         trimmed(statement.text), "'"));
  }
  sql::Diagnostics diagnostics;
  const Result<sql::Statement> bound = bind_or_name(compilation.schema, statement, diagnostics);
  if (!bound) return bound.status();
  Environment environment{compilation.schema, statistics, compilation.settings};
  std::optional<Routine> routine = compile_statement(environment, *bound, diagnostics);
  if (!routine) return compile_failure(diagnostics);
  // Only the whole schema says what a system is fused with, and meters would change what is vectorised.
  const auto* call = std::get_if<sql::Invocation>(&*bound);
  const std::string title =
      (call != nullptr && call->kind == RoutineKind::system ? compilation.routine(*call) : *routine)
          .explanation.detail;
  const std::vector<std::string> notes = routine->explanation.notes;
  std::vector<planner::Advice> advice;
  if (options.advises) advice = advise_on(with_folding(environment.for_planner()), *bound);
  const bool only_reads = routine->program.role == loop::Program::Role::query;
  if (options.analyzed != nullptr && (only_reads || !options.live_limits)) {
    environment.is_metered = true;
    routine = compile_statement(environment, *bound, diagnostics);
    if (!routine) return compile_failure(diagnostics);
    TIDEPOOL_TRY(analyze(compilation, *bound, *routine, options));
  }
  routine->explanation.detail = title;
  routine->explanation.notes = notes;
  routine->explanation.advice = std::move(advice);
  return std::move(routine->explanation);
}

Explanation explain_schedule(const Compilation& compilation) {
  const Catalog& catalog = compilation.catalog();
  Explanation schedule{.op = "Schedule", .role = Explanation::Role::schedule};
  for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
    const detail::PhaseOrder order = detail::order_phase(catalog, catalog.systems, static_cast<Phase>(phase));
    std::vector<detail::Neighbour> neighbours;
    Explanation node{.op = "Phase", .detail = std::string(to_string(static_cast<Phase>(phase)))};
    for (const detail::SystemIndex system : order.order) {
      neighbours.push_back({&catalog.systems[system], &compilation.systems[system].program.sharing});
      node.children.push_back(scheduled_system(compilation, system, order));
    }
    const std::vector<detail::Placement> places = detail::place_systems(catalog, neighbours, true);
    for (std::size_t i = 0; i < neighbours.size(); ++i) {
      if (std::string overlap = detail::describe_overlap(neighbours, places, i); !overlap.empty())
        node.children[i].notes.push_back(std::move(overlap));
    }
    if (!node.children.empty()) schedule.children.push_back(std::move(node));
  }
  Explanation on_call{.op = "Phase", .detail = "on call"};
  for (detail::SystemIndex system = 0; system < catalog.systems.size(); ++system) {
    if (!catalog.systems[system].phase) on_call.children.push_back(scheduled_system(compilation, system, {}));
  }
  if (!on_call.children.empty()) schedule.children.push_back(std::move(on_call));
  return schedule;
}

}  // namespace tidepool::compiler
