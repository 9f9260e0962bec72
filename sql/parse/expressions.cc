// Parses expressions, by precedence climbing, and types.
#include <algorithm>
#include <memory>
#include <utility>

#include "sql/operations.h"
#include "sql/parse/grammar.h"

namespace tidepool::sql {
namespace {

using syntax::TypeName;

constexpr std::pair<std::string_view, syntax::Keyword> kKeywords[] = {{"true", syntax::Keyword::true_value},
                                                                      {"false", syntax::Keyword::false_value},
                                                                      {"null", syntax::Keyword::null},
                                                                      {"none", syntax::Keyword::none}};

bool is_number(const Token& token) {
  return token.kind == TokenKind::integer || token.kind == TokenKind::real;
}

TypeName parse_named_type(Cursor& cursor) {
  TypeName type{.name = cursor.expect_name("a type")};
  if ((type.name.text == "string" || type.name.text == "handle") && cursor.continues_with("(")) {
    const Cursor::Nested nested(cursor);
    cursor.advance();
    type.argument = std::make_shared<const syntax::Expr>(parse_expression(cursor));
    cursor.expect(")");
  }
  type.span = cursor.since(type.name.span);
  return type;
}

// Empty unless it is a name, a dotted path or a string.
std::string name_in(const syntax::Expr& expr) {
  if (const auto* text = expr.as<syntax::Text>()) return text->bytes;
  if (const auto* member = expr.as<syntax::Member>())
    return name_in(expr.operands[0]) + "." + member->name.text;
  return expr.as<syntax::Identifier>() ? expr.as<syntax::Identifier>()->name : "";
}

class ExpressionParser {
 public:
  ExpressionParser(Cursor& cursor, Place place) : cursor_(cursor), place_(place) {}

  syntax::Expr parse_conditional() {
    syntax::Expr condition = parse_binary(Precedence::logical_or);
    if (!cursor_.accept("?")) return condition;
    const bool ends = cursor_.at(",") || cursor_.at("]") || cursor_.at(")");
    if (place_ == Place::ordering && ends && !name_in(condition).empty())
      return make(condition.span, syntax::Text{name_in(condition) + "?"});
    const Cursor::Nested nested(cursor_);
    syntax::Expr chosen = parse_expression(cursor_);
    cursor_.expect(":");
    return extend(std::move(condition), Operation::conditional,
                  list_of(std::move(chosen), parse_conditional()));
  }

 private:
  syntax::Expr make(Span first, syntax::Expr::Node node, std::vector<syntax::Expr> operands = {}) {
    return make_node(cursor_, first, std::move(node), std::move(operands));
  }

  // A node whose first operand is also where its text starts.
  syntax::Expr extend(syntax::Expr first, syntax::Expr::Node node, std::vector<syntax::Expr> rest = {}) {
    const Span span = first.span;
    rest.insert(rest.begin(), std::move(first));
    return make(span, std::move(node), std::move(rest));
  }

  // A word that is followed by `=`, `:` or `.` is the name that starts the next entry of a list.
  bool at_operator(std::string_view spelling) const {
    if (!cursor_.at(spelling)) return false;
    if (spelling == "|") return place_ == Place::enclosed || place_ == Place::ordering || !at_pipe(cursor_);
    const Token& next = cursor_.peek(1);
    return cursor_.peek().kind != TokenKind::word || !(next.is("=") || next.is(":") || next.is("."));
  }

  const OperationInfo* binary_operator() const {
    if (cursor_.peek().kind != TokenKind::symbol && !cursor_.at("like") && !cursor_.at("in")) return nullptr;
    for (const OperationInfo& info : all_operations()) {
      if (info.notation == Notation::infix && at_operator(info.name)) return &info;
    }
    return nullptr;
  }

  syntax::Expr parse_binary(Precedence loosest) {
    syntax::Expr left = parse_conversion();
    while (true) {
      if (loosest <= Precedence::relation && at_operator("between")) {
        left = parse_between(std::move(left));
        continue;
      }
      const OperationInfo* info = binary_operator();
      if (info == nullptr || info->precedence < loosest) return left;
      cursor_.advance();
      if (info->operation == Operation::in_list) {
        left = parse_membership(std::move(left));
      } else {
        left =
            extend(std::move(left), info->operation, list_of(parse_binary(tighter_than(info->precedence))));
      }
    }
  }

