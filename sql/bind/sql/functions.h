// The functions and the arithmetic that only SQL has.
#pragma once

#include <string_view>
#include <vector>

#include "sql/bind/binder.h"

namespace tidepool::sql {

struct SqlFunction;

/// `name` is in lower case.
const SqlFunction* find_sql_function(std::string_view name);
Bound bind_sql_function(Binder& binder, const SqlFunction& function, const syntax::Expr& call,
                        const Hint& hint);

/// As make_arithmetic, but a bool counts as a number, a zero divisor gives null, and `%` drops fractions.
Bound make_sql_arithmetic(Binder& binder, Operation operation, std::vector<Expr> operands, Span span);

}  // namespace tidepool::sql
