// Searches the left-deep join orders: all of them for a small join, and greedily for a large one.
#include "planner/physical/join_order.h"

#include <algorithm>
#include <bit>

#include "planner/physical/join_graph.h"

namespace tidepool::planner {
namespace {

constexpr std::size_t kMostExhaustive = 7;
// A large join tries this many of the most promising drivers.
constexpr std::size_t kGreedyDrivers = 3;

struct Order {
  std::vector<std::size_t> relations;
  JoinState state;
};

const JoinStep& cheapest(const std::vector<JoinStep>& steps) {
  return *std::min_element(steps.begin(), steps.end(), [](const JoinStep& a, const JoinStep& b) {
    return a.result.cost < b.result.cost;
  });
}

std::optional<Order> extend(const JoinGraph& graph, const Order& order, std::size_t relation) {
  if ((order.state.joined >> relation & 1) != 0) return std::nullopt;
  const std::vector<JoinStep> steps = graph.steps(order.state, relation);
  if (steps.empty()) return std::nullopt;
  Order longer{order.relations, cheapest(steps).result};
  longer.relations.push_back(relation);
  return longer;
}

// Dynamic programming over the sets of relations that contain the driver.
Order finish_exhaustively(const JoinGraph& graph, const Order& start) {
  std::vector<std::optional<Order>> best(std::size_t{1} << graph.size());
  best[start.state.joined] = start;
  for (std::size_t set = 0; set < best.size(); ++set) {
    for (std::size_t relation = 0; best[set] && relation < graph.size(); ++relation) {
      std::optional<Order> longer = extend(graph, *best[set], relation);
      if (!longer) continue;
      std::optional<Order>& slot = best[longer->state.joined];
      if (!slot || longer->state.cost < slot->state.cost) slot = std::move(longer);
    }
  }
  return *best.back();
}

// The cost so far, plus a charge for each row that later joins must carry.
double promise(const Order& order) { return order.state.cost + 4 * order.state.rows; }

Order finish_greedily(const JoinGraph& graph, Order order) {
  while (order.relations.size() < graph.size()) {
    std::optional<Order> best;
    for (std::size_t relation = 0; relation < graph.size(); ++relation) {
      std::optional<Order> longer = extend(graph, order, relation);
      if (longer && (!best || promise(*longer) < promise(*best))) best = std::move(longer);
    }
    order = std::move(*best);
  }
  return order;
}

// The best order for each driver that was tried, cheapest first.
std::vector<Order> search(const JoinGraph& graph) {
  std::vector<Order> orders;
  for (std::size_t relation = 0; relation < graph.size(); ++relation) {
    if (std::optional<Order> start = extend(graph, {}, relation)) orders.push_back(std::move(*start));
  }
  const bool exhaustive = graph.size() <= kMostExhaustive;
  if (!exhaustive) {
    std::stable_sort(orders.begin(), orders.end(),
                     [](const Order& a, const Order& b) { return promise(a) < promise(b); });
    orders.resize(std::min(orders.size(), kGreedyDrivers));
  }
  for (Order& order : orders)
    order = exhaustive ? finish_exhaustively(graph, order) : finish_greedily(graph, order);
  std::stable_sort(orders.begin(), orders.end(),
                   [](const Order& a, const Order& b) { return a.state.cost < b.state.cost; });
  return orders;
}

}  // namespace

Plan plan_joins(const Context& context, const LogicalPlan& logical, const std::vector<Plan>& inputs,
                const References& read_later) {
  if (logical.relations.empty()) return {.node = SingleRow{}, .filters = logical.conditions};
  const JoinGraph graph(context, logical, inputs, read_later);
  const std::vector<Order> orders = search(graph);

  Plan plan;
  JoinState state;
  for (const std::size_t relation : orders.front().relations) {
    const std::vector<JoinStep> steps = graph.steps(state, relation);
    const JoinStep& chosen = cheapest(steps);
    plan = graph.apply(std::move(plan), chosen);
    for (const JoinStep& step : steps) {
      if (&step != &chosen) plan.rejected.push_back(graph.as_rejected(step));
    }
    state = chosen.result;
  }
  for (std::size_t i = 1; i < orders.size(); ++i) {
    plan.rejected.push_back(
        {"JoinOrder", "driven by " + graph.name_of(orders[i].relations[0]), orders[i].state.cost});
  }
  return plan;
}

}  // namespace tidepool::planner
