// Decides where order and faults can be seen, and marks access paths to suit.
#include "planner/physical/row_order.h"

#include <algorithm>

#include "planner/logical/predicates.h"

namespace tidepool::planner {
namespace {

// Looks through derived columns, each of them once.
bool may_fault(const Definitions& definitions, const sql::Expr& expr, std::set<sql::VariableId>& seen) {
  bool faults = can_fault(expr);
  for_each_node(expr, [&](const sql::Expr& node) {
    const auto* read = std::get_if<sql::VariableRead>(&node.node);
    const sql::Expr* value = read != nullptr ? definitions.find(read->variable) : nullptr;
    if (!faults && value != nullptr && seen.insert(read->variable).second)
      faults = may_fault(definitions, *value, seen);
  });
  return faults;
}

template <class Tests>
auto first_fault(const Definitions& definitions, Tests& tests) {
  std::set<sql::VariableId> seen;
  return std::find_if(tests.begin(), tests.end(),
                      [&](const sql::Expr& test) { return may_fault(definitions, test, seen); });
}

// A float sum rounds by its order, an extreme keeps the first of 0 and -0, and a wide sum may overflow
// midway.
bool depends_on_order(const sql::AggregateCall& call) {
  using Function = sql::AggregateFunction;
  if (call.function == Function::count || call.function == Function::count_distinct) return false;
  if (sql::shows_order(call.function)) return true;
  if (call.function == Function::min || call.function == Function::max) return call.argument->type.is_float();
  const Type& added = without_widening(*call.argument).type;
  return call.function == Function::avg || !added.is_integer() || detail::kind_info(added.kind).size == 8;
}

bool has_table(const LogicalPlan& logical, sql::AliasId alias) {
  return std::any_of(logical.relations.begin(), logical.relations.end(), [&](const Relation& relation) {
    const auto* table = std::get_if<sql::TableSource>(&relation.source);
    return table != nullptr && table->alias == alias;
  });
}

template <class Access, class Change>
void change_each(const LogicalPlan& logical, Plan& plan, const Change& change) {
  auto* access = std::get_if<Access>(&plan.node);
  if (access != nullptr && has_table(logical, access->alias)) change(*access);
  for (Plan& child : plan.children) change_each<Access>(logical, child, change);
}

}  // namespace

Rules rules_within_systems(const Rules& rules) {
  constexpr std::array kSafe = {Rule::push_filters,    Rule::top_n,         Rule::reorder_joins,
                                Rule::aligned_join,    Rule::direct_lookup, Rule::index_probe,
                                Rule::index_order,     Rule::prune_columns, Rule::count_from_size,
                                Rule::dense_aggregate, Rule::nearest};
  Rules allowed = rules;
  for (std::size_t i = 0; i < kRuleNames.size(); ++i) {
    if (std::find(kSafe.begin(), kSafe.end(), static_cast<Rule>(i)) == kSafe.end())
      allowed.disable(static_cast<Rule>(i));
  }
  return allowed;
}

void hold_back_faults(const Definitions& definitions, LogicalPlan& logical) {
  const auto first = first_fault(definitions, logical.conditions);
  logical.filters.insert(logical.filters.begin(), first, logical.conditions.end());
  logical.conditions.erase(first, logical.conditions.end());
  for (Relation& relation : logical.relations) {
    if (auto* subplan = std::get_if<Subplan>(&relation.source))
      hold_back_faults(definitions, subplan->plan[0]);
    if (auto* combination = std::get_if<Combination>(&relation.source)) {
      for (Subplan& input : combination->inputs) hold_back_faults(definitions, input.plan[0]);
    }
  }
}

bool order_matters(const Definitions& definitions, const LogicalPlan& logical, bool only_exists) {
  if (logical.steps.empty())
    return !only_exists || first_fault(definitions, logical.filters) != logical.filters.end();
  if (std::holds_alternative<SortStep>(logical.steps.front())) return false;
  const auto* aggregate = std::get_if<sql::Aggregate>(&logical.steps.front());
  return aggregate == nullptr || !aggregate->keys.empty() ||
         std::any_of(aggregate->calls.begin(), aggregate->calls.end(), depends_on_order);
}

bool joins_one_entity(const Context& context, const LogicalPlan& logical) {
  const auto* first =
      logical.relations.empty() ? nullptr : std::get_if<sql::TableSource>(&logical.relations[0].source);
  if (first == nullptr) return false;
  const auto is_entity = [&](const std::optional<Reference>& key) {
    if (!key || !has_table(logical, key->owner)) return false;
    const TableInfo& table = context.table_of(key->owner);
    return table.kind == TableKind::ephemeral && table.domain == context.table_of(first->alias).domain &&
           (key->kind == Reference::Kind::handle || key->column == table.id_column);
  };
  std::set<sql::AliasId> linked = {first->alias};
  for (const sql::Expr& condition : logical.conditions) {
    for (const Comparison& test : comparisons_in(condition, context.definitions)) {
      if (test.operation != sql::Operation::equal) continue;
      const std::optional<Reference> other = subject_of(*test.values[0], context.definitions);
      if (is_entity(test.subject) && is_entity(other) && linked.contains(other->owner))
        linked.insert(test.subject.owner);
    }
  }
  return linked.size() == logical.relations.size();
}

void give_id_order(const Context& context, const LogicalPlan& logical, Plan& joined) {
  change_each<IndexAccess>(logical, joined, [&](IndexAccess& access) {
    access.as_scanned = access.has_many_keys() || !access.is_probe(context.table_of(access.alias));
  });
}

void give_any_order(const LogicalPlan& logical, Plan& joined) {
  change_each<BoxAccess>(logical, joined, [](BoxAccess& access) { access.in_id_order = false; });
}

}  // namespace tidepool::planner
