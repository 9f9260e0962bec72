// Resolves signatures, and reports arguments that are unknown, repeated, missing or too many.
#include "sql/bind/expression/arguments.h"

#include <algorithm>
#include <set>

#include "sql/bind/expression/names.h"
#include "sql/bind/query/sources.h"
#include "sql/bind/schema/types.h"

namespace tidepool::sql {
namespace {

std::optional<std::size_t> match_parameter(Environment& environment, const Entity& callee,
                                           const syntax::Item& argument, std::size_t position) {
  const std::vector<syntax::Field>& parameters = parameters_of(callee);
  const std::string title = quote(callee.declaration->name.text);
  if (!argument.name) {
    if (position < parameters.size()) return position;
    return environment.fail(Problem::wrong_arguments, argument.value.span,
                            concat(title, " takes ", count_of(parameters.size(), "argument")));
  }
  Suggestion suggestion(argument.name->text);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].name.text == argument.name->text)
      return environment.mention(argument.name->span, parameters[i].name.span), i;
    suggestion.consider(parameters[i].name.text);
  }
  return environment.fail(Problem::unknown_parameter, argument.name->span,
                          concat(title, " has no parameter ", quote(argument.name->text)), suggestion.help());
}

std::optional<Entity::Parameter> resolve_parameter(Environment& environment, const syntax::TypeName& type) {
  const Entity* named = type.kind == syntax::TypeName::Kind::named && !is_built_in_type(type.name.text)
                            ? environment.find(type.name.text)
                            : nullptr;
  if (named != nullptr && named->kind == Entity::Kind::table && named->state != Entity::State::failed)
    return {{{}, named->index}};
  const std::optional<Type> value = resolve_type(environment, type);
  return value ? std::optional(Entity::Parameter{*value}) : std::nullopt;
}

}  // namespace

const std::vector<syntax::Field>& parameters_of(const Entity& callee) {
  static const std::vector<syntax::Field> kNone;
  const auto parameters = [](const auto& node) -> const std::vector<syntax::Field>& {
    if constexpr (requires { node.parameters; }) {
      return node.parameters;
    } else {
      return kNone;
    }
  };
  return std::visit(parameters, callee.declaration->node);
}

bool resolve_signature(Environment& environment, Entity& callee,
                       const std::optional<syntax::TypeName>& result) {
  std::set<std::string_view> names;
  for (const syntax::Field& written : parameters_of(callee)) {
    const std::optional<Entity::Parameter> parameter = resolve_parameter(environment, written.type);
    if (!names.insert(written.name.text).second) {
      environment.fail(
          Problem::duplicate_name, written.name.span,
          concat(quote(callee.declaration->name.text), " already has ", quote(written.name.text)));
    } else if (parameter) {
      callee.parameters.push_back(*parameter);
    }
  }
  if (result && !(callee.type = resolve_type(environment, *result))) return false;
  return callee.parameters.size() == parameters_of(callee).size();
}

std::optional<std::vector<const syntax::Expr*>> match_arguments(Environment& environment,
                                                                const Entity& callee,
                                                                const syntax::Items& arguments, Span span) {
  const std::vector<syntax::Field>& parameters = parameters_of(callee);
  std::vector<const syntax::Expr*> values(parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<std::size_t> position = match_parameter(environment, callee, arguments[i], i);
    if (!position) return std::nullopt;
    if (std::exchange(values[*position], &arguments[i].value) != nullptr)
      return environment.fail(Problem::duplicate_name, arguments[i].value.span,
                              concat(quote(parameters[*position].name.text), " is given twice"));
  }
  const auto missing =
      static_cast<std::size_t>(std::find(values.begin(), values.end(), nullptr) - values.begin());
  if (missing == values.size()) return values;
  return environment.fail(Problem::wrong_arguments, span,
                          concat(quote(callee.declaration->name.text), " needs a value for ",
                                 quote(parameters[missing].name.text)));
}

std::optional<AliasId> bind_row_argument(Binder& binder, const syntax::Expr& argument, TableIndex table) {
  Environment& environment = binder.environment;
  const std::optional<AliasId> alias = bind_alias(binder, argument);
  if (!alias || binder.routine.symbols.aliases[*alias].table == table) return alias;
  return environment.fail(
      Problem::type_mismatch, argument.span,
      concat("expected a row of ", quote(environment.table(table).name), ", but this is one of ",
             quote(environment.table(binder.routine.symbols.aliases[*alias].table).name)));
}

std::vector<Argument> stand_in_arguments(Binder& binder, const Entity& callee) {
  std::vector<Argument> arguments;
  for (const Entity::Parameter& parameter : callee.parameters) {
    const syntax::Field& written = parameters_of(callee)[arguments.size()];
    if (parameter.row) {
      binder.environment.find_table(written.type.name);
      arguments.push_back({.row = add_alias(binder, written.name.text, *parameter.row)});
    } else {
      binder.routine.parameters.push_back(
          binder.add_variable(written.name.text, parameter.type, written.name.span));
      arguments.push_back({{.value = binder.read(binder.routine.parameters.back(), written.name.span)}});
    }
  }
  return arguments;
}

void declare_arguments(Binder& binder, const Entity& callee, std::vector<Argument> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const syntax::Name& name = parameters_of(callee)[i].name;
    Field& field = arguments[i].value;
    field.name = name.text;
    field.outranks_columns = true;
    field.definition = name.span;
    if (arguments[i].row) {
      declare_row(binder, name, *arguments[i].row, Columns::qualified);
    } else if (callee.kind == Entity::Kind::function) {
      binder.scope->add(std::move(field));
    } else {
      binder.parameters.emplace(concat(i + 1), field);
      binder.parameters.emplace(name.text, std::move(field));
    }
  }
}

}  // namespace tidepool::sql
