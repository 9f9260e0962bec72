// Binds the operands of each operator, in the way that gives its literals their types.
#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/expressions.h"
#include "sql/bind/expression/lists.h"
#include "sql/bind/sql/functions.h"

namespace tidepool::sql {
namespace {

bool is_null_keyword(const syntax::Expr& expr) {
  const auto* keyword = expr.as<syntax::Keyword>();
  return keyword != nullptr && *keyword == syntax::Keyword::null;
}

Bound bind_arithmetic(Binder& binder, Operation operation, const syntax::Expr& expr, const Hint& hint) {
  // `1 / 2` is an integer division wherever it stands.
  const bool stays_whole =
      hint && hint->is_number() && !hint->is_integer() && freedom_of(binder, expr) == Freedom::literal;
  std::optional<std::vector<Expr>> operands =
      binder.bind_together(expr.operands, stays_whole ? Hint() : hint);
  if (!operands) return std::nullopt;
  return (binder.environment.is_sql ? make_sql_arithmetic : make_arithmetic)(binder, operation,
                                                                             *std::move(operands), expr.span);
}

Bound bind_shift(Binder& binder, Operation operation, const syntax::Expr& expr, const Hint& hint) {
  if (binder.environment.is_sql) return bind_sql_shift(binder, operation, expr);
  Bound value = binder.bind(expr.operands[0], hint && hint->is_integer() ? hint : Hint());
  Bound count = binder.bind(expr.operands[1], kInt);
  if (!value || !count) return std::nullopt;
  return make_arithmetic(binder, operation, operands_of(*std::move(value), *std::move(count)), expr.span);
}

Bound bind_comparison(Binder& binder, Operation operation, const syntax::Expr& expr) {
  std::optional<std::vector<Expr>> operands = binder.bind_together(expr.operands, {});
  if (!operands) return std::nullopt;
  if (operands->size() == 1) return Expr{Literal{false}, kBool, {}, expr.span};  // `x in ()`
  const bool is_equality = operation == Operation::equal || operation == Operation::not_equal;
  if (!is_equality || binder.environment.is_sql ||
      !(is_null_keyword(expr.operands[0]) || is_null_keyword(expr.operands[1]))) {
    return make_comparison(binder, operation, *std::move(operands), expr.span);
  }
  Expr& subject = (*operands)[is_null_keyword(expr.operands[0]) ? 1 : 0];
  Expr test{Operation::is_null, kBool, operands_of(std::move(subject)), expr.span};
  if (operation == Operation::equal) return test;
  return make_operation(Operation::logical_not, kBool, operands_of(std::move(test)), expr.span);
}

Bound bind_logic(Binder& binder, Operation operation, const syntax::Expr& expr) {
  std::vector<Expr> operands;
  for (const syntax::Expr& operand : expr.operands) {
    Bound value = binder.bind_predicate(operand);
    // The parts that stand for one test of row values would each say the same.
    if (!value && operand.span.begin == expr.operands.back().span.begin) break;
    if (value) operands.push_back(*std::move(value));
  }
  if (operands.size() != expr.operands.size()) return std::nullopt;
  return make_operation(operation, kBool, std::move(operands), expr.span);
}

Bound bind_null_test(Binder& binder, const syntax::Expr& expr) {
  Bound subject = binder.bind(expr.operands[0]);
  return subject ? Bound(make_null_test(*std::move(subject))) : std::nullopt;
}

// `like`, and SQL's `||`.
Bound bind_text_operator(Binder& binder, Operation operation, const syntax::Expr& expr) {
  const bool is_like = operation == Operation::like;
  std::vector<Expr> operands;
  for (const syntax::Expr& written : expr.operands) {
    Bound operand = binder.bind(written, kString);
    if (operand && !is_like) operand = sql_text_of(*std::move(operand));
    if (operand && !operand->type.is_text())
      operand =
          refuse_operand(binder, is_like ? "`like`" : "`||`", *operand, is_like ? "text" : "text or numbers");
    if (!operand) return std::nullopt;
    operands.push_back(*std::move(operand));
  }
  return make_operation(operation, is_like ? kBool : kString, std::move(operands), expr.span);
}

Bound bind_coalesce(Binder& binder, const syntax::Expr& expr, const Hint& hint) {
  std::optional<std::vector<Expr>> operands = binder.bind_together(expr.operands, hint);
  const std::optional<Type> type =
      operands ? find_common_type(binder, *operands, "`??`", expr.span) : std::nullopt;
  if (!type) return std::nullopt;
  if (type->kind == TypeKind::handle) {
    return binder.environment.fail(Problem::invalid_operands, expr.span,
                                   "`??` does not apply to handles, which are never null",
                                   "write `a != none ? a : b`");
  }
  widen_all(binder, *operands, *type);
  if (!operands->front().type.nullable) return std::move(operands->front());
  const bool nullable = operands->back().type.nullable;
  return Expr{Operation::coalesce, type->with_null(nullable), *std::move(operands), expr.span};
}

Bound bind_conditional(Binder& binder, const syntax::Expr& expr, const Hint& hint) {
  Bound condition = binder.bind_predicate(expr.operands[0]);
  std::optional<std::vector<Expr>> choices = binder.bind_together(std::span(expr.operands).subspan(1), hint);
  std::optional<Type> type = choices ? find_common_type(binder, *choices, "`?:`", expr.span) : std::nullopt;
  if (!condition || !type) return std::nullopt;
  widen_all(binder, *choices, *type);
  type->nullable = choices->front().type.nullable || choices->back().type.nullable;
  return Expr{Operation::conditional, *type,
              operands_of(*std::move(condition), cast_exactly(std::move(choices->front()), *type),
                          cast_exactly(std::move(choices->back()), *type)),
              expr.span};
}

}  // namespace

Bound bind_node(Binder& binder, Operation operation, const syntax::Expr& expr, const Hint& hint) {
  switch (operation) {
    case Operation::shift_left:
    case Operation::shift_right: return bind_shift(binder, operation, expr, hint);
    case Operation::equal:
    case Operation::not_equal:
    case Operation::less:
    case Operation::less_equal:
    case Operation::greater:
    case Operation::greater_equal:
    case Operation::in_list: return bind_comparison(binder, operation, expr);
    case Operation::logical_and:
    case Operation::logical_or:
    case Operation::logical_not: return bind_logic(binder, operation, expr);
    case Operation::member_of: return bind_membership(binder, expr);
    case Operation::is_null: return bind_null_test(binder, expr);
    case Operation::like:
    case Operation::concatenate: return bind_text_operator(binder, operation, expr);
    case Operation::coalesce: return bind_coalesce(binder, expr, hint);
    case Operation::conditional: return bind_conditional(binder, expr, hint);
    default: return bind_arithmetic(binder, operation, expr, hint);
  }
}

Bound bind_node(Binder& binder, const syntax::Between&, const syntax::Expr& expr, const Hint&) {
  std::optional<std::vector<Expr>> operands = binder.bind_together(expr.operands, {});
  if (!operands) return std::nullopt;
  SharedValues shared(binder);
  const Expr subject = shared.share(std::move((*operands)[0]), "subject");
  Bound low = make_comparison(binder, Operation::greater_equal,
                              operands_of(subject, std::move((*operands)[1])), expr.span);
  Bound high = low ? make_comparison(binder, Operation::less_equal,
                                     operands_of(subject, std::move((*operands)[2])), expr.span)
                   : std::nullopt;
  if (!high) return std::nullopt;
  return std::move(shared).wrap(make_operation(Operation::logical_and, kBool,
                                               operands_of(*std::move(low), *std::move(high)), expr.span));
}

}  // namespace tidepool::sql
