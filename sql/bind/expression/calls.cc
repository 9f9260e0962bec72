// Binds calls, with one function for each family of built-ins.
#include <algorithm>

#include "sql/bind/expression/aggregates.h"
#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/expressions.h"
#include "sql/bind/expression/inlining.h"
#include "sql/bind/expression/lists.h"
#include "sql/bind/expression/maths.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/expression/overloads.h"
#include "sql/bind/expression/windows.h"
#include "sql/bind/schema/tracking.h"
#include "sql/bind/sql/functions.h"
#include "sql/parse/lexer.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

struct CallSite {
  Binder& binder;
  const OperationInfo& function;
  const syntax::Expr& expr;
  const Hint& hint;
};

// Arguments of the types in the signature, any of which may be null. Text of either kind stays as it is.
std::optional<std::vector<Expr>> bind_arguments(const CallSite& call) {
  std::vector<Expr> operands;
  for (std::size_t i = 0; i < call.expr.operands.size(); ++i) {
    const Type type{.kind = call.function.signature[i + 1]};
    Bound value = call.binder.bind(call.expr.operands[i], type);
    if (value && !(type.is_text() && value->type.is_text()))
      value = convert_keeping_null(call.binder, *std::move(value), type);
    if (value) operands.push_back(*std::move(value));
  }
  if (operands.size() != call.expr.operands.size()) return std::nullopt;
  return operands;
}

Bound bind_fixed(const CallSite& call) {
  const std::size_t given = call.expr.operands.size();
  if (given != call.function.least && given != call.function.most) {
    return call.binder.environment.fail(Problem::wrong_arguments, call.expr.span,
                                        concat(quote(call.function.name), " takes ", call.function.least,
                                               " or ", call.function.most, " arguments, not ", given));
  }
  std::optional<std::vector<Expr>> operands = bind_arguments(call);
  if (!operands) return std::nullopt;
  return make_operation(call.function.operation, {.kind = call.function.signature[0]}, *std::move(operands),
                        call.expr.span);
}

// Binds each argument with `hint`, and refuses those that are not `wanted`.
std::optional<std::vector<Expr>> bind_each(const CallSite& call, const Hint& hint,
                                           bool (*accepts)(const Type&), std::string_view wanted) {
  std::vector<Expr> operands;
  for (const syntax::Expr& operand : call.expr.operands) {
    Bound value = call.binder.bind(operand, hint);
    if (value && !accepts(value->type))
      value = refuse_operand(call.binder, quote(call.function.name), *value, wanted);
    if (value) operands.push_back(*std::move(value));
  }
  if (operands.size() != call.expr.operands.size()) return std::nullopt;
  return operands;
}

Bound bind_length(const CallSite& call) {
  auto operands = bind_each(
      call, kString,
      [](const Type& type) {
        return type.is_text() || type.is_unbounded() || type.kind == TypeKind::array ||
               type.kind == TypeKind::structure;
      },
      "text, binary, an array, a list or a struct of numbers");
  if (operands && operands->front().type.kind == TypeKind::structure)
    return vector_length(call.binder, std::move(operands->front()), call.hint);
  if (operands && operands->front().type.kind == TypeKind::array) {
    const Type array = operands->front().type;
    if (!array.nullable) return make_integer({false, array.length}, kInt, call.expr.span);
    operands->front() = cast_value(std::move(operands->front()), Type::list_of(*array.element));
  }
  return operands ? Bound(make_operation(Operation::length, kInt, *std::move(operands), call.expr.span))
                  : std::nullopt;
}

Bound bind_concat(const CallSite& call) {
  auto operands = bind_each(
      call, kString, [](const Type& type) { return type.is_scalar(); }, "text, numbers and other scalars");
  if (!operands) return std::nullopt;
  for (Expr& operand : *operands) operand = text_of(std::move(operand));
  return chain(Operation::concatenate, kString, *std::move(operands), call.expr.span);
}

