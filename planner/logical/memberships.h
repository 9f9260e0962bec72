// The two forms of a semi join: an `exists` that reads the row, and an `in` whose pipeline does not.
#pragma once

#include <functional>
#include <optional>

#include "planner/logical/references.h"

namespace tidepool::planner {

/// For a test that is one form, perhaps under a `!`: the other, which holds for the same rows. `varies` says
/// whether something that a subquery reads differs from row to row.
std::optional<sql::Expr> other_membership(const sql::Expr& test, const Definitions& definitions,
                                          const std::function<bool(const Reference&)>& varies);

}  // namespace tidepool::planner
