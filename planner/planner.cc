// Plans pipelines: builds and rewrites the logical plan, orders its joins, then adds its steps.
#include "planner/planner.h"

#include <algorithm>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "planner/logical/verify.h"
#include "planner/physical/access_paths.h"
#include "planner/physical/aggregation.h"
#include "planner/physical/choice.h"
#include "planner/physical/combinations.h"
#include "planner/physical/decorrelation.h"
#include "planner/physical/join_order.h"
#include "planner/physical/row_order.h"
#include "planner/physical/verify.h"
#include "src/base/verified.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

// The runs of a subquery in an effect, which may change its tables before the next.
constexpr double kAmidChanges = 0;

double count_or(const std::optional<sql::Expr>& count, double absent) {
  return count ? count_estimate(*count, kUnknownTake) : absent;
}

// The rows that must be read to fill `slice`, and the rows that it then holds.
double rows_read(const sql::Slice& slice, double rows) {
  return std::min(rows, count_or(slice.skip, 0) + count_or(slice.take, rows));
}
double rows_kept(const sql::Slice& slice, double rows) {
  return std::max(0.0, rows_read(slice, rows) - count_or(slice.skip, 0));
}

Plan above(Plan child, decltype(Plan::node) node, double rows, double own_cost) {
  Plan plan{.node = std::move(node), .rows = rows, .cost = child.cost + own_cost};
  plan.children.push_back(std::move(child));
  return plan;
}

class PipelinePlanner {
 public:
  PipelinePlanner(const Environment& environment, const sql::Routine& routine, RoutinePlan& result)
      : result_(result),
        routine_(routine),
        environment_(environment),
        context_{environment.schema, routine.symbols, environment.statistics, environment.rules,
                 result.definitions} {
    result.prunes_columns = environment.rules.allow(Rule::prune_columns);
  }

  // Leaves its subqueries unplanned.
  Plan plan_rows(const sql::Pipeline& pipeline) {
    LogicalPlan logical =
        build_logical_plan(pipeline, context_.schema.catalog, context_.symbols, result_.definitions);
    check(pipeline, logical, "building");
    rewrite(logical, context_.rules, environment_.evaluate,
            [&](Rule rule) { check(pipeline, logical, name_of(rule)); });
    for (const sql::Output& output : pipeline.outputs) note_read(output.value);
    if (as_if_scanned_) {
      hold_back_faults(result_.definitions, logical);
      check(pipeline, logical, "holding back faults");
    }
    if (environment_.watch_logical)
      environment_.watch_logical(routine_, pipeline, logical, result_.definitions);
    Plan physical = plan(logical, as_if_scanned_ && pipeline.outputs.empty());
    check(pipeline, physical, "planning");
    return physical;
  }

  // `runs` is how often it runs in one statement with no table changed in between.
  void plan_pipeline(const sql::Pipeline& pipeline, double runs = 1) {
    tables_hold_still_ = runs != kAmidChanges;
    Plan physical = plan_rows(pipeline);
    const double rows = most_rows_handled(context_, physical);
    if (runs > 1 && is_correlated(pipeline) && context_.rules.allow(Rule::decorrelate)) {
      decorrelate(context_, runs, physical);
      check(pipeline, physical, name_of(Rule::decorrelate));
    }
    result_.cost += physical.cost * (runs > 1 && is_correlated(pipeline) ? runs : 1);
    result_.pipelines.emplace(&pipeline, std::move(physical));
    for_each_expr(pipeline, [&](const sql::Expr& expr) {
      plan_subqueries(expr, runs == kAmidChanges ? runs : std::max(runs, rows));
    });
  }

