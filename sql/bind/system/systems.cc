// Binds a system's options and driver.
#include <algorithm>
#include <limits>
#include <set>

#include "sql/bind/expression/names.h"
#include "sql/bind/query/sources.h"
#include "sql/bind/routines.h"
#include "sql/bind/schema/options.h"
#include "sql/bind/system/access.h"
#include "sql/bind/system/clauses.h"
#include "sql/bind/system/sub_pipelines.h"
#include "sql/bind/system/system_join.h"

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
    if (groups.contains(name.text) ||
        (found != routines.end() && found->second.kind == Entity::Kind::system)) {
      neighbours.push_back(name.text);
    } else if (!environment.diagnostics.is_full() &&
               std::none_of(routines.begin(), routines.end(), is_broken)) {
      environment.fail(Problem::unknown_routine, name.span,
                       concat("there is no system or group ", quote(name.text)),
                       environment.suggest(name.text, {Entity::Kind::system}).among(groups).help());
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

std::optional<DriverOrder> bind_driver_order(Binder& binder, const syntax::Step& sort, AliasId alias) {
  const std::optional<SortKey> key = bind_walk_key(binder, sort, alias);
  if (!key) return std::nullopt;
  const ColumnIndex column = std::get<ColumnRead>(key->value.node).column;
  const TableInfo& table = binder.environment.table(binder.routine.symbols.aliases[alias].table);
  for (std::uint32_t i = 0; i < table.indexes.size(); ++i) {
    const IndexInfo& index = table.indexes[i];
    const bool keeps_order = (index.kind == IndexKind::bucketed || index.is_sorted()) && index.filter.empty();
    if (keeps_order && index.columns == std::vector{column}) return DriverOrder{i, key->descending};
  }
  return binder.environment.fail(
      Problem::invalid_order, key->value.span,
      concat("a system never sorts, and ", quote(table.columns[column].name), " has no index to walk"),
      table.id_column ? "add `@index(kind: sorted_set)` to the column" : "");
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

}  // namespace

void bind_system_body(Binder& binder, std::span<const syntax::Step> steps, System& system, SystemInfo& info) {
  const auto* from = steps.empty() ? nullptr : steps.front().as<syntax::From>();
  if (from != nullptr && std::holds_alternative<syntax::Steps>(from->source.origin)) {
    system.clauses = bind_pipeline_join(binder, {.source = from->source}, false, steps.front().span);
    steps = steps.subspan(1);
  } else if (from != nullptr) {
    system.driver = bind_source(binder, from->source);
    steps = steps.subspan(1);
    // Filters do not disturb the driver's order, so its `sort` may come after them.
    const auto sort = std::find_if(steps.begin(), steps.end(),
                                   [](const syntax::Step& step) { return !step.as<syntax::Filter>(); });
    const std::optional<AliasId> alias = alias_of(system.driver);
    if (sort != steps.end() && sort->as<syntax::Sort>() && (alias || !system.driver)) {
      system.clauses = bind_clauses(binder, {steps.begin(), sort});
      if (alias) system.order = bind_driver_order(binder, *sort, *alias);
      steps = {sort + 1, steps.end()};
    }
  }
  for (Clause& clause : bind_clauses(binder, steps)) system.clauses.push_back(std::move(clause));
  info.access = derive_access(binder.environment.catalog, system);
  warn_of_missed_events(binder, info);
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
    bind_system_body(binder, written.steps, system, info);
    schema.systems.push_back(std::move(system));
    schema.catalog.systems.push_back(std::move(info));
  }
}

}  // namespace tidepool::sql
