// Runs the stages in order: bind, evaluate constants, order the systems, plan and lower.
#include "src/compiler/driver/compilation.h"

#include <algorithm>

#include "sql/compile_limits.h"
#include "src/base/files.h"
#include "src/compiler/driver/folding.h"
#include "src/compiler/interpret/executable.h"
#include "src/compiler/lower/lower.h"
#include "src/compiler/passes/report.h"
#include "src/runtime/scheduler/order.h"
#include "src/runtime/scheduler/passes.h"
#include "storage/table/keys.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::compiler {
namespace {

std::optional<loop::Program> checked(Result<loop::Program> program, const sql::Routine& routine,
                                     sql::Diagnostics& diagnostics) {
  if (program) return std::move(*program);
  diagnostics.report(sql::Problem::limit_exceeded, routine.span, program.status().message());
  return std::nullopt;
}

std::optional<std::vector<std::uint8_t>> stored_bytes(const Catalog& catalog, const Type& type,
                                                      const std::byte* cell) {
  if (type.nullable && !detail::load<bool>(cell + detail::presence_offset(catalog, type)))
    return std::nullopt;
  if (type.is_unbounded()) {
    const std::string_view text = detail::load<detail::TextCell>(cell).view();
    return std::vector<std::uint8_t>(text.begin(), text.end());
  }
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(cell);
  return std::vector<std::uint8_t>(bytes, bytes + detail::extent_of(catalog, type).size);
}

void check_schedule(const sql::Schema& schema, sql::Diagnostics& diagnostics) {
  for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
    const detail::PhaseOrder order =
        detail::order_phase(schema.catalog, schema.catalog.systems, static_cast<Phase>(phase));
    for (const detail::OrderProblem& problem : order.problems) {
      const bool conflicts = problem.kind == detail::OrderProblem::Kind::conflict;
      diagnostics.report(conflicts ? sql::Problem::schedule_conflict : sql::Problem::schedule_cycle,
                         schema.systems[conflicts ? problem.systems.back() : problem.systems.front()].span,
                         problem.message);
    }
  }
}

// Loop programs hold no offsets, so the tables' layout can still follow from what the systems do.
void mark_handle_targets(const loop::Program& system, Catalog& catalog) {
  for (const loop::Statement& outer : system.body) {
    const auto* scan = std::get_if<loop::Loop>(&outer.node);
    if (scan == nullptr || !std::holds_alternative<loop::Chunks>(scan->source)) continue;
    loop::for_each_statement(scan->body, [&](const loop::Statement& statement) {
      const auto* find = std::get_if<loop::Find>(&statement.node);
      if (find != nullptr && find->by == loop::Find::By::handle)
        catalog.tables[system.rows[find->row].source].is_handle_target = true;
    });
  }
}

// `fusion` may be empty.
std::string title_of(const Catalog& catalog, const SystemInfo& info, const loop::Program& system,
                     const std::string& fusion = "") {
  return detail::concat(system.name, " (", info.phase ? to_string(*info.phase) : "on call", "; ",
                        loop::describe_vectors(catalog, system), "; ",
                        loop::describe_threads(catalog, system), fusion.empty() ? "" : "; ", fusion, ")");
}

// Ends each title with what the declared systems alone would be fused with.
void describe_fusion(Compilation& result) {
  const Catalog& catalog = result.catalog();
  for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
    const std::vector<detail::SystemIndex> order =
        detail::order_phase(catalog, catalog.systems, static_cast<Phase>(phase)).order;
    std::vector<detail::Neighbour> systems;
    systems.reserve(order.size());
    for (const detail::SystemIndex system : order)
      systems.push_back({&catalog.systems[system], &result.systems[system].program.sharing});
    const std::vector<detail::Placement> places = detail::place_systems(catalog, systems, true);
    for (std::size_t i = 0; i < order.size(); ++i) {
      Routine& system = result.systems[order[i]];
      system.explanation.detail = title_of(catalog, catalog.systems[order[i]], system.program,
                                           detail::describe_fusion(systems, places, i));
    }
  }
}

void optimise(const Catalog& catalog, const Settings& settings, loop::Program& program) {
  loop::run_passes(catalog, program, settings.passes, settings.rules.verifies());
}

