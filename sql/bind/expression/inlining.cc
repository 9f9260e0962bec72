// A definition is checked once on its own, and then bound afresh at each use, so that it takes the
// user's arithmetic and variables.
#include "sql/bind/expression/inlining.h"

#include "sql/bind/expression/arguments.h"
#include "sql/bind/expression/names.h"

namespace tidepool::sql {
namespace {

// The user's diagnostics and plans are about its own text.
Bound placed_at(const Environment& environment, Span use, Bound value) {
  if (value && !environment.use_site) for_each_node(*value, [&](Expr& node) { node.span = use; });
  return value;
}

Bound call_host(Binder& binder, const Entity& function, const syntax::Expr& call) {
  const std::string& name = function.declaration->name.text;
  if (binder.context == Context::constant || binder.context == Context::index_filter) {
    return binder.environment.fail(Problem::not_constant, call.span,
                                   concat("the `extern fn` ", quote(name), " cannot be called here"),
                                   "constants, defaults and index filters are computed without the game");
  }
  std::vector<Expr> operands = operands_of(make_integer({false, function.index}, kUint, call.span),
                                           Expr{Literal{name}, kString, {}, call.span},
                                           Expr{Literal{function.location}, kString, {}, call.span});
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    if (Bound value = binder.bind_as(call.operands[i], function.parameters[i].type))
      operands.push_back(*std::move(value));
  }
  if (operands.size() != call.operands.size() + 3) return std::nullopt;
  return Expr{Operation::host_function, *function.type, std::move(operands), call.span};
}

}  // namespace

Expansion::Expansion(Binder& binder, const Entity& definition, Span use)
    : inside_(binder.scope, &scope_),
      site_(binder.environment.use_site, binder.environment.use_site.value_or(use)),
      definition_(binder.environment.expanding, &definition),
      own_language_(binder.environment.is_sql, false),
      no_inference_(binder.infers_parameters, false),
      no_hidden_(binder.sees_hidden, false),
      own_parameters_(binder.parameters, {}),
      no_aggregates_(binder.aggregation, nullptr),
      no_windows_(binder.windows, nullptr),
      no_entries_(binder.common_tables, nullptr),
      no_aliases_(binder.result_columns, {}) {}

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
  const syntax::Expr& body = constant.declaration->as<syntax::Constant>()->value;
  Bound value;
  {
    const Expansion inside(binder, constant, use);
    value = binder.bind_as(body, *constant.type);
  }
  return placed_at(binder.environment, use, std::move(value));
}

Bound bind_function_body(Binder& binder, const Entity& function) {
  const syntax::Function& written = *function.declaration->as<syntax::Function>();
  const Environment::Nested nested(binder.environment, function.declaration->name.span, written.lets.size());
  if (!nested) return std::nullopt;
  SharedValues lets(binder);
  for (const auto& [name, expr] : written.lets) {
    Bound value = binder.bind(expr);
    if (!value || !check_fresh(binder, name)) return std::nullopt;
    binder.environment.mention(name.span, name.span, &value->type);
    binder.scope->add(Field{.name = name.text,
                            .value = lets.share(*std::move(value), name.text),
                            .outranks_columns = true,
                            .definition = name.span});
  }
  return std::move(lets).wrap(function.type ? binder.bind_as(*written.value, *function.type)
                                            : binder.bind(*written.value));
}

Bound inline_function(Binder& binder, const Entity& function, const syntax::Expr& call) {
  Environment& environment = binder.environment;
  const std::size_t known = environment.diagnostics.items().size();
  if (!environment.require(function, call.span)) {
    // Before there are tables, it is checked as a constant would be, which is this call's doing.
    const auto& items = environment.diagnostics.items();
    if (!environment.has_tables && items.size() > known && items.back().problem == Problem::not_constant)
      environment.fail(
          Problem::not_constant, call.span,
          concat(quote(function.declaration->name.text), " cannot be computed without the game"));
    return std::nullopt;
  }
  if (!function.declaration->as<syntax::Function>()->value) return call_host(binder, function, call);
  const std::size_t count = function.parameters.size();
  // Each argument may put a Let around the body and the later arguments.
  const Environment::Nested nested(environment, call.span, count > 0 ? count - 1 : 0);
  if (!nested) return std::nullopt;
  SharedValues shared(binder);
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [type, table] = function.parameters[i];
    if (table) {
      if (const std::optional<AliasId> row = bind_row_argument(binder, call.operands[i], *table))
        arguments.push_back({.row = row});
    } else if (Bound value = binder.bind_as(call.operands[i], type)) {
      arguments.push_back({{.value = shared.share(*std::move(value), parameters_of(function)[i].name.text)}});
    }
  }
  if (arguments.size() != count) return std::nullopt;
  Bound value;
  {
    const Expansion inside(binder, function, call.span);
    declare_arguments(binder, function, std::move(arguments));
    value = bind_function_body(binder, function);
  }
  return std::move(shared).wrap(placed_at(environment, call.span, std::move(value)));
}

}  // namespace tidepool::sql
