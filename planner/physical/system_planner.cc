// Plans a system. Its meaning is sequential, so it visits the same rows in the same order under every plan.
// Only its sub-pipelines are planned by cost.
#include <algorithm>
#include <span>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "planner/physical/access_paths.h"
#include "planner/physical/verify.h"
#include "planner/planner.h"
#include "sql/diagnostics.h"
#include "src/base/hierarchy.h"
#include "src/base/verified.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

using detail::concat;
using Method = sql::SystemJoin::Method;

// More key columns win, then more bounds.
std::size_t strength(const AccessPath& path) {
  if (path.kind == AccessPath::Kind::lookup) return ~std::size_t{0};
  if (path.kind == AccessPath::Kind::box) return 3 * path.box->low.size();
  return 3 * path.keys.size() + (path.lower != nullptr ? 1 : 0) + (path.upper != nullptr ? 1 : 0);
}

template <class Visit>
void for_each_box(Plan& plan, const Visit& visit) {
  if (const auto* box = std::get_if<BoxAccess>(&plan.node)) visit(plan, *box);
  for (Plan& child : plan.children) for_each_box(child, visit);
}

class SystemPlanner {
 public:
  SystemPlanner(const Environment& environment, const sql::System& system, sql::Diagnostics& diagnostics)
      : system_(system),
        diagnostics_(diagnostics),
        context_{environment.schema, system.symbols, environment.statistics, environment.rules,
                 result_.definitions} {
    plan_sub_pipelines(environment, system, result_);
  }

  std::optional<RoutinePlan> plan() {
    const std::size_t errors = diagnostics_.error_count();
    plan_driver();
    plan_joins(system_.clauses);
    refuse_stores_to_walked_keys();
    if (diagnostics_.error_count() > errors) return std::nullopt;
    keep_one_age_of_grids();
    if (context_.rules.verifies()) verify_clauses();
    return std::move(result_);
  }

 private:
  void verify_clauses() const {
    detail::require_verified(verify_clause(context_, result_.driver), "planning a driver");
    for (const auto& [join, rows] : result_.joins)
      detail::require_verified(verify_clause(context_, rows), "planning a join");
  }

  Plan scan(const sql::Source& source) const {
    if (const auto* table = std::get_if<sql::TableSource>(&source)) {
      return plan_access(table->alias, access_paths(context_, table->alias, {}).front());
    }
    if (const auto* nested = std::get_if<sql::NestedSource>(&source)) {
      const Plan& rows = result_.pipelines.at(nested->pipeline.get());
      return {.node = Project{}, .rows = rows.rows, .cost = rows.cost};
    }
    const auto& generate = std::get<sql::GenerateSource>(source);
    const double rows = rows_of(generate);
    return {.node = generate, .rows = rows, .cost = rows * cost::kChunkRow};
  }

  void plan_driver() {
    if (!system_.driver) return;
    result_.driver = scan(*system_.driver);
    const auto* table = std::get_if<sql::TableSource>(&*system_.driver);
    if (table == nullptr) return;
    if (system_.order) {
      result_.driver = walk(table->alias, *system_.order);
    } else {
      align_joins(result_.driver, table->alias, system_.clauses);
    }
  }

  Plan walk(sql::AliasId alias, sql::DriverOrder order) {
    const double rows = scan(sql::TableSource{alias}).rows;
    walked_.emplace_back(alias, order.index);
    return {.node = IndexAccess{.alias = alias, .index = order.index, .descending = order.descending},
            .rows = rows,
            .cost = rows * cost::random_row(rows)};
  }

  void plan_joins(std::span<const sql::Clause> clauses) {
    for (std::size_t i = 0; i < clauses.size(); ++i) {
      const auto* join = std::get_if<sql::SystemJoin>(&clauses[i].node);
      if (join != nullptr && !result_.joins.contains(join))
        result_.joins.emplace(join, plan_join(*join, clauses.subspan(i + 1)));
      const auto* choice = std::get_if<sql::Match>(&clauses[i].node);
      for (std::size_t arm = 0; choice != nullptr && arm < choice->arms.size(); ++arm)
        plan_joins(choice->arms[arm].body);
    }
  }

