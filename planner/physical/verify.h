// Checks that a physical plan keeps the rules that lowering relies on.
#pragma once

#include "planner/context.h"
#include "planner/physical/physical.h"
#include "tidepool/status.h"

namespace tidepool::planner {

/// Checks each operator's children, what it requires of its table, its estimates, and that it and the outputs
/// of `pipeline`, whose plan it is, read only what is in sight. It fails with the first broken rule.
Status verify(const Context& context, const sql::Pipeline& pipeline, const Plan& plan);

/// The same for a system's driver or one of its joins, which may read whatever the clauses before it give.
Status verify_clause(const Context& context, const Plan& plan);

}  // namespace tidepool::planner
