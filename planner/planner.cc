// Plans pipelines: builds and rewrites the logical plan, orders its joins, then adds its steps.
#include "planner/planner.h"

#include <algorithm>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "planner/logical/memberships.h"
#include "planner/logical/verify.h"
#include "planner/physical/aggregation.h"
#include "planner/physical/choice.h"
#include "planner/physical/combinations.h"
#include "planner/physical/decorrelation.h"
#include "planner/physical/early_stops.h"
#include "planner/physical/join_order.h"
#include "planner/physical/nearest.h"
#include "planner/physical/row_order.h"
#include "planner/physical/sharing.h"
#include "planner/physical/verify.h"
#include "src/base/verified.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

// The runs of a subquery in an effect, which may change its tables before the next.
constexpr double kAmidChanges = 0;

class PipelinePlanner {
 public:
  PipelinePlanner(const Environment& environment, const sql::Routine& routine, RoutinePlan& result,
                  Purpose purpose = Purpose::query)
      : result_(result),
        routine_(routine),
        environment_(environment),
        purpose_(purpose),
        context_{environment.schema,     routine.symbols,
                 environment.statistics, environment.rules,
                 result.definitions,     purpose == Purpose::query ? &result.subqueries : nullptr} {
    result.prunes_columns = environment.rules.allow(Rule::prune_columns);
  }

  // Its subqueries are planned first, since their costs decide where they go.
  Plan plan_rows(const sql::Pipeline& pipeline) {
    LogicalPlan logical = build_logical_plan(pipeline, context_.schema.catalog, context_.symbols,
                                             context_.rules, purpose_, result_.definitions);
    check(pipeline, logical, "building");
    rewrite(logical, result_.definitions, context_.rules, purpose_, environment_.evaluate,
            [&](std::string_view after) { check(pipeline, logical, after); });
    for (const sql::Output& output : pipeline.outputs) note_read(output.value);
    if (as_if_scanned()) {
      hold_back_faults(result_.definitions, logical);
      check(pipeline, logical, "holding back faults");
    }
    if (environment_.watch_logical && !is_rewritten_)
      environment_.watch_logical(routine_, pipeline, logical, result_.definitions);
    for_each_expr(pipeline, [&](const sql::Expr& expr) { estimate_subqueries(expr); });
    Plan physical = plan(logical, as_if_scanned() && pipeline.outputs.empty());
    check(pipeline, physical, "planning");
    return physical;
  }

  // `runs` is how often it runs in one statement with no table changed in between.
  void plan_pipeline(const sql::Pipeline& pipeline, double runs = 1) {
    if (!settled_.insert(&pipeline).second) return;
    tables_hold_still_ = runs != kAmidChanges;
    Plan& physical = plan_once(pipeline);
    const double rows = most_rows_handled(context_, physical);
    if (runs > 1 && is_correlated(pipeline) && context_.rules.allow(Rule::decorrelate)) {
      decorrelate(context_, runs, physical);
      check(pipeline, physical, name_of(Rule::decorrelate));
    }
    // A query's joins have counted the subqueries of their tests.
    if (!result_.subqueries.estimates.contains(&pipeline))
      result_.cost += physical.cost * (runs > 1 && is_correlated(pipeline) ? runs : 1);
    const ExprVisitor settle = [&](const sql::Expr& expr) {
      plan_subqueries(expr, runs == kAmidChanges ? runs : std::max(runs, rows));
    };
    for_each_expr(physical, settle);
    for_each_expr(pipeline, settle);
  }

  void plan_within(const sql::System& system) {
    const ExprVisitor plan_each = [&](const sql::Expr& expr) { plan_subqueries(expr, kAmidChanges); };
    for_each_clause(system.clauses, [&](const sql::Clause& clause) {
      const auto* join = std::get_if<sql::SystemJoin>(&clause.node);
      const auto* nested = join != nullptr ? std::get_if<sql::NestedSource>(&join->source) : nullptr;
      if (nested != nullptr) plan_pipeline(*nested->pipeline, kAmidChanges);
    });
    if (system.driver) for_each_expr(*system.driver, plan_each);
    for_each_expr(system.clauses, plan_each);
  }

