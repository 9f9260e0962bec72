// The order in which a plan gives its rows. A pipeline in a system must act as if it scanned in id order, and
// a grid sorts its rows by id only where something could tell.
#pragma once

#include "planner/context.h"
#include "planner/physical/physical.h"

namespace tidepool::planner {

/// Those of `rules` under which a pipeline can be made to act as if it scanned.
Rules rules_within_systems(const Rules& rules);

/// Leaves each test that can fault, and those after it, until the joins are done, so that no access path
/// changes which rows reach it.
void hold_back_faults(const Definitions& definitions, LogicalPlan& logical);

/// Whether the answer can depend on the order of the joined rows. `only_exists` says that no row is read.
bool order_matters(const Definitions& definitions, const LogicalPlan& logical, bool only_exists);

/// Whether the relations are tables joined by entity, so that any of them drives in the same order.
bool joins_one_entity(const Context& context, const LogicalPlan& logical);

/// Changes the access paths that `joined` has for the tables of `logical`.
void give_id_order(const Context& context, const LogicalPlan& logical, Plan& joined);
void give_any_order(const LogicalPlan& logical, Plan& joined);

}  // namespace tidepool::planner