  syntax::Expr parse_between(syntax::Expr subject) {
    cursor_.advance();
    syntax::Expr low = parse_binary(tighter_than(Precedence::relation));
    cursor_.expect("and");
    syntax::Expr high = parse_binary(tighter_than(Precedence::relation));
    return extend(std::move(subject), syntax::Between{}, list_of(std::move(low), std::move(high)));
  }

  syntax::Expr parse_membership(syntax::Expr subject) {
    const Cursor::Nested nested(cursor_);
    const Span first = subject.span;
    if (at_subquery()) return parse_subquery(first, Subquery::Kind::contains, list_of(std::move(subject)));
    if (!cursor_.at("[") && !cursor_.at("("))
      return extend(std::move(subject), Operation::member_of,
                    list_of(parse_binary(tighter_than(Precedence::relation))));
    std::vector<syntax::Expr> candidates =
        cursor_.at("[") ? parse_operands("[", "]") : parse_operands("(", ")");
    return extend(std::move(subject), Operation::in_list, std::move(candidates));
  }

  syntax::Expr parse_conversion() {
    syntax::Expr value = parse_unary();
    while (at_operator("as")) {
      cursor_.advance();
      TypeName type = parse_named_type(cursor_);
      if (cursor_.continues_with("[") && cursor_.peek(1).is("]")) {
        cursor_.advance();
        cursor_.advance();
        const Span span = cursor_.since(type.span);
        type = {.kind = TypeName::Kind::list,
                .inner = std::make_shared<const TypeName>(std::move(type)),
                .span = span};
      }
      value = extend(std::move(value), syntax::Conversion{std::move(type)});
    }
    return value;
  }

  syntax::Expr parse_unary() {
    const Cursor::Nested nested(cursor_);
    const Span first = cursor_.here();
    if (cursor_.at("-") && is_number(cursor_.peek(1))) {
      cursor_.advance();
      return parse_number(first, "-");
    }
    if (cursor_.accept("+")) return parse_unary();
    for (const OperationInfo& info : all_operations()) {
      if (info.notation != Notation::prefix) continue;
      if (cursor_.accept(info.name)) return make(first, info.operation, list_of(parse_unary()));
    }
    return parse_postfix(parse_primary());
  }

  syntax::Expr parse_postfix(syntax::Expr value) {
    while (true) {
      if (cursor_.accept(".")) {
        value = extend(std::move(value), syntax::Member{cursor_.expect_name("a name after `.`")});
      } else if (cursor_.continues_with("[")) {
        cursor_.advance();
        syntax::Expr position = parse_expression(cursor_);
        cursor_.expect("]");
        value = extend(std::move(value), syntax::Element{}, list_of(std::move(position)));
      } else {
        return value;
      }
    }
  }

  syntax::Expr parse_primary() {
    const Span first = cursor_.here();
    switch (const TokenKind kind = cursor_.peek().kind) {
      case TokenKind::integer:
      case TokenKind::real: return parse_number(first, "");
      case TokenKind::string:
      case TokenKind::binary:
        return make(first, syntax::Text{cursor_.take_literal(), kind == TokenKind::binary});
      case TokenKind::attribute: return make(first, syntax::Parameter{cursor_.take_name().text.erase(0, 1)});
      case TokenKind::word: return parse_word();
      default: break;
    }
    if (cursor_.at("[")) return make(first, syntax::ArrayLiteral{}, parse_operands("[", "]"));
    if (at_subquery()) return parse_subquery(first, Subquery::Kind::value, {});
    if (!cursor_.accept("(")) {
      cursor_.fail_expecting("a value");
      return {};
    }
    syntax::Expr inner = parse_expression(cursor_);
    cursor_.expect(")");
    inner.span = cursor_.since(first);
    return inner;
  }

  syntax::Expr parse_number(Span first, std::string sign) {
    const Token& token = cursor_.advance();
    return make(first, syntax::Number{std::move(sign.append(token.text)), token.kind == TokenKind::real});
  }

  syntax::Expr parse_word() {
    const Span first = cursor_.here();
    for (const auto& [spelling, keyword] : kKeywords) {
      if (cursor_.accept(spelling)) return make(first, keyword);
    }
    syntax::Name name = cursor_.take_name();
    if (name.text == "exists" && cursor_.at("(")) return parse_subquery(first, Subquery::Kind::exists, {});
    if (cursor_.continues_with("(") && !(place_ == Place::group_key && at_step(cursor_, 1))) {
      return make(first, syntax::Call{std::move(name)}, parse_operands("(", ")"));
    }
    if (cursor_.continues_with("{") && place_ != Place::target) return parse_struct(std::move(name));
    return make(first, syntax::Identifier{std::move(name.text)});
  }

