// Parses SQL's expressions, with SQLite's precedence.
#include <algorithm>
#include <utility>

#include "sql/parse/sql_grammar.h"
#include "sql/wording.h"
#include "src/base/strings.h"
#include "tidepool/detail/text.h"

namespace tidepool::sql {
namespace {

/// Loosest first.
enum class Level : std::uint8_t {
  disjunction,
  conjunction,
  negation,
  equality,
  relation,
  bits,
  sum,
  product,
  concatenation,
  unary
};

struct SqlOperator {
  std::string_view spelling;
  Operation operation;
  Level level;
};

constexpr SqlOperator kOperators[] = {
    {"OR", Operation::logical_or, Level::disjunction},
    {"AND", Operation::logical_and, Level::conjunction},
    {"=", Operation::equal, Level::equality},
    {"==", Operation::equal, Level::equality},
    {"<>", Operation::not_equal, Level::equality},
    {"!=", Operation::not_equal, Level::equality},
    {"<", Operation::less, Level::relation},
    {"<=", Operation::less_equal, Level::relation},
    {">", Operation::greater, Level::relation},
    {">=", Operation::greater_equal, Level::relation},
    {"&", Operation::bit_and, Level::bits},
    {"|", Operation::bit_or, Level::bits},
    {"<<", Operation::shift_left, Level::bits},
    {">>", Operation::shift_right, Level::bits},
    {"+", Operation::add, Level::sum},
    {"-", Operation::subtract, Level::sum},
    {"*", Operation::multiply, Level::product},
    {"/", Operation::divide, Level::product},
    {"%", Operation::remainder, Level::product},
    {"||", Operation::concatenate, Level::concatenation},
};

constexpr std::pair<std::string_view, syntax::Keyword> kSqlKeywords[] = {
    {"TRUE", syntax::Keyword::true_value},
    {"FALSE", syntax::Keyword::false_value},
    {"NULL", syntax::Keyword::null}};

// Any other name in a CAST is one of the schema's types.
constexpr std::pair<std::string_view, std::string_view> kTypeNames[] = {
    {"INTEGER", "long"},  {"INT", "long"},    {"BIGINT", "long"}, {"REAL", "double"}, {"FLOAT", "double"},
    {"DOUBLE", "double"}, {"TEXT", "string"}, {"BLOB", "binary"}, {"BOOLEAN", "bool"}};

class SqlExpressionParser {
 public:
  explicit SqlExpressionParser(Cursor& cursor) : cursor_(cursor) {}

  syntax::Expr parse(Level loosest = Level::disjunction) {
    const Span first = cursor_.here();
    TestStart start{first, cursor_.terms()};
    syntax::Expr left = parse_unary();
    while (true) {
      start.terms_after_subject = cursor_.terms();
      if (loosest <= Level::equality && at_test()) {
        left = parse_test(start, std::move(left));
        continue;
      }
      const SqlOperator* found = binary_operator();
      if (found == nullptr || found->level < loosest) return left;
      cursor_.advance();
      syntax::Expr right = parse(static_cast<Level>(static_cast<int>(found->level) + 1));
      left = make(first, found->operation, list_of(std::move(left), std::move(right)));
      if (found->level == Level::equality || found->level == Level::relation)
        left = expand_test(cursor_, start, std::move(left));
    }
  }

 private:
  syntax::Expr make(Span first, syntax::Expr::Node node, std::vector<syntax::Expr> operands = {}) {
    return make_node(cursor_, first, std::move(node), std::move(operands));
  }

  syntax::Expr negated_if(bool negated, syntax::Expr test) {
    const Span first = test.span;
    return negated ? make(first, Operation::logical_not, list_of(std::move(test))) : std::move(test);
  }

  const SqlOperator* binary_operator() const {
    for (const SqlOperator& entry : kOperators) {
      if (cursor_.at(entry.spelling)) return &entry;
    }
    return nullptr;
  }

