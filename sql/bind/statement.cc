// Decides from what a statement writes whether it is a query, a system or a command, and binds it as one.
#include "sql/bind/statement.h"

#include <algorithm>

#include "sql/bind/expression/arguments.h"
#include "sql/bind/query/pipeline.h"
#include "sql/bind/routines.h"
#include "sql/bind/sql/statements.h"
#include "sql/bind/system/access.h"

namespace tidepool::sql {
namespace {

// Looks through a statement, before it is bound, for an effect on a persistent table.
class PersistentWrites {
 public:
  explicit PersistentWrites(const Environment& environment) : environment_(environment) {}

  bool found_in(const syntax::Steps& steps) {
    return std::any_of(steps.begin(), steps.end(), [this](const syntax::Step& step) {
      return std::visit([this](const auto& node) { return writes(node); }, step.node);
    });
  }

 private:
  const TableInfo* persistent_table(const syntax::Name& name) const {
    const Entity* entity = environment_.find(name.text);
    const TableInfo* table = entity != nullptr && entity->kind == Entity::Kind::table
                                 ? &environment_.table(entity->index)
                                 : nullptr;
    return table != nullptr && table->kind == TableKind::persistent ? table : nullptr;
  }

  bool note(const syntax::Source& source) {
    const auto* name = std::get_if<syntax::Name>(&source.origin);
    if (name != nullptr && aliases_.size() < kSteps.most)
      aliases_.emplace(source.alias.value_or(*name).text, persistent_table(*name));
    return false;
  }

  // Whether `expr` starts with an alias or a column of a persistent table.
  bool names_persistent_row(const syntax::Expr& expr) const {
    if (!expr.operands.empty()) return names_persistent_row(expr.operands[0]);
    const auto* root = expr.as<syntax::Identifier>();
    if (root == nullptr) return false;
    if (const auto alias = aliases_.find(root->name); alias != aliases_.end())
      return alias->second != nullptr;
    return std::any_of(aliases_.begin(), aliases_.end(), [&](const auto& alias) {
      return alias.second != nullptr && alias.second->find_column(root->name);
    });
  }

  bool writes(const syntax::From& from) { return note(from.source); }
  bool writes(const syntax::Join& join) { return note(join.source); }
  bool writes(const syntax::Insert& insert) { return persistent_table(insert.table) != nullptr; }
  bool writes(const syntax::Upsert& upsert) { return persistent_table(upsert.table) != nullptr; }
  bool writes(const syntax::SqlChange&) { return true; }
  bool writes(const syntax::Invocation& call) {
    const Entity* callee = environment_.find_routine(call.routine.text);
    return !call.has_call && callee != nullptr && callee->kind == Entity::Kind::command;
  }
  bool writes(const syntax::Change& change) {
    return change.table ? persistent_table(*change.table) != nullptr : names_persistent_row(change.target);
  }
  bool writes(const syntax::Set& set) {
    return !set.assignments.empty() && names_persistent_row(set.assignments[0].place);
  }
  bool writes(const syntax::Match& match) {
    return std::any_of(match.arms.begin(), match.arms.end(),
                       [this](const syntax::Match::Arm& arm) { return found_in(arm.body); });
  }
  template <class Other>
  bool writes(const Other&) {
    return false;
  }