  // A join by entity can move into the driver's scan if nothing before it has an effect or can fault.
  void align_joins(Plan& driver, sql::AliasId alias, std::span<const sql::Clause> later) {
    if (!context_.rules.allow(Rule::aligned_join)) return;
    std::set<sql::AliasId> aligned = {alias};
    for (const sql::Clause& clause : later) {
      const auto* join = std::get_if<sql::SystemJoin>(&clause.node);
      if (join != nullptr) {
        if (join->method != Method::same_entity || join->keeps_misses || !aligned.contains(join->other))
          return;
        aligned.insert(std::get<sql::TableSource>(join->source).alias);
        add_aligned(driver, *join);
      } else if (!std::holds_alternative<sql::Filter>(clause.node) &&
                 !std::holds_alternative<sql::Derive>(clause.node)) {
        return;
      }
      bool faults = false;
      for_each_expr(std::vector{clause}, [&](const sql::Expr& expr) { faults |= can_fault(expr); });
      if (faults) return;
    }
  }

  void add_aligned(Plan& driver, const sql::SystemJoin& join) {
    if (!std::holds_alternative<AlignedJoin>(driver.node)) {
      driver = {.node = AlignedJoin{}, .children = {driver}, .rows = driver.rows, .cost = driver.cost};
    }
    Plan& added = driver.children.emplace_back(scan(join.source));
    added.cost = driver.rows * cost::kAlignedRow;
    driver.rows = std::min(driver.rows, added.rows);
    driver.cost += added.cost;
    result_.joins.emplace(&join, with_predicate({.node = SingleRow{}}, join));
  }

  Plan with_predicate(Plan plan, const sql::SystemJoin& join) const {
    if (join.predicate) {
      plan.filters.push_back(*join.predicate);
      plan.cost += plan.rows * cost::kCompute;
      plan.rows *= selectivity(context_, *join.predicate);
    }
    return plan;
  }

  Plan plan_join(const sql::SystemJoin& join, std::span<const sql::Clause> later) {
    if (join.method == Method::scan) return with_predicate(scan(join.source), join);
    const sql::AliasId alias = std::get<sql::TableSource>(join.source).alias;
    if (join.method == Method::index) return plan_index_join(join, alias);
    if (join.method == Method::any) return plan_any_join(join, alias, later);
    const sql::Expr key =
        join.key ? *join.key
                 : sql::Expr{sql::ColumnRead{join.other, *context_.table_of(join.other).id_column},
                             {.kind = TypeKind::int32, .nullable = true}};
    return with_predicate(
        {.node = DirectLookup{alias, key}, .cost = cost::random_row(table_rows(context_, alias))}, join);
  }

  // A scan tests each row as the clauses have left it, so only what they cannot change may be tested ahead.
  bool reads_stored(const sql::Expr& test) const {
    return std::ranges::any_of(context_.definitions.reads(test), [&](const Reference& read) {
      const bool is_cell = read.kind == Reference::Kind::column || read.kind == Reference::Kind::singleton;
      return is_cell && !read.old && stored_.contains(table_column_of(system_.symbols, read));
    });
  }

  bool is_changed_under_walk(sql::AliasId alias, const AccessPath& path) const {
    return path.kind == AccessPath::Kind::index &&
           std::ranges::any_of(stored_, [&](const TableColumn& stored) {
             return stored.table == system_.symbols.aliases[alias].table &&
                    detail::depends_on(context_.table_of(alias).indexes[path.index], stored.column);
           });
  }

  // The tests that an index may make: those of the join, and of the filters just after it, up to the first
  // that can fault. All are made again on the rows that it gives.
  std::vector<sql::Expr> early_tests(const sql::SystemJoin& join, std::span<const sql::Clause> later) const {
    std::vector<sql::Expr> tests;
    if (join.predicate) split_conjunction(*join.predicate, tests);
    for (; !join.keeps_misses && !later.empty() && std::holds_alternative<sql::Filter>(later[0].node);
         later = later.subspan(1))
      split_conjunction(std::get<sql::Filter>(later[0].node).predicate, tests);
    tests.erase(std::ranges::find_if(tests, can_fault), tests.end());
    std::erase_if(tests, [&](const sql::Expr& test) { return reads_stored(test); });
    return tests;
  }