Bound bind_handle_part(const CallSite& call) {
  auto operands = bind_each(
      call, {}, [](const Type& type) { return type.kind == TypeKind::handle; }, "a handle");
  if (!operands) return std::nullopt;
  return make_operation(call.function.operation, {.kind = call.function.signature[0]}, *std::move(operands),
                        call.expr.span);
}

Bound bind_hash(const CallSite& call) {
  auto operands = bind_each(
      call, kLong,
      [](const Type& type) {
        return !type.is_float() && !type.is_scaled() && converts_explicitly(type, kUlong);
      },
      "integers");
  if (!operands) return std::nullopt;
  for (Expr& operand : *operands) operand = cast_value(std::move(operand), kUlong);
  return make_operation(Operation::rand_hash, kUint, *std::move(operands), call.expr.span);
}

Bound bind_entity_handle(Binder& binder, const syntax::Expr& call) {
  const std::optional<AliasId> alias = bind_alias(binder, call.operands[0]);
  return alias ? read_handle(binder, *alias, call.span) : std::nullopt;
}

Bound bind_old(Binder& binder, const syntax::Expr& call) {
  if (binder.context != Context::system)
    return binder.environment.fail(Problem::misplaced_function, call.span,
                                   "`old` belongs in the clauses of a system");
  Bound value = binder.bind(call.operands[0]);
  if (!value) return std::nullopt;
  Expr* root = &*value;
  while (root != &root_of(*root)) root = &root->operands[0];
  if (auto* singleton = std::get_if<SingletonRead>(&root->node)) {
    singleton->old = true;
  } else if (auto* read = std::get_if<ColumnRead>(&root->node)) {
    // A system cannot store to the other kinds, so their old values are the current ones.
    const TableKind kind = binder.environment.table(binder.routine.symbols.aliases[read->alias].table).kind;
    read->old = kind == TableKind::ephemeral || kind == TableKind::singleton;
  } else {
    return binder.environment.fail(Problem::wrong_arguments, value->span, "`old` takes a column",
                                   "write it around each column, as in `old(a.x) + old(a.y)`");
  }
  return value;
}

// These look like calls of one argument, but choose what is read and compute nothing.
struct SpecialForm {
  std::string_view name;
  Bound (*bind)(Binder&, const syntax::Expr&);
};

constexpr SpecialForm kSpecialForms[] = {{"entity_handle", bind_entity_handle}, {"old", bind_old}};

const OperationInfo* find_built_in(std::string_view name) {
  for (const OperationInfo& function : all_operations()) {
    if (function.notation == Notation::call && function.family != Family::implied && function.name == name)
      return &function;
  }
  return nullptr;
}

bool computes_with_numbers(Family family) {
  return family == Family::numbers || family == Family::fractions || family == Family::floats;
}

Bound refuse_unknown_function(Environment& environment, const syntax::Name& name) {
  const auto refuse = [&](std::string help) {
    return environment.fail(Problem::unknown_function, name.span,
                            concat("there is no function ", quote(name.text)), std::move(help));
  };
  if (name.text == "now")
    return refuse("a command has the time of day as `@now`, and a system counts time by `@frame` and `@dt`");
  if (const Entity* routine = environment.find_routine(name.text);
      routine != nullptr && routine->kind != Entity::Kind::system) {
    return refuse(
        routine->kind == Entity::Kind::query
            ? concat("a query is a source, as in `(from ", name.text, "(...) a | select a.x)`")
            : concat("it has effects, so it is a step of its own, as in `let x = ", name.text, "(...)`"));
  }
  Suggestion suggestion = environment.suggest(name.text, {Entity::Kind::function});
  for (const OperationInfo& function : all_operations()) {
    if (function.notation == Notation::call && function.family != Family::implied)
      suggestion.consider(function.name);
  }
  return refuse(suggestion.among(kSpecialForms).among(all_aggregates()).among(all_formulas()).help());
}

}  // namespace