  void plan_statement(const sql::Apply& apply) {
    for_each_expr(apply.effects, [&](const sql::Expr& expr) { note_read(expr); });
    for_each_clause(apply.effects, [&](const sql::Clause& clause) {
      if (const auto* erase = std::get_if<sql::EraseRow>(&clause.node))
        read_later_.insert(Reference::found(erase->alias));
    });
    if (apply.rows) plan_pipeline(*apply.rows);
    for_each_expr(apply.effects, [&](const sql::Expr& expr) { plan_subqueries(expr, kAmidChanges); });
    for_each_clause(apply.effects, [&](const sql::Clause& clause) {
      if (const auto* inner = std::get_if<sql::InnerCommand>(&clause.node)) plan_statements(*inner->body);
    });
  }

  void plan_statements(const sql::CommandBody& command) {
    for (const auto& statement : command.statements) {
      match(
          statement, [&](const sql::Require& require) { plan_subqueries(require.condition); },
          [&](const sql::Apply& apply) { plan_statement(apply); });
    }
    if (command.result) plan_subqueries(*command.result);
  }

  void plan_subqueries(const sql::Expr& expr, double runs = 1) {
    for_each_node(expr, [&](const sql::Expr& node) {
      const auto* subquery = std::get_if<sql::Subquery>(&node.node);
      if (subquery != nullptr) plan_pipeline(*subquery->pipeline, runs);
    });
  }

 private:
  template <class AnyPlan>
  void check(const sql::Pipeline& pipeline, const AnyPlan& any, std::string_view after) const {
    if (context_.rules.verifies()) detail::require_verified(verify(context_, pipeline, any), after);
  }

  bool as_if_scanned() const { return purpose_ == Purpose::system; }

  bool varies(const Reference& read) const {
    return read.is_of_alias() || (read.kind == Reference::Kind::variable &&
                                  std::ranges::count(routine_.parameters, read.owner) == 0);
  }

  bool is_correlated(const sql::Pipeline& pipeline) const {
    References reads;
    result_.definitions.collect(pipeline, reads);
    return std::ranges::any_of(reads, [&](const Reference& read) { return varies(read); });
  }

  Plan& plan_once(const sql::Pipeline& pipeline) {
    if (!result_.pipelines.contains(&pipeline)) result_.pipelines.emplace(&pipeline, plan_rows(pipeline));
    return result_.pipelines.at(&pipeline);
  }

  void estimate_subqueries(const sql::Expr& expr) {
    const bool is_negation = is_operation(expr, sql::Operation::logical_not);
    const sql::Expr& member = is_negation ? expr.operands[0] : expr;
    const auto* subquery = std::get_if<sql::Subquery>(&member.node);
    for (const sql::Expr& operand : (subquery != nullptr ? member : expr).operands)
      estimate_subqueries(operand);
    if (as_if_scanned() || subquery == nullptr || context_.estimate_of(member) != nullptr) return;
    const sql::Pipeline& pipeline = *subquery->pipeline;
    const Plan& planned = plan_once(pipeline);
    result_.subqueries.estimates[&pipeline] =
        estimate_subquery(context_, subquery->kind, planned, is_correlated(pipeline),
                          tables_hold_still_ && context_.rules.allow(Rule::decorrelate));
    if (is_rewritten_ || !tables_hold_still_ || !context_.rules.allow(Rule::semi_join)) return;
    std::optional<sql::Expr> other =
        other_membership(expr, result_.definitions, [&](const Reference& read) { return varies(read); });
    if (!other) return;
    is_rewritten_ = true;
    estimate_subqueries(result_.subqueries.other_forms.emplace(&pipeline, *std::move(other)).first->second);
    is_rewritten_ = false;
  }

  void note_read(const sql::Expr& expr) { result_.definitions.collect(expr, read_later_); }
  void note_reads(const auto& step) {
    for_each_own_expr({.node = step}, [&](const sql::Expr& expr) { note_read(expr); });
    if constexpr (requires { step.order; }) note_ties(step.order);
    if constexpr (requires { step.ties; }) note_ties(step);
  }
  void note_reads(const PickStep& step) {
    note_read(step.pick.weight);
    if (!step.order) return;
    for (const sql::SortKey& key : step.order->keys) note_read(key.value);
    note_ties(*step.order);
  }
  void note_ties(const auto& order) {
    for (const sql::Expr& tie : order.ties) note_read(tie);
  }

  // What this plan's joins read of the tables inside its nested relations.
  void note_reads_of_nested(const LogicalPlan& logical) {
    const auto is_nested = [](const Relation& relation) {
      return !std::holds_alternative<sql::TableSource>(relation.source);
    };
    if (std::ranges::none_of(logical.relations, is_nested)) return;
    References reads;
    for (const sql::Expr& test : logical.conditions) result_.definitions.collect(test, reads);
    for (const Relation& relation : logical.relations) {
      for (const sql::Expr& test : relation.on) result_.definitions.collect(test, reads);
      reads.insert(relation.reads.begin(), relation.reads.end());
    }
    for (const Relation& relation : logical.relations) {
      for (const Reference& read : reads) {
        if (is_nested(relation) && relation.provides.provide(read)) read_later_.insert(read);
      }
    }
  }

