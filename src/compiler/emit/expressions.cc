// Scalar expressions and cells as C++.
#include <array>

#include "sql/bound_expr.h"
#include "src/compiler/emit/names.h"
#include "src/compiler/emit/routine_writer.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using loop::Kind;
using loop::Op;

// The C++ operator that means the same, if there is one. Signed integers must wrap, so they get none.
std::string_view infix(const loop::Node& node) {
  const bool is_float = loop::is_float(node.kind);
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

std::string_view cpp_kind(Kind kind) {
  constexpr std::array kNames = {"bool",          "std::int8_t",  "std::uint8_t",  "std::int16_t",
                                 "std::uint16_t", "std::int32_t", "std::uint32_t", "std::int64_t",
                                 "std::uint64_t", "float",        "double",        "std::string_view"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string codec_of(const Type& type) {
  if (type.kind == TypeKind::inline_string) return concat("InlineText<", type.length, ">");
  if (type.kind == TypeKind::guid) return "GuidText";
  return std::string(is_view(type) ? "TextCell" : cpp_kind(loop::kind_of(type)));
}

std::vector<std::string> member_names(const loop::Record& record) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const loop::Column& column : record.columns) {
    // A column that a console query left unnamed, or named `alias.column`, is no identifier yet.
    const bool is_word =
        column.name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") ==
        std::string::npos;
    std::string name =
        is_word && column.name[0] > '9' ? cpp_name(column.name) : Identifiers().any(column.name);
    while (!taken.insert(name).second) name += '_';
    names.push_back(std::move(name));
  }
  return names;
}

const detail::TableLayout& CellNames::layout(TableIndex table) {
  const auto [entry, is_new] = layouts_.try_emplace(table);
  if (is_new) entry->second = detail::lay_out_table(catalog_, catalog_.tables[table]);
  return entry->second;
}

std::string CellNames::name(TableIndex table, const loop::Cell& cell) {
  const auto [entry, is_new] = entries_.try_emplace({table, cell.column, cell.offset});
  if (is_new) {
    const TableInfo& info = catalog_.tables[table];
    const detail::ColumnLayout& column = layout(table).columns[cell.column];
    entry->second = {identifiers_.any(concat(info.name, "_", info.columns[cell.column].name, cell.path)),
                     concat("Cell<", codec_of(cell.type), ", ", column.record_offset + cell.offset, ", ",
                            column.offset + cell.offset, ", ", column.stride,
                            loop::has_column_arrays(info) ? concat(", ", cell.column) : "", ">")};
  }
  return "cell::" + entry->second.name;
}

void CellNames::write(CodeWriter& out) const {
  out.comment("Each cell's type, its offset in a record, and its offset and stride in a block of rows.");
  out.line("namespace cell {");
  for (const auto& [key, entry] : entries_) out.line("using ", entry.name, " = ", entry.type, ";");
  out.line("}  // namespace cell");
}

std::string RoutineWriter::text(const loop::Expr& expr) {
  if (expr.get() == known_mark_) return "true";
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
    case Op::constant: return constant(catalog_, node);
    case Op::variable: return variables_[number];
    case Op::load: return load(number, node.cell);
    case Op::found: return concat("static_cast<bool>(", rows_[number], ")");
    case Op::row_id: return concat("static_cast<", cpp_kind(node.kind), ">(", rows_[number], ".id)");
    case Op::row_handle:
      if (catalog_.tables[program_.rows[number].source].layout == Layout::aligned)
        return concat("aligned_handle(", rows_[number], ")");
      return concat("index_key(", tables_.at(program_.rows[number].source).view, ".handle_of(", rows_[number],
                    ".id))");
    case Op::changed:
    case Op::added:
      return concat("world.table(", number,
                    ").changes().has(Mark::", node.op == Op::changed ? "changed" : "added", ", handle_from(",
                    text(node.operands[0]), ").id)");
    case Op::frame: return kFrameValues[number];
    case Op::table_size:
      return concat("static_cast<std::int64_t>(", tables_.at(program_.rows[number].source).table,
                    program_.rows[number].including_disabled ? ".size_including_disabled())" : ".size())");
    case Op::view_failed: return concat("!world.saved(", number, ").status().ok()");
    case Op::is_member: return concat(buffers_[number], ".has_member(", text(node.operands[0]), ")");
    case Op::convert: return concat("op::convert<", cpp_kind(node.kind), ">(", text(node.operands[0]), ")");
    case Op::logical_not: return negated(node.operands[0]);
    default: break;
  }
  std::string arguments;
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    if (i > 0) arguments += node.op != Op::select ? ", " : i == 1 ? " ? " : " : ";
    arguments += node.op == Op::select ? operand(node.operands[i]) : text(node.operands[i]);
  }
  return node.op == Op::select ? arguments : concat("op::", loop::name_of(node.op), "(", arguments, ")");
}

