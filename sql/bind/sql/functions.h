// The functions and the arithmetic that only SQL has.
#pragma once

#include <string_view>
#include <vector>

#include "sql/bind/binder.h"

namespace tidepool::sql {

struct SqlFunction;

/// Whether a function that only SQL has can go by this name here: the schema's own come first.
bool has_sql_function(const Environment& environment, std::string_view name);
/// `name` is in lower case.
const SqlFunction* find_sql_function(std::string_view name);
Bound bind_sql_function(Binder& binder, const SqlFunction& function, const syntax::Expr& call,
                        const Hint& hint);

/// Text in lower case, and any other value as it is.
Expr without_case(Expr value);
/// A number or a bool as SQLite writes it, and any other value as it is.
Expr sql_text_of(Expr value);
/// On 64 bits. A negative count shifts the other way.
Bound bind_sql_shift(Binder& binder, Operation operation, const syntax::Expr& expr);

/// As make_arithmetic, but a bool counts as a number, a zero divisor gives null, and `%` drops fractions.
Bound make_sql_arithmetic(Binder& binder, Operation operation, std::vector<Expr> operands, Span span);

}  // namespace tidepool::sql