  Plan plan(const LogicalPlan& logical, bool only_exists = false) {
    for (const LogicalStep& step : logical.steps)
      std::visit([this](const auto& node) { this->note_reads(node); }, step);
    for (const sql::Expr& filter : logical.filters) note_read(filter);
    std::vector<Plan> inputs;
    inputs.reserve(logical.relations.size());
    note_reads_of_nested(logical);
    for (const Relation& relation : logical.relations) inputs.push_back(plan_input(relation));

    const bool is_seen = order_matters(result_.definitions, logical, only_exists);
    Rules rules = context_.rules;
    if (as_if_scanned() && is_seen && !joins_one_entity(context_, logical))
      rules.disable(Rule::reorder_joins);
    const Context context{context_.schema, context_.symbols,     context_.statistics,
                          rules,           context_.definitions, context_.subqueries};
    JoinGraph graph(context, logical, inputs, read_later_);
    Plan current = logical.relations.empty() ? Plan{.filters = logical.conditions} : *order_joins(graph);
    if (!is_seen) give_any_order(logical, current);
    if (is_seen && as_if_scanned()) give_id_order(context_, logical, current);
    for (const sql::Expr& filter : logical.filters) {
      current.filters.push_back(filter);
      current.cost += current.rows * cost::kCompute;
      current.rows *= selectivity(context_, filter);
    }

    const std::size_t checked_steps = logical.fault_check ? logical.fault_check->plan[0].steps.size() : 0;
    for (std::size_t i = 0; i <= logical.steps.size(); ++i) {
      // A `take` of rows in no order is to stop the check too, even once its joins are chosen again.
      const bool checks_under_take = i == 0 && checked_steps == 0 && !logical.steps.empty() &&
                                     std::holds_alternative<sql::Slice>(logical.steps[0]);
      if (logical.fault_check && i == checked_steps && !checks_under_take)
        add_check(*logical.fault_check, i > 0, current);
      if (i == logical.steps.size()) break;
      const double rows = current.rows;
      current =
          std::visit([&](const auto& node) { return add_step(std::move(current), node); }, logical.steps[i]);
      if (i > 0 || logical.relations.empty()) continue;
      const auto* grouped = std::get_if<GroupSliceStep>(&logical.steps[0]);
      grouped != nullptr ? consider_group_walk(context, logical, *grouped, current)
                         : consider_early_stop(context, logical, graph, rows, current);
      consider_nearest(context, logical, current);
      if (logical.fault_check && checks_under_take)
        add_check(*logical.fault_check, false, current.children[0]);
    }
    return current;
  }

  void add_check(const FaultCheck& check, bool waits, Plan& current) {
    for (const sql::Expr& test : check.tests) note_read(test);
    Plan doubtful = plan(check.plan[0]);
    doubtful.filters.insert(doubtful.filters.end(), check.tests.begin(), check.tests.end());
    const double rows = current.rows;
    current = above(std::move(current), CheckFaults{waits}, rows, 0);
    current.children.push_back(std::move(doubtful));
  }

  Plan plan_input(const Relation& relation) {
    return match(
        relation.source, [](const sql::TableSource&) { return Plan{}; },
        [](const sql::GenerateSource& generate) {
          const double rows = rows_of(generate);
          return Plan{.node = generate, .rows = rows, .cost = cost::kLoopStart + rows * cost::kChunkRow};
        },
        [&](const Subplan& subplan) { return plan(subplan); },
        [&](const Combination& combination) {
          std::vector<Plan> inputs;
          inputs.reserve(combination.inputs.size());
          const auto* chain = std::get_if<SetChain>(&combination.how);
          if (chain != nullptr) {
            note_reads(*chain);
          } else {
            for (const sql::Expr& test : std::get<OuterPairing>(combination.how).on) note_read(test);
          }
          for (const Subplan& input : combination.inputs) inputs.push_back(plan(input));
          const bool may_hash = chain != nullptr && chain->loops() && tables_hold_still_ &&
                                context_.rules.allow(Rule::decorrelate);
          for (std::size_t step = 1; may_hash && step < inputs.size(); ++step)
            decorrelate(context_, rows_of_loop(inputs[0]), inputs[step]);
          return std::visit(
              [&](const auto& how) { return plan_combination(context_, how, std::move(inputs)); },
              combination.how);
        });
  }

