// SQL's reserved words, and the features that are refused by name.
#include <algorithm>

#include "sql/parse/sql_grammar.h"

namespace tidepool::sql {
namespace {

constexpr std::string_view kReserved[] = {
    "ALL",    "AND",    "AS",     "BETWEEN", "CASE",   "COLLATE", "CROSS", "DISTINCT",  "ELSE",
    "ESCAPE", "EXCEPT", "EXISTS", "FROM",    "GROUP",  "HAVING",  "IN",    "INTERSECT", "IS",
    "JOIN",   "LIMIT",  "NOT",    "NULL",    "ON",     "OR",      "ORDER", "RETURNING", "SELECT",
    "SET",    "THEN",   "UNION",  "USING",   "VALUES", "WHEN",    "WHERE"};

struct Unsupported {
  std::string_view word;
  std::string_view feature;
  std::string_view help;
};

constexpr std::string_view kDeclareIt = "tables and indexes are declared in the schema";
constexpr std::string_view kUseCommand = "each statement, or each command, is one transaction";

constexpr Unsupported kUnsupported[] = {
    {"ALTER", "ALTER", kDeclareIt},
    {"BEGIN", "BEGIN", kUseCommand},
    {"COMMIT", "COMMIT", kUseCommand},
    {"CREATE", "CREATE", kDeclareIt},
    {"DEFAULT", "DEFAULT", "leave the column out"},
    {"DROP", "DROP", kDeclareIt},
    {"EXCLUDE", "EXCLUDE in a window"},
    {"EXPLAIN", "EXPLAIN", "write `.explain` before the statement"},
    {"GLOB", "GLOB", "use LIKE"},
    {"INDEXED", "INDEXED BY"},
    {"MATCH", "MATCH"},
    {"PRAGMA", "PRAGMA"},
    {"REGEXP", "REGEXP", "use LIKE"},
    {"REPLACE", "REPLACE", "write `INSERT ... ON CONFLICT (...) DO UPDATE`"},
    {"ROLLBACK", "ROLLBACK", kUseCommand},
    {"WINDOW", "named windows", "write the window after each OVER"},
    {"->", "JSON operators"},
};

}  // namespace

bool at_sql_name(const Cursor& cursor) {
  const Token& token = cursor.peek();
  if (token.kind != TokenKind::word) return token.kind == TokenKind::quoted_name;
  return std::none_of(std::begin(kReserved), std::end(kReserved),
                      [&](std::string_view word) { return token.is(word); });
}

syntax::Name expect_sql_name(Cursor& cursor, std::string_view what) {
  if (!at_sql_name(cursor)) {
    refuse_unsupported_sql(cursor);
    cursor.fail_expecting(what, cursor.peek().kind == TokenKind::word
                                    ? "put a reserved word in double quotes to use it as a name"
                                    : "");
  }
  return expect_any_sql_name(cursor, what);
}

syntax::Name expect_any_sql_name(Cursor& cursor, std::string_view what) {
  if (cursor.peek().kind != TokenKind::quoted_name) return cursor.expect_name(what);
  const Span span = cursor.here();
  syntax::Name name{cursor.take_literal(), span};
  cursor.check_limit(kNameBytes, name.text.size(), span);
  if (name.text.empty())
    cursor.fail(Problem::invalid_token, span, "a name cannot be empty", "text takes single quotes");
  return name;
}

void refuse_unsupported_sql(Cursor& cursor) {
  for (const Unsupported& entry : kUnsupported) {
    if (cursor.at(entry.word)) return cursor.refuse(cursor.here(), entry.feature, std::string(entry.help));
  }
}

void expect_sql(Cursor& cursor, std::string_view spelling) {
  if (!cursor.at(spelling)) refuse_unsupported_sql(cursor);
  cursor.expect(spelling);
}

}  // namespace tidepool::sql