  Plan plan_any_join(const sql::SystemJoin& join, sql::AliasId alias, std::span<const sql::Clause> later) {
    if (join.order) return walk(alias, {*join.pinned_index, join.order->descending});
    const std::vector<sql::Expr> tests = early_tests(join, later);
    const Conditions conditions(context_, tests);
    std::vector<AccessPath> paths = access_paths(context_, alias, conditions.all());
    std::erase_if(paths, [&](const AccessPath& path) {
      return (path.keys.empty() && !path.box) || !is_allowed(path, context_.rules) ||
             is_changed_under_walk(alias, path);
    });
    if (paths.empty()) {
      Plan rows = scan(join.source);
      if (join.is_from) align_joins(rows, alias, later);
      return with_predicate(std::move(rows), join);
    }
    Plan probe = plan_access(alias, *std::ranges::max_element(paths, {}, strength));
    if (auto* access = std::get_if<IndexAccess>(&probe.node))
      access->as_scanned = access->has_many_keys() || !access->is_probe(context_.table_of(alias));
    probe.filters.clear();
    if (join.predicate) probe.filters.push_back(*join.predicate);
    return probe;
  }

  Plan plan_index_join(const sql::SystemJoin& join, sql::AliasId alias) {
    std::vector<sql::Expr> conjuncts;
    split_conjunction(*join.predicate, conjuncts);
    const Conditions conditions(context_, conjuncts);
    std::vector<AccessPath> paths = access_paths(context_, alias, conditions.all());
    std::erase_if(paths, [&](const AccessPath& path) {
      if (path.kind == AccessPath::Kind::scan) return true;
      return join.order ? !gives_order(context_, alias, path, {&join.order->value}) : strength(path) == 0;
    });
    if (paths.empty()) return refuse_join(join, alias);
    if (join.pinned_index) {
      std::erase_if(paths, [&](const AccessPath& path) {
        const std::size_t indexes = context_.table_of(alias).indexes.size();
        return path.kind == AccessPath::Kind::box
                   ? indexes + path.index != join.pinned_index
                   : path.kind != AccessPath::Kind::index || path.index != join.pinned_index;
      });
      if (paths.empty()) return refuse_pin(join, alias);
    }
    const AccessPath& best =
        *std::max_element(paths.begin(), paths.end(),
                          [](const AccessPath& a, const AccessPath& b) { return strength(a) < strength(b); });

    Plan plan = plan_access(alias, best);
    if (auto* access = std::get_if<IndexAccess>(&plan.node)) {
      access->descending = join.order && join.order->descending;
      access->in_id_order =
          !join.order && !access->lower && !access->upper && !access->is_probe(context_.table_of(alias));
      walked_.emplace_back(alias, access->index);
    }
    if (best.box && !best.box->old) searched_.emplace_back(alias, best.index);
    if (!join.take) return plan;
    const double rows = std::min(plan.rows, count_estimate(*join.take, kUnknownTake));
    return {.node = sql::Slice{.take = join.take}, .children = {plan}, .rows = rows, .cost = plan.cost};
  }

  Plan refuse_join(const sql::SystemJoin& join, sql::AliasId alias) {
    const std::string& table = context_.table_of(alias).name;
    diagnostics_.report(
        sql::Problem::no_index_for_join, join.span,
        concat("no index of `", table, "` serves this join", join.order ? " in that order" : ""),
        join.order ? "declare a `sorted_set` or `grouped_sorted` index that ends with the sort key"
                   : "compare an indexed column with a value of its own type, by `==` or `in (...)`, or "
                     "bound a grid's coordinates on both sides; or declare an index, or write `on scan`");
    return {};
  }

  Plan refuse_pin(const sql::SystemJoin& join, sql::AliasId alias) {
    const TableInfo& table = context_.table_of(alias);
    const std::size_t pinned = *join.pinned_index;
    const std::string& index = pinned < table.indexes.size()
                                   ? table.indexes[pinned].name
                                   : table.grids[pinned - table.indexes.size()].name;
    diagnostics_.report(sql::Problem::pinned_index_unused, join.span,
                        concat("the pinned index `", index, "` cannot serve this join"),
                        "compare that index's columns, or remove the `pin`");
    return {};
  }

