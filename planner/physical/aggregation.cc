// Costs each way to aggregate.
#include "planner/physical/aggregation.h"

#include <algorithm>
#include <cmath>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"

namespace tidepool::planner {
namespace {

constexpr double kMostDensePlaces = 1 << 20;
constexpr double kMostDistinctBits = 1 << 22;

bool takes_each_once(const sql::AggregateCall& call) {
  return call.distinct || call.function == sql::AggregateFunction::count_distinct;
}

std::optional<RowCount> as_row_count(const Context& context, const sql::Aggregate& aggregate,
                                     const Plan& input) {
  const auto* scan = std::get_if<Scan>(&input.node);
  if (scan == nullptr || !input.filters.empty() || !aggregate.keys.empty() ||
      !context.table_of(scan->alias).id_column) {
    return std::nullopt;
  }
  RowCount count{scan->alias};
  for (const sql::AggregateCall& call : aggregate.calls) {
    // A column that is never null is counted in every row.
    const bool counts_all = !call.argument || (std::holds_alternative<sql::ColumnRead>(call.argument->node) &&
                                               !call.argument->type.nullable);
    if (call.function != sql::AggregateFunction::count || call.distinct || !counts_all) return std::nullopt;
    count.variables.push_back(call.variable);
  }
  return count;
}

std::optional<DenseAggregate::Span> span_of(const Context& context, const sql::Expr& value) {
  const std::optional<ValueRange> range = value_range(context, value);
  if (!range || std::abs(range->least) > 0x1p53 || range->greatest - range->least >= kMostDensePlaces)
    return std::nullopt;
  return DenseAggregate::Span{static_cast<std::int64_t>(range->least),
                              static_cast<std::uint32_t>(range->greatest - range->least + 1)};
}

double places_of(const DenseAggregate& dense) {
  double places = 1;
  for (const DenseAggregate::Finder& finder : dense.finders)
    places *= finder.span.count + (finder.value.type.nullable ? 1 : 0);
  return places;
}

// The one table whose row decides `value`.
std::optional<sql::AliasId> only_alias_in(const Context& context, const sql::Expr& value) {
  std::optional<sql::AliasId> only;
  for (const Reference& read : context.definitions.reads(value)) {
    if (!read.is_of_alias() || (only && only != read.owner)) return std::nullopt;
    only = read.owner;
  }
  return only && context.table_of(*only).id_column ? only : std::nullopt;
}

// Which rows a plan finds by an id in which other row.
class Lookups {
 public:
  Lookups(const Context& context, const Plan& plan) {
    for (const Plan* join = &plan; !join->children.empty(); join = join->children.data()) {
      if (!is_streaming_join(*join)) {
        may_miss_ |= !std::holds_alternative<AlignedJoin>(join->node);
        break;
      }
      const auto* loop = std::get_if<LoopJoin>(&join->node);
      const auto* bitmap = std::get_if<BitmapJoin>(&join->node);
      const auto* lookup =
          loop != nullptr && !loop->left ? std::get_if<DirectLookup>(&join->children[1].node) : nullptr;
      may_miss_ |= loop != nullptr ? loop->left : bitmap == nullptr;
      if (lookup == nullptr && bitmap == nullptr) continue;
      if (const auto holder = only_alias_in(context, lookup != nullptr ? lookup->key : bitmap->key))
        holders_[lookup != nullptr ? lookup->alias : bitmap->alias] = *holder;
    }
  }

  bool may_miss() const { return may_miss_; }
  /// Whether it is found through one of those, however indirectly.
  bool follows(sql::AliasId alias, const std::set<sql::AliasId>& others) const {
    const auto holder = holders_.find(alias);
    return holder != holders_.end() && (others.contains(holder->second) || follows(holder->second, others));
  }

