// A definition is checked once on its own, and then bound afresh at each use, so that it takes the
// user's arithmetic and variables.
#include "sql/bind/expression/inlining.h"

namespace tidepool::sql {
namespace {

// Binds a definition's body in `scope`. It may come from another file, so all of it is placed at `use`.
Bound expand(Binder& binder, Scope& scope, const syntax::Expr& body, const std::optional<Type>& type,
             Span use) {
  Environment& environment = binder.environment;
  const bool is_outermost = !environment.use_site;
  const Override site(environment.use_site, environment.use_site.value_or(use));
  const Override inside(binder.scope, &scope);
  const Override no_aggregates(binder.aggregation, nullptr);
  Bound value = type ? binder.bind_as(body, *type) : binder.bind(body);
  if (value && is_outermost) for_each_node(*value, [&](Expr& node) { node.span = use; });
  return value;
}

}  // namespace

bool check_argument_count(Environment& environment, const syntax::Expr& call, std::size_t least,
                          std::size_t most) {
  const std::size_t given = call.operands.size();
  if (given >= least && given <= most) return true;
  environment.fail(
      Problem::wrong_arguments, call.span,
      concat(quote(call.as<syntax::Call>()->function.text), " takes ",
             least == most ? "" : concat(least, " to "), count_of(most, "argument"), ", not ", given));
  return false;
}

Bound inline_constant(Binder& binder, const Entity& constant, Span use) {
  if (!binder.environment.require(constant, use)) return std::nullopt;
  if (constant.folded) return Expr{constant.folded->node, constant.folded->type, {}, use};
  Scope empty;
  return expand(binder, empty, constant.declaration->as<syntax::Constant>()->value, constant.type, use);
}

Bound inline_function(Binder& binder, const Entity& function, const syntax::Expr& call) {
  Environment& environment = binder.environment;
  if (!environment.require(function, call.span)) return std::nullopt;
  const syntax::Function& definition = *function.declaration->as<syntax::Function>();
  const std::size_t count = function.parameters.size();
  if (!check_argument_count(environment, call, count, count)) return std::nullopt;
  // Each argument may put a Let around the body and the later arguments.
  const Environment::Nested nested(environment, call.span, count > 0 ? count - 1 : 0);
  if (!nested) return std::nullopt;

  SharedValues arguments(binder);
  Scope scope;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& name = definition.parameters[i].name.text;
    if (Bound value = binder.bind_as(call.operands[i], function.parameters[i])) {
      scope.add(Field{.name = name, .value = arguments.share(*std::move(value), name)});
    }
  }
  if (scope.fields().size() != count) return std::nullopt;
  return std::move(arguments).wrap(expand(binder, scope, definition.value, function.type, call.span));
}

}  // namespace tidepool::sql
