// Builds and inspects bound expressions.
#include "sql/bind/expression/build.h"

#include <algorithm>

namespace tidepool::sql {
namespace {

Expr make_cast(Expr expr, Type type, bool checked) {
  const Span span = expr.span;
  return {Cast{checked}, std::move(type), operands_of(std::move(expr)), span};
}

void collect_conjuncts(Expr& predicate, std::vector<Expr>& terms) {
  if (!is_operation(predicate, Operation::logical_and)) return terms.push_back(std::move(predicate));
  for (Expr& operand : predicate.operands) collect_conjuncts(operand, terms);
}

// Halving keeps the tree as shallow as the text was.
Expr join_conjuncts(std::vector<Expr>& terms, std::size_t begin, std::size_t end) {
  if (end - begin == 1) return std::move(terms[begin]);
  const std::size_t middle = (begin + end + 1) / 2;
  const Span span{terms[begin].span.file, terms[begin].span.begin, terms[end - 1].span.end};
  return make_operation(Operation::logical_and, kBool,
                        operands_of(join_conjuncts(terms, begin, middle), join_conjuncts(terms, middle, end)),
                        span);
}

}  // namespace

Expr make_operation(Operation operation, const Type& type, std::vector<Expr> operands, Span span) {
  const bool nullable = std::any_of(operands.begin(), operands.end(),
                                    [](const Expr& operand) { return operand.type.nullable; });
  return {operation, type.with_null(nullable), std::move(operands), span};
}

Expr chain(Operation operation, const Type& type, std::vector<Expr> operands, Span span) {
  Expr result = std::move(operands[0]);
  for (std::size_t i = 1; i < operands.size(); ++i)
    result = make_operation(operation, type, operands_of(std::move(result), std::move(operands[i])), span);
  return result;
}

Expr text_of(Expr scalar) {
  const Span span = scalar.span;
  return scalar.type.is_text()
             ? std::move(scalar)
             : make_operation(Operation::to_text, kString, operands_of(std::move(scalar)), span);
}

Expr make_null_test(Expr subject) {
  const Span span = subject.span;
  return {Operation::is_null, kBool, operands_of(std::move(subject)), span};
}

Expr make_integer(WholeNumber number, const Type& type, Span span) {
  if (type.is_unsigned()) return {Literal{number.bits()}, type.without_null(), {}, span};
  return {Literal{static_cast<std::int64_t>(number.bits())}, type.without_null(), {}, span};
}

std::optional<WholeNumber> integer_value(const Expr& expr) {
  const auto* literal = std::get_if<Literal>(&expr.node);
  if (literal == nullptr || !expr.type.is_integer()) return std::nullopt;
  if (const auto* value = std::get_if<std::uint64_t>(&literal->value)) return WholeNumber{false, *value};
  const auto* value = std::get_if<std::int64_t>(&literal->value);
  if (value == nullptr) return std::nullopt;
  const auto bits = static_cast<std::uint64_t>(*value);
  return WholeNumber{*value < 0, *value < 0 ? 0 - bits : bits};
}

bool is_null_literal(const Expr& expr) {
  const auto* literal = std::get_if<Literal>(&expr.node);
  return literal != nullptr && std::holds_alternative<std::monostate>(literal->value);
}

Expr cast_value(Expr expr, const Type& type, bool checked) {
  Type target = type.with_null(expr.type.nullable);
  if (expr.type == target) return expr;
  if (is_null_literal(expr)) return {Literal{}, std::move(target), {}, expr.span};
  const std::optional<WholeNumber> number = integer_value(expr);
  if (number && type.is_integer() && fits(*number, type)) return make_integer(*number, type, expr.span);
  return make_cast(std::move(expr), std::move(target), checked);
}

Expr cast_exactly(Expr expr, const Type& type, bool checked) {
  Expr value = cast_value(std::move(expr), type, checked);
  return value.type == type ? std::move(value) : make_cast(std::move(value), type, false);
}

std::optional<Expr> all_of(std::vector<Expr> terms) {
  if (terms.empty()) return std::nullopt;
  return join_conjuncts(terms, 0, terms.size());
}

std::vector<Expr> conjuncts_of(Expr predicate) {
  std::vector<Expr> terms;
  collect_conjuncts(predicate, terms);
  return terms;
}

bool is_operation(const Expr& expr, Operation operation) {
  const auto* found = std::get_if<Operation>(&expr.node);
  return found != nullptr && *found == operation;
}

const Expr& root_of(const Expr& expr) {
  const bool is_part =
      std::holds_alternative<FieldRead>(expr.node) || std::holds_alternative<ElementRead>(expr.node);
  return is_part ? root_of(expr.operands[0]) : expr;
}

bool uses_alias(const Expr& expr, AliasId alias) {
  bool found = false;
  for_each_node(expr, [&](const Expr& node) {
    if (const auto* read = std::get_if<ColumnRead>(&node.node)) found |= read->alias == alias;
    if (const auto* handle = std::get_if<HandleOf>(&node.node)) found |= handle->alias == alias;
  });
  return found;
}

}  // namespace tidepool::sql
