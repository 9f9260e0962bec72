// Prints a bound expression the way that a schema would write it.
#pragma once

#include <string>

#include "sql/bound.h"

namespace tidepool::sql {

/// Which are shown: only those that a schema must write, or all.
enum class Conversions : bool { written, all };

/// The routine's parameters get their `@`.
std::string expr_text(const Catalog& catalog, const Routine& routine, const Expr& expr,
                      Conversions conversions = Conversions::written);

}  // namespace tidepool::sql