std::optional<TableIndex> driving_table(const loop::Program& system) {
  std::optional<TableIndex> table;
  loop::for_each_loop(system.body, [&](const loop::Loop& scan) {
    const std::vector<loop::RowId> rows = scan.drives ? loop::rows_of(scan) : std::vector<loop::RowId>();
    if (!rows.empty() && system.rows[rows[0]].of == loop::Row::Of::table) table = system.rows[rows[0]].source;
  });
  return table;
}

// Runs the passes on a lowered routine, and then puts what they did into words. `system` is null for any
// other.
void finish(const Catalog& catalog, const Settings& settings, const SystemInfo* system, Routine& routine) {
  optimise(catalog, settings, routine.program);
  if (routine.condition) optimise(catalog, settings, *routine.condition);
  std::string& note =
      routine.explanation.notes.emplace_back(loop::describe_allocation(catalog, routine.program));
  if (system != nullptr) {
    routine.program.sharing.row_table = driving_table(routine.program);
    routine.program.sharing.unfused = loop::describe_unfused(catalog, routine.program);
    if (routine.explanation.role == planner::Explanation::Role::system)
      routine.explanation.detail = title_of(catalog, *system, routine.program);
  } else if (const std::string scans = loop::describe_scans(catalog, routine.program); !scans.empty()) {
    note += "; " + scans;
  }
}

std::optional<Routine> finished(const Environment& environment, std::optional<Routine> routine,
                                const SystemInfo* system = nullptr) {
  if (routine) finish(environment.schema.catalog, environment.settings, system, *routine);
  return routine;
}

loop::ResultShape shape_of(const sql::Query& query) {
  if (query.shape == sql::ResultShape::many) return loop::ResultShape::many;
  return query.shape == sql::ResultShape::one ? loop::ResultShape::one : loop::ResultShape::optional;
}

std::optional<Routine> plan_and_lower(const Environment& environment, const sql::Query& query,
                                      sql::Diagnostics& diagnostics) {
  const Catalog& catalog = environment.schema.catalog;
  planner::RoutinePlan plans = planner::plan_query(with_folding(environment.for_planner()), query);
  if (environment.is_metered) planner::add_meters(plans);
  std::optional<loop::Program> program =
      checked(lower::lower_query(catalog, query, plans), query, diagnostics);
  if (!program) return std::nullopt;
  return Routine{{std::move(*program), shape_of(query), query.access},
                 planner::explain_query(catalog, query, plans)};
}

std::optional<Routine> plan_and_lower(const Environment& environment, const sql::Command& command,
                                      sql::Diagnostics& diagnostics) {
  const Catalog& catalog = environment.schema.catalog;
  planner::RoutinePlan plans = planner::plan_command(with_folding(environment.for_planner()), command);
  if (environment.is_metered) planner::add_meters(plans);
  std::optional<loop::Program> program =
      checked(lower::lower_command(catalog, command, plans), command, diagnostics);
  if (!program) return std::nullopt;
  return Routine{{std::move(*program)}, planner::explain_command(catalog, command, plans)};
}

std::optional<Routine> plan_and_lower(const Environment& environment, const sql::System& system,
                                      sql::Diagnostics& diagnostics) {
  const Catalog& catalog = environment.schema.catalog;
  std::optional<planner::RoutinePlan> plans =
      planner::plan_system(environment.for_planner(), system, diagnostics);
  if (!plans) return std::nullopt;
  if (environment.is_metered) planner::add_meters(*plans, system.clauses);
  std::optional<loop::Program> program =
      checked(lower::lower_system(catalog, system, *plans), system, diagnostics);
  if (!program) return std::nullopt;
  const planner::Context context{environment.schema, system.symbols, environment.statistics,
                                 environment.settings.rules, plans->definitions};
  Routine routine{{std::move(*program)}, planner::explain_system(context, system, *plans)};
  if (system.when) routine.condition = checked(lower::lower_condition(catalog, system), system, diagnostics);
  return routine;
}

void finish_all(Compilation& result) {
  const Catalog& catalog = result.catalog();
  const auto run = [&](loop::Program& program) { optimise(catalog, result.settings, program); };
  std::for_each(result.functions.begin(), result.functions.end(), run);
  for (IndexFilter& filter : result.index_filters) run(filter.program);
  for (View& view : result.views) {
    for (View::Functions& step : view.functions) {
      run(step.output);
      if (step.test) run(*step.test);
    }
  }
  for (Routine& query : result.queries) finish(catalog, result.settings, nullptr, query);
  for (Routine& command : result.commands) finish(catalog, result.settings, nullptr, command);
  for (std::size_t i = 0; i < result.systems.size(); ++i) {
    finish(catalog, result.settings, &catalog.systems[i], result.systems[i]);
    result.systems[i].schedule_text = planner::to_text(result.systems[i].explanation, false);
  }
  describe_fusion(result);
}

