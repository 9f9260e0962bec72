// Checks a bound expression against the rules that sql/bound_expr.h promises to later stages.
#pragma once

#include "sql/bound_expr.h"

namespace tidepool::sql::testing {

/// Whether this one node's type agrees with its operands'.
bool keeps_contract(const Catalog& catalog, const Symbols& symbols, const Expr& expr);

}  // namespace tidepool::sql::testing
