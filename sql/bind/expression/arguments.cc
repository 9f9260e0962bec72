// Reports arguments that are unknown, repeated, missing or too many.
#include "sql/bind/expression/arguments.h"

#include <algorithm>

namespace tidepool::sql {
namespace {

std::optional<std::size_t> match_parameter(Environment& environment, const Routine& callee,
                                           const syntax::Item& argument, std::size_t position) {
  if (!argument.name) {
    if (position < callee.parameters.size()) return position;
    return environment.fail(
        Problem::wrong_arguments, argument.value.span,
        concat(quote(callee.name), " takes ", count_of(callee.parameters.size(), "argument")));
  }
  Suggestion suggestion(argument.name->text);
  for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
    const std::string& name = parameter_of(callee, i).name;
    if (name == argument.name->text) return i;
    suggestion.consider(name);
  }
  return environment.fail(Problem::unknown_parameter, argument.name->span,
                          concat(quote(callee.name), " has no parameter ", quote(argument.name->text)),
                          suggestion.help());
}

}  // namespace

std::optional<std::vector<const syntax::Expr*>> match_arguments(Environment& environment,
                                                                const Routine& callee,
                                                                const syntax::Invocation& call) {
  std::vector<const syntax::Expr*> values(callee.parameters.size());
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const syntax::Item& item = call.arguments[i];
    const std::optional<std::size_t> position = match_parameter(environment, callee, item, i);
    if (!position) return std::nullopt;
    if (std::exchange(values[*position], &item.value) != nullptr) {
      return environment.fail(Problem::duplicate_name, item.value.span,
                              concat(quote(parameter_of(callee, *position).name), " is given twice"));
    }
  }
  const auto missing =
      static_cast<std::size_t>(std::find(values.begin(), values.end(), nullptr) - values.begin());
  if (missing == values.size()) return values;
  return environment.fail(
      Problem::wrong_arguments, call.routine.span,
      concat(quote(callee.name), " needs a value for ", quote(parameter_of(callee, missing).name)));
}

}  // namespace tidepool::sql
