// Keeps a correlated subquery from scanning a table again for each outer row.
#pragma once

#include "planner/context.h"
#include "planner/physical/physical.h"

namespace tidepool::planner {

/// The most rows that any operator of `plan` handles, and so the most runs of a subquery within it.
double most_rows_handled(const Context& context, const Plan& plan);

/// Replaces each scan that is filtered by an equality with the rows around it by a HashedLookup, where
/// that is cheaper over `runs` runs. No table may change between those runs.
void decorrelate(const Context& context, double runs, Plan& subquery);

SubqueryEstimate estimate_subquery(const Context& context, sql::Subquery::Kind kind, const Plan& plan,
                                   bool is_correlated, bool may_hash);

}  // namespace tidepool::planner
