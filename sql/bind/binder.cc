// Dispatches on the kind of an expression, and decides which type each literal takes.
#include "sql/bind/binder.h"

#include <algorithm>

#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/expressions.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/schema/types.h"
#include "sql/bind/sql/terms.h"

namespace tidepool::sql {
namespace {

constexpr std::size_t kLongestCopiedText = 64;

Freedom least_freedom(const Binder& binder, std::span<const syntax::Expr> exprs) {
  Freedom least = Freedom::open;
  for (const syntax::Expr& expr : exprs) {
    if (least != Freedom::typed) least = std::min(least, freedom_of(binder, expr));
  }
  return least;
}

// The first number in a struct that is an integer, or the first that is not.
Hint first_leaf(const Catalog& catalog, const Type& type, bool integer) {
  if (type.kind != TypeKind::structure)
    return type.is_number() && type.is_integer() == integer ? Hint(type) : std::nullopt;
  for (const StructInfo::Field& field : catalog.structs[type.target].fields) {
    if (Hint leaf = first_leaf(catalog, field.type, integer)) return leaf;
  }
  return std::nullopt;
}

// The hint for an operand, given the type of the other operands and the hint for the whole operation.
Hint operand_hint(const Catalog& catalog, Freedom freedom, const Hint& others, const Hint& outer) {
  const bool wants_fraction = freedom == Freedom::typed || freedom == Freedom::real;
  const Hint& hint = !others || (wants_fraction && others->is_integer()) ? outer : others;
  if (!hint || hint->kind != TypeKind::structure || freedom == Freedom::open) return hint;
  const Hint whole = wants_fraction ? std::nullopt : first_leaf(catalog, *hint, true);
  return whole ? whole : first_leaf(catalog, *hint, false);
}

}  // namespace

bool is_cheap(const Expr& expr) {
  if (const auto* literal = std::get_if<Literal>(&expr.node)) {
    const auto* text = std::get_if<std::string>(&literal->value);
    return text == nullptr || text->size() <= kLongestCopiedText;
  }
  const Expr* root = &expr;
  while (std::holds_alternative<FieldRead>(root->node)) root = &root->operands[0];
  return root->operands.empty() && !std::holds_alternative<Subquery>(root->node);
}

Freedom freedom_of(const Binder& binder, const syntax::Expr& expr) {
  if (const auto* number = expr.as<syntax::Number>())
    return number->is_real ? Freedom::real : Freedom::literal;
  if (expr.as<syntax::Text>() || expr.as<syntax::ArrayLiteral>()) return Freedom::literal;
  if (const auto* keyword = expr.as<syntax::Keyword>()) {
    return *keyword == syntax::Keyword::null || *keyword == syntax::Keyword::none ? Freedom::open
                                                                                  : Freedom::typed;
  }
  if (is_pi(binder, expr)) return Freedom::real;
  if (const auto* parameter = expr.as<syntax::Parameter>())
    return is_inferred(binder, parameter->name) ? Freedom::open : Freedom::typed;
  if (const auto* call = expr.as<syntax::Call>();
      call != nullptr && is_maths_function(call->function.text) && !expr.operands.empty()) {
    return std::min(Freedom::real, least_freedom(binder, expr.operands));
  }
  const auto* operation = expr.as<Operation>();
  if (operation == nullptr) return Freedom::typed;
  if (*operation == Operation::conditional) return least_freedom(binder, std::span(expr.operands).subspan(1));
  const Family family = family_of(*operation);
  return family == Family::arithmetic || family == Family::bitwise ? least_freedom(binder, expr.operands)
                                                                   : Freedom::typed;
}

Arithmetic Binder::arithmetic() const {
  const bool checked = environment.is_sql || context == Context::query || context == Context::command ||
                       context == Context::index_filter;
  return checked ? Arithmetic::checked : Arithmetic::wrapping;
}

Bound Binder::bind(const syntax::Expr& expr, const Hint& hint) {
  if (auto early = bound_early.extract(&expr)) return std::move(early.mapped());
  const Environment::Nested nested(environment, expr.span);
  if (!nested || (environment.use_site && !environment.spend(1, expr.span))) return std::nullopt;
  if (aggregation != nullptr && environment.is_sql) {
    for (const auto& [term, key] : aggregation->keys) {
      if (!is_same_term(*term, expr)) continue;
      mention_as(expr, *term);
      return Expr{key.node, key.type, {}, expr.span};
    }
  }
  Bound value = std::visit([&](const auto& node) { return bind_node(*this, node, expr, hint); }, expr.node);
  // The console does not have the text that a definition is in.
  if (value && environment.use_site && !environment.resolve_pending) value->span = *environment.use_site;
  return value;
}

Bound Binder::bind_as(const syntax::Expr& expr, const Type& target) {
  Bound value = bind(expr, target);
  return value ? convert(*this, *std::move(value), target) : std::nullopt;
}

Bound Binder::bind_predicate(const syntax::Expr& expr) {
  Bound value = bind(expr, kBool);
  if (!value || value->type.kind == TypeKind::boolean) return value;
  if (environment.is_sql && value->type.is_number()) {
    return make_comparison(*this, Operation::not_equal,
                           operands_of(*std::move(value), make_integer({}, kInt, expr.span)), expr.span);
  }
  return environment.fail(
      Problem::type_mismatch, expr.span,
      concat("a condition must be a `bool`, but this is ", environment.spell(value->type)),
      value->type.kind == TypeKind::handle ? "compare it: `!= none`"
      : value->type.is_number()            ? "compare it, as in `!= 0`"
                                           : "");
}

std::optional<std::vector<Expr>> Binder::bind_together(std::span<const syntax::Expr> exprs,
                                                       const Hint& hint) {
  std::vector<std::pair<Freedom, std::size_t>> order;
  for (std::size_t i = 0; i < exprs.size(); ++i) order.emplace_back(freedom_of(*this, exprs[i]), i);
  std::sort(order.begin(), order.end());

  std::vector<Expr> values(exprs.size());
  Hint others;
  bool failed = false;
  for (const auto& [freedom, i] : order) {
    // What is left would only complain of having no type to take.
    if (failed && freedom != Freedom::typed) break;
    Bound value = bind(exprs[i], operand_hint(environment.catalog, freedom, others, hint));
    failed |= !value;
    if (!value) continue;
    others = others ? common_type(*others, value->type, arithmetic()).value_or(*others) : value->type;
    values[i] = *std::move(value);
  }
  if (failed) return std::nullopt;
  return values;
}

Bound Binder::bind_beside(const Type& left, const syntax::Expr& expr) {
  return bind(expr, operand_hint(environment.catalog, freedom_of(*this, expr), left, {}));
}

VariableId Binder::add_variable(std::string name, Type type, Span definition) {
  environment.mention(definition, definition, &type);
  routine.symbols.variables.push_back({std::move(name), std::move(type), definition});
  return static_cast<VariableId>(routine.symbols.variables.size() - 1);
}

VariableId Binder::add_variable(const Output& output, Type type) {
  return add_variable(output.name, std::move(type), definition_of(output.value));
}

VariableId Binder::add_parameter(const std::string& name, Type type, Span definition) {
  const VariableId variable = add_variable(name, std::move(type), definition);
  parameters.emplace(name, Field{.name = name, .value = read(variable, {})});
  routine.parameters.push_back(variable);
  return variable;
}

void Binder::declare_parameters(const std::vector<syntax::Field>& declared) {
  for (const syntax::Field& parameter : declared) {
    const syntax::Name& name = parameter.name;
    std::optional<Type> type = resolve_type(environment, parameter.type);
    if (parameters.contains(name.text)) {
      environment.fail(Problem::duplicate_name, name.span,
                       concat("there is already a parameter ", quote(name.text)));
    } else if (context == Context::system && is_frame_value(name.text)) {
      environment.fail(Problem::shadowed_name, name.span,
                       concat("every system already has `@", name.text, '`'), "choose another name");
    } else if (type) {
      add_parameter(name.text, *std::move(type), name.span);
    } else {
      parameters.emplace(name.text, Field{name.text});
    }
    parameters.emplace(concat(&parameter - declared.data() + 1), parameters[name.text]);
  }
}

Expr Binder::read(VariableId variable, Span span) const {
  return {VariableRead{variable}, routine.symbols.variables[variable].type, {}, span};
}

bool Binder::count_step(Span span) {
  return steps_ <= kSteps.most && environment.check_limit(kSteps, ++steps_, span);
}

Expr SharedValues::share(Expr value, std::string name) {
  if (is_cheap(value)) return value;
  const Span span = value.span;
  const VariableId variable = binder_.add_variable(std::move(name), value.type);
  definitions_.push_back({variable, std::move(value)});
  return binder_.read(variable, span);
}

Bound SharedValues::wrap(Bound body) && {
  for (; body && !definitions_.empty(); definitions_.pop_back()) {
    Expr let{Let{definitions_.back().variable}, body->type, {}, body->span};
    let.operands = operands_of(std::move(definitions_.back().value), *std::move(body));
    body = std::move(let);
  }
  return body;
}

}  // namespace tidepool::sql
