// Splits a scan's filters into those of the table alone, the keys that tie it to outer rows, and the rest.
#include "planner/physical/decorrelation.h"

#include <algorithm>
#include <utility>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "planner/logical/predicates.h"

namespace tidepool::planner {
namespace {

bool reads_only(const Names& names, const References& reads) {
  return std::all_of(reads.begin(), reads.end(), [&](const Reference& read) { return names.provide(read); });
}

bool add_key(const Context& context, const sql::Expr& filter, const Names& own, HashedLookup& lookup) {
  if (!is_operation(filter, sql::Operation::equal) || !filter.operands[0].type.is_scalar()) return false;
  for (const std::size_t side : {0, 1}) {
    const References built = context.definitions.reads(filter.operands[side]);
    if (built.empty() || !reads_only(own, built) ||
        own.provide_any(context.definitions.reads(filter.operands[1 - side])))
      continue;
    lookup.build_keys.push_back(filter.operands[side]);
    lookup.probe_keys.push_back(filter.operands[1 - side]);
    return true;
  }
  return false;
}

sql::Expr equality(sql::Expr a, sql::Expr b) {
  const Type type{TypeKind::boolean, a.type.nullable || b.type.nullable};
  const sql::Span span = b.span;
  return {sql::Operation::equal, type, {std::move(a), std::move(b)}, span};
}

// `scan` may also be a probe, whose key is then given as tests.
void consider_hashing(const Context& context, double runs, sql::AliasId alias, Plan& scan,
                      std::vector<sql::Expr> filters = {}) {
  const Names own{.aliases = {alias}};
  const double rows = table_rows(context, alias);
  const double row_cost = context.table_of(alias).residency == Residency::disk
                              ? cost::kSqliteRow + cost::kSqliteFetch
                              : cost::kChunkRow;
  Plan build{
      .node = Scan{alias}, .rows = rows, .cost = std::max(filters.empty() ? scan.cost : 0, rows * row_cost)};
  const std::size_t known_keys = filters.size();
  filters.insert(filters.end(), scan.filters.begin(), scan.filters.end());
  Plan probe{.rows = scan.rows};
  HashedLookup lookup;
  for (const sql::Expr& filter : filters) {
    if (reads_only(own, context.definitions.reads(filter))) {
      build.filters.push_back(filter);
      build.rows *= selectivity(context, filter);
    } else if (!add_key(context, filter, own, lookup)) {
      probe.filters.push_back(filter);
    }
  }
  probe.cost = (build.cost + build.rows * cost::kHashInsert) / runs + cost::hash_probe(build.rows) +
               scan.rows * cost::kRow;
  if (lookup.probe_keys.size() <= known_keys || probe.cost >= scan.cost) return;
  probe.node = std::move(lookup);
  probe.ahead = scan.ahead;
  probe.rejected.push_back(
      {std::holds_alternative<Scan>(scan.node) ? "Scan" : "IndexProbe", "for each outer row", scan.cost});
  probe.children.push_back(std::move(build));
  scan = std::move(probe);
}

// Hashing can take in more of the key than the index has. A sorted index may be there for its order.
void consider_hashing(const Context& context, double runs, const IndexAccess& access, Plan& probe) {
  const TableInfo& table = context.table_of(access.alias);
  const IndexInfo& index = table.indexes[access.index];
  if (context.subqueries == nullptr || table.residency == Residency::disk || index.is_sorted() ||
      !index.filter.empty() || !access.any_of.empty() || probe.filters.empty())
    return;
  std::vector<sql::Expr> tests;
  for (std::size_t i = 0; i < access.equal.size(); ++i) {
    const sql::Expr& key = access.equal[i];
    sql::Expr column{sql::ColumnRead{access.alias, index.columns[i]}, table.columns[index.columns[i]].type};
    if (column.type.without_null() != key.type.without_null()) return;
    tests.push_back(equality(std::move(column), key));
  }
  consider_hashing(context, runs, access.alias, probe, std::move(tests));
}

std::optional<HashJoin> as_hash_join(const Context& context, const Plan& plan) {
  if (const auto* join = std::get_if<HashJoin>(&plan.node)) return *join;
  const auto* bitmap = std::get_if<BitmapJoin>(&plan.node);
  if (bitmap == nullptr) return std::nullopt;
  const TableInfo& table = context.table_of(bitmap->alias);
  const sql::Expr id{sql::ColumnRead{bitmap->alias, *table.id_column}, table.columns[*table.id_column].type};
  if (id.type != bitmap->key.type.without_null()) return std::nullopt;
  return HashJoin{.probe_keys = {bitmap->key}, .build_keys = {id}, .building = bitmap->building};
}

// A hash join reads both its sides in every run. Where one is a scan, that can be hashed once for all runs.
void consider_keeping_a_side(const Context& context, double runs, Plan& plan) {
  const std::optional<HashJoin> join = as_hash_join(context, plan);
  if (!join || join->building == Building::at_once || context.subqueries == nullptr) return;
  std::optional<Plan> best;
  for (std::size_t side = join->left ? 1 : 0; side < 2; ++side) {
    const auto* scan = std::get_if<Scan>(&plan.children[side].node);
    if (scan == nullptr || scan->gives_order) continue;
    const Plan& outer = plan.children[1 - side];
    Plan kept = plan.children[side];
    kept.rows = plan.rows / std::max(outer.rows, 1e-9);
    for (std::size_t i = 0; i < join->probe_keys.size(); ++i)
      kept.filters.push_back(equality(join->probe_keys[i], join->build_keys[i]));
    kept.filters.insert(kept.filters.end(), join->conditions.begin(), join->conditions.end());
    consider_hashing(context, runs * outer.rows, scan->alias, kept);
    const double cost = outer.cost + outer.rows * kept.cost;
    if (std::holds_alternative<HashedLookup>(kept.node) && cost < (best ? best->cost : plan.cost))
      best = {
          LoopJoin{join->left}, {outer, std::move(kept)}, plan.filters, plan.rows, cost, {}, {}, plan.ahead};
  }
  if (best) plan = *std::move(best);
}

}  // namespace

double most_rows_handled(const Context& context, const Plan& plan) {
  const auto* scan = std::get_if<Scan>(&plan.node);
  double rows = scan != nullptr ? table_rows(context, scan->alias) : std::max(1.0, plan.rows);
  for (const Plan& child : plan.children) rows = std::max(rows, most_rows_handled(context, child));
  return rows;
}

void decorrelate(const Context& context, double runs, Plan& subquery) {
  if (runs > 1) subquery.prechecks.clear();
  if (const auto* scan = std::get_if<Scan>(&subquery.node)) {
    if (!scan->gives_order) consider_hashing(context, runs, scan->alias, subquery);
  } else if (const auto* access = std::get_if<IndexAccess>(&subquery.node)) {
    consider_hashing(context, runs, *access, subquery);
  } else if (!std::holds_alternative<ProbeUnion>(subquery.node) &&
             !std::holds_alternative<AlignedJoin>(subquery.node) &&
             !std::holds_alternative<HashedLookup>(subquery.node)) {
    // The check for faults must test only the rows that it reaches.
    const bool checks = std::holds_alternative<CheckFaults>(subquery.node);
    for (Plan& child : std::span(subquery.children).first(checks ? 1 : subquery.children.size())) {
      const double cost_before = child.cost;
      decorrelate(context, runs, child);
      subquery.cost = std::max(0.0, subquery.cost - (cost_before - child.cost));
    }
    consider_keeping_a_side(context, runs, subquery);
  }
}

SubqueryEstimate estimate_subquery(const Context& context, sql::Subquery::Kind kind, const Plan& plan,
                                   bool is_correlated, bool may_hash) {
  const bool gathers = kind == sql::Subquery::Kind::contains;
  const auto cost_of = [&](const Plan& rows) {
    // The others stop at their first row, unless a sort or a hash table stands in the way.
    const bool stops = !gathers && (rows.children.empty() || std::holds_alternative<LoopJoin>(rows.node));
    return gathers ? rows.cost + rows.rows * cost::kBitmap
                   : rows.cost / (stops ? std::clamp(rows.rows, 1.0, 2.0) : 1);
  };
  SubqueryEstimate estimate{.rows = plan.rows, .is_correlated = is_correlated};
  estimate.costs = is_correlated ? SubqueryEstimate::Costs{0, cost_of(plan) + cost::kWrongBranch}
                                 : SubqueryEstimate::Costs{cost_of(plan), cost::kBitmap};
  estimate.hashed = estimate.costs;
  if (!is_correlated || !may_hash) return estimate;
  // The cost of a run falls with the number of runs, and two of those tell its parts.
  constexpr double kRuns = 1e6;
  Plan often = plan;
  Plan more_often = plan;
  decorrelate(context, kRuns, often);
  decorrelate(context, 2 * kRuns, more_often);
  const double once = std::max(0.0, often.cost - more_often.cost) * 2 * kRuns;
  if (once > 0) estimate.hashed = {once, std::max(0.0, often.cost - once / kRuns) + cost::kWrongBranch};
  return estimate;
}

}  // namespace tidepool::planner
