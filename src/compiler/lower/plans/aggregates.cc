// Lowers aggregation, in one step or as partial groups that are then merged.
#include "src/compiler/lower/plans/aggregates.h"

#include "src/compiler/lower/plans/grouping.h"
#include "src/compiler/lower/plans/parts.h"

namespace tidepool::lower {
namespace {

// Whether `plan` gives no more rows than one table in memory can hold.
bool has_few_rows(const Expressions& expressions, const planner::Plan& plan) {
  if (const auto* scan = std::get_if<planner::Scan>(&plan.node))
    return expressions.table_of(scan->alias).residency != Residency::disk;
  const bool adds_no_rows = std::holds_alternative<planner::AlignedJoin>(plan.node) ||
                            std::holds_alternative<planner::BitmapJoin>(plan.node) ||
                            (std::holds_alternative<planner::LoopJoin>(plan.node) &&
                             std::holds_alternative<planner::DirectLookup>(plan.children[1].node));
  return adds_no_rows && has_few_rows(expressions, plan.children[0]);
}

}  // namespace

void Aggregates::add(const sql::Aggregate& node, const planner::Plan& plan, const Needs& needs,
                     const Body& consume) {
  add(planner::DenseAggregate{node}, plan, needs, consume);
}

void Aggregates::add(const planner::DenseAggregate& node, const planner::Plan& plan, const Needs& needs,
                     const Body& consume) {
  const planner::Plan& input = plan.children[0];
  const bool is_few = has_few_rows(expressions_, input);
  Parts* parts = plan.is_shared ? pipelines_.parts() : nullptr;
  Grouping whole(pipelines_, node.aggregate, node.regroups() ? decltype(node.finders)() : node.finders, needs,
                 is_few);
  if (parts == nullptr && !node.regroups()) {
    whole.add_rows(input, node.distinct_spans);
    return whole.each_group(consume);
  }
  Needs with_keys = needs;
  for (const sql::Definition& key : node.aggregate.keys)
    with_keys.insert(planner::Reference::variable(key.variable));
  Grouping first(parts != nullptr ? parts->start(input) : pipelines_, node.aggregate, node.finders, with_keys,
                 is_few);
  first.add_rows(input, {});
  PartialGroups partial = first.as_partial();
  if (parts != nullptr) partial.rows = &parts->hand_over(*partial.rows, partial.stripe_field);
  whole.merge(partial);
  whole.each_group(consume);
}

void Aggregates::add(const planner::RowCount& node, const Body& consume) {
  for (const sql::VariableId variable : node.variables)
    expressions_.define(variable, Value::scalar({.kind = TypeKind::int64}, expressions_.size_of(node.alias)));
  consume();
}

}  // namespace tidepool::lower
