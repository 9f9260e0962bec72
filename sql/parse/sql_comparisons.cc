// Spells out the comparisons of row values, and those that have a COLLATE, as plain ones.
#include <algorithm>
#include <span>
#include <utility>

#include "sql/parse/sql_grammar.h"
#include "sql/wording.h"

namespace tidepool::sql {
namespace {

bool is_row(const syntax::Expr& expr) { return is_call(expr, syntax::kRowValue); }

class TestExpander {
 public:
  TestExpander(Cursor& cursor, const TestStart& start)
      : cursor_(cursor), start_(start), terms_(cursor.terms() - start.terms) {}

  syntax::Expr expand(syntax::Expr test) {
    const auto row = std::ranges::find_if(test.operands, is_row);
    if (row == test.operands.end()) return collate(std::move(test));
    const std::size_t width = row->operands.size();
    if (test.as<syntax::Subquery>()) return find_among_rows(test);
    Rows rows;
    for (syntax::Expr& operand : test.operands)
      rows.push_back(values_of_row(cursor_, std::move(operand), width, terms_));
    if (cursor_.failed()) return {};
    if (test.as<syntax::Between>()) {
      return make(Operation::logical_and, order(Operation::greater_equal, rows[0], rows[1]),
                  order(Operation::less_equal, rows[0], rows[2]));
    }
    const auto* operation = test.as<Operation>();
    if (operation == nullptr) return each_pair(test.node, rows[0], rows[1]);
    switch (*operation) {
      case Operation::equal: return each_pair(Operation::equal, rows[0], rows[1]);
      case Operation::not_equal:
        return make(Operation::logical_not, each_pair(Operation::equal, rows[0], rows[1]));
      case Operation::in_list: return find_in_list(rows);
      default: return order(*operation, rows[0], rows[1]);
    }
  }

 private:
  using Values = std::vector<syntax::Expr>;
  using Rows = std::vector<Values>;

  template <class... Operands>
  syntax::Expr make(syntax::Expr::Node node, Operands... operands) {
    return make_node(cursor_, start_.span, std::move(node), list_of(std::move(operands)...));
  }

  // The first COLLATE decides.
  syntax::Expr collate(syntax::Expr test) {
    std::optional<bool> ignores_case;
    for (syntax::Expr& operand : test.operands) {
      const std::optional<bool> own = take_collation(operand);
      if (!ignores_case) ignores_case = own;
    }
    if (!ignores_case.value_or(false)) return test;
    for (syntax::Expr& operand : test.operands) operand = without_case(cursor_, std::move(operand));
    return test;
  }

  // Halving keeps the tree shallow.
  syntax::Expr join(Operation junction, std::span<syntax::Expr> tests) {
    if (tests.size() == 1) return std::move(tests[0]);
    const std::size_t half = (tests.size() + 1) / 2;
    return make(junction, join(junction, tests.first(half)), join(junction, tests.subspan(half)));
  }

  syntax::Expr each_pair(const syntax::Expr::Node& test, const Values& left, const Values& right) {
    Values tests;
    for (std::size_t i = 0; i < left.size(); ++i) tests.push_back(collate(make(test, left[i], right[i])));
    return join(Operation::logical_and, tests);
  }

  // `(a, b) < (c, d)` is `a <= c AND (a < c OR b < d)`, whose first test an index can answer.
  syntax::Expr order(Operation operation, const Values& left, const Values& right) {
    cursor_.repeat(terms_, start_.span);
    const bool is_less = operation == Operation::less || operation == Operation::less_equal;
    const auto compare = [&](Operation how, std::size_t i) { return collate(make(how, left[i], right[i])); };
    syntax::Expr rest = compare(operation, left.size() - 1);
    for (std::size_t i = left.size() - 1; i-- > 0 && !cursor_.failed();) {
      rest =
          make(Operation::logical_and, compare(is_less ? Operation::less_equal : Operation::greater_equal, i),
               make(Operation::logical_or, compare(is_less ? Operation::less : Operation::greater, i),
                    std::move(rest)));
    }
    return rest;
  }

