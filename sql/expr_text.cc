// Expressions as text, for plans and bound trees.
#include "sql/expr_text.h"

#include <algorithm>
#include <array>

#include "src/base/strings.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::sql {
namespace {

using detail::concat;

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

struct ExprPrinter {
  const Catalog& catalog;
  const Routine& routine;
  Conversions conversions;

  // In brackets if it binds less tightly than `context`.
  std::string print(const Expr& expr, Precedence context) const {
    const std::vector<Expr>& operands = expr.operands;
    const auto alias = [&](AliasId id) { return routine.symbols.aliases[id].name; };
    const auto old = [](bool is_old, const std::string& read) {
      return is_old ? concat("old(", read, ")") : read;
    };
    return match(
        expr.node, [&](const Literal& node) { return literal(node, expr.type); },
        [&](const Operation& node) { return operation(node, operands, context); },
        [&](const ColumnRead& node) {
          const TableInfo& table = catalog.tables[routine.symbols.aliases[node.alias].table];
          return old(node.old, concat(alias(node.alias), ".", table.columns[node.column].name));
        },
        [&](const SingletonRead& node) {
          const TableInfo& table = catalog.tables[node.table];
          return old(node.old, concat(table.name, ".", table.columns[node.column].name));
        },
        [&](const VariableRead& node) {
          const bool is_parameter =
              std::count(routine.parameters.begin(), routine.parameters.end(), node.variable) > 0;
          return concat(is_parameter ? "@" : "", routine.symbols.variables[node.variable].name);
        },
        [&](const FrameValue& node) { return std::string(kFrameValues[static_cast<std::size_t>(node)]); },
        [&](const HandleOf& node) { return concat("entity_handle(", alias(node.alias), ")"); },
        [&](const RowFound& node) { return concat("found(", alias(node.alias), ")"); },
        [&](const FieldRead& node) {
          return concat(print(operands[0], Precedence::atom), ".",
                        catalog.structs[operands[0].type.target].fields[node.field].name);
        },
        [&](const ElementRead&) {
          return concat(print(operands[0], Precedence::atom), "[",
                        print(operands[1], Precedence::conditional), "]");
        },
        [&](const Compose&) {
          return expr.type.element != nullptr
                     ? concat("[", list(operands), "]")
                     : concat(catalog.structs[expr.type.target].name, " { ", list(operands), " }");
        },
        [&](const Cast&) { return cast(expr, context); },
        [&](const Let& node) {
          const std::string text = concat(print(operands[1], Precedence::conditional), " with ",
                                          routine.symbols.variables[node.variable].name, " = ",
                                          print(operands[0], Precedence::conditional));
          return context != Precedence::conditional ? concat("(", text, ")") : text;
        },
        [&](const Subquery& node) {
          if (node.kind == Subquery::Kind::contains)
            return concat(print(operands[0], Precedence::atom), " in (subquery)");
          return concat(node.kind == Subquery::Kind::exists ? "exists" : "", "(subquery)");
        });
  }

  std::string list(const std::vector<Expr>& items, std::size_t first = 0) const {
    std::string text;
    for (std::size_t i = first; i < items.size(); ++i)
      text += concat(i > first ? ", " : "", print(items[i], Precedence::conditional));
    return text;
  }

  std::string cast(const Expr& expr, Precedence context) const {
    if (conversions == Conversions::all) {
      return concat("(", print(expr.operands[0], Precedence::unary),
                    std::get<Cast>(expr.node).checked ? " checked as " : " as ", catalog.spell(expr.type),
                    ")");
    }
    const Type& from = expr.operands[0].type;
    if (from.is_integer() || from.kind == expr.type.kind || from.is_text() ||
        expr.type.kind == TypeKind::float64) {
      return print(expr.operands[0], context);
    }
    return concat(print(expr.operands[0], Precedence::unary), " as ",
                  catalog.spell(expr.type.without_null()));
  }

  std::string operation(Operation node, const std::vector<Expr>& operands, Precedence context) const {
    const OperationInfo& info = info_of(node);
    if (node == Operation::remove_at) return concat(info.name, "(", list({operands[0], operands[1]}), ")");
    if (node == Operation::to_text) return concat("(", print(operands[0], Precedence::unary), " as string)");
    if (node == Operation::host_function)
      return concat(std::get<std::string>(std::get<Literal>(operands[1].node).value), "(", list(operands, 3),
                    ")");
    if (info.notation == Notation::call) return concat(info.name, "(", list(operands), ")");
    const Precedence tighter = tighter_than(info.precedence);
    std::string text = print(operands[0], info.notation == Notation::ternary ? tighter : info.precedence);
    if (node == Operation::in_list) {
      text += concat(" in (", list(operands, 1), ")");
    } else if (info.notation == Notation::ternary) {
      text += concat(" ? ", print(operands[1], tighter), " : ", print(operands[2], info.precedence));
    } else if (info.notation == Notation::infix) {
      text += concat(" ", info.name, " ", print(operands[1], tighter));
      if (operands.size() > 2) text += concat(" escape ", print(operands[2], tighter));
    } else {
      text = info.notation == Notation::prefix ? concat(info.name, text) : concat(text, " ", info.name);
    }
    // `??` binds more tightly than in other languages, so as an operand it always has brackets.
    const bool is_operand_of_other =
        node == Operation::coalesce && context != Precedence::conditional && context != Precedence::coalesce;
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

  std::string literal(const Literal& node, const Type& type) const {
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

std::string expr_text(const Catalog& catalog, const Routine& routine, const Expr& expr,
                      Conversions conversions) {
  return ExprPrinter{catalog, routine, conversions}.print(expr, Precedence::conditional);
}

}  // namespace tidepool::sql