std::string RoutineWriter::operand(const loop::Expr& expr) {
  const bool is_loose = expr->op == Op::select || expr->op == Op::logical_not || !infix(*expr).empty();
  return is_loose ? concat("(", text(expr), ")") : text(expr);
}

std::string RoutineWriter::negated(const loop::Expr& expr) {
  if (expr->op == Op::logical_not) return text(expr->operands[0]);
  if (expr->op == Op::found) return "!" + rows_[expr->number];
  const bool is_ordered =
      expr->op >= Op::less && expr->op <= Op::greater_equal && !loop::is_float(expr->operands[0]->kind);
  if (is_ordered) {
    // The four orderings are listed so that opposites mirror each other.
    const int opposite =
        static_cast<int>(Op::less) + static_cast<int>(Op::greater_equal) - static_cast<int>(expr->op);
    return text(loop::compare(static_cast<Op>(opposite), expr->operands[0], expr->operands[1]));
  }
  if (expr->op == Op::equal) return text(loop::compare(Op::not_equal, expr->operands[0], expr->operands[1]));
  return "!" + operand(expr);
}

std::string RoutineWriter::extra(const loop::Cell& cell, std::string_view separator) {
  return cell.extra ? concat(separator, operand(cell.extra)) : "";
}

std::string RoutineWriter::load(loop::RowId row, const loop::Cell& cell) {
  const loop::Row& info = program_.rows[row];
  switch (info.of) {
    case loop::Row::Of::table: {
      const auto column = columns_.find({info.source, cell.column});
      return concat(cells_.name(info.source, cell), "::get(",
                    column != columns_.end() ? column->second + ", " : "", rows_[row], extra(cell, ", "),
                    ")");
    }
    case loop::Row::Of::buffer: return concat(rows_[row], "->", fields_[info.source][cell.column]);
    case loop::Row::Of::shadow: return in_bytes(rows_[row], 0, cell);
    case loop::Row::Of::arguments: break;
  }
  if (signature_.arguments.empty())
    return in_bytes("arguments", program_.arguments.offsets[cell.column], cell);
  return member("arguments", program_.arguments, cell);
}

std::string RoutineWriter::in_bytes(const std::string& bytes, std::uint32_t offset, const loop::Cell& cell,
                                    const std::string& value) {
  offset += cell.offset;
  return through_codec(codec_of(cell.type),
                       concat(bytes, offset != 0 ? concat(" + ", offset) : "", extra(cell, " + ")), value);
}

std::string RoutineWriter::member(const std::string& object, const loop::Record& record,
                                  const loop::Cell& cell, const std::string& value) {
  const Type& type = record.columns[cell.column].type;
  const std::string name = concat(object, ".", member_names(record)[cell.column]);
  if (!type.nullable && (type.kind <= TypeKind::float64 || type.kind == TypeKind::string)) {
    return value.empty() ? name : concat(name, " = ", value);
  }
  const std::string bytes = concat("bytes_of(", name, ")");
  if (!is_view(type)) return in_bytes(bytes, 0, cell, value);
  // The member is a standard view, whose size is the platform's business.
  const std::string view = type.kind == TypeKind::string ? "std::string_view" : "BytesView";
  if (is_view(cell.type)) return through_codec(view, bytes, value);
  return through_codec("bool", concat(bytes, " + sizeof(", view, ")"), value);
}

}  // namespace tidepool::emit
