// Scalar expressions and cells as C++.
#include "src/compiler/emit/expressions.h"

#include <array>

#include "src/base/strings.h"
#include "src/compiler/emit/names.h"
#include "src/compiler/ir/op_traits.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using loop::Kind;
using loop::Op;

// The C++ operator that means the same, if there is one. Signed integers must wrap, so they get none. Nor do
// narrow ones, which it would widen.
std::string_view infix(const loop::Node& node) {
  const bool is_float = loop::is_float(node.kind);
  if (loop::is_integer(node.kind) && loop::size_of(node.kind) < 4) return "";
  switch (node.op) {
    case Op::add: return is_float ? "+" : "";
    case Op::subtract: return is_float ? "-" : "";
    case Op::multiply: return is_float ? "*" : "";
    case Op::divide: return is_float ? "/" : "";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return "^";
    case Op::equal: return "==";
    case Op::not_equal: return "!=";
    case Op::less: return "<";
    case Op::less_equal: return "<=";
    case Op::greater: return ">";
    case Op::greater_equal: return ">=";
    case Op::logical_and: return "&&";
    case Op::logical_or: return "||";
    default: return "";
  }
}

std::string constant(const Catalog& catalog, const loop::Node& node) {
  if (node.kind == Kind::text)
    return concat("std::string_view(", string_literal(node.text), ", ", node.text.size(), ")");
  std::array<std::byte, 8> cell{};
  detail::store(cell.data(), node.number);
  if (node.kind == Kind::float32) detail::store(cell.data(), static_cast<float>(node.real));
  if (node.kind == Kind::float64) detail::store(cell.data(), node.real);
  const std::string value =
      cpp_value(catalog, loop::type_of(node.kind), reinterpret_cast<const std::uint8_t*>(cell.data()));
  const bool is_plain = !loop::is_integer(node.kind) || node.kind == Kind::uint32 ||
                        (node.kind == Kind::int32 && static_cast<std::int32_t>(node.number) != INT32_MIN);
  return is_plain ? value : concat(cpp_kind(node.kind), "{", value, "}");
}

std::string through_codec(const std::string& codec, const std::string& address, const std::string& value) {
  return concat("Codec<", codec, ">::",
                value.empty() ? concat("read(", address, ")") : concat("write(", address, ", ", value, ")"));
}

}  // namespace

std::string ExprPrinter::text(const loop::Expr& expr) const {
  const loop::Node& node = *expr;
  const auto number = static_cast<std::uint32_t>(node.number);
  if (const std::string_view symbol = infix(node); !symbol.empty()) {
    // A run of one logical operator needs no brackets.
    const bool chains = node.op == Op::logical_and || node.op == Op::logical_or;
    const auto side = [&](const loop::Expr& part) {
      return chains && part->op == node.op ? text(part) : operand(part);
    };
    const std::string left = side(node.operands[0]);
    return concat(left, " ", symbol, " ", side(node.operands[1]));
  }
  constexpr std::array kFrameValues = {"now.dt", "now.fixed_dt", "now.alpha", "now.frame", "now.fixed_tick"};
  switch (node.op) {
    case Op::constant: return constant(locals_.catalog(), node);
    case Op::variable: return locals_.variable(number);
    case Op::load: return load(number, node.cell);
    case Op::found: return concat("static_cast<bool>(", locals_.row(number), ")");
    case Op::row_id: return concat("static_cast<", cpp_kind(node.kind), ">(", locals_.row(number), ".id)");
    case Op::row_handle:
      if (locals_.table_info(number).layout == Layout::aligned)
        return concat("aligned_handle(", locals_.row(number), ")");
      return concat("index_key(", locals_.table_of(number).view, ".handle_of(", locals_.row(number), ".id))");
    case Op::changed:
    case Op::added:
      return concat("world.table(", number,
                    ").changes().has(Mark::", node.op == Op::changed ? "changed" : "added", ", handle_from(",
                    text(node.operands[0]), ").id)");
    case Op::frame: return kFrameValues[number];
    case Op::table_size:
      return concat("static_cast<std::int64_t>(", locals_.table_of(number).table,
                    locals_.row_info(number).including_disabled ? ".size_including_disabled())" : ".size())");
    case Op::clock: return "world.now()";
    case Op::view_failed: return concat("!world.saved(", number, ").status().ok()");
    case Op::parents_first: return locals_.table(number).table + ".has_parents_first()";
    case Op::is_member:
      return concat(locals_.buffer(number).name, ".has_member(", text(node.operands[0]), ")");
    case Op::convert: return concat("op::convert<", cpp_kind(node.kind), ">(", text(node.operands[0]), ")");
    case Op::logical_not: return negated(node.operands[0]);
    case Op::select:
      return concat(operand(node.operands[0]), " ? ", operand(node.operands[1]), " : ",
                    operand(node.operands[2]));
    default: return concat("op::", loop::name_of(node.op), "(", list(node.operands), ")");
  }
}

