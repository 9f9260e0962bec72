// The rules that the parts of the SQL parser share. SQL's expressions become the same syntax as a pipeline's.
#pragma once

#include <string_view>
#include <vector>

#include "sql/parse/grammar.h"

namespace tidepool::sql {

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
/// An ORDER BY, if it is there.
std::vector<syntax::OrderTerm> parse_order_by(Cursor& cursor);

}  // namespace tidepool::sql