std::optional<View> compile_view(const Environment& environment, const sql::View& view,
                                 sql::Diagnostics& diagnostics) {
  const sql::Schema& schema = environment.schema;
  std::optional<planner::ViewPlan> plan =
      planner::plan_view(with_folding(environment.for_planner()), view, diagnostics);
  if (!plan) return std::nullopt;
  planner::RoutinePlan plans;
  plans.definitions = std::move(plan->definitions);
  const auto lower = [&](const planner::RecordFunction& function) {
    return checked(lower::lower_record_function(schema.catalog, view, plans, function), view, diagnostics);
  };
  View result{{.code = {.table = view.table}}, std::move(plan->explanation)};
  for (planner::ViewPlan::Node& step : plan->steps) {
    std::optional<loop::Program> output = lower(step.output);
    if (!output) return std::nullopt;
    result.functions.push_back({*std::move(output), step.test ? lower(*step.test) : std::nullopt});
    result.code.steps.push_back(std::move(step.shape));
  }
  return result;
}

template <class Item>
void keep(std::optional<Item> item, std::vector<Item>& items) {
  if (item) items.push_back(std::move(*item));
}

void check_default_has_bucket(const Catalog& catalog, const sql::ColumnDefault& item,
                              sql::Diagnostics& diagnostics) {
  const TableInfo& table = catalog.tables[item.table];
  const ColumnInfo& column = table.columns[item.column];
  for (const IndexInfo& index : table.indexes) {
    if (index.kind != IndexKind::bucketed || index.columns[0] != item.column || !column.default_value)
      continue;
    const auto* cell = reinterpret_cast<const std::byte*>(column.default_value->data());
    const std::int64_t key = detail::load_integer(detail::stored_kind(catalog, column.type), cell);
    if (key >= 0 && key < index.buckets) continue;
    diagnostics.report(
        sql::Problem::invalid_index, item.function.value.span,
        detail::concat("the default of `", column.name, "`, ", format_value(catalog, column.type, cell),
                       ", is outside its buckets, 0 to ", index.buckets - 1),
        "change the default, or raise `buckets`");
  }
}

void compile_values(Compilation& result, sql::Diagnostics& diagnostics) {
  sql::Schema& schema = result.schema;
  for (const sql::Function& constant : schema.constants)
    keep(evaluate(schema.catalog, constant, diagnostics), result.constants);
  for (const sql::ColumnDefault& item : schema.defaults) {
    if (std::optional<Constant> value = evaluate(schema.catalog, item.function, diagnostics)) {
      schema.catalog.tables[item.table].columns[item.column].default_value = std::move(value->value);
      check_default_has_bucket(schema.catalog, item, diagnostics);
    }
  }
  for (const sql::Function& function : schema.functions) {
    keep(checked(lower::lower_function(schema.catalog, function), function, diagnostics), result.functions);
  }
  for (const sql::IndexFilter& filter : schema.index_filters) {
    if (auto program =
            checked(lower::lower_index_filter(schema.catalog, filter), filter.function, diagnostics)) {
      result.index_filters.push_back({filter.table, filter.index, std::move(*program)});
    }
  }
}

}  // namespace

std::shared_ptr<Compilation> compile(std::string file_name, std::string text, const Settings& settings,
                                     sql::Diagnostics& diagnostics) {
  const detail::DefaultFloatMode float_mode;
  std::optional<sql::Schema> bound =
      sql::compile_schema(std::move(file_name), std::move(text), read_source, diagnostics);
  return bound ? compile(std::move(*bound), settings, diagnostics) : nullptr;
}

