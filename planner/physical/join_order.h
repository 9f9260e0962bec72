// Chooses the order and the methods of a plan's joins.
#pragma once

#include <optional>

#include "planner/physical/join_graph.h"

namespace tidepool::planner {

/// The cheapest plan that the search finds. Nothing only if the graph asks for an order that no path gives.
std::optional<Plan> order_joins(const JoinGraph& graph);

}  // namespace tidepool::planner
