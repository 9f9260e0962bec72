// Expressions as text, for plans.
#include "planner/explain/expr_text.h"

#include <algorithm>
#include <array>

#include "src/base/strings.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::planner {
namespace {

using detail::concat;

using sql::Notation;
using sql::Precedence;

constexpr std::array<std::string_view, 5> kFrameValues = {"@dt", "@fixed_dt", "@alpha", "@frame",
                                                          "@fixed_tick"};

std::string in_quotes(std::string_view text) {
  std::string out = "\"";
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ') {
      out += concat("\\x", format_hex({&letter, 1}));
    } else {
      out += concat(letter == '"' || letter == '\\' ? "\\" : "", letter);
    }
  }
  return out + '"';
}

struct Printer {
  const Catalog& catalog;
  const sql::Routine& routine;

  // In brackets if it binds less tightly than `context`.
  std::string print(const sql::Expr& expr, Precedence context) const {
    const std::vector<sql::Expr>& operands = expr.operands;
    const auto alias = [&](sql::AliasId id) { return routine.symbols.aliases[id].name; };
    const auto old = [](bool is_old, const std::string& read) {
      return is_old ? concat("old(", read, ")") : read;
    };
    return match(
        expr.node, [&](const sql::Literal& node) { return literal(node, expr.type); },
        [&](const sql::Operation& node) { return operation(node, operands, context); },
        [&](const sql::ColumnRead& node) {
          const TableInfo& table = catalog.tables[routine.symbols.aliases[node.alias].table];
          return old(node.old, concat(alias(node.alias), ".", table.columns[node.column].name));
        },
        [&](const sql::SingletonRead& node) {
          const TableInfo& table = catalog.tables[node.table];
          return old(node.old, concat(table.name, ".", table.columns[node.column].name));
        },
        [&](const sql::VariableRead& node) {
          const bool is_parameter =
              std::count(routine.parameters.begin(), routine.parameters.end(), node.variable) > 0;
          return concat(is_parameter ? "@" : "", routine.symbols.variables[node.variable].name);
        },
        [&](const sql::FrameValue& node) {
          return std::string(kFrameValues[static_cast<std::size_t>(node)]);
        },
        [&](const sql::HandleOf& node) { return concat("entity_handle(", alias(node.alias), ")"); },
        [&](const sql::RowFound& node) { return concat("found(", alias(node.alias), ")"); },
        [&](const sql::FieldRead& node) {
          return concat(print(operands[0], Precedence::atom), ".",
                        catalog.structs[operands[0].type.target].fields[node.field].name);
        },
        [&](const sql::ElementRead&) {
          return concat(print(operands[0], Precedence::atom), "[",
                        print(operands[1], Precedence::conditional), "]");
        },
        [&](const sql::Compose&) {
          return expr.type.kind == TypeKind::array
                     ? concat("[", list(operands), "]")
                     : concat(catalog.structs[expr.type.target].name, " { ", list(operands), " }");
        },
        [&](const sql::Cast&) { return cast(expr, context); },
        [&](const sql::Let& node) {
          const std::string text = concat(print(operands[1], Precedence::conditional), " with ",
                                          routine.symbols.variables[node.variable].name, " = ",
                                          print(operands[0], Precedence::conditional));
          return context != Precedence::conditional ? concat("(", text, ")") : text;
        },
        [&](const sql::Subquery& node) {
          if (node.kind == sql::Subquery::Kind::contains)
            return concat(print(operands[0], Precedence::atom), " in (subquery)");
          return concat(node.kind == sql::Subquery::Kind::exists ? "exists" : "", "(subquery)");
        });
  }

  std::string list(const std::vector<sql::Expr>& items, std::size_t first = 0) const {
    std::string text;
    for (std::size_t i = first; i < items.size(); ++i)
      text += concat(i > first ? ", " : "", print(items[i], Precedence::conditional));
    return text;
  }

  std::string cast(const sql::Expr& expr, Precedence context) const {
    const Type& from = expr.operands[0].type;
    if (from.is_integer() || from.kind == expr.type.kind || from.is_text() ||
        expr.type.kind == TypeKind::float64) {
      return print(expr.operands[0], context);
    }
    return concat(print(expr.operands[0], Precedence::unary), " as ",
                  catalog.spell(expr.type.without_null()));
  }

  std::string operation(sql::Operation node, const std::vector<sql::Expr>& operands,
                        Precedence context) const {
    const sql::OperationInfo& info = sql::info_of(node);
    if (info.notation == Notation::call) return concat(info.name, "(", list(operands), ")");
    const Precedence tighter = sql::tighter_than(info.precedence);
    std::string text = print(operands[0], info.notation == Notation::ternary ? tighter : info.precedence);
    if (node == sql::Operation::in_list) {
      text += concat(" in (", list(operands, 1), ")");
    } else if (info.notation == Notation::ternary) {
      text += concat(" ? ", print(operands[1], tighter), " : ", print(operands[2], info.precedence));
    } else if (info.notation == Notation::infix) {
      text += concat(" ", info.name, " ", print(operands[1], tighter));
    } else {
      text = info.notation == Notation::prefix ? concat(info.name, text) : concat(text, " ", info.name);
    }
    // `??` binds more tightly than in other languages, so as an operand it always has brackets.
    const bool is_operand_of_other = node == sql::Operation::coalesce && context != Precedence::conditional &&
                                     context != Precedence::coalesce;
    return info.precedence < context || is_operand_of_other ? concat("(", text, ")") : text;
  }

  std::string count(std::int64_t value, const Type& type) const {
    if (type.is_scaled()) return format_scaled(type.kind, value);
    if (type.kind == TypeKind::datetime) return in_quotes(format_datetime(value));
    if (type.kind == TypeKind::timespan) return in_quotes(format_timespan(value));
    for (std::size_t i = 0;
         type.kind == TypeKind::enumeration && i < catalog.enums[type.target].members.size(); ++i) {
      const EnumInfo& info = catalog.enums[type.target];
      if (info.members[i].value == value) return concat(info.name, ".", info.members[i].name);
    }
    return concat(value);
  }

  std::string literal(const sql::Literal& node, const Type& type) const {
    return match(
        node.value, [](std::monostate) { return std::string("null"); },
        [](bool value) { return std::string(value ? "true" : "false"); },
        [&](std::int64_t value) { return count(value, type); },
        [&](std::uint64_t value) {
          return type.kind == TypeKind::handle ? std::string("none") : concat(value);
        },
        [&](double value) {
          return type.kind == TypeKind::float32 ? format_float(static_cast<float>(value))
                                                : format_float(value);
        },
        [&](const std::string& value) {
          return type.is_text() ? in_quotes(value) : "x" + in_quotes(format_hex(value));
        });
  }
};

}  // namespace

std::string expr_text(const Catalog& catalog, const sql::Routine& routine, const sql::Expr& expr) {
  return Printer{catalog, routine}.print(expr, Precedence::conditional);
}

}  // namespace tidepool::planner
