// Small constructors and walks for bound expressions. Nothing here checks or reports.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "sql/bind/expression/type_rules.h"
#include "sql/bound_expr.h"

namespace tidepool::sql {

/// An expression, or nothing after an error.
using Bound = std::optional<Expr>;

/// A vector of moved expressions, which a braced list would copy.
template <class... Exprs>
std::vector<Expr> operands_of(Exprs... exprs) {
  std::vector<Expr> operands;
  operands.reserve(sizeof...(exprs));
  (operands.push_back(std::move(exprs)), ...);
  return operands;
}

/// An operation whose result is `type`, and is null when an operand is.
Expr make_operation(Operation operation, const Type& type, std::vector<Expr> operands, Span span);

/// Applies an operation of two operands to any number of them, from the left.
Expr chain(Operation operation, const Type& type, std::vector<Expr> operands, Span span);
/// A scalar as text.
Expr text_of(Expr scalar);
Expr make_null_test(Expr subject);
/// `number` must fit `type`, an integer or an enum.
Expr make_integer(WholeNumber number, const Type& type, Span span);
/// The value of an integer literal.
std::optional<WholeNumber> integer_value(const Expr& expr);
bool is_null_literal(const Expr& expr);

/// `expr` as a `type`, nullable if `expr` is. It adds no node where none is needed.
Expr cast_value(Expr expr, const Type& type, bool checked = false);
/// The same, and then in the nullable form if `type` is.
Expr cast_exactly(Expr expr, const Type& type, bool checked = false);

/// The conjunction of `terms`, or nothing if there are none.
std::optional<Expr> all_of(std::vector<Expr> terms);
/// The terms of a chain of `&&`.
std::vector<Expr> conjuncts_of(Expr predicate);

bool is_operation(const Expr& expr, Operation operation);
/// What the field and element reads of `expr` start from.
const Expr& root_of(const Expr& expr);
/// Whether `expr` reads the row of `alias`. It does not look into subqueries.
bool uses_alias(const Expr& expr, AliasId alias);

/// Calls `visit` for `expr` and everything under it, apart from the pipelines of subqueries.
template <class Tree, class Visit>
void for_each_node(Tree& expr, const Visit& visit) {
  visit(expr);
  for (auto& operand : expr.operands) for_each_node(operand, visit);
}

}  // namespace tidepool::sql