  void plan_within(const sql::System& system) {
    as_if_scanned_ = true;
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
      if (subquery != nullptr && !result_.pipelines.contains(subquery->pipeline.get())) {
        plan_pipeline(*subquery->pipeline, runs);
      }
    });
  }

 private:
  template <class AnyPlan>
  void check(const sql::Pipeline& pipeline, const AnyPlan& any, std::string_view after) const {
    if (context_.rules.verifies()) detail::require_verified(verify(context_, pipeline, any), after);
  }

  bool is_correlated(const sql::Pipeline& pipeline) const {
    References reads;
    result_.definitions.collect(pipeline, reads);
    return std::any_of(reads.begin(), reads.end(), [&](const Reference& read) {
      return read.is_of_alias() || (read.kind == Reference::Kind::variable &&
                                    std::find(routine_.parameters.begin(), routine_.parameters.end(),
                                              read.owner) == routine_.parameters.end());
    });
  }

  void note_read(const sql::Expr& expr) { result_.definitions.collect(expr, read_later_); }
  void note_reads(const PickStep& step) { note_read(step.pick.weight); }
  void note_reads(const auto& step) {
    for_each_own_expr({.node = step}, [&](const sql::Expr& expr) { note_read(expr); });
  }

  Plan join_in_order(const LogicalPlan& logical, const std::vector<Plan>& inputs, bool only_exists) const {
    const bool is_seen = order_matters(result_.definitions, logical, only_exists);
    Rules rules = context_.rules;
    if (as_if_scanned_ && is_seen && !joins_one_entity(context_, logical)) rules.disable(Rule::reorder_joins);
    Plan joined =
        plan_joins({context_.schema, context_.symbols, context_.statistics, rules, context_.definitions},
                   logical, inputs, read_later_);
    if (!is_seen) give_any_order(logical, joined);
    if (is_seen && as_if_scanned_) give_id_order(context_, logical, joined);
    return joined;
  }

  Plan plan(const LogicalPlan& logical, bool only_exists = false) {
    for (const LogicalStep& step : logical.steps)
      std::visit([this](const auto& node) { this->note_reads(node); }, step);
    std::vector<Plan> inputs;
    inputs.reserve(logical.relations.size());
    for (const Relation& relation : logical.relations) inputs.push_back(plan_input(relation));
    Plan current = join_in_order(logical, inputs, only_exists);
    for (const sql::Expr& filter : logical.filters) {
      current.filters.push_back(filter);
      current.cost += current.rows * cost::kCompute;
      current.rows *= selectivity(context_, filter);
    }
    for (const LogicalStep& step : logical.steps) {
      current = std::visit([&](const auto& node) { return add_step(std::move(current), node); }, step);
      if (&step == &logical.steps.front()) consider_index_order(logical, current);
    }
    return current;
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
          for (const Subplan& input : combination.inputs) inputs.push_back(plan(input));
          const auto* chain = std::get_if<SetChain>(&combination.how);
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
    if (step.order && !as_if_scanned_) child = add_step(std::move(child), SortStep{*step.order});
    const double rows = child.rows;
    return above(std::move(child), step.pick, std::min(rows, 1.0), 2 * rows * cost::kRow);
  }

  Plan add_step(Plan child, const GroupSliceStep& step) const {
    const double rows = child.rows;
    const double groups = group_count(context_, step.keys, rows);
    return above(std::move(child), step, groups * rows_kept(step.slice, rows / groups), cost::sort(rows));
  }

  // Replaces `current`, which sorts one table, with a walk of a sorted index if that is cheaper.
  void consider_index_order(const LogicalPlan& logical, Plan& current) const {
    const auto* sort = std::get_if<SortStep>(&logical.steps.front());
    const auto* grouped = std::get_if<GroupSliceStep>(&logical.steps.front());
    if ((sort == nullptr && grouped == nullptr) || logical.relations.size() != 1 ||
        logical.relations[0].left || !logical.filters.empty() || !context_.rules.allow(Rule::index_order)) {
      return;
    }
    const auto* table = std::get_if<sql::TableSource>(&logical.relations[0].source);
    const std::vector<sql::SortKey>& order = sort != nullptr ? sort->order.keys : grouped->order.keys;
    const bool descending = !order.empty() && order.back().descending;
    std::vector<const sql::Expr*> keys;
    for (std::size_t i = 0; grouped != nullptr && i < grouped->keys.size(); ++i) {
      const std::optional<Reference> key = subject_of(grouped->keys[i].value, context_.definitions);
      // Groups by id are single rows, so there is nothing to skip.
      if (!key || key->column == context_.table_of(key->owner).id_column) return;
      keys.push_back(&grouped->keys[i].value);
    }
    for (const sql::SortKey& key : order) {
      if (key.descending != descending) return;
      keys.push_back(&key.value);
    }
    if (table == nullptr || (grouped != nullptr && grouped->keys.empty())) return;
    // A walk down an index gives the groups from the highest key, and a sort gives them from the lowest.
    if (grouped != nullptr && descending && as_if_scanned_) return;

    const Conditions conditions(context_, logical.conditions);
    for (const AccessPath& path : access_paths(context_, table->alias, conditions.all())) {
      const bool scans = path.kind == AccessPath::Kind::scan;
      if (!is_allowed(path, context_.rules) || !gives_order(context_, table->alias, path, keys)) continue;
      const TableInfo& info = context_.table_of(table->alias);
      // Chunks are only scanned upwards.
      if (scans && descending && info.kind != TableKind::persistent) continue;
      Plan walk = plan_access(table->alias, path);
      (scans ? std::get<Scan>(walk.node).descending : std::get<IndexAccess>(walk.node).descending) =
          descending;
      if (scans && descending && info.residency != Residency::disk)
        walk.cost = row_by_row_cost(context_, table->alias, path);
      walk = sort != nullptr ? slice_walk(std::move(walk), *sort) : slice_walk(std::move(walk), *grouped);
      if (walk.cost < current.cost || (!scans && !context_.rules.allow(Rule::prefer_scan))) {
        walk.rejected.push_back({sort != nullptr && sort->slice ? "TopN" : "Sort", "", current.cost});
        current = std::move(walk);
      } else {
        current.rejected.push_back({std::string(operator_name(info, path)),
                                    "in the order of " + (scans ? "ids" : info.indexes[path.index].name),
                                    walk.cost});
      }
    }
  }

  // A walk that stops early costs its share of the whole, and a search for each place where it starts.
  Plan stop_early(Plan walk, double rows, double searches) const {
    const double size = table_rows(context_, *names_provided_by(walk).aliases.begin());
    walk.cost =
        walk.cost * std::min(1.0, rows / std::max(walk.rows, 1e-9)) + searches * cost::tree_search(size);
    return walk;
  }

  Plan slice_walk(Plan walk, const SortStep& sort) const {
    if (!sort.slice) return walk;
    const double rows = rows_read(*sort.slice, walk.rows);
    return add_step(stop_early(std::move(walk), rows, 1), *sort.slice);
  }

  Plan slice_walk(Plan walk, const GroupSliceStep& step) const {
    const double groups = group_count(context_, step.keys, walk.rows);
    const double each = walk.rows / groups;
    const auto& access = std::get<IndexAccess>(walk.node);
    const std::vector<ColumnIndex>& columns = context_.table_of(access.alias).indexes[access.index].columns;
    auto end = columns.begin() + std::ssize(access.equal);
    for (const sql::Definition& key : step.keys) {
      const ColumnIndex column = subject_of(key.value, context_.definitions)->column;
      end = std::max(end, std::find(columns.begin(), columns.end(), column) + 1);
    }
    const IndexGroupSlice slice{step.keys, step.slice, static_cast<std::uint32_t>(end - columns.begin())};
    return above(stop_early(std::move(walk), groups * rows_read(step.slice, each), groups), slice,
                 groups * rows_kept(step.slice, each), 0);
  }

  RoutinePlan& result_;
  const sql::Routine& routine_;
  const Environment& environment_;
  Context context_;
  References read_later_;
  /// Set within a system.
  bool as_if_scanned_ = false;
  /// Whether the pipeline at hand may hash a table once for its whole statement.
  bool tables_hold_still_ = true;
};

}  // namespace

RoutinePlan plan_query(const Environment& environment, const sql::Query& query) {
  RoutinePlan result;
  PipelinePlanner(environment, query, result).plan_pipeline(query.pipeline);
  const Rules& rules = environment.rules;
  if (environment.statistics.is_live || !rules.allow(Rule::choose_at_call) || rules.forced_driver())
    return result;
  const Replan replan = [&](const Statistics& statistics, const Rules& forced) {
    RoutinePlan scratch;
    const Environment supposed{environment.schema, statistics, forced, environment.evaluate};
    return PipelinePlanner(supposed, query, scratch).plan_rows(query.pipeline);
  };
  result.alternative =
      find_alternative({environment.schema, query.symbols, environment.statistics, rules, result.definitions},
                       result.pipelines.at(&query.pipeline), replan);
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
  PipelinePlanner(within, system, result).plan_within(system);
}

RoutinePlan plan_command(const Environment& environment, const sql::Command& command) {
  RoutinePlan result;
  PipelinePlanner(environment, command, result).plan_statements(command);
  return result;
}

}  // namespace tidepool::planner