  const Environment& environment_;
  /// Null for a table of another kind.
  std::map<std::string, const TableInfo*> aliases_;
};

// Whether `step` is SQL that changes a table that is not persistent.
bool changes_the_frame(Environment& environment, const syntax::Step& step) {
  const auto* change = step.as<syntax::SqlChange>();
  const Override any_case(environment.is_sql, true);
  const Entity* entity = change != nullptr ? environment.find(change->table.text) : nullptr;
  return entity != nullptr && entity->kind == Entity::Kind::table &&
         environment.table(entity->index).kind != TableKind::persistent;
}

Statement bind_steps(Environment& environment, const syntax::Steps& steps,
                     const std::vector<syntax::Field>& parameters) {
  const auto take_parameters = [&](Binder& binder) {
    binder.infers_parameters = true;
    binder.declare_parameters(parameters);
  };
  const Span span{steps.front().span.file, steps.front().span.begin, steps.back().span.end};
  const Routine routine{"statement", span};
  if (std::none_of(steps.begin(), steps.end(), is_effect)) {
    Query query{routine};
    Binder binder(environment, query, Context::query);
    binder.is_console = true;
    take_parameters(binder);
    query.pipeline = bind_pipeline(binder, steps, span, Outputs::all).value_or(Pipeline());
    return query;
  }
  if (steps.size() == 1 && changes_the_frame(environment, steps[0])) {
    AdHocSystem once{{routine}, {routine.name}};
    Binder binder(environment, once.system, Context::command);
    binder.is_console = true;
    take_parameters(binder);
    once.system.statement = bind_sql_change(binder, steps[0]);
    once.info.access = derive_access(environment.catalog, once.system);
    for (const Alias& alias : once.system.symbols.aliases) {
      if (environment.table(alias.table).residency != Residency::disk) continue;
      environment.fail(Problem::disk_table_in_system, span,
                       concat("a change to a table that is not persistent cannot read ",
                              quote(environment.table(alias.table).name), ", which has `residency: disk`"),
                       "keep the table in memory, or read it with a query first");
      break;
    }
    return once;
  }
  if (PersistentWrites(environment).found_in(steps)) {
    Command command{routine};
    Binder binder(environment, command, Context::command);
    take_parameters(binder);
    bind_command_body(binder, steps, command);
    return command;
  }
  AdHocSystem once{{routine}, {routine.name}};
  Binder binder(environment, once.system, Context::system);
  binder.is_console = true;
  take_parameters(binder);
  bind_system_body(binder, steps, once.system, once.info);
  return once;
}

std::vector<Function> bind_arguments(Environment& environment, const Entity& entity, const Routine& callee,
                                     const syntax::Invocation& call) {
  std::vector<Function> arguments;
  const auto values = match_arguments(environment, entity, call.arguments, call.routine.span);
  for (std::size_t i = 0; values && i < values->size(); ++i) {
    const Variable& parameter = callee.symbols.variables[callee.parameters[i]];
    Function& argument = arguments.emplace_back(Function{{parameter.name, (*values)[i]->span}});
    argument.value = Binder(environment, argument, Context::constant)
                         .bind_as(*(*values)[i], parameter.type)
                         .value_or(Expr());
  }
  return arguments;
}

Invocation bind_direct_call(Environment& environment, const Schema& schema, const syntax::Invocation& call) {
  using Kind = Entity::Kind;
  const syntax::Name& name = call.routine;
  const auto found = environment.declarations.routines.find(name.text);
  if (found == environment.declarations.routines.end()) {
    environment.fail(
        Problem::unknown_routine, name.span,
        concat("there is no query, command or system ", quote(name.text)),
        environment.suggest(name.text, {Kind::query, Kind::command, Kind::system})
            .help(
                "to see a function's value, write `select f(...)`, and for a table or a view, `from Name`"));
    return {};
  }
  const std::uint32_t index = found->second.index;
  switch (found->second.kind) {
    case Kind::query:
      return {Invocation::Kind::query, index,
              bind_arguments(environment, found->second, schema.queries[index], call)};
    case Kind::command:
      return {Invocation::Kind::command, index,
              bind_arguments(environment, found->second, schema.commands[index], call)};
    default:
      if (!schema.catalog.systems[index].phase)
        return {Invocation::Kind::system, index,
                bind_arguments(environment, found->second, schema.systems[index], call)};
      environment.fail(Problem::invalid_target, name.span,
                       concat(quote(name.text), " runs in its phase, and cannot be called"),
                       "only a system declared `on call` can");
      return {};
  }
}

}  // namespace

Statement bind_statement(const Schema& schema, const syntax::Statement& statement,
                         const std::vector<syntax::Field>& parameters, Diagnostics& diagnostics) {
  Environment environment(schema.catalog, *schema.declarations, diagnostics);
  if (const auto* call = std::get_if<syntax::Invocation>(&statement)) {
    const Entity* callee = environment.find_routine(call->routine.text);
    if (callee != nullptr ? callee->kind != Entity::Kind::procedure : call->routine.text != "print")
      return bind_direct_call(environment, schema, *call);
    return bind_steps(environment, {{*call, call->routine, call->routine.span}}, parameters);
  }
  return bind_steps(environment, std::get<syntax::Steps>(statement), parameters);
}

}  // namespace tidepool::sql
