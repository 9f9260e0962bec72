// Walks physical plans.
#include "planner/physical/physical.h"

#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {

Names names_provided_by(const Plan& plan) {
  Names names;
  const auto define = [&](const std::vector<sql::Definition>& definitions) {
    for (const sql::Definition& definition : definitions) names.variables.insert(definition.variable);
  };
  const auto define_groups = [&](const sql::Aggregate& node) {
    define(node.keys);
    for (const sql::AggregateCall& call : node.calls) names.variables.insert(call.variable);
  };
  match(
      plan.node, [&](const Scan& node) { names.aliases.insert(node.alias); },
      [&](const ListedLookup& node) { names.aliases.insert(node.alias); },
      [&](const IdRange& node) { names.aliases.insert(node.alias); },
      [&](const RowCount& node) { names.variables.insert(node.variables.begin(), node.variables.end()); },
      [&](const DirectLookup& node) { names.aliases.insert(node.alias); },
      [&](const IndexAccess& node) { names.aliases.insert(node.alias); },
      [&](const NearbyAccess& node) { names.aliases.insert(node.alias); },
      [&](const BoxAccess& node) { names.aliases.insert(node.alias); },
      [&](const sql::GenerateSource& node) { names.add(sql::Source(node)); },
      [&](const Project& node) { define(node.outputs); },
      [&](const SetChain& node) { names.variables.insert(node.variables.begin(), node.variables.end()); },
      [&](const WindowStep& node) {
        for (const sql::WindowCall& call : node.window.calls) names.variables.insert(call.call.variable);
      },
      define_groups, [&](const DenseAggregate& node) { define_groups(node.aggregate); }, [](const auto&) {});
  for (const Plan& child : plan.children) names.add(names_provided_by(child));
  return names;
}

void for_each_own_expr(const Plan& plan, const ExprVisitor& visit) {
  const auto each = [&](const std::vector<sql::Expr>& exprs) {
    for (const sql::Expr& expr : exprs) visit(expr);
  };
  const auto each_in = [&](std::vector<sql::Stage> stages) {
    for_each_expr(sql::Pipeline{.stages = std::move(stages)}, visit);
  };
  const auto each_in_join = [&](const HashJoin& node) {
    each(node.probe_keys);
    each(node.build_keys);
    each(node.conditions);
  };
  match(
      plan.node, [&](const DirectLookup& node) { visit(node.key); },
      [&](const ListedLookup& node) { each(node.ids); }, [&](const BitmapJoin& node) { visit(node.key); },
      [&](const DenseAggregate& node) { each_in({node.aggregate}); },
      [&](const IdRange& node) {
        visit(node.low);
        visit(node.high);
      },
      [&](const IndexAccess& node) {
        each(node.equal);
        each(node.any_of);
        if (node.lower) visit(node.lower->value);
        if (node.upper) visit(node.upper->value);
      },
      [&](const sql::GenerateSource& node) { visit(node.count); }, each_in_join,
      [&](const BoxAccess& node) {
        for (std::size_t axis = 0; axis < node.low.size(); ++axis) {
          if (node.low[axis]) visit(*node.low[axis]);
          if (node.high[axis]) visit(*node.high[axis]);
        }
      },
      [&](const NearbyAccess& node) {
        for (const std::optional<sql::Expr>& coordinate : node.centre) {
          if (coordinate) visit(*coordinate);
        }
      },
      [&](const sql::Pick& node) { each_in({node}); },
      [&](const OuterJoin& node) { each_in_join(node.join); },
      [&](const SetChain& node) {
        for (const SetChain::Input& input : node.inputs) each(input.values);
      },
      [&](const WindowStep& node) { each_in({node.window}); },
      [&](const HashedLookup& node) {
        each(node.probe_keys);
        each(node.build_keys);
      },
      [&](const Project& node) { each_in({sql::Derive{node.outputs}}); },
      [&](const sql::Aggregate& node) { each_in({node}); }, [&](const sql::Slice& node) { each_in({node}); },
      [&](const SortStep& node) {
        each_in({sql::Sort{node.order.keys}, node.slice.value_or(sql::Slice())});
      },
      [&](const GroupSliceStep& node) {
        each_in({sql::SlicePerGroup{node.keys, node.order.keys, node.slice}});
      },
      [&](const IndexGroupSlice& node) {
        each_in({sql::SlicePerGroup{node.keys, {}, node.slice}});
      },
      [](const auto&) {});
  each(plan.filters);
}

void for_each_expr(const Plan& plan, const ExprVisitor& visit) {
  for_each_own_expr(plan, visit);
  for (const Plan& child : plan.children) for_each_expr(child, visit);
  for (const Plan& part : plan.prechecks) for_each_expr(part, visit);
}

bool probes(const Plan& plan) {
  if (std::holds_alternative<sql::Slice>(plan.node)) return probes(plan.children[0]);
  return std::holds_alternative<DirectLookup>(plan.node) || std::holds_alternative<HashedLookup>(plan.node) ||
         std::holds_alternative<IndexAccess>(plan.node) || std::holds_alternative<BoxAccess>(plan.node) ||
         std::holds_alternative<ListedLookup>(plan.node) || std::holds_alternative<IdRange>(plan.node) ||
         std::holds_alternative<ProbeUnion>(plan.node);
}

const sql::Aggregate* aggregate_of(const Plan& plan) {
  const auto* dense = std::get_if<DenseAggregate>(&plan.node);
  return dense != nullptr ? &dense->aggregate : std::get_if<sql::Aggregate>(&plan.node);
}

bool is_streaming_join(const Plan& plan) {
  return std::holds_alternative<LoopJoin>(plan.node) || std::holds_alternative<HashJoin>(plan.node) ||
         std::holds_alternative<BitmapJoin>(plan.node);
}

Plan above(Plan child, decltype(Plan::node) node, double rows, double own_cost) {
  Plan plan{.node = std::move(node), .rows = rows, .cost = child.cost + own_cost};
  plan.children.push_back(std::move(child));
  return plan;
}

std::optional<sql::AliasId> driver_of(const Plan& plan) {
  if (!plan.children.empty()) return driver_of(plan.children[0]);
  const Names names = names_provided_by(plan);
  return names.aliases.empty() ? std::nullopt : std::optional(*names.aliases.begin());
}

void add_meters(RoutinePlan& plans, const std::vector<sql::Clause>& clauses) {
  const std::function<void(Plan&)> add = [&](Plan& plan) {
    plan.meter = plans.meters++;
    for (Plan& child : plan.children) add(child);
    for (Plan& part : plan.prechecks) add(part);
  };
  for (auto& [pipeline, plan] : plans.pipelines) add(plan);
  for (auto& [join, plan] : plans.joins) add(plan);
  add(plans.driver);
  if (plans.alternative) add(plans.alternative->plan);
  for (const sql::Clause& clause : clauses) {
    if (std::holds_alternative<sql::Filter>(clause.node) ||
        std::holds_alternative<sql::SystemJoin>(clause.node))
      plans.clause_meters[&clause] = plans.meters++;
  }
}

}  // namespace tidepool::planner
