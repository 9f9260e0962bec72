// Costs each way to aggregate.
#include "planner/physical/aggregation.h"

#include <algorithm>
#include <cmath>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"

namespace tidepool::planner {
namespace {

constexpr double kMostDensePlaces = 1 << 20;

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

// Returns the places in the array, or nothing if the keys have no small range.
std::optional<double> find_spans(const Context& context, DenseAggregate& dense) {
  double places = 1;
  for (const sql::Definition& key : dense.aggregate.keys) {
    const std::optional<ValueRange> range = value_range(context, key.value);
    if (!range || std::abs(range->least) > 0x1p53) return std::nullopt;
    const double count = range->greatest - range->least + 1;
    places *= count + (key.value.type.nullable ? 1 : 0);
    if (places > kMostDensePlaces) return std::nullopt;
    dense.spans.push_back({static_cast<std::int64_t>(range->least), static_cast<std::uint32_t>(count)});
  }
  return places;
}

}  // namespace

double group_count(const Context& context, const std::vector<sql::Definition>& keys, double rows) {
  double groups = 1;
  for (const sql::Definition& key : keys) groups *= distinct_values(context, key.value);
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
    plan.cost += input.rows * cost::hash_probe(groups) + groups * cost::kHashInsert;
    DenseAggregate dense{aggregate};
    const std::optional<double> places =
        context.rules.allow(Rule::dense_aggregate) ? find_spans(context, dense) : std::nullopt;
    const double dense_cost =
        adding + places.value_or(0) * cost::kVectorTest + input.rows * cost::kDenseFind + groups * cost::kRow;
    if (places && dense_cost < plan.cost) {
      plan.rejected.push_back({"HashAggregate", "", std::exchange(plan.cost, dense_cost)});
      plan.node = std::move(dense);
    } else if (places) {
      plan.rejected.push_back({"DenseAggregate", "", dense_cost});
    }
  }
  plan.children.push_back(std::move(input));
  return plan;
}

}  // namespace tidepool::planner