  bool at_subquery() const {
    return cursor_.at("(") &&
           (cursor_.peek(1).is("SELECT") || cursor_.peek(1).is("WITH") || cursor_.peek(1).is("VALUES"));
  }

  bool at_test() const {
    return cursor_.at("IS") || cursor_.at("ISNULL") || cursor_.at("NOTNULL") || cursor_.at("NOT") ||
           cursor_.at("IN") || cursor_.at("LIKE") || cursor_.at("BETWEEN");
  }

  syntax::Expr parse_test(const TestStart& start, syntax::Expr subject) {
    const Cursor::Nested nested(cursor_);
    const Span first = start.span;
    if (cursor_.accept("IS")) return parse_is(start, std::move(subject));
    const bool negated = cursor_.at("NOTNULL") || cursor_.accept("NOT");
    if (cursor_.accept("ISNULL") || cursor_.accept("NOTNULL") || cursor_.accept("NULL"))
      return negated_if(negated, make(first, Operation::is_null, list_of(std::move(subject))));
    if (cursor_.accept("IN"))
      return negated_if(negated, expand_test(cursor_, start, parse_membership(first, std::move(subject))));
    if (cursor_.accept("LIKE")) return negated_if(negated, parse_like(first, std::move(subject)));
    expect_sql(cursor_, "BETWEEN");
    syntax::Expr low = parse(Level::equality);
    expect_sql(cursor_, "AND");
    syntax::Expr test =
        make(first, syntax::Between{}, list_of(std::move(subject), std::move(low), parse(Level::relation)));
    return negated_if(negated, expand_test(cursor_, start, std::move(test)));
  }

  syntax::Expr parse_like(Span first, syntax::Expr subject) {
    std::vector<syntax::Expr> operands = list_of(std::move(subject), parse(Level::relation));
    for (syntax::Expr& operand : operands) take_collation(operand);
    if (cursor_.accept("ESCAPE")) {
      const auto* escape = operands.emplace_back(parse_unary()).as<syntax::Text>();
      if (escape == nullptr || detail::op::character_count(escape->bytes) != 1)
        cursor_.fail(Problem::invalid_literal, operands.back().span,
                     "ESCAPE takes one character, in single quotes");
    }
    return make(first, Operation::like, std::move(operands));
  }

  syntax::Expr parse_is(const TestStart& start, syntax::Expr subject) {
    const Span first = start.span;
    bool negated = cursor_.accept("NOT");
    if (cursor_.accept("DISTINCT")) {
      cursor_.expect("FROM");
      negated = !negated;
    }
    syntax::Expr other = parse(Level::relation);
    const auto* keyword = other.as<syntax::Keyword>();
    if (keyword != nullptr && *keyword == syntax::Keyword::null)
      return negated_if(negated, make(first, Operation::is_null, list_of(std::move(subject))));
    // `IS TRUE` asks whether a value holds, and not whether it is 1.
    if (keyword != nullptr) subject = negated_if(true, negated_if(true, std::move(subject)));
    syntax::Expr test =
        make(first, syntax::Call{{"is", first}}, list_of(std::move(subject), std::move(other)));
    return negated_if(negated, expand_test(cursor_, start, std::move(test)));
  }

  syntax::Expr parse_membership(Span first, syntax::Expr subject) {
    if (at_subquery())
      return parse_subquery(cursor_, first, Subquery::Kind::contains, list_of(std::move(subject)),
                            parse_sql_query);
    if (at_sql_name(cursor_))
      cursor_.refuse(cursor_.here(), "IN with a table's name", "write `IN (SELECT ... FROM ...)`");
    cursor_.expect("(");
    std::vector<syntax::Expr> operands;
    if (!cursor_.at(")")) operands = parse_sql_expressions(cursor_);
    expect_sql(cursor_, ")");
    operands.insert(operands.begin(), std::move(subject));
    return make(first, Operation::in_list, std::move(operands));
  }

