// Parses SELECT, and lists of statements.
#include <algorithm>
#include <utility>

#include "sql/parse/sql_grammar.h"
#include "sql/wording.h"

namespace tidepool::sql {
namespace {

// Words that may name a column, but are never taken as an alias that has no AS.
constexpr std::string_view kNotAliases[] = {"FULL",  "GLOB",    "INDEXED", "INNER", "LEFT",
                                            "MATCH", "NATURAL", "REGEXP",  "RIGHT", "WINDOW"};

constexpr std::pair<std::string_view, SetOperator> kSetOperators[] = {
    {"UNION", SetOperator::unite}, {"INTERSECT", SetOperator::intersect}, {"EXCEPT", SetOperator::except}};

syntax::Steps parse_enclosed_query(Cursor& cursor) {
  cursor.expect("(");
  syntax::Steps query = parse_sql_query(cursor);
  expect_sql(cursor, ")");
  return query;
}

// Under an alias of its own it is a subquery, whose sources' names are hidden.
syntax::Source parse_enclosed_sources(Cursor& cursor) {
  const syntax::Name keyword = next_word(cursor);
  cursor.advance();
  syntax::Source group = parse_join_group(cursor);
  expect_sql(cursor, ")");
  if (const std::optional<syntax::Name> alias = parse_alias(cursor)) group.alias = alias;
  if (!group.alias || !std::exchange(group.is_join_group, false)) return group;
  syntax::SqlQuery query;
  query.cores.push_back({.columns = {syntax::Star{{"", keyword.span}}},
                         .sources = std::get<syntax::Steps>(std::move(group.origin)),
                         .span = group.span});
  group.origin = syntax::Steps();
  std::get<syntax::Steps>(group.origin).push_back(make_step(cursor, keyword, std::move(query)));
  return group;
}

syntax::Source parse_sql_source(Cursor& cursor) {
  syntax::Source source;
  const Span first = cursor.here();
  const bool is_nested = cursor.at("(");
  if (is_nested) {
    const Token& word = cursor.peek(1);
    if (!word.is("SELECT") && !word.is("WITH") && !word.is("VALUES")) return parse_enclosed_sources(cursor);
    source.origin = parse_enclosed_query(cursor);
  } else {
    source.origin = expect_sql_name(cursor, "a table");
    if (cursor.accept("(")) {
      source.arguments.emplace();
      for (syntax::Expr& value : cursor.at(")") ? std::vector<syntax::Expr>() : parse_sql_expressions(cursor))
        source.arguments->push_back({.value = std::move(value)});
      expect_sql(cursor, ")");
    }
  }
  source.alias = parse_alias(cursor);
  source.span = cursor.since(first);
  if (is_nested && !source.alias)
    source.alias = syntax::Name{concat("subquery at ", first.begin), source.span};
  return source;
}

// The words before a joined source, if they are there.
std::optional<syntax::Join> parse_join_kind(Cursor& cursor) {
  if (cursor.accept(",") || cursor.accept("JOIN")) return syntax::Join{};
  syntax::Join join{.left = cursor.at("LEFT") || cursor.at("FULL"),
                    .right = cursor.at("RIGHT") || cursor.at("FULL")};
  if (!join.left && !join.right && !cursor.at("INNER") && !cursor.at("CROSS")) return std::nullopt;
  cursor.advance();
  if (join.left || join.right) cursor.accept("OUTER");
  cursor.expect("JOIN");
  return join;
}

syntax::Steps parse_sources(Cursor& cursor) {
  syntax::Steps steps;
  syntax::Name keyword = next_word(cursor);
  steps.push_back(make_step(cursor, keyword, syntax::From{parse_sql_source(cursor)}));
  while (true) {
    keyword = next_word(cursor);
    const bool is_natural = cursor.accept("NATURAL");
    std::optional<syntax::Join> join = parse_join_kind(cursor);
    if (!join && is_natural) cursor.expect("JOIN");
    if (!join) return steps;
    join->is_natural = is_natural;
    join->source = parse_sql_source(cursor);
    const bool at_conflict =
        cursor.peek(1).is("CONFLICT") && (cursor.peek(2).is("(") || cursor.peek(2).is("DO"));
    if (!is_natural && !at_conflict && cursor.accept("ON")) {
      join->condition = parse_sql_expression(cursor);
    } else if (!is_natural && cursor.accept("USING")) {
      if (!cursor.at("(")) cursor.expect("(");
      join->shared_columns = parse_column_names(cursor);
    }
    steps.push_back(make_step(cursor, keyword, *std::move(join)));
  }
}

std::variant<syntax::Item, syntax::Star> parse_result_column(Cursor& cursor) {
  const Span first = cursor.here();
  if (cursor.accept("*")) return syntax::Star{{"", first}};
  if (cursor.peek(1).is(".") && cursor.peek(2).is("*")) {
    syntax::Star star{expect_sql_name(cursor, "a table")};
    cursor.advance();
    cursor.advance();
    return star;
  }
  syntax::Expr value = parse_sql_expression(cursor);
  return syntax::Item{parse_alias(cursor), std::move(value)};
}

void parse_core(Cursor& cursor, syntax::SelectCore& core) {
  const Span first = cursor.here();
  expect_sql(cursor, "SELECT");
  core.distinct = !cursor.accept("ALL") && cursor.accept("DISTINCT");
  core.columns = parse_result_columns(cursor);
  if (cursor.accept("FROM")) core.sources = parse_sources(cursor);
  if (cursor.accept("WHERE")) core.where = parse_sql_expression(cursor);
  if (cursor.accept("GROUP")) {
    cursor.expect("BY");
    core.group = parse_sql_expressions(cursor);
    cursor.check_limit(kColumns, core.group.size(), cursor.here());
  }
  if (cursor.accept("HAVING")) core.having = parse_sql_expression(cursor);
  core.span = cursor.since(first);
}

std::vector<syntax::CommonTable> parse_with(Cursor& cursor) {
  std::vector<syntax::CommonTable> tables;
  if (!cursor.accept("WITH")) return tables;
  const bool may_recur = cursor.accept("RECURSIVE");
  do {
    cursor.check_limit(kSteps, tables.size() + 1, cursor.here());
    syntax::CommonTable table{expect_sql_name(cursor, "a name"), parse_column_names(cursor)};
    cursor.expect("AS");
    table.query = parse_enclosed_query(cursor);
    table.may_recur = may_recur;
    tables.push_back(std::move(table));
  } while (cursor.accept(","));
  return tables;
}

std::optional<SetOperator> parse_set_operator(Cursor& cursor) {
  for (const auto& [spelling, operation] : kSetOperators) {
    if (cursor.accept(spelling)) return operation;
  }
  return std::nullopt;
}

// `VALUES (1), (2)` is `SELECT * FROM (SELECT 1 AS column1 UNION ALL SELECT 2)`.
void parse_values(Cursor& cursor, syntax::SelectCore& whole) {
  const syntax::Name keyword = next_word(cursor);
  cursor.advance();
  syntax::SqlQuery rows;
  do {
    cursor.check_limit(kSteps, rows.cores.size() + 1, cursor.here());
    const Span first = cursor.here();
    syntax::SelectCore& row = rows.cores.emplace_back(syntax::SelectCore{.all = true});
    cursor.expect("(");
    for (syntax::Expr& value : parse_sql_expressions(cursor))
      row.columns.emplace_back(
          syntax::Item{syntax::Name{concat("column", row.columns.size() + 1), first}, std::move(value)});
    expect_sql(cursor, ")");
    row.span = cursor.since(first);
  } while (cursor.accept(","));
  whole.span = cursor.since(keyword.span);
  syntax::Steps query;
  query.push_back(make_step(cursor, keyword, std::move(rows)));
  syntax::Source source{.origin = std::move(query), .alias = keyword, .span = whole.span};
  whole.sources.push_back(make_step(cursor, keyword, syntax::From{std::move(source)}));
  whole.columns.emplace_back(syntax::Star{{"", keyword.span}});
}

syntax::SqlQuery parse_select(Cursor& cursor, std::vector<syntax::CommonTable> with) {
  syntax::SqlQuery query{std::move(with)};
  query.cores.emplace_back();
  while (true) {
    (cursor.at("VALUES") ? parse_values : parse_core)(cursor, query.cores.back());
    const std::optional<SetOperator> operation = parse_set_operator(cursor);
    if (!operation) break;
    query.cores.push_back({*operation, cursor.accept("ALL")});
  }
  query.order = parse_order_by(cursor);
  if (!cursor.accept("LIMIT")) return query;
  query.limit = parse_sql_expression(cursor);
  if (cursor.accept("OFFSET")) {
    query.offset = parse_sql_expression(cursor);
  } else if (cursor.accept(",")) {
    query.offset = std::exchange(query.limit, parse_sql_expression(cursor));
  }
  return query;
}

syntax::Step::Node parse_statement(Cursor& cursor) {
  std::vector<syntax::CommonTable> with = parse_with(cursor);
  std::optional<syntax::SqlChange> change = parse_change(cursor);
  if (!change) return parse_select(cursor, std::move(with));
  change->with = std::move(with);
  return *std::move(change);
}

}  // namespace

syntax::Name next_word(const Cursor& cursor) { return {std::string(cursor.peek().text), cursor.here()}; }

syntax::Step make_step(const Cursor& cursor, syntax::Name keyword, syntax::Step::Node node) {
  const Span span = cursor.since(keyword.span);
  return {std::move(node), std::move(keyword), span};
}

std::optional<syntax::Name> parse_alias(Cursor& cursor) {
  const auto is_next = [&](std::string_view word) { return cursor.at(word); };
  const bool has_as = cursor.accept("AS");
  if (const Span span = cursor.here(); has_as && cursor.peek().kind == TokenKind::string) {
    syntax::Name name{cursor.take_literal(), span};
    cursor.check_limit(kNameBytes, name.text.size(), span);
    if (name.text.empty()) cursor.fail(Problem::invalid_token, span, "a name cannot be empty");
    return name;
  }
  if (has_as ||
      (at_sql_name(cursor) && std::none_of(std::begin(kNotAliases), std::end(kNotAliases), is_next)))
    return expect_sql_name(cursor, "an alias");
  return std::nullopt;
}

std::vector<syntax::Name> parse_column_names(Cursor& cursor) {
  std::vector<syntax::Name> names;
  if (!cursor.accept("(")) return names;
  do {
    cursor.check_limit(kColumns, names.size() + 1, cursor.here());
    names.push_back(expect_any_sql_name(cursor, "a column"));
  } while (cursor.accept(","));
  cursor.expect(")");
  return names;
}

syntax::ResultColumns parse_result_columns(Cursor& cursor) {
  syntax::ResultColumns columns;
  do {
    cursor.check_limit(kColumns, columns.size() + 1, cursor.here());
    columns.push_back(parse_result_column(cursor));
  } while (cursor.accept(","));
  return columns;
}

syntax::Source parse_join_group(Cursor& cursor) {
  const Cursor::Nested nested(cursor);
  const Span first = cursor.here();
  syntax::Steps steps = parse_sources(cursor);
  if (steps.size() == 1) return std::move(std::get<syntax::From>(steps[0].node).source);
  return {.origin = std::move(steps), .span = cursor.since(first), .is_join_group = true};
}

syntax::Steps parse_sql_statements(Cursor& cursor) {
  cursor.parameters = {};
  syntax::Steps steps;
  const auto has_ended = [&] { return cursor.at_end() || !cursor.peek().is_sql; };
  while (!has_ended()) {
    const syntax::Name keyword = next_word(cursor);
    steps.push_back(make_step(cursor, keyword, parse_statement(cursor)));
    if (has_ended() || cursor.accept(";")) continue;
    refuse_unsupported_sql(cursor);
    cursor.fail_expecting("the end of the statement");
  }
  return steps;
}

syntax::Steps parse_sql_query(Cursor& cursor) {
  const Cursor::Nested nested(cursor);
  const syntax::Name keyword = next_word(cursor);
  syntax::Steps steps;
  steps.push_back(make_step(cursor, keyword, parse_select(cursor, parse_with(cursor))));
  return steps;
}

std::vector<syntax::OrderTerm> parse_order_by(Cursor& cursor) {
  std::vector<syntax::OrderTerm> terms;
  if (!cursor.accept("ORDER")) return terms;
  cursor.expect("BY");
  do {
    cursor.check_limit(kColumns, terms.size() + 1, cursor.here());
    syntax::OrderTerm term{parse_sql_expression(cursor), !cursor.accept("ASC") && cursor.accept("DESC")};
    term.ignores_case = take_collation(term.value).value_or(false);
    if (cursor.accept("NULLS")) {
      const bool is_last = cursor.accept("LAST");
      if (!is_last) cursor.expect("FIRST");
      term.moves_nulls = is_last != term.descending;
    }
    terms.push_back(std::move(term));
  } while (cursor.accept(","));
  return terms;
}

}  // namespace tidepool::sql