  syntax::Expr find_in_list(const Rows& rows) {
    cursor_.check_limit(kListedRows, rows.size() - 1, start_.span);
    cursor_.repeat((start_.terms_after_subject - start_.terms) * rows.size(), start_.span);
    Values arms;
    for (std::size_t i = 1; i < rows.size() && !cursor_.failed(); ++i)
      arms.push_back(each_pair(Operation::equal, rows[0], rows[i]));
    if (arms.empty()) return make(syntax::Keyword::false_value);
    // A plain list of the first values can be probed, and spares most rows the arms.
    Values firsts = {rows[0][0]};
    for (const Values& row : std::span(rows).subspan(1)) {
      if (!row[0].as<syntax::Number>() && !row[0].as<syntax::Text>())
        return join(Operation::logical_or, arms);
      firsts.push_back(row[0]);
    }
    return make(Operation::logical_and,
                collate(make_node(cursor_, start_.span, Operation::in_list, std::move(firsts))),
                join(Operation::logical_or, arms));
  }

  // With no row equal, the answer is null if a null stands in the way. The last search is the slow one, so
  // the tests before it ask whether there is any null. The query's columns get names that hide none of the
  // user's.
  syntax::Expr find_among_rows(const syntax::Expr& test) {
    cursor_.repeat(2 * terms_, start_.span);
    if (cursor_.failed()) return {};
    const Values& subject = test.operands[0].operands;
    const syntax::Name name{"IN", test.span};
    syntax::CommonTable table{name, {}, *test.as<syntax::Subquery>()->steps};
    Values columns;
    Values null_columns;
    Values has_null;
    for (syntax::Expr value : subject) {
      table.columns.push_back({concat("value ", columns.size() + 1), test.span});
      columns.push_back(make(syntax::Identifier{table.columns.back().text}));
      null_columns.push_back(make(Operation::is_null, columns.back()));
      take_collation(value);
      has_null.push_back(make(Operation::is_null, std::move(value)));
    }
    const auto exists = [&](syntax::Expr where) {
      const std::uint32_t height = std::max(where.height, test.height);
      syntax::SelectCore core{
          .columns = {syntax::Item{{}, make(syntax::Number{"1"})}},
          .sources = {make_step(cursor_, name, syntax::From{{.origin = name, .span = test.span}})},
          .where = std::move(where),
          .span = test.span};
      auto steps = std::make_shared<syntax::Steps>(
          1, make_step(cursor_, name, syntax::SqlQuery{{table}, {std::move(core)}}));
      return make_node(cursor_, start_.span, syntax::Subquery{Subquery::Kind::exists, std::move(steps)}, {},
                       height);
    };
    has_null.push_back(exists(join(Operation::logical_or, null_columns)));
    const syntax::Expr is_equal = each_pair(Operation::equal, subject, columns);
    syntax::Expr is_unknown = make(Operation::logical_and, join(Operation::logical_or, has_null),
                                   exists(make(Operation::is_null, is_equal)));
    return make(Operation::logical_or, exists(is_equal),
                make(Operation::logical_and, std::move(is_unknown), make(syntax::Keyword::null)));
  }

  Cursor& cursor_;
  const TestStart& start_;
  std::size_t terms_;
};

}  // namespace

syntax::Expr expand_test(Cursor& cursor, const TestStart& start, syntax::Expr test) {
  return cursor.failed() ? std::move(test) : TestExpander(cursor, start).expand(std::move(test));
}

std::vector<syntax::Expr> values_of_row(Cursor& cursor, syntax::Expr row, std::size_t count,
                                        std::size_t terms) {
  std::vector<syntax::Expr> values;
  if (auto* query = std::get_if<syntax::Subquery>(&row.node);
      query != nullptr && query->kind == Subquery::Kind::value) {
    cursor.repeat(terms * (count - 1), row.span);
    query->columns = static_cast<std::uint32_t>(count);
    for (; query->column < count; ++query->column) values.push_back(row);
    return values;
  }
  const Span span = row.span;
  values = is_row(row) ? std::move(row.operands) : list_of(std::move(row));
  if (values.size() != count)
    cursor.fail(Problem::type_mismatch, span,
                concat("this has ", count_of(values.size(), "value"), " where ", count, " are needed"));
  return values;
}

std::optional<bool> take_collation(syntax::Expr& value) {
  const bool ignores_case = is_call(value, syntax::kCollateNocase);
  if ((!ignores_case && !is_call(value, syntax::kCollateBinary)) || value.operands.size() != 1)
    return std::nullopt;
  value = syntax::Expr(std::move(value.operands[0]));
  return ignores_case;
}

syntax::Expr without_case(Cursor& cursor, syntax::Expr value) {
  const Span span = value.span;
  syntax::Expr folded = make_node(cursor, span, syntax::Call{{std::string(syntax::kWithoutCase), span}},
                                  list_of(std::move(value)));
  folded.span = span;
  return folded;
}

}  // namespace tidepool::sql