  syntax::Expr parse_unary() {
    const Cursor::Nested nested(cursor_);
    const Span first = cursor_.here();
    if (cursor_.accept("NOT")) return make(first, Operation::logical_not, list_of(parse(Level::negation)));
    if (cursor_.accept("+")) return parse_unary();
    if (cursor_.accept("~")) return make(first, Operation::bit_not, list_of(parse_unary()));
    if (cursor_.accept("-"))
      return at_number() ? parse_number(first, "-") : make(first, Operation::negate, list_of(parse_unary()));
    syntax::Expr value = parse_primary();
    while (cursor_.accept("."))
      value = make(first, syntax::Member{expect_any_sql_name(cursor_, "a name after `.`")},
                   list_of(std::move(value)));
    if (!cursor_.accept("COLLATE")) return value;
    const bool ignores_case = cursor_.accept("NOCASE");
    if (!ignores_case && !cursor_.accept("BINARY"))
      cursor_.refuse(cursor_.here(), "collations other than BINARY and NOCASE");
    return make(
        first,
        syntax::Call{{std::string(ignores_case ? syntax::kCollateNocase : syntax::kCollateBinary), first}},
        list_of(std::move(value)));
  }

  // A bare `?` has the number after the highest so far.
  syntax::Expr parse_numbered_parameter(Span first) {
    std::uint32_t number = cursor_.parameters.highest_number + 1;
    if (cursor_.peek().kind == TokenKind::integer && cursor_.here().begin == first.end) {
      number = static_cast<std::uint32_t>(
          std::min<std::int64_t>(detail::op::leading_integer(cursor_.advance().text), UINT32_MAX));
      if (number == 0)
        cursor_.fail(Problem::invalid_literal, cursor_.since(first), "parameters are numbered from 1");
    } else {
      cursor_.parameters.has_bare = true;
    }
    cursor_.check_limit(kParameters, number, cursor_.since(first));
    cursor_.parameters.highest_number = std::max(cursor_.parameters.highest_number, number);
    return make_parameter(first, concat(number));
  }

  // Whether a name counts towards the number of a later `?` would be a guess.
  syntax::Expr make_parameter(Span first, std::string name) {
    Cursor::Parameters& seen = cursor_.parameters;
    seen.has_named |= name != "now" && name.find_first_not_of("0123456789") != std::string::npos;
    if (seen.has_named && seen.has_bare)
      cursor_.fail(Problem::unknown_parameter, cursor_.since(first),
                   "a bare `?` cannot stand beside named parameters",
                   "name them all, or number each `?`, as in `?2`");
    return make(first, syntax::Parameter{std::move(name)});
  }

  bool at_number() const {
    return cursor_.peek().kind == TokenKind::integer || cursor_.peek().kind == TokenKind::real;
  }

  syntax::Expr parse_number(Span first, std::string sign) {
    const Token& token = cursor_.advance();
    return make(first, syntax::Number{std::move(sign.append(token.text)), token.kind == TokenKind::real});
  }

  syntax::Expr parse_primary() {
    const Span first = cursor_.here();
    const TokenKind kind = cursor_.peek().kind;
    if (at_number()) return parse_number(first, "");
    if (kind == TokenKind::string || kind == TokenKind::binary)
      return make(first, syntax::Text{cursor_.take_literal(), kind == TokenKind::binary});
    if (kind == TokenKind::attribute) return make_parameter(first, cursor_.take_name().text.erase(0, 1));
    if (cursor_.accept("?")) return parse_numbered_parameter(first);
    if (cursor_.accept(":")) return make_parameter(first, cursor_.expect_name("a parameter's name").text);
    for (const auto& [spelling, keyword] : kSqlKeywords) {
      if (cursor_.accept(spelling)) return make(first, keyword);
    }
    if (cursor_.accept("CASE")) return parse_case(first);
    if (cursor_.accept("EXISTS"))
      return parse_subquery(cursor_, first, Subquery::Kind::exists, {}, parse_sql_query);
    if (at_subquery()) return parse_subquery(cursor_, first, Subquery::Kind::value, {}, parse_sql_query);
    if (cursor_.accept("(")) return parse_parenthesised(first);
    if (cursor_.peek(1).is("(") && cursor_.accept("CAST")) return parse_cast(first);
    syntax::Name name = expect_sql_name(cursor_, "a value");
    if (cursor_.accept("(")) return parse_call(std::move(name));
    return make(first, syntax::Identifier{std::move(name.text)});
  }