  void refuse_stores_to_walked_keys() {
    for_each_clause(system_.clauses, [&](const sql::Clause& clause) {
      const auto* set = std::get_if<sql::Set>(&clause.node);
      for (std::size_t i = 0; set != nullptr && i < set->assignments.size(); ++i) {
        check_store(root_of(set->assignments[i].place));
      }
      if (const auto* draw = std::get_if<sql::Draw>(&clause.node)) check_store(root_of(draw->state));
    });
  }

  void check_store(const sql::Expr& place) {
    const auto* stored = std::get_if<sql::ColumnRead>(&place.node);
    if (stored == nullptr) return;
    const TableInfo& table = context_.table_of(stored->alias);
    const std::optional<ColumnIndex> derived = detail::column_stored_with(table, stored->column);
    for (const auto& [alias, position] : walked_) {
      if (&context_.table_of(alias) != &table) continue;
      const IndexInfo& index = table.indexes[position];
      if (!detail::depends_on(index, stored->column) && !(derived && detail::depends_on(index, *derived)))
        continue;
      return refuse_store(place, index.name, "record the change with `upsert`");
    }
    for (const auto& [alias, position] : searched_) {
      if (&context_.table_of(alias) != &table) continue;
      const GridInfo& grid = table.grids[position];
      const auto is_stored = [&](const GridInfo::Axis& axis) { return axis.column == stored->column; };
      if (std::any_of(grid.axes.begin(), grid.axes.end(), is_stored))
        return refuse_store(place, grid.name, "put the box on the coordinates' `old()` values");
    }
  }

  void refuse_store(const sql::Expr& place, const std::string& index, std::string_view way_out) {
    const auto& stored = std::get<sql::ColumnRead>(place.node);
    const TableInfo& table = context_.table_of(stored.alias);
    diagnostics_.report(sql::Problem::walked_index_key_stored, place.span,
                        concat("storing to `", table.name, ".", table.columns[stored.column].name,
                               "` changes the index `", index, "`, which this system walks"),
                        concat("store to it in another system, or ", way_out));
  }

  void add_searched_outward(const Plan& plan, std::set<const GridInfo*>& grids) const {
    if (const auto* search = std::get_if<NearbyAccess>(&plan.node))
      grids.insert(&context_.table_of(search->alias).grids[search->grid]);
    for (const Plan& child : plan.children) add_searched_outward(child, grids);
  }

  // A grid holds the rows either as they were or as they are, so where both are wanted, the old are scanned.
  void keep_one_age_of_grids() {
    const auto each_box = [&](const auto& visit) {
      for (auto& [pipeline, plan] : result_.pipelines) for_each_box(plan, visit);
      for (auto& [join, plan] : result_.joins) for_each_box(plan, visit);
    };
    std::set<const GridInfo*> current;
    for (const auto& [pipeline, plan] : result_.pipelines) add_searched_outward(plan, current);
    const auto grid_of = [&](const BoxAccess& box) { return &context_.table_of(box.alias).grids[box.grid]; };
    each_box([&](Plan& /*plan*/, const BoxAccess& box) {
      if (!box.old) current.insert(grid_of(box));
    });
    each_box([&](Plan& plan, const BoxAccess& box) {
      if (box.old && current.contains(grid_of(box))) plan.node = Scan{box.alias};
    });
  }

  const sql::System& system_;
  sql::Diagnostics& diagnostics_;
  RoutinePlan result_;
  Context context_;
  std::set<TableColumn> stored_ = stored_columns(context_.schema.catalog, system_);
  std::vector<std::pair<sql::AliasId, std::uint32_t>> walked_;
  std::vector<std::pair<sql::AliasId, std::uint32_t>> searched_;
};

}  // namespace

std::optional<RoutinePlan> plan_system(const Environment& environment, const sql::System& system,
                                       sql::Diagnostics& diagnostics) {
  if (system.statement) return plan_statement(environment, system, *system.statement);
  return SystemPlanner(environment, system, diagnostics).plan();
}

}  // namespace tidepool::planner