 private:
  std::map<sql::AliasId, sql::AliasId> holders_;
  bool may_miss_ = false;
};

// A key that has no small range is replaced by the id of the row that it is read from.
std::optional<DenseAggregate> as_dense(const Context& context, const sql::Aggregate& aggregate,
                                       const Plan& input) {
  std::set<sql::AliasId> rows;
  for (const sql::Definition& key : aggregate.keys) {
    if (span_of(context, key.value)) continue;
    const std::optional<sql::AliasId> alias = only_alias_in(context, key.value);
    if (!alias || !context.rules.allow(Rule::group_by_id)) return std::nullopt;
    rows.insert(*alias);
  }
  const Lookups lookups(context, input);
  const auto id_of = [&](sql::AliasId alias) {
    return Reference{Reference::Kind::column, alias, *context.table_of(alias).id_column};
  };
  std::map<sql::AliasId, std::size_t> ids_among_keys;
  DenseAggregate dense{aggregate};
  for (std::size_t i = 0; i < aggregate.keys.size(); ++i) {
    const sql::Expr& value = aggregate.keys[i].value;
    const std::optional<sql::AliasId> alias = only_alias_in(context, value);
    if (!alias || !(rows.contains(*alias) || lookups.follows(*alias, rows))) {
      dense.finders.push_back({value, *span_of(context, value), i});
    } else if (subject_of(value, context.definitions) == id_of(*alias)) {
      ids_among_keys[*alias] = i;
    }
  }
  for (const sql::AliasId alias : rows) {
    if (lookups.follows(alias, rows)) continue;
    const ColumnIndex column = id_of(alias).column;
    sql::Expr id{sql::ColumnRead{alias, column},
                 context.table_of(alias).columns[column].type.with_null(lookups.may_miss())};
    const auto key = ids_among_keys.find(alias);
    if (key != ids_among_keys.end()) id = aggregate.keys[key->second].value;
    const std::optional<DenseAggregate::Span> span = span_of(context, id);
    if (!span) return std::nullopt;
    dense.finders.push_back(
        {id, *span, key != ids_among_keys.end() ? std::optional(key->second) : std::nullopt});
  }
  if (places_of(dense) > kMostDensePlaces ||
      (dense.regroups() && !std::ranges::all_of(aggregate.calls, can_merge)))
    return std::nullopt;
  for (const sql::AggregateCall& call : aggregate.calls) {
    const auto span = takes_each_once(call) ? span_of(context, *call.argument) : std::nullopt;
    if (span && span->count * places_of(dense) <= kMostDistinctBits)
      dense.distinct_spans[call.variable] = *span;
  }
  return dense;
}

}  // namespace

bool can_merge(const sql::AggregateCall& call) {
  return !takes_each_once(call) && !sql::shows_order(call.function);
}

bool adds_integers(const sql::AggregateCall& call) {
  if (call.function != sql::AggregateFunction::avg) return false;
  const sql::Expr& term = *call.argument;
  return std::holds_alternative<sql::Cast>(term.node) && term.operands[0].type.is_integer() &&
         detail::kind_info(term.operands[0].type.kind).size <= 4;
}

double group_count(const Context& context, const std::vector<sql::Definition>& keys, double rows) {
  double groups = 1;
  // The keys that one table's row decides have no more values between them than it has rows.
  std::map<sql::AliasId, double> by_table;
  for (const sql::Definition& key : keys) {
    const std::optional<sql::AliasId> alias = only_alias_in(context, key.value);
    (alias ? by_table.try_emplace(*alias, 1).first->second : groups) *= distinct_values(context, key.value);
  }
  for (const auto& [alias, values] : by_table) groups *= std::min(values, table_rows(context, alias));
  return std::max(1.0, std::min(groups, rows));
}

Plan plan_aggregate(const Context& context, const sql::Aggregate& aggregate, Plan input) {
  const double groups = group_count(context, aggregate.keys, input.rows);
  const double adding =
      input.cost + input.rows * static_cast<double>(aggregate.calls.size()) * cost::kCompute;
  if (context.rules.allow(Rule::count_from_size)) {
    if (std::optional<RowCount> count = as_row_count(context, aggregate, input))
      return {.node = std::move(*count), .cost = cost::kLookup, .rejected = {{"Aggregate", "", adding}}};
  }
  Plan plan{.node = aggregate, .rows = groups, .cost = adding};
  if (!aggregate.keys.empty()) {
    double hashing = cost::hash_probe(groups);
    for (const sql::Definition& key : aggregate.keys)
      hashing += key.value.type.is_text() ? 2 * cost::kTextTest : 0;
    plan.cost += input.rows * hashing + groups * cost::kHashInsert;
    if (std::optional<DenseAggregate> dense =
            context.rules.allow(Rule::dense_aggregate) ? as_dense(context, aggregate, input) : std::nullopt) {
      const double places = places_of(*dense);
      const double regrouped = dense->regroups() ? std::min(places, input.rows) : 0;
      const double dense_cost = adding + places * cost::kVectorTest + input.rows * cost::kDenseFind +
                                groups * cost::kRow + regrouped * (hashing + cost::kHashInsert);
      if (dense_cost < plan.cost) {
        plan.rejected.push_back({"HashAggregate", "", std::exchange(plan.cost, dense_cost)});
        plan.node = *std::move(dense);
      } else {
        plan.rejected.push_back({"DenseAggregate", "", dense_cost});
      }
    }
  }
  plan.children.push_back(std::move(input));
  return plan;
}

}  // namespace tidepool::planner
