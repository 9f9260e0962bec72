// Finds the table whose index has the order, and costs its walk by the share of it that is read.
#include "planner/physical/early_stops.h"

#include <algorithm>
#include <bit>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "planner/logical/faults.h"
#include "planner/logical/predicates.h"
#include "planner/physical/aggregation.h"
#include "planner/physical/join_order.h"

namespace tidepool::planner {
namespace {

// The rows that other tables keep may all lie at the far end of a walk, so it is taken to go this much
// further.
constexpr double kCaution = 4;

double count_or(const std::optional<sql::Expr>& count, double absent) {
  return count ? count_estimate(*count, kUnknownTake) : absent;
}

const Plan* find_access(const Plan& plan, sql::AliasId alias) {
  if (plan.children.empty()) return names_provided_by(plan).aliases.contains(alias) ? &plan : nullptr;
  for (const Plan& child : plan.children) {
    if (const Plan* found = find_access(child, alias)) return found;
  }
  return nullptr;
}

// A correlated subquery's table is better hashed once by such a test, and a hash table keeps no order.
bool is_keyed_from_outside(const Context& context, const Plan& whole, const Plan& scan) {
  const Names own = names_provided_by(whole);
  return std::ranges::any_of(scan.filters, [&](const sql::Expr& test) {
    return is_operation(test, sql::Operation::equal) &&
           std::ranges::any_of(context.definitions.reads(test), [&](const Reference& read) {
             return read.is_of_alias() && !own.provide(read);
           });
  });
}

void choose(const Context& context, sql::AliasId alias, const char* sorter, Plan walk, Plan& current) {
  const TableInfo& table = context.table_of(alias);
  const auto* access = std::get_if<IndexAccess>(&find_access(walk, alias)->node);
  if (access == nullptr && context.subqueries != nullptr &&
      is_keyed_from_outside(context, walk, *find_access(walk, alias)))
    return;
  if (walk.cost < current.cost || (access != nullptr && !context.rules.allow(Rule::prefer_scan))) {
    walk.rejected.push_back({sorter, "", current.cost});
    current = std::move(walk);
    return;
  }
  const AccessPath path =
      access != nullptr ? AccessPath{AccessPath::Kind::index, access->index} : AccessPath();
  current.rejected.push_back(
      {std::string(operator_name(table, path)),
       "in the order of " + (access == nullptr ? "ids" : table.indexes[access->index].name), walk.cost});
}

// Only a plain number can be compared with the worst row kept.
bool has_bar(const Context& context, const SortStep& sort) {
  const Type& type = sort.order.keys[0].value.type;
  FaultFinder faults(context.definitions);
  return sort.slice && !type.nullable && !type.is_composite() && type.kind != TypeKind::boolean &&
         !detail::is_bytes(type.kind) &&
         std::ranges::none_of(sort.order.keys, [&](const sql::SortKey& key) { return faults.in(key.value); });
}

bool has_sorted_column(const TableInfo& table, ColumnIndex column) {
  return column == table.id_column || std::ranges::any_of(table.indexes, [&](const IndexInfo& index) {
           return index.is_sorted() && std::ranges::count(index.columns, column) != 0;
         });
}

void consider_walk(const Context& context, const LogicalPlan& logical, const SortStep& sort, JoinGraph& graph,
                   double rows, Plan& current) {
  const std::vector<sql::SortKey>& order = sort.order.keys;
  const auto table_of = [&](const sql::SortKey& key) -> std::optional<std::size_t> {
    const std::optional<Reference> subject = subject_of(key.value, context.definitions);
    for (std::size_t i = 0; subject && i < logical.relations.size(); ++i) {
      const auto* table = std::get_if<sql::TableSource>(&logical.relations[i].source);
      if (table != nullptr && table->alias == subject->owner && !logical.relations[i].left &&
          has_sorted_column(context.table_of(table->alias), subject->column))
        return i;
    }
    return std::nullopt;
  };
  const std::optional<std::size_t> walked = order.empty() ? std::nullopt : table_of(order[0]);
  // Without a `take`, its reader might stop before the check for faults.
  if (!walked || logical.keeps_order || (logical.fault_check && !sort.slice)) return;
  const sql::AliasId alias = std::get<sql::TableSource>(logical.relations[*walked].source).alias;
  const bool is_alone =
      std::cmp_equal(std::popcount(graph.single_rows() | bit_of(*walked)), logical.relations.size());
  const double wanted = sort.slice ? rows_read(*sort.slice, rows) : rows;
  EarlyStop stop{.share = (is_alone ? 1 : kCaution) * wanted / std::max(rows, 1e-9),
                 .walked = walked,
                 .descending = order[0].descending};
  for (const sql::SortKey& key : order) stop.keys.push_back(&key.value);
  const auto plan_walk = [&](bool is_exact) {
    stop.is_exact = is_exact;
    graph.stop_early(stop);
    return order_joins(graph);
  };
  const bool goes_one_way =
      std::ranges::count(order, stop.descending, &sql::SortKey::descending) == std::ssize(order);
  const bool is_whole_order =
      sort.order.ties.empty() &&
      std::ranges::all_of(order, [&](const sql::SortKey& key) { return table_of(key) == walked; });
  const char* sorter = sort.slice ? "TopN" : "Sort";
  const double kept = sort.slice ? rows_kept(*sort.slice, rows) : rows;
  if (std::optional<Plan> walk =
          (is_alone || is_whole_order) && goes_one_way ? plan_walk(true) : std::nullopt)
    return choose(context, alias, sorter,
                  sort.slice ? above(*std::move(walk), *sort.slice, kept, 0) : *std::move(walk), current);
  if (!has_bar(context, sort) || context.subqueries == nullptr) return;
  // It reads on to the end of the rows that tie with the last.
  const double ties = rows / distinct_values(context, order[0].value);
  stop.share += ties / std::max(rows, 1e-9);
  if (std::optional<Plan> walk = plan_walk(false)) {
    const double own = cost::top_n(walk->rows, wanted);
    choose(context, alias, sorter, above(*std::move(walk), SortStep{sort.order, sort.slice, true}, kept, own),
           current);
  }
}

}  // namespace

double rows_read(const sql::Slice& slice, double rows) {
  return std::min(rows, count_or(slice.skip, 0) + count_or(slice.take, rows));
}

double rows_kept(const sql::Slice& slice, double rows) {
  return std::max(0.0, rows_read(slice, rows) - count_or(slice.skip, 0));
}

void consider_early_stop(const Context& context, const LogicalPlan& logical, JoinGraph& graph, double rows,
                         Plan& current) {
  const bool has_joins = logical.relations.size() > 1;
  if (!logical.filters.empty() || (has_joins && context.subqueries == nullptr) ||
      std::ranges::any_of(logical.relations, &Relation::can_fault))
    return;
  const auto* sort = std::get_if<SortStep>(&logical.steps.front());
  if (sort != nullptr && context.rules.allow(Rule::index_order))
    consider_walk(context, logical, *sort, graph, rows, current);
  const auto* slice = std::get_if<sql::Slice>(&logical.steps.front());
  if (slice == nullptr || !has_joins || logical.keeps_order || kCaution * rows_read(*slice, rows) >= rows)
    return;
  graph.stop_early({.share = kCaution * rows_read(*slice, rows) / rows});
  current = above(*order_joins(graph), *slice, current.rows, 0);
}

void consider_group_walk(const Context& context, const LogicalPlan& logical, const GroupSliceStep& step,
                         Plan& current) {
  const auto* table = std::get_if<sql::TableSource>(&logical.relations[0].source);
  if (table == nullptr || logical.relations.size() != 1 || logical.relations[0].left ||
      !logical.filters.empty() || logical.fault_check || step.keys.empty() ||
      !context.rules.allow(Rule::index_order))
    return;
  const TableInfo& info = context.table_of(table->alias);
  const bool descending = !step.order.keys.empty() && step.order.keys.back().descending;
  std::vector<const sql::Expr*> keys;
  std::vector<ColumnIndex> grouped;
  for (const sql::Definition& key : step.keys) {
    const std::optional<Reference> subject = subject_of(key.value, context.definitions);
    // Groups by id are single rows, so there is nothing to skip.
    if (!subject || subject->column == context.table_of(subject->owner).id_column) return;
    keys.push_back(&key.value);
    grouped.push_back(subject->column);
  }
  for (const sql::SortKey& key : step.order.keys) {
    if (key.descending != descending) return;
    keys.push_back(&key.value);
  }
  // A walk down an index gives the groups from the highest key, where a system must act as if it sorted.
  if (descending && context.subqueries == nullptr) return;

  const Conditions conditions(context, logical.conditions);
  for (const AccessPath& path : access_paths(context, table->alias, conditions.all())) {
    if (!is_allowed(path, context.rules) || !gives_order(context, table->alias, path, keys)) continue;
    Plan walk = plan_access(table->alias, path);
    std::get<IndexAccess>(walk.node).descending = descending;
    const std::vector<ColumnIndex>& columns = info.indexes[path.index].columns;
    auto end = columns.begin() + std::ssize(path.keys);
    for (const ColumnIndex column : grouped) end = std::max(end, std::ranges::find(columns, column) + 1);
    const double groups = group_count(context, step.keys, walk.rows);
    const double each = walk.rows / groups;
    walk.cost = walk.cost * std::min(1.0, rows_read(step.slice, each) / std::max(each, 1e-9)) +
                groups * cost::tree_search(table_rows(context, table->alias));
    const IndexGroupSlice slice{step.keys, step.slice, static_cast<std::uint32_t>(end - columns.begin())};
    choose(context, table->alias, "Sort",
           above(std::move(walk), slice, groups * rows_kept(step.slice, each), 0), current);
  }
}

}  // namespace tidepool::planner
