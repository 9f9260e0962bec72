// Each worker runs the whole shared operator over some stripes of its driver, with hash tables of its own.
// Their rows or groups are then put back in the order of the stripes, so the result is that of one thread.
#include "planner/physical/sharing.h"

#include <algorithm>

#include "planner/cost/estimates.h"
#include "planner/physical/aggregation.h"

namespace tidepool::planner {
namespace {

// Waking the workers takes some microseconds, and a row that one hands over is stored, copied between caches
// and read.
constexpr double kLeastSharingGain = 30'000;
constexpr double kHandedRow = 6;
// A table's stripes are whole words of rows, and a list's may be single rows.
constexpr double kFewestScannedRows = 512;
constexpr double kFewestListedRows = 32;

// Whether the parts give the same bits as the whole.
bool merges_exactly(const sql::AggregateCall& call) {
  const bool counts = call.function == sql::AggregateFunction::count;
  return can_merge(call) && (counts || adds_integers(call) || !call.argument->type.is_float());
}

bool searches_a_grid(const Plan& plan) {
  return std::holds_alternative<BoxAccess>(plan.node) || std::holds_alternative<NearbyAccess>(plan.node) ||
         std::ranges::any_of(plan.children, searches_a_grid);
}

struct Division {
  Plan* plan = nullptr;
  Plan::Stripes stripes = Plan::Stripes::none;
};

// The first operator that has rows enough, of those whose rows `plan` passes on one by one.
Division division_of(const Context& context, Plan& plan) {
  const auto* scan = std::get_if<Scan>(&plan.node);
  const auto* check = std::get_if<CheckFaults>(&plan.node);
  Division below;
  if ((scan != nullptr && !scan->descending) || std::holds_alternative<AlignedJoin>(plan.node)) {
    below = {&plan, Plan::Stripes::of_table};
  } else if (is_streaming_join(plan) || std::holds_alternative<Project>(plan.node) ||
             (check != nullptr && !check->waits)) {
    below = division_of(context, plan.children[0]);
    if (below.plan == nullptr) return {};
  } else if (plan.children.empty()) {
    return {&plan, Plan::Stripes::of_list};
  } else {
    return {};
  }
  const bool has_enough = below.stripes == Plan::Stripes::of_table
                              ? table_rows(context, *driver_of(plan)) >= kFewestScannedRows
                              : below.plan->rows >= kFewestListedRows;
  return has_enough || plan.rows < kFewestListedRows ? below : Division{&plan, Plan::Stripes::of_list};
}

class Chooser {
 public:
  Chooser(const Context& context, const sql::Query& query, RoutinePlan& plans)
      : context_(context), query_(query), plans_(plans) {}

  void mark_best() {
    if (best_ == nullptr) return;
    best_->is_shared = true;
    division_.plan->stripes = division_.stripes;
    plans_.shared_row_cost = best_->cost;
    if (division_.stripes == Plan::Stripes::of_table)
      plans_.shared_row_cost /= table_rows(context_, *driver_of(*best_));
  }

  // `may_stop` says that what reads the rows may not want them all.
  void visit(Plan& plan, bool may_stop) {
    const auto* sort = std::get_if<SortStep>(&plan.node);
    const auto* chain = std::get_if<SetChain>(&plan.node);
    const sql::Aggregate* aggregate = aggregate_of(plan);
    if (aggregate != nullptr && std::ranges::all_of(aggregate->calls, merges_exactly))
      consider(plan, plan.children[0], 3 * plan.rows);
    if (!may_stop) consider(plan, plan, plan.rows);
    for_each_own_expr(plan, [&](const sql::Expr& expr) { visit_subqueries(expr); });
    const bool passes_on = is_streaming_join(plan) || std::holds_alternative<Project>(plan.node) ||
                           std::holds_alternative<CheckFaults>(plan.node) ||
                           std::holds_alternative<WindowStep>(plan.node);
    const bool stops =
        std::holds_alternative<sql::Slice>(plan.node) || (sort != nullptr && sort->is_presorted);
    if (!plan.children.empty() && !std::holds_alternative<AlignedJoin>(plan.node))
      visit(plan.children[0], stops || (passes_on && may_stop));
    const bool runs_each_once = std::holds_alternative<HashJoin>(plan.node) ||
                                std::holds_alternative<BitmapJoin>(plan.node) ||
                                (chain != nullptr && !chain->loops());
    for (std::size_t i = 1; runs_each_once && i < plan.children.size(); ++i) visit(plan.children[i], false);
  }

