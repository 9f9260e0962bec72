// Evaluates constant integer expressions, for array lengths, enum values, options and integer constants.
#pragma once

#include <optional>

#include "sql/bind/expression/type_rules.h"
#include "sql/bound_expr.h"

namespace tidepool::sql {

/// The value under wrapping arithmetic. Empty if `expr` is not made of integers alone, or divides by zero.
std::optional<WholeNumber> fold_integer(const Expr& expr);

}  // namespace tidepool::sql