  syntax::Expr parse_parenthesised(Span first) {
    std::vector<syntax::Expr> values = parse_sql_expressions(cursor_);
    expect_sql(cursor_, ")");
    cursor_.check_limit(kColumns, values.size(), cursor_.since(first));
    if (values.size() > 1)
      return make(first, syntax::Call{{std::string(syntax::kRowValue), first}}, std::move(values));
    values[0].span = cursor_.since(first);
    return std::move(values[0]);
  }

  // For a value that is only ever compared with others of its kind.
  void apply_collation(syntax::Expr& value) {
    if (take_collation(value).value_or(false)) value = without_case(cursor_, std::move(value));
  }

  syntax::Expr parse_cast(Span first) {
    cursor_.expect("(");
    syntax::Expr value = parse();
    expect_sql(cursor_, "AS");
    syntax::Name name = expect_sql_name(cursor_, "a type");
    for (const auto& [spelling, meaning] : kTypeNames) {
      if (equal_ignoring_case(name.text, spelling)) name.text = meaning;
    }
    cursor_.expect(")");
    return make(first, syntax::Conversion{{.name = name, .span = name.span}}, list_of(std::move(value)));
  }

  // `CASE x WHEN` is a call of `case`, whose second operand reads the first under the name kCaseSubject.
  syntax::Expr parse_case(Span first) {
    if (cursor_.at("WHEN")) return parse_arms(first, false);
    syntax::Expr subject = parse();
    syntax::Expr arms = parse_arms(first, true);
    return make(first, syntax::Call{{"case", first}}, list_of(std::move(subject), std::move(arms)));
  }

  syntax::Expr parse_arms(Span first, bool has_subject) {
    const Cursor::Nested nested(cursor_);
    expect_sql(cursor_, "WHEN");
    syntax::Expr test = parse();
    if (const Span span = test.span; has_subject) {
      test =
          make(span, Operation::equal,
               list_of(make(span, syntax::Identifier{std::string(syntax::kCaseSubject)}), std::move(test)));
    }
    expect_sql(cursor_, "THEN");
    syntax::Expr chosen = parse();
    syntax::Expr otherwise;
    if (cursor_.at("WHEN")) {
      otherwise = parse_arms(cursor_.here(), has_subject);
    } else {
      otherwise = cursor_.accept("ELSE") ? parse() : make(first, syntax::Keyword::null);
      expect_sql(cursor_, "END");
    }
    return make(first, Operation::conditional,
                list_of(std::move(test), std::move(chosen), std::move(otherwise)));
  }

  syntax::Expr parse_call(syntax::Name name) {
    const Span first = name.span;
    syntax::Call call{std::move(name), cursor_.accept("DISTINCT")};
    std::vector<syntax::Expr> operands;
    if (!call.distinct) cursor_.accept("ALL");
    if (call.distinct || (!cursor_.accept("*") && !cursor_.at(")")))
      operands = parse_sql_expressions(cursor_);
    expect_sql(cursor_, ")");
    if (call.distinct && equal_ignoring_case(call.function.text, "count")) apply_collation(operands[0]);
    if (cursor_.peek(1).is("(") && cursor_.at("FILTER")) parse_filter(call.function, operands);
    const std::uint32_t tallest_outside = std::exchange(cursor_.tallest, 0);
    if (cursor_.accept("OVER")) call.over = std::make_shared<const syntax::Over>(parse_over());
    const std::uint32_t height = std::exchange(cursor_.tallest, tallest_outside);
    return make_node(cursor_, first, std::move(call), std::move(operands), height);
  }

