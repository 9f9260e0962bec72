// Describes a view's operators for `explain`.
#pragma once

#include "planner/explain/explain.h"
#include "planner/views/operators.h"

namespace tidepool::planner {

Explanation explain_view(const Catalog& catalog, const sql::View& view, const ViewOperator& root);

}  // namespace tidepool::planner
