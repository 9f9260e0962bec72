// Searches the left-deep join orders by dynamic programming: all of them for a small join, and for a large
// one the most promising of those that follow its conditions.
#include "planner/physical/join_order.h"

#include <algorithm>
#include <map>

#include "planner/physical/join_graph.h"

namespace tidepool::planner {
namespace {

constexpr std::size_t kMostExhaustive = 7;
// How many joins the search of a large one may cost out. It is a count and not a time, so that a plan is the
// same on every machine.
constexpr std::size_t kBudget = 10'000;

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

// The cost so far, plus a charge for each row that later joins must carry.
double promise(const Order& order) { return order.state.cost + 4 * order.state.rows; }

// The cheapest order for each set of relations.
using Level = std::map<RelationSet, Order>;

// Returns whether there was any such way to go on.
bool grow(const JoinGraph& graph, const Order& order, bool may_cross, Level& next) {
  bool has_grown = false;
  for (std::size_t relation = 0; relation < graph.size(); ++relation) {
    if (!may_cross && !graph.is_linked(order.state.joined, relation)) continue;
    std::optional<Order> longer = extend(graph, order, relation);
    if (!longer) continue;
    has_grown = true;
    const auto [slot, is_new] = next.try_emplace(longer->state.joined, *longer);
    if (!is_new && longer->state.cost < slot->second.state.cost) slot->second = *std::move(longer);
  }
  return has_grown;
}

// `orders` have as many relations each. A large join takes a cross product only where it has at most a row so
// far, or no other way on.
Order finish(const JoinGraph& graph, std::vector<Order> orders) {
  const bool is_small = graph.size() <= kMostExhaustive;
  const std::size_t width = std::max<std::size_t>(2 * kBudget / (graph.size() * graph.size()), 1);
  while (orders.front().relations.size() < graph.size()) {
    if (orders.size() > width) {
      std::ranges::stable_sort(orders, {}, promise);
      orders.resize(width);
    }
    Level next;
    for (const Order& order : orders) {
      if (!grow(graph, order, is_small || order.state.rows <= 1, next)) grow(graph, order, true, next);
    }
    orders.clear();
    for (auto& [set, order] : next) orders.push_back(std::move(order));
  }
  return orders.front();
}

// The best order, and in a small join that for each other driver, cheapest first.
std::vector<Order> search(const JoinGraph& graph) {
  std::vector<Order> orders;
  for (std::size_t relation = 0; relation < graph.size(); ++relation) {
    if (std::optional<Order> start = extend(graph, {}, relation)) orders.push_back(std::move(*start));
  }
  if (graph.size() > kMostExhaustive) return {finish(graph, std::move(orders))};
  for (Order& order : orders) order = finish(graph, {order});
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
