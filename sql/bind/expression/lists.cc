// The typing rules of lists.
#include "sql/bind/expression/lists.h"

#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/expressions.h"

namespace tidepool::sql {
namespace {

// An array's elements are compared one by one, as those of `in (...)` are.
Bound test_array_membership(Binder& binder, Expr subject, Expr array, Span span) {
  SharedValues shared(binder);
  const Expr whole = shared.share(std::move(array), "array");
  if (!binder.environment.spend(whole.type.length, span)) return std::nullopt;
  std::vector<Expr> operands = operands_of(std::move(subject));
  for (std::uint32_t i = 0; i < whole.type.length; ++i) {
    operands.push_back({ElementRead{}, nullable_if(whole.type.nullable, *whole.type.element),
                        operands_of(whole, make_integer({false, i}, kLong, span)), whole.span});
  }
  return std::move(shared).wrap(make_comparison(binder, Operation::in_list, std::move(operands), span));
}

}  // namespace

Bound bind_list(Binder& binder, const syntax::Expr& expr, const Hint& hint, std::string_view user) {
  Bound value = binder.bind(expr, hint && hint->is_list() ? hint : Hint());
  if (!value) return std::nullopt;
  if (value->type.element == nullptr) return refuse_operand(binder, user, *value, "a list");
  const Type list = Type::list_of(*value->type.element);
  return cast_value(*std::move(value), list);
}

Bound bind_list_function(Binder& binder, const OperationInfo& function, const syntax::Expr& call,
                         const Hint& hint) {
  Bound list = bind_list(binder, call.operands[0], hint, quote(function.name));
  if (!list) return std::nullopt;
  const Type type = list->type;
  const bool takes_element =
      function.operation == Operation::append || function.operation == Operation::remove;
  std::vector<Expr> operands = operands_of(*std::move(list));
  for (const syntax::Expr& operand : std::span(call.operands).subspan(1)) {
    if (Bound value = binder.bind_as(operand, takes_element ? *type.element : kLong))
      operands.push_back(*std::move(value));
  }
  if (operands.size() != call.operands.size()) return std::nullopt;
  if (function.operation == Operation::remove_at)
    operands = indexing_operands(binder, std::move(operands[0]), std::move(operands[1]));
  return Expr{function.operation, type, std::move(operands), call.span};
}

Bound bind_membership(Binder& binder, const syntax::Expr& expr) {
  // A parameter whose type is yet to be inferred becomes a list of what it is searched for.
  const bool is_open = freedom_of(binder, expr.operands[1]) == Freedom::open;
  Bound subject = is_open ? binder.bind(expr.operands[0]) : std::nullopt;
  if (is_open && !subject) return std::nullopt;
  const bool has_hint = is_open && !subject->type.is_unbounded();
  Bound whole =
      binder.bind(expr.operands[1], has_hint ? Hint(Type::list_of(subject->type.without_null())) : Hint());
  if (!whole) return std::nullopt;
  if (whole->type.element == nullptr)
    return refuse_operand(binder, "`in`", *whole, "a list, an array, or values in brackets");
  const Type element = *whole->type.element;
  if (!is_open) subject = binder.bind_beside(element, expr.operands[0]);
  if (!subject) return std::nullopt;
  if (!whole->type.is_list())
    return test_array_membership(binder, *std::move(subject), *std::move(whole), expr.span);

  const std::array<Expr, 2> compared = {Expr{Literal{}, subject->type}, Expr{Literal{}, element}};
  const std::optional<Type> type = find_common_type(binder, compared, "`in`", expr.span);
  if (!type) return std::nullopt;
  widen_all(binder, {&*subject, 1}, *type);
  Expr test = make_operation(Operation::member_of, kBool, operands_of(*std::move(subject), *std::move(whole)),
                             expr.span);
  test.type.nullable |= element.nullable;
  return test;
}

Bound join_lists(Binder& binder, std::vector<Expr> operands, Span span) {
  for (const Expr& operand : operands) {
    if (operand.type.element != nullptr) continue;
    return binder.environment.fail(
        Problem::invalid_operands, operand.span,
        concat("`+` joins two lists, but this is ", binder.environment.spell(operand.type)),
        "to add one element, write `append(list, value)`");
  }
  const std::optional<Type> type = find_common_type(binder, operands, "`+`", span);
  if (!type) return std::nullopt;
  widen_all(binder, operands, *type);
  return make_operation(Operation::concatenate, *type, std::move(operands), span);
}

std::vector<Expr> indexing_operands(const Binder& binder, Expr whole, Expr position) {
  std::vector<Expr> operands = operands_of(std::move(whole), std::move(position));
  const auto* read = operands[0].type.is_list() ? std::get_if<ColumnRead>(&operands[0].node) : nullptr;
  if (read == nullptr || binder.context == Context::index_filter) return operands;
  const TableInfo& table = binder.environment.table(binder.routine.symbols.aliases[read->alias].table);
  if (table.id_column) {
    Expr id{ColumnRead{read->alias, *table.id_column},
            nullable_if(operands[0].type.nullable, table.columns[*table.id_column].type),
            {},
            operands[0].span};
    operands.push_back(std::move(id));
  }
  return operands;
}

}  // namespace tidepool::sql
