// Binds a system's options and driver.
#include <algorithm>
#include <limits>
#include <set>

#include "sql/bind/expression/names.h"
#include "sql/bind/query/sources.h"
#include "sql/bind/routines.h"
#include "sql/bind/schema/options.h"
#include "sql/bind/schema/tracking.h"
#include "sql/bind/schema/types.h"
#include "sql/bind/system/access.h"
#include "sql/bind/system/clauses.h"
#include "sql/bind/system/invocations.h"
#include "sql/bind/system/statements.h"
#include "sql/bind/system/sub_pipelines.h"
#include "sql/bind/system/system_join.h"
#include "sql/walk.h"

namespace tidepool::sql {
namespace {

using Groups = std::set<std::string, std::less<>>;

// Each group that a system names, and each group around those.
Groups collect_groups(const std::vector<const syntax::Declaration*>& declarations) {
  Groups groups;
  for (const syntax::Declaration* declaration : declarations) {
    for (const syntax::Item& option : declaration->as<syntax::System>()->options) {
      if (!option.name || option.name->text != "group") continue;
      const auto* text = option.value.as<syntax::Text>();
      const std::string path =
          (text != nullptr ? text->bytes : path_of(option.value)).substr(0, kNameBytes.most);
      for (std::size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1))
        groups.insert(path.substr(0, dot));
      groups.insert(path);
    }
  }
  return groups;
}

std::vector<std::string> bind_neighbours(Environment& environment, const Options& options,
                                         std::string_view option, const Groups& groups) {
  const Declarations::Names& routines = environment.declarations.routines;
  // A system that could not be parsed may have named the group.
  const auto is_broken = [](const auto& entry) { return entry.second.kind == Entity::Kind::broken; };
  std::vector<std::string> neighbours;
  for (const syntax::Name& name : options.names(option)) {
    const auto found = routines.find(name.text);
    if (const Entity* system = environment.find_routine(name.text.substr(0, name.text.find('?'))))
      environment.mention(name.span, *system);
    if (name.text.ends_with('?') || groups.contains(name.text) ||
        (found != routines.end() && found->second.kind == Entity::Kind::system)) {
      neighbours.push_back(name.text);
    } else if (!environment.diagnostics.is_full() &&
               std::none_of(routines.begin(), routines.end(), is_broken)) {
      environment.fail(Problem::unknown_routine, name.span,
                       concat("there is no system or group ", quote(name.text)),
                       environment.suggest(name.text, {Entity::Kind::system})
                           .among(groups)
                           .help(concat("if it may be absent, write `", name.text, "?`")));
    }
  }
  return neighbours;
}

void bind_options(Binder& binder, const syntax::Declaration& declaration, const Groups& groups,
                  System& system, SystemInfo& info) {
  Environment& environment = binder.environment;
  const Options options(environment, declaration.as<syntax::System>()->options, declaration.name,
                        {"phase", "before", "after", "prefer_before", "group", "every", "when"});
  options.require("phase", "update");
  if (const auto phase = options.choice(
          "phase", {"startup", "frame_start", "fixed_update", "update", "late_update", "frame_end"}))
    info.phase = static_cast<Phase>(*phase);
  info.before = bind_neighbours(environment, options, "before", groups);
  info.after = bind_neighbours(environment, options, "after", groups);
  info.prefer_before = bind_neighbours(environment, options, "prefer_before", groups);
  info.group = options.name("group").value_or(syntax::Name()).text;
  info.every = static_cast<std::uint32_t>(
      options.integer("every", 1, std::numeric_limits<std::uint32_t>::max()).value_or(1));
  if (const syntax::Expr* when = options.value("when")) {
    const Override outside(binder.context, Context::when);
    system.when = binder.bind_predicate(*when);
  }
}

void warn_of_missed_events(Binder& binder, const SystemInfo& info) {
  if (info.phase != Phase::fixed_update) return;
  for (const Access& access : info.access) {
    const TableInfo& table = binder.environment.table(access.table);
    if (table.lifetime == EventLifetime::until_read || access.mode != AccessMode::read || access.column)
      continue;
    binder.environment.fail(
        Problem::missed_events, binder.routine.span,
        concat(quote(info.name), " may miss ", quote(table.name),
               " events or see them twice: they last one frame, and a frame runs any number of fixed ticks"),
        "give the table `lifetime: until_read`, or read it in another phase");
  }
}

// Lines after a system's one `from` go on with its pipeline, though they may look like statements of their
// own.
void warn_of_continued_line(Binder& binder, std::span<const syntax::Step> steps,
                            const std::vector<Clause>& clauses) {
  const Diagnostics& diagnostics = binder.environment.diagnostics;
  const auto last_piped = std::ranges::find(steps.rbegin(), steps.rend(), true, &syntax::Step::piped);
  if (last_piped == steps.rend() || last_piped == steps.rbegin()) return;
  const Span span = last_piped.base()->span;
  bool reads_row =
      diagnostics.locate({span.file, last_piped->span.end}).line == diagnostics.locate(span).line;
  for (const Clause& clause : clauses) {
    if (clause.span.file == span.file && clause.span.begin >= steps[0].span.begin &&
        clause.span.begin < span.begin)
      continue;
    for_each_expr(clause, [&](const Expr& expr) {
      for_each_node_within(expr, [&](const Expr& node) {
        reads_row |= std::holds_alternative<ColumnRead>(node.node) ||
                     std::holds_alternative<HandleOf>(node.node) ||
                     std::holds_alternative<VariableRead>(node.node);
      });
    });
  }
  if (reads_row) return;
  binder.environment.fail(Problem::continued_pipeline, span,
                          "this runs once for each row of the `from` above it",
                          "start it with `|` to say so; to run it once, move it above the `from`, or write "
                          "`from generate(1) | ...`");
}

// `result` is the closing `return`, if there is one.
std::vector<Clause> bind_statements(Binder& binder, std::span<const syntax::Step> steps,
                                    const syntax::Step* result = nullptr, const Hint& type = {}) {
  const auto starts_statement = [](const syntax::Step& step) {
    return step.as<syntax::From>() && !step.piped;
  };
  if (result == nullptr && !steps.empty() && steps[0].as<syntax::From>() &&
      std::ranges::none_of(steps.subspan(1), starts_statement)) {
    const std::size_t failures = binder.environment.failures();
    std::vector<Clause> clauses = bind_from(binder, steps);
    if (binder.environment.failures() == failures) warn_of_continued_line(binder, steps, clauses);
    return clauses;
  }
  std::vector<Clause> clauses = bind_clauses(binder, steps);
  Bound value = result != nullptr ? bind_returned(binder, result->as<syntax::Return>()->value, type).value
                                  : std::nullopt;
  if (value && value->type.nullable && value->type.is_unbounded())
    binder.environment.fail(Problem::nullable_value, value->span,
                            "a system cannot return text or a list that may be null",
                            "give a value for null with `??`");
  if (value) clauses.push_back({Return{*std::move(value)}, result->span});
  return clauses;
}

std::vector<Clause> bind_on_call(Binder& binder, const syntax::System& written, const syntax::Name& name) {
  std::span<const syntax::Step> steps = written.steps;
  const syntax::Step* const result = take_return(steps);
  if (written.result && result == nullptr)
    binder.environment.fail(Problem::type_mismatch, name.span,
                            concat("`", name.text, "` declares a result, but does not end with a `return`"));
  return bind_statements(binder, steps, result,
                         written.result ? resolve_type(binder.environment, *written.result) : std::nullopt);
}

void finish_system(Binder& binder, System& system, SystemInfo& info) {
  open_last_block(system.clauses);
  promote_to_driver(system);
  info.access = derive_access(binder.environment.catalog, system);
  warn_of_missed_events(binder, info);
}

}  // namespace

void bind_system_body(Binder& binder, std::span<const syntax::Step> steps, System& system, SystemInfo& info) {
  system.clauses = bind_statements(binder, steps);
  finish_system(binder, system, info);
}

void bind_systems(Environment& environment, const std::vector<const syntax::Declaration*>& declarations,
                  Schema& schema) {
  const Groups groups = collect_groups(declarations);
  for (const syntax::Declaration* declaration : declarations) {
    const syntax::System& written = *declaration->as<syntax::System>();
    System system{{declaration->name.text, declaration->name.span}};
    SystemInfo info{system.name};
    Binder binder(environment, system, Context::system);
    binder.declare_parameters(written.parameters);
    if (!written.on_call) bind_options(binder, *declaration, groups, system, info);
    system.clauses = written.on_call ? bind_on_call(binder, written, declaration->name)
                                     : bind_statements(binder, written.steps);
    watch_singletons(binder, system, schema.catalog);
    finish_system(binder, system, info);
    schema.systems.push_back(std::move(system));
    schema.catalog.systems.push_back(std::move(info));
  }
}

}  // namespace tidepool::sql