bool is_built_in_function(std::string_view name) {
  return find_built_in(name) != nullptr || find_formula(name) != nullptr || find_aggregate(name) != nullptr ||
         find_window_function(name) != nullptr ||
         std::ranges::count(kSpecialForms, name, &SpecialForm::name) != 0;
}

bool is_maths_function(std::string_view name) {
  const OperationInfo* function = find_built_in(name);
  const Formula* formula = find_formula(name);
  return function != nullptr ? computes_with_numbers(function->family)
                             : formula != nullptr && !formula->is_of_vectors;
}

Bound bind_built_in(Binder& binder, const OperationInfo& function, const syntax::Expr& expr,
                    const Hint& hint) {
  if (!check_argument_count(binder.environment, expr, function.least, function.most)) return std::nullopt;
  // Each argument past the second may lengthen a chain by one level.
  const Environment::Nested nested(binder.environment, expr.span,
                                   std::max<std::size_t>(expr.operands.size(), 2) - 2);
  const CallSite call{binder, function, expr, hint};
  if (computes_with_numbers(function.family)) return bind_maths(binder, function, expr, hint);
  switch (function.family) {
    case Family::joined_text: return bind_concat(call);
    case Family::length: return bind_length(call);
    case Family::list: return bind_list_function(binder, function, expr, hint);
    case Family::handle_part: return bind_handle_part(call);
    case Family::hash: return bind_hash(call);
    case Family::tracking: return bind_mark(binder, function.operation, function.name, expr);
    default: return bind_fixed(call);
  }
}

Bound bind_node(Binder& binder, const syntax::Call& call, const syntax::Expr& expr, const Hint& hint) {
  Environment& environment = binder.environment;
  const syntax::Name& name = call.function;
  const Entity* entity = environment.find(name.text);
  const std::string spelled = environment.is_sql ? fold_case(name.text) : name.text;
  const OperationInfo* function = find_built_in(spelled);
  // `min` and `max` aggregate one argument and compare several.
  const AggregateInfo* aggregate =
      function == nullptr || expr.operands.size() == 1 ? find_aggregate(environment, spelled) : nullptr;
  const WindowInfo* window = spelled == kNtile.name && call.over ? &kNtile : find_window_function(spelled);
  if ((call.distinct && aggregate == nullptr) || (call.over && aggregate == nullptr && window == nullptr)) {
    return environment.refuse(
        name.span, concat(quote(name.text), call.over ? " as a window function" : " with DISTINCT"));
  }
  const Formula* formula = find_formula(spelled);
  // An aggregate's argument is of other rows than a function's, so where one may stand it comes first.
  if (entity != nullptr && entity->kind == Entity::Kind::function && window != &kNtile &&
      (aggregate == nullptr || binder.aggregation == nullptr)) {
    const bool has_built_in = (function != nullptr && function->family != Family::tracking) ||
                              formula != nullptr || aggregate != nullptr;
    const std::optional<const Entity*> chosen = choose_overload(binder, *entity, expr, has_built_in);
    if (!chosen) return std::nullopt;
    if (*chosen != nullptr) return inline_function(binder, **chosen, expr);
  }
  if (entity != nullptr && entity->kind == Entity::Kind::broken) return std::nullopt;
  if (window != nullptr) return bind_window_call(binder, *window, expr);
  if (aggregate != nullptr)
    return is_running(binder, call) ? bind_running_aggregate(binder, *aggregate, expr)
                                    : bind_aggregate_call(binder, *aggregate, expr);
  if (const SqlFunction* own = environment.is_sql ? find_sql_function(spelled) : nullptr)
    return bind_sql_function(binder, *own, expr, hint);
  if (function != nullptr) return bind_built_in(binder, *function, expr, hint);
  if (formula != nullptr) return bind_formula(binder, *formula, expr, hint);
  for (const SpecialForm& form : kSpecialForms) {
    if (form.name == spelled)
      return check_argument_count(environment, expr, 1, 1) ? form.bind(binder, expr) : std::nullopt;
  }
  return refuse_unknown_function(environment, name);
}

}  // namespace tidepool::sql
