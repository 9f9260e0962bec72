// Names and expressions as text.
#include <absl/strings/escaping.h>
#include <array>

#include "src/base/strings.h"
#include "src/compiler/ir/print.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::loop {
namespace {

using detail::concat;

// Empty for an operation that is printed as a call.
std::string_view symbol_of(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::subtract: return "-";
    case Op::multiply: return "*";
    case Op::divide: return "/";
    case Op::remainder: return "%";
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

std::string constant_text(const Node& node) {
  switch (node.kind) {
    case Kind::boolean: return node.number != 0 ? "true" : "false";
    case Kind::text: return quoted_text(node.text);
    case Kind::float32: return format_float(static_cast<float>(node.real));
    case Kind::float64: return format_float(node.real);
    default:
      return is_signed(node.kind) ? concat(static_cast<std::int64_t>(node.number)) : concat(node.number);
  }
}

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array kNames = {"bool",   "int8",  "uint8",  "int16",   "uint16",  "int32",
                                 "uint32", "int64", "uint64", "float32", "float64", "text"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string quoted_text(std::string_view text) {
  return concat("\"", absl::Utf8SafeCHexEscape({text.data(), text.size()}), "\"");
}

std::string ExprText::unique(Names& names, std::uint32_t id, const std::string& hint) {
  const auto [entry, is_new] = names.try_emplace(id, hint.empty() ? "_" : hint);
  if (const int uses = is_new ? ++uses_[entry->second] : 0; uses > 1) entry->second += concat("#", uses);
  return entry->second;
}

std::string ExprText::source(RowId id) {
  const Row& info = program_.rows[id];
  if (info.of != Row::Of::table) return buffer(info.source);
  return concat(catalog_.tables[info.source].name, info.including_disabled ? " including disabled" : "");
}

std::string ExprText::path(const Cell& part) {
  return part.extra ? concat(part.path, "[", text(part.extra), " bytes on]") : part.path;
}

std::string ExprText::cell(RowId id, const Cell& part) {
  const Row& info = program_.rows[id];
  switch (info.of) {
    case Row::Of::table:
      return concat(row(id), ".", catalog_.tables[info.source].columns[part.column].name, path(part));
    case Row::Of::buffer:
      return concat(row(id), ".", program_.buffers[info.source].fields[part.column].name, "#", part.column);
    case Row::Of::shadow: return row(id) + path(part);
    case Row::Of::arguments: break;
  }
  return concat("@", program_.arguments.columns[part.column].name, path(part));
}

std::string ExprText::list(const std::vector<Expr>& exprs) {
  return join_text(exprs, ", ", [this](const Expr& expr) { return text(expr); });
}

std::string ExprText::operand(const Expr& expr) {
  return symbol_of(expr->op).empty() ? text(expr) : concat("(", text(expr), ")");
}

std::string ExprText::text(const Expr& expr) {
  constexpr std::array kFrameValues = {"@dt", "@fixed_dt", "@alpha", "@frame", "@fixed_tick"};
  const Node& node = *expr;
  const auto number = static_cast<std::uint32_t>(node.number);
  const auto table = [&] { return catalog_.tables[number].name; };
  switch (node.op) {
    case Op::constant: return constant_text(node);
    case Op::variable: return variable(number);
    case Op::load: return cell(number, node.cell);
    case Op::found: return concat("found(", row(number), ")");
    case Op::row_id: return concat("id(", row(number), ")");
    case Op::row_handle: return concat("handle(", row(number), ")");
    case Op::frame: return kFrameValues[number];
    case Op::table_size: return concat("size(", source(number), ")");
    case Op::clock: return "@now";
    case Op::view_failed: return concat("failed(", table(), ")");
    case Op::parents_first: return concat("parents_first(", table(), ")");
    case Op::changed: return concat("changed(", table(), ", ", list(node.operands), ")");
    case Op::added: return concat("added(", table(), ", ", list(node.operands), ")");
    case Op::convert: return concat(name_of(node.kind), "(", list(node.operands), ")");
    case Op::is_member: return concat("is_member(", buffer(number), ", ", list(node.operands), ")");
    case Op::logical_not: return "!" + operand(node.operands[0]);
    default: break;
  }
  if (symbol_of(node.op).empty()) return concat(name_of(node.op), "(", list(node.operands), ")");
  const std::string left = operand(node.operands[0]);
  return concat(left, " ", symbol_of(node.op), " ", operand(node.operands[1]));
}

}  // namespace tidepool::loop
