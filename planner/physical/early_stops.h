// Plans that read only the first few rows: a walk of an index in place of a sort, or joins chosen for a
// `take`.
#pragma once

#include "planner/physical/join_graph.h"

namespace tidepool::planner {

/// The rows that must be read to fill `slice`, and the rows that it then holds.
double rows_read(const sql::Slice& slice, double rows);
double rows_kept(const sql::Slice& slice, double rows);

/// `current` is the joins of `graph`, which give `rows`, and then the plan's first step. These replace it if
/// stopping early is cheaper. The graph is used up.
void consider_early_stop(const Context& context, const LogicalPlan& logical, JoinGraph& graph, double rows,
                         Plan& current);
/// The same for a plan of one table, whose first step takes the first rows of each group.
void consider_group_walk(const Context& context, const LogicalPlan& logical, const GroupSliceStep& step,
                         Plan& current);

}  // namespace tidepool::planner