  // An aggregate passes over nulls, so that is what the other rows give it.
  void parse_filter(const syntax::Name& function, std::vector<syntax::Expr>& operands) {
    constexpr std::string_view kAggregates[] = {"avg", "count", "max", "min", "sum", "total"};
    const Span first = cursor_.here();
    const std::string name = fold_case(function.text);
    if (name != "group_concat" && (std::ranges::count(kAggregates, name) == 0 || operands.size() > 1))
      cursor_.fail(Problem::misplaced_function, first, "only an aggregate takes a FILTER");
    cursor_.advance();
    cursor_.expect("(");
    expect_sql(cursor_, "WHERE");
    syntax::Expr test = parse();
    expect_sql(cursor_, ")");
    if (operands.empty()) operands.push_back(make(first, syntax::Number{"1"}));
    operands[0] = make(first, Operation::conditional,
                       list_of(std::move(test), std::move(operands[0]), make(first, syntax::Keyword::null)));
  }

  syntax::Over parse_over() {
    if (at_sql_name(cursor_))
      cursor_.refuse(cursor_.here(), "named windows", "write the window after each OVER");
    syntax::Over over;
    cursor_.expect("(");
    if (cursor_.accept("PARTITION")) {
      cursor_.expect("BY");
      over.partition = parse_sql_expressions(cursor_);
      for (syntax::Expr& key : over.partition) apply_collation(key);
    }
    over.order = parse_order_by(cursor_);
    if (cursor_.at("ROWS") || cursor_.at("RANGE") || cursor_.at("GROUPS")) over.frame = parse_frame();
    expect_sql(cursor_, ")");
    return over;
  }

  // One end of a frame. `outward` is the word that may follow UNBOUNDED there.
  std::optional<double> parse_frame_end(WindowFrame::Unit unit, std::string_view outward) {
    if (cursor_.accept("UNBOUNDED")) {
      cursor_.expect(outward);
      return std::nullopt;
    }
    if (cursor_.accept("CURRENT")) {
      cursor_.expect("ROW");
      return 0;
    }
    if (!at_number())
      cursor_.refuse(cursor_.here(), "frames whose size is computed", "write a number that is not negative");
    if (cursor_.peek().kind == TokenKind::real && unit != WindowFrame::Unit::range)
      cursor_.fail(Problem::invalid_literal, cursor_.here(), "ROWS and GROUPS take whole numbers");
    constexpr double kFarthest = 0x1p62;
    const double size = std::min(detail::op::leading_real(cursor_.advance().text), kFarthest);
    if (cursor_.accept("PRECEDING")) return 0 - size;
    cursor_.expect("FOLLOWING");
    return size;
  }

  WindowFrame parse_frame() {
    using Unit = WindowFrame::Unit;
    const Span first = cursor_.here();
    WindowFrame frame{cursor_.at("ROWS") ? Unit::rows : cursor_.at("RANGE") ? Unit::range : Unit::groups};
    cursor_.advance();
    const bool has_end = cursor_.accept("BETWEEN");
    frame.start = parse_frame_end(frame.unit, "PRECEDING");
    if (has_end) {
      cursor_.expect("AND");
      frame.end = parse_frame_end(frame.unit, "FOLLOWING");
    }
    if (frame.start.value_or(0) > 0 && frame.end.value_or(1) < 0)
      cursor_.fail(Problem::invalid_literal, cursor_.since(first), "this frame ends before it starts");
    if (frame.unit == Unit::range && frame.start.value_or(0) == 0 && frame.end.value_or(0) == 0)
      frame.unit = Unit::groups;
    return frame;
  }

  Cursor& cursor_;
};

}  // namespace

syntax::Expr parse_sql_expression(Cursor& cursor) { return SqlExpressionParser(cursor).parse(); }

std::vector<syntax::Expr> parse_sql_expressions(Cursor& cursor) {
  std::vector<syntax::Expr> list;
  do {
    list.push_back(parse_sql_expression(cursor));
  } while (cursor.accept(","));
  return list;
}

}  // namespace tidepool::sql