std::shared_ptr<Compilation> compile(sql::Schema bound, const Settings& settings,
                                     sql::Diagnostics& diagnostics, const planner::Statistics* recorded,
                                     const Catalog* host) {
  const detail::DefaultFloatMode float_mode;
  auto result = std::make_shared<Compilation>(Compilation{.schema = std::move(bound), .settings = settings});
  const sql::Schema& schema = result->schema;
  compile_values(*result, diagnostics);
  check_schedule(schema, diagnostics);

  const planner::Statistics hints = planner::Statistics::from_hints(schema.catalog);
  const Environment environment{schema, recorded != nullptr ? *recorded : hints, settings};
  for (const sql::View& view : schema.views)
    keep(compile_view({schema, hints, settings}, view, diagnostics), result->views);
  for (const sql::Query& query : schema.queries)
    keep(plan_and_lower(environment, query, diagnostics), result->queries);
  for (const sql::Command& command : schema.commands)
    keep(plan_and_lower(environment, command, diagnostics), result->commands);
  for (const sql::System& system : schema.systems)
    keep(plan_and_lower({schema, hints, settings}, system, diagnostics), result->systems);
  if (diagnostics.has_errors()) return nullptr;
  // What can run on vectors depends on these marks, so the passes wait until every system is lowered.
  for (const Routine& system : result->systems) mark_handle_targets(system.program, result->schema.catalog);
  for (std::size_t i = 0; host != nullptr && i < host->tables.size(); ++i)
    result->schema.catalog.tables[i].is_handle_target = host->tables[i].is_handle_target;
  std::vector<loop::Program*> framed;
  for (std::size_t i = 0; i < result->systems.size(); ++i) {
    if (schema.catalog.systems[i].phase.value_or(Phase::startup) != Phase::startup)
      framed.push_back(&result->systems[i].program);
  }
  loop::choose_quiet_filters(schema.catalog, framed);
  finish_all(*result);
  return result;
}

std::vector<loop::Extern> externs_of(const sql::Schema& schema) {
  std::vector<loop::Extern> externs;
  for (const sql::Extern& host : schema.externs) {
    std::vector<loop::Column> columns;
    for (const sql::Variable& parameter : host.parameters)
      columns.push_back({parameter.name, parameter.type});
    externs.push_back({host.name, loop::Record::of(schema.catalog, std::move(columns)), host.result,
                       host.location, host.comment});
  }
  return externs;
}

loop::Module module_of(const Compilation& compilation) {
  const auto programs = [](const std::vector<Routine>& routines) {
    return std::vector<loop::Routine>(routines.begin(), routines.end());
  };
  return {compilation.catalog(),
          compilation.constants,
          compilation.functions,
          compilation.index_filters,
          {compilation.views.begin(), compilation.views.end()},
          programs(compilation.queries),
          programs(compilation.commands),
          programs(compilation.systems),
          externs_of(compilation.schema),
          compilation.schema.comments};
}

Result<std::string> read_source(const std::string& path) {
  if (is_save(path))
    return Status(
        Code::invalid_argument,
        detail::concat("`", path, "` is a database, where text is expected; give a save with --db"));
  return read_file(path, sql::kSourceBytes.most);
}

std::optional<Routine> compile_routine(const Environment& environment, const sql::Query& query,
                                       sql::Diagnostics& diagnostics) {
  return finished(environment, plan_and_lower(environment, query, diagnostics));
}

std::optional<Routine> compile_routine(const Environment& environment, const sql::Command& command,
                                       sql::Diagnostics& diagnostics) {
  return finished(environment, plan_and_lower(environment, command, diagnostics));
}

std::optional<Routine> compile_routine(const Environment& environment, const sql::System& system,
                                       const SystemInfo& info, sql::Diagnostics& diagnostics) {
  return finished(environment, plan_and_lower(environment, system, diagnostics), &info);
}

std::optional<Constant> evaluate(const Catalog& catalog, const sql::Function& function,
                                 sql::Diagnostics& diagnostics) {
  std::optional<loop::Program> program =
      checked(lower::lower_function(catalog, function), function, diagnostics);
  if (!program) return std::nullopt;
  // The diagnostic has the place.
  loop::edit_each_statement(program->body, [](loop::Statement& statement) { statement.location = {}; });
  Constant constant{.name = function.name, .type = function.value.type, .comment = program->comment};
  const Status status =
      interpret::Executable(catalog, *program).evaluate(nullptr, [&](const std::byte* record) {
        constant.value = stored_bytes(catalog, constant.type, record);
      });
  if (status.ok()) return constant;
  diagnostics.report(sql::Problem::constant_fault, function.value.span, status.message());
  return std::nullopt;
}

}  // namespace tidepool::compiler
