// Chooses how to aggregate: from a table's size, in variables, in a dense array or in a hash table.
#pragma once

#include "planner/context.h"
#include "planner/physical/physical.h"

namespace tidepool::planner {

double group_count(const Context& context, const std::vector<sql::Definition>& keys, double rows);

Plan plan_aggregate(const Context& context, const sql::Aggregate& aggregate, Plan input);

/// Whether its state over some rows can be made from its states over parts of them.
bool can_merge(const sql::AggregateCall& call);
/// Whether it is an average of integers so narrow that their sum is kept as an integer.
bool adds_integers(const sql::AggregateCall& call);

}  // namespace tidepool::planner
