// Prints logical plans, for `explain --stage logical`.
#pragma once

#include <string>

#include "planner/logical/logical.h"

namespace tidepool::planner {

/// The plan of `pipeline`: its relations, its tests, its steps and then its outputs, each in a line of its
/// own after two spaces or more. Derived columns, which have no place in a plan, come last.
std::string to_text(const Catalog& catalog, const sql::Routine& routine, const sql::Pipeline& pipeline,
                    const LogicalPlan& plan, const Definitions& definitions);

}  // namespace tidepool::planner
