// Prints a bound expression the way that a schema would write it.
#pragma once

#include <string>

#include "sql/bound.h"

namespace tidepool::planner {

/// Conversions that a schema need not write are left out. `parameters` get their `@`.
std::string expr_text(const Catalog& catalog, const sql::Routine& routine, const sql::Expr& expr);

}  // namespace tidepool::planner
