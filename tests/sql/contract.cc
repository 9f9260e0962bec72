// The typing rule of each node, written apart from the binder's.
#include "tests/sql/contract.h"

#include <algorithm>

#include "sql/bound.h"

namespace tidepool::sql::testing {
namespace {

bool is_one_type(const Type& a, const Type& b) {
  return a.without_null() == b.without_null() || (a.is_text() && b.is_text());
}

bool all_are(const Expr& expr, const Type& type) {
  return std::all_of(expr.operands.begin(), expr.operands.end(),
                     [&](const Expr& operand) { return is_one_type(operand.type, type); });
}

bool is_wide_number(const Type& type) { return type.is_number() && type.kind >= TypeKind::int32; }

bool operation_holds(Operation operation, const Expr& expr) {
  const std::vector<Expr>& operands = expr.operands;
  const Type& type = expr.type;
  if (operation == Operation::is_null) return type == Type{.kind = TypeKind::boolean};
  if (operation == Operation::coalesce)
    return all_are(expr, type) && type.nullable == operands[1].type.nullable;
  if (operation == Operation::conditional) return operands[1].type == type && operands[2].type == type;
  if (type.nullable != std::any_of(operands.begin(), operands.end(),
                                   [](const Expr& operand) { return operand.type.nullable; }))
    return false;
  const Family family = family_of(operation);
  if (type.kind == TypeKind::datetime || type.kind == TypeKind::timespan)
    return family == Family::arithmetic && operation != Operation::remainder;
  switch (family) {
    case Family::arithmetic:
    case Family::numbers:
    case Family::fractions: return is_wide_number(type) && all_are(expr, type);
    case Family::bitwise: return type.is_integer() && is_wide_number(type) && all_are(expr, type);
    case Family::equality:
    case Family::ordering:
    case Family::logic: return type.kind == TypeKind::boolean && all_are(expr, operands[0].type);
    case Family::floats: return is_wide_number(type) && !type.is_integer() && all_are(expr, type);
    case Family::pattern:
    case Family::joined_text: return operands[0].type.is_text();
    default: return family != Family::fixed || !type.is_text() || operands[0].type.is_text();
  }
}

bool literal_holds(const Literal& literal, const Type& type) {
  if (type.nullable) return std::holds_alternative<std::monostate>(literal.value);
  if (type.kind == TypeKind::boolean) return std::holds_alternative<bool>(literal.value);
  if (type.is_float()) return std::holds_alternative<double>(literal.value);
  if (type.is_unsigned() || type.kind == TypeKind::handle)
    return std::holds_alternative<std::uint64_t>(literal.value);
  if (type.is_text() || type.kind == TypeKind::binary || type.kind == TypeKind::guid)
    return std::holds_alternative<std::string>(literal.value);
  return std::holds_alternative<std::int64_t>(literal.value);
}

bool compose_holds(const Catalog& catalog, const Expr& expr) {
  const Type& type = expr.type;
  const bool is_array = type.kind == TypeKind::array;
  if (type.nullable ||
      expr.operands.size() != (is_array ? type.length : catalog.structs[type.target].fields.size()))
    return false;
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    if (expr.operands[i].type != (is_array ? *type.element : catalog.structs[type.target].fields[i].type))
      return false;
  }
  return true;
}

}  // namespace

bool keeps_contract(const Catalog& catalog, const Symbols& symbols, const Expr& expr) {
  const Expr::Node& node = expr.node;
  if (expr.type.kind == TypeKind::handle && expr.type.nullable) return false;
  if (const auto* operation = std::get_if<Operation>(&node)) return operation_holds(*operation, expr);
  if (const auto* literal = std::get_if<Literal>(&node)) return literal_holds(*literal, expr.type);
  if (const auto* read = std::get_if<VariableRead>(&node))
    return symbols.variables.at(read->variable).type == expr.type;
  if (const auto* read = std::get_if<ColumnRead>(&node)) {
    const Type& declared =
        catalog.tables[symbols.aliases.at(read->alias).table].columns.at(read->column).type;
    return expr.type == declared || expr.type == declared.with_null();
  }
  if (const auto* let = std::get_if<Let>(&node))
    return symbols.variables.at(let->variable).type == expr.operands[0].type &&
           expr.operands[1].type == expr.type;
  if (std::holds_alternative<Compose>(node)) return compose_holds(catalog, expr);
  if (std::holds_alternative<ElementRead>(node))
    return expr.operands[1].type == Type{.kind = TypeKind::int64};
  if (std::holds_alternative<Cast>(node))
    return expr.operands[0].type != expr.type && expr.type.nullable >= expr.operands[0].type.nullable;
  const auto* subquery = std::get_if<Subquery>(&node);
  if (subquery != nullptr && subquery->kind == Subquery::Kind::record)
    return subquery->pipeline->outputs.size() == subquery->variables.size();
  return subquery == nullptr ||
         subquery->pipeline->outputs.size() == (subquery->kind == Subquery::Kind::exists ? 0 : 1);
}

}  // namespace tidepool::sql::testing