  syntax::Expr parse_struct(syntax::Name type) {
    const Span first = type.span;
    syntax::StructLiteral literal{std::move(type)};
    std::vector<syntax::Expr> values;
    for (syntax::Item& item : parse_payload(cursor_)) {
      literal.fields.push_back(*std::move(item.name));
      values.push_back(std::move(item.value));
    }
    return make(first, std::move(literal), std::move(values));
  }

  std::vector<syntax::Expr> parse_operands(std::string_view open, std::string_view close) {
    std::vector<syntax::Expr> operands;
    parse_list(cursor_, open, close, Separator::comma, [&] {
      operands.push_back(parse_expression(cursor_, place_ == Place::ordering ? place_ : Place::enclosed));
    });
    return operands;
  }

  bool at_subquery() const {
    const Token& word = cursor_.peek(1);
    return cursor_.at("(") && (word.is("from") || word.is("select")) && at_step(cursor_, 1);
  }

  syntax::Expr parse_subquery(Span first, Subquery::Kind kind, std::vector<syntax::Expr> operands) {
    return sql::parse_subquery(cursor_, first, kind, std::move(operands), parse_steps);
  }

  Cursor& cursor_;
  Place place_;
};

}  // namespace

syntax::Expr make_node(Cursor& cursor, Span first, syntax::Expr::Node node,
                       std::vector<syntax::Expr> operands, std::uint32_t height_below) {
  for (const syntax::Expr& operand : operands) height_below = std::max(height_below, operand.height);
  cursor.check_limit(kNesting, height_below, cursor.span_of(cursor.previous()));
  cursor.tallest = std::max(cursor.tallest, height_below + 1);
  return {std::move(node), std::move(operands), cursor.since(first), height_below + 1};
}

syntax::Expr parse_subquery(Cursor& cursor, Span first, Subquery::Kind kind,
                            std::vector<syntax::Expr> operands, syntax::Steps (*parse)(Cursor&)) {
  const std::uint32_t tallest_outside = std::exchange(cursor.tallest, 0);
  cursor.expect("(");
  auto steps = std::make_shared<const syntax::Steps>(parse(cursor));
  cursor.expect(")");
  const std::uint32_t height = std::exchange(cursor.tallest, tallest_outside);
  return make_node(cursor, first, syntax::Subquery{kind, std::move(steps)}, std::move(operands), height);
}

syntax::Expr parse_expression(Cursor& cursor, Place place) {
  return ExpressionParser(cursor, place).parse_conditional();
}

TypeName parse_type(Cursor& cursor) {
  TypeName type = parse_named_type(cursor);
  for (std::size_t levels = 1; cursor.continues_with("?") || cursor.continues_with("["); ++levels) {
    cursor.check_limit(kNesting, levels, cursor.here());
    TypeName outer{.kind = TypeName::Kind::nullable,
                   .inner = std::make_shared<const TypeName>(std::move(type))};
    if (cursor.advance().is("[")) {
      outer.kind = cursor.at("]") ? TypeName::Kind::list : TypeName::Kind::array;
      if (!cursor.at("]")) outer.argument = std::make_shared<const syntax::Expr>(parse_expression(cursor));
      cursor.expect("]");
    }
    outer.span = cursor.since(outer.inner->span);
    type = std::move(outer);
  }
  return type;
}

syntax::Item parse_item(Cursor& cursor, std::string_view sign, Place place) {
  syntax::Item item;
  if (cursor.peek().kind == TokenKind::word && cursor.peek(1).is(sign)) {
    item.name = cursor.take_name();
    cursor.advance();
  }
  item.value = parse_expression(cursor, place);
  return item;
}

syntax::Items parse_payload(Cursor& cursor) {
  syntax::Items items;
  parse_list(cursor, "{", "}", Separator::comma_or_line, [&] {
    syntax::Name name = cursor.expect_name("`name = value`");
    cursor.expect("=");
    items.push_back({std::move(name), parse_expression(cursor)});
  });
  return items;
}

}  // namespace tidepool::sql