std::string ExprPrinter::list(const std::vector<loop::Expr>& exprs) const {
  return join_text(exprs, ", ", [this](const loop::Expr& expr) { return text(expr); });
}

std::string ExprPrinter::operand(const loop::Expr& expr) const {
  const bool is_loose = expr->op == Op::select || expr->op == Op::logical_not || !infix(*expr).empty();
  return is_loose ? concat("(", text(expr), ")") : text(expr);
}

std::string ExprPrinter::negated(const loop::Expr& expr) const {
  if (expr->op == Op::logical_not) return text(expr->operands[0]);
  if (expr->op == Op::found) return "!" + locals_.row(static_cast<loop::RowId>(expr->number));
  if (const std::optional<Op> opposite = loop::opposite_ordering(expr->op);
      opposite && !loop::is_float(expr->operands[0]->kind))
    return text(loop::compare(*opposite, expr->operands[0], expr->operands[1]));
  if (expr->op == Op::equal) return text(loop::compare(Op::not_equal, expr->operands[0], expr->operands[1]));
  return "!" + operand(expr);
}

std::string ExprPrinter::extra(const loop::Cell& cell, std::string_view separator) const {
  return cell.extra ? concat(separator, operand(cell.extra)) : "";
}

std::string ExprPrinter::load(loop::RowId row, const loop::Cell& cell) const {
  const loop::Row& info = locals_.row_info(row);
  switch (info.of) {
    case loop::Row::Of::table: {
      const std::string* column = locals_.column(row, cell);
      return concat(locals_.cell(row, cell), "::get(", column != nullptr ? *column + ", " : "",
                    locals_.row(row), extra(cell, ", "), ")");
    }
    case loop::Row::Of::buffer:
      return concat(locals_.row(row), "->", locals_.buffer(info.source).fields[cell.column]);
    case loop::Row::Of::shadow: return in_bytes(locals_.row(row), 0, cell);
    case loop::Row::Of::arguments: break;
  }
  if (locals_.signature().arguments.empty())
    return in_bytes("arguments", locals_.program().arguments.offsets[cell.column], cell);
  return member("arguments", locals_.program().arguments, cell);
}

std::string ExprPrinter::in_bytes(const std::string& bytes, std::uint32_t offset, const loop::Cell& cell,
                                  const std::string& value) const {
  offset += cell.offset;
  return through_codec(codec_of(cell.type),
                       concat(bytes, offset != 0 ? concat(" + ", offset) : "", extra(cell, " + ")), value);
}

std::string ExprPrinter::member(const std::string& object, const loop::Record& record, const loop::Cell& cell,
                                const std::string& value) const {
  const Type& type = record.columns[cell.column].type;
  const std::string name = concat(object, ".", member_names(record)[cell.column]);
  // A member of a plain type is the scalar itself.
  if (!type.nullable && type.kind == loop::type_of(loop::kind_of(cell.type)).kind) {
    return value.empty() ? name : concat(name, " = ", value);
  }
  const std::string bytes = concat("bytes_of(", name, ")");
  if (!type.is_unbounded()) return in_bytes(bytes, 0, cell, value);
  // The member is a standard view, whose size is the platform's business.
  const std::uint32_t stride = type.is_list() ? detail::extent_of(locals_.catalog(), *type.element).size : 1;
  const bool is_text = type.kind == TypeKind::string;
  if (cell.type.is_unbounded())
    return through_codec(is_text ? "std::string_view" : concat("ListView<", stride, ">"), bytes, value);
  return through_codec(
      "bool", concat(bytes, " + sizeof(", is_text ? "std::string_view" : "std::span<const char>", ")"),
      value);
}

}  // namespace tidepool::emit
