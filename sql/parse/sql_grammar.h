// The rules that the parts of the SQL parser share. SQL's expressions become the same syntax as a pipeline's.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "sql/parse/grammar.h"

namespace tidepool::sql {

// sql_changes.cc
/// An INSERT, UPDATE or DELETE, if one is next.
std::optional<syntax::SqlChange> parse_change(Cursor& cursor);

// sql_comparisons.cc
/// Where a comparison starts, and Cursor::terms() there and after its first operand.
struct TestStart {
  Span span;
  std::size_t terms = 0;
  std::size_t terms_after_subject = 0;
};
/// `test` is a comparison of any kind. The result has the same meaning with no row values and no COLLATE.
syntax::Expr expand_test(Cursor& cursor, const TestStart& start, syntax::Expr test);
/// The `count` values of a row or of a subquery, which has `terms` terms.
std::vector<syntax::Expr> values_of_row(Cursor& cursor, syntax::Expr row, std::size_t count,
                                        std::size_t terms);
/// Takes any COLLATE off `value`. The result says whether it ignores case, and is empty if there is none.
std::optional<bool> take_collation(syntax::Expr& value);
syntax::Expr without_case(Cursor& cursor, syntax::Expr value);

// sql_expressions.cc
syntax::Expr parse_sql_expression(Cursor& cursor);
/// Expressions with commas between them.
std::vector<syntax::Expr> parse_sql_expressions(Cursor& cursor);

// sql_names.cc
/// Whether the next token is a name: quoted, or a word that SQL does not reserve.
bool at_sql_name(const Cursor& cursor);
/// `what` completes "expected ...".
syntax::Name expect_sql_name(Cursor& cursor, std::string_view what);
/// Takes a name where no keyword can stand, as after a dot.
syntax::Name expect_any_sql_name(Cursor& cursor, std::string_view what);
/// If the next token opens something that SQL has and Tidepool does not, refuses it by name.
void refuse_unsupported_sql(Cursor& cursor);
/// As Cursor::expect, but it names an unsupported feature that stands in the way.
void expect_sql(Cursor& cursor, std::string_view spelling);

// sql_statements.cc
/// One step for each statement, up to a closing bracket or the end of the text.
syntax::Steps parse_sql_statements(Cursor& cursor);
/// A query, as its one step.
syntax::Steps parse_sql_query(Cursor& cursor);
syntax::Name next_word(const Cursor& cursor);
syntax::Step make_step(const Cursor& cursor, syntax::Name keyword, syntax::Step::Node node);
std::optional<syntax::Name> parse_alias(Cursor& cursor);
/// `(a, b)`, if it is there.
std::vector<syntax::Name> parse_column_names(Cursor& cursor);
syntax::ResultColumns parse_result_columns(Cursor& cursor);
/// What follows a FROM, as one source.
syntax::Source parse_join_group(Cursor& cursor);
/// An ORDER BY, if it is there.
std::vector<syntax::OrderTerm> parse_order_by(Cursor& cursor);

}  // namespace tidepool::sql
