// Parses INSERT, UPDATE and DELETE.
#include <utility>

#include "sql/parse/sql_grammar.h"

namespace tidepool::sql {
namespace {

using SqlVerb = syntax::SqlChange::Kind;

void refuse_conflict_word(Cursor& cursor) {
  if (cursor.at("OR"))
    cursor.refuse(cursor.here(), "OR clauses other than `INSERT OR IGNORE`",
                  "write `INSERT ... ON CONFLICT (...) DO UPDATE`");
}

// Calls `assign` with each column after SET, and its value.
template <class Assign>
void parse_assignments(Cursor& cursor, const Assign& assign) {
  expect_sql(cursor, "SET");
  do {
    std::vector<syntax::Name> columns = parse_column_names(cursor);
    if (columns.empty()) columns.push_back(expect_any_sql_name(cursor, "a column"));
    cursor.expect("=");
    const std::size_t start = cursor.terms();
    syntax::Expr row = parse_sql_expression(cursor);
    std::vector<syntax::Expr> values =
        columns.size() == 1 ? list_of(std::move(row))
                            : values_of_row(cursor, std::move(row), columns.size(), cursor.terms() - start);
    for (std::size_t i = 0; i < columns.size() && !cursor.failed(); ++i)
      assign(std::move(columns[i]), std::move(values[i]));
  } while (cursor.accept(","));
}

syntax::SqlChange::Conflict parse_conflict(Cursor& cursor) {
  const Span first = cursor.here();
  cursor.advance();
  cursor.expect("CONFLICT");
  syntax::SqlChange::Conflict conflict{parse_column_names(cursor)};
  if (cursor.at("WHERE")) cursor.refuse(cursor.here(), "conflicts on a partial index");
  cursor.expect("DO");
  if (!cursor.accept("NOTHING")) {
    cursor.expect("UPDATE");
    parse_assignments(cursor, [&](syntax::Name column, syntax::Expr value) {
      conflict.set.assignments.push_back(
          {{syntax::Identifier{std::move(column.text)}, {}, column.span}, std::nullopt, std::move(value)});
    });
    if (cursor.accept("WHERE")) conflict.where = parse_sql_expression(cursor);
  }
  conflict.span = cursor.since(first);
  return conflict;
}

void parse_insert(Cursor& cursor, syntax::SqlChange& change) {
  if (const Span first = cursor.here(); cursor.peek(1).is("IGNORE") && cursor.accept("OR")) {
    cursor.advance();
    change.conflict = {.span = cursor.since(first)};
  }
  refuse_conflict_word(cursor);
  cursor.expect("INTO");
  change.table = expect_sql_name(cursor, "a table");
  change.columns = parse_column_names(cursor);
  if (cursor.accept("VALUES")) {
    do {
      cursor.expect("(");
      change.values.push_back(parse_sql_expressions(cursor));
      expect_sql(cursor, ")");
    } while (cursor.accept(","));
  } else {
    const syntax::Name keyword = next_word(cursor);
    syntax::Source source{.origin = parse_sql_query(cursor), .span = cursor.since(keyword.span)};
    change.rows.push_back(make_step(cursor, keyword, syntax::From{std::move(source)}));
  }
  if (!change.conflict && cursor.at("ON")) change.conflict = parse_conflict(cursor);
  if (cursor.at("ON")) cursor.refuse(cursor.here(), "several conflict clauses on one INSERT");
}

void parse_update_or_delete(Cursor& cursor, syntax::SqlChange& change) {
  refuse_conflict_word(cursor);
  if (change.kind == SqlVerb::erase) cursor.expect("FROM");
  change.table = expect_sql_name(cursor, "a table");
  change.rows.push_back(make_step(
      cursor, change.table, syntax::From{{change.table, parse_alias(cursor), false, change.table.span}}));
  if (change.kind == SqlVerb::update) {
    change.values.emplace_back();
    parse_assignments(cursor, [&](syntax::Name column, syntax::Expr value) {
      change.columns.push_back(std::move(column));
      change.values[0].push_back(std::move(value));
    });
    if (const syntax::Name from = next_word(cursor); cursor.accept("FROM"))
      change.rows.push_back(make_step(cursor, from, syntax::Join{.source = parse_join_group(cursor)}));
  }
  const syntax::Name keyword = next_word(cursor);
  if (cursor.accept("WHERE"))
    change.rows.push_back(make_step(cursor, keyword, syntax::Filter{parse_sql_expression(cursor)}));
}

}  // namespace

std::optional<syntax::SqlChange> parse_change(Cursor& cursor) {
  syntax::SqlChange change;
  if (cursor.accept("INSERT")) {
    parse_insert(cursor, change);
  } else if (cursor.at("UPDATE") || cursor.at("DELETE")) {
    change.kind = cursor.advance().is("UPDATE") ? SqlVerb::update : SqlVerb::erase;
    parse_update_or_delete(cursor, change);
  } else {
    return std::nullopt;
  }
  if (cursor.accept("RETURNING")) change.returning = parse_result_columns(cursor);
  if (change.kind != SqlVerb::insert && (cursor.at("ORDER") || cursor.at("LIMIT")))
    cursor.refuse(cursor.here(), "ORDER BY and LIMIT on a change",
                  "pick the ids with `WHERE id IN (SELECT ...)`");
  return change;
}

}  // namespace tidepool::sql