  Plan plan(const Subplan& subplan) {
    for (const sql::Definition& output : subplan.outputs) note_read(output.value);
    Plan inner = plan(subplan.plan[0]);
    const double rows = inner.rows;
    return subplan.outputs.empty() ? inner : above(std::move(inner), Project{subplan.outputs}, rows, 0);
  }

  Plan add_step(Plan child, const sql::Aggregate& aggregate) const {
    return plan_aggregate(context_, aggregate, std::move(child));
  }

  static Plan add_step(Plan child, const SortStep& sort) {
    const double rows = child.rows;
    if (!sort.slice) return above(std::move(child), sort, rows, cost::sort(rows));
    return above(std::move(child), sort, rows_kept(*sort.slice, rows),
                 cost::top_n(rows, rows_read(*sort.slice, rows)));
  }

  static Plan add_step(Plan child, const WindowStep& step) {
    const double rows = child.rows;
    const auto calls = static_cast<double>(step.window.calls.size());
    return above(std::move(child), step, rows,
                 cost::sort(rows) + rows * (cost::kRow + calls * cost::kCompute));
  }

  static Plan add_step(Plan child, const sql::Slice& slice) {
    const double rows = rows_kept(slice, child.rows);
    return above(std::move(child), slice, rows, 0);
  }

  Plan add_step(Plan child, const PickStep& step) const {
    if (step.order && !as_if_scanned()) child = add_step(std::move(child), SortStep{*step.order});
    const double rows = child.rows;
    return above(std::move(child), step.pick, std::min(rows, 1.0), 2 * rows * cost::kRow);
  }

  Plan add_step(Plan child, const GroupSliceStep& step) const {
    const double rows = child.rows;
    const double groups = group_count(context_, step.keys, rows);
    return above(std::move(child), step, groups * rows_kept(step.slice, rows / groups), cost::sort(rows));
  }

  RoutinePlan& result_;
  const sql::Routine& routine_;
  const Environment& environment_;
  Purpose purpose_;
  Context context_;
  References read_later_;
  /// The pipelines whose number of runs is known.
  std::set<const sql::Pipeline*> settled_;
  /// Set while it plans the other form of a subquery.
  bool is_rewritten_ = false;
  /// Whether the pipeline at hand may hash a table once for its whole statement.
  bool tables_hold_still_ = true;
};

}  // namespace

RoutinePlan plan_query(const Environment& environment, const sql::Query& query) {
  RoutinePlan result;
  PipelinePlanner planner(environment, query, result);
  planner.plan_pipeline(query.pipeline);
  const Rules& rules = environment.rules;
  const Context context{environment.schema, query.symbols,     environment.statistics, rules,
                        result.definitions, &result.subqueries};
  Plan& chosen = result.pipelines.at(&query.pipeline);
  if (rules.allow(Rule::share_scans)) share_costliest_scan(context, query, result);
  if (environment.statistics.is_live || !rules.allow(Rule::choose_at_call) || rules.forced_driver())
    return result;
  const Replan replan = [&](const Statistics& statistics, const Rules& forced) {
    const Environment supposed{environment.schema, statistics, forced, environment.evaluate};
    return PipelinePlanner(supposed, query, result).plan_rows(query.pipeline);
  };
  result.alternative = find_alternative(context, chosen, replan);
  if (result.alternative) {
    const double runs = most_rows_handled(context, result.alternative->plan);
    for_each_expr(result.alternative->plan,
                  [&](const sql::Expr& expr) { planner.plan_subqueries(expr, runs); });
  }
  return result;
}

RoutinePlan plan_statement(const Environment& environment, const sql::Routine& routine,
                           const sql::Apply& statement) {
  RoutinePlan result;
  PipelinePlanner(environment, routine, result).plan_statement(statement);
  return result;
}

void plan_sub_pipelines(const Environment& environment, const sql::System& system, RoutinePlan& result) {
  const Environment within{environment.schema,
                           environment.statistics,
                           rules_within_systems(environment.rules),
                           {},
                           environment.watch_logical};
  PipelinePlanner(within, system, result, Purpose::system).plan_within(system);
}

RoutinePlan plan_command(const Environment& environment, const sql::Command& command) {
  RoutinePlan result;
  PipelinePlanner(environment, command, result).plan_statements(command);
  return result;
}

}  // namespace tidepool::planner