 private:
  void visit_subqueries(const sql::Expr& expr) {
    for_each_node(expr, [&](const sql::Expr& node) {
      const auto* subquery = std::get_if<sql::Subquery>(&node.node);
      if (subquery == nullptr || !visited_.insert(subquery->pipeline.get()).second) return;
      const bool gathers =
          subquery->kind == sql::Subquery::Kind::contains || subquery->kind == sql::Subquery::Kind::keys;
      visit(plans_.pipelines.at(subquery->pipeline.get()), !gathers);
    });
  }

  bool stands_alone(const Plan& plan) const {
    References reads;
    for_each_expr(plan, [&](const sql::Expr& expr) { plans_.definitions.collect(expr, reads); });
    Names own = names_provided_by(plan);
    own.variables.insert(query_.parameters.begin(), query_.parameters.end());
    return std::ranges::all_of(reads, [&](const Reference& read) {
      return own.provide(read) || read.kind == Reference::Kind::singleton;
    });
  }

  // Every worker builds the hash tables and the list, and runs the subqueries, so that takes as long as ever.
  double repeated_cost(const Plan& rows, Division division) const {
    double cost = 0;
    for (const Plan* plan = &rows;; plan = plan->children.data()) {
      if (plan == division.plan && division.stripes == Plan::Stripes::of_list)
        return cost + plan->cost + plan->rows * kHandedRow;
      for (const sql::Expr& ahead : plan->ahead)
        cost += plans_.pipelines.at(std::get<sql::Subquery>(ahead.node).pipeline.get()).cost;
      if (plan == division.plan) return cost;
      if (is_streaming_join(*plan) && !std::holds_alternative<LoopJoin>(plan->node))
        cost += plan->children[1].cost;
    }
  }

  void consider(Plan& plan, Plan& rows, double handed) {
    const Division division = division_of(context_, rows);
    if (division.plan == nullptr ||
        (division.stripes == Plan::Stripes::of_list && division.plan->rows < kFewestListedRows))
      return;
    const double gain = (plan.cost - repeated_cost(rows, division)) / 2 - handed * kHandedRow;
    if (gain <= best_gain_ || !stands_alone(plan)) return;
    best_ = &plan;
    division_ = division;
    best_gain_ = gain;
  }

  const Context& context_;
  const sql::Query& query_;
  RoutinePlan& plans_;
  std::set<const sql::Pipeline*> visited_;
  Plan* best_ = nullptr;
  Division division_;
  double best_gain_ = kLeastSharingGain;
};

}  // namespace

const Plan& striped_in(const Plan& plan) {
  return plan.stripes != Plan::Stripes::none ? plan : striped_in(plan.children[0]);
}

void share_costliest_scan(const Context& context, const sql::Query& query, RoutinePlan& plans) {
  // SQLite's connection, an event's reader and a grid that catches up are not for two threads.
  const auto is_shareable = [&](const sql::Alias& alias) {
    const TableInfo& table = context.schema.catalog.tables[alias.table];
    return table.id_column && table.residency != Residency::disk;
  };
  if (!std::ranges::all_of(query.symbols.aliases, is_shareable) ||
      std::ranges::any_of(plans.pipelines, [](const auto& entry) { return searches_a_grid(entry.second); }))
    return;
  Chooser chooser(context, query, plans);
  chooser.visit(plans.pipelines.at(&query.pipeline), false);
  chooser.mark_best();
}

}  // namespace tidepool::planner
