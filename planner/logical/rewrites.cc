// The named rewrites of a logical plan, in the order that they run.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "planner/logical/faults.h"
#include "planner/logical/predicates.h"

namespace tidepool::planner {
namespace {

// Makes a left join an inner one where a later test drops every row that it missed. The last join goes
// first, since its predicate may then do the same for an earlier one.
void simplify_outer_joins(LogicalPlan& plan) {
  for (auto relation = plan.relations.rbegin(); relation != plan.relations.rend(); ++relation) {
    const auto* table = std::get_if<sql::TableSource>(&relation->source);
    if (!relation->left || table == nullptr) continue;
    const auto drops_misses = [&](const sql::Expr& conjunct) { return needs_row(conjunct, table->alias); };
    if (std::none_of(plan.filters.begin(), plan.filters.end(), drops_misses) &&
        std::none_of(plan.conditions.begin(), plan.conditions.end(), drops_misses))
      continue;
    relation->left = false;
    plan.conditions.insert(plan.conditions.end(), relation->on.begin(), relation->on.end());
    relation->on.clear();
  }
}

// A literal or a variable, such as a parameter: cheap to test a second time.
bool is_fixed(const sql::Expr& expr) {
  if (std::holds_alternative<sql::Cast>(expr.node)) return is_fixed(expr.operands[0]);
  return std::holds_alternative<sql::Literal>(expr.node) ||
         std::holds_alternative<sql::VariableRead>(expr.node);
}

// `test` compares a column with fixed values. This is the same for `other`, if that can stand in its place.
std::optional<sql::Expr> test_instead(sql::Expr test, const sql::Expr& other) {
  sql::Expr& subject = test.operands[subject_of(test.operands[0], {}) ? 0 : 1];
  const sql::Expr& column = without_widening(other);
  if (other.type.without_null() == subject.type.without_null()) {
    subject = other;
  } else if (column.type.without_null() == without_widening(subject).type.without_null()) {
    const Type type = subject.type.with_null(column.type.nullable);
    subject = type == column.type ? column : sql::Expr{sql::Cast{}, type, {column}, column.span};
  } else {
    return std::nullopt;
  }
  test.type.nullable =
      std::ranges::any_of(test.operands, [](const sql::Expr& operand) { return operand.type.nullable; });
  return test;
}

// From `a.x == b.y` and `b.y == 5` adds `a.x == 5`, so that either table can start with a probe. A short `in`
// list is passed on too.
void add_transitive_equalities(LogicalPlan& plan) {
  std::map<Reference, sql::Expr> fixed;
  std::vector<std::pair<Reference, sql::Expr>> links;
  for (const sql::Expr& conjunct : plan.conditions) {
    for (const Comparison& test : comparisons_in(conjunct, {})) {
      const bool is_equality = test.operation == sql::Operation::equal;
      const auto is_fixed_value = [](const sql::Expr* value) { return is_fixed(*value); };
      if (is_equality && is_fixed(*test.values[0])) fixed.insert_or_assign(test.subject, conjunct);
      if (is_operation(conjunct, sql::Operation::in_list) &&
          std::ranges::all_of(test.values, is_fixed_value) && test.values.size() <= kMostListedKeys)
        fixed.emplace(test.subject, conjunct);
      if (is_equality && subject_of(*test.values[0], {})) links.emplace_back(test.subject, *test.values[0]);
    }
  }
  for (bool grew = true; std::exchange(grew, false);) {
    for (const auto& [column, other] : links) {
      const auto known = fixed.find(column);
      if (known == fixed.end() || fixed.contains(*subject_of(other, {}))) continue;
      if (std::optional<sql::Expr> test = test_instead(known->second, other)) {
        plan.conditions.push_back(fixed.emplace(*subject_of(other, {}), *std::move(test)).first->second);
        grew = true;
      }
    }
  }
}

// From `a.x == b.y` and `b.y == c.z` adds `a.x == c.z`, so that any two of the tables can be joined first.
// The join search tests no more of these than it needs.
void add_transitive_links(LogicalPlan& plan) {
  // The pairs grow as the square.
  constexpr std::size_t kMostColumns = 8;
  std::vector<std::map<Reference, sql::Expr>> classes;
  std::set<std::pair<Reference, Reference>> linked;
  for (const sql::Expr& test : plan.conditions) {
    if (!is_operation(test, sql::Operation::equal) || comparisons_in(test, {}).size() != 2) continue;
    std::map<Reference, sql::Expr> columns;
    for (const sql::Expr& side : test.operands)
      columns.emplace(*subject_of(side, {}), without_widening(side));
    linked.emplace(columns.begin()->first, columns.rbegin()->first);
    for (auto& other : classes) {
      if (std::ranges::any_of(other, [&](const auto& column) { return columns.contains(column.first); }))
        columns.merge(std::exchange(other, {}));
    }
    classes.push_back(std::move(columns));
  }
  for (const auto& columns : classes) {
    for (auto one = columns.begin(); one != columns.end() && columns.size() <= kMostColumns; ++one) {
      for (auto other = std::next(one); other != columns.end(); ++other) {
        const sql::Expr& a = one->second;
        const sql::Expr& b = other->second;
        if (linked.contains({one->first, other->first}) || a.type.without_null() != b.type.without_null())
          continue;
        plan.conditions.push_back(
            {sql::Operation::equal, {TypeKind::boolean, a.type.nullable || b.type.nullable}, {a, b}, a.span});
      }
    }
  }
}

// Lets filters run as soon as their relations are joined, and moves them ahead of a sort. One that can fault
// stays behind the sort, where a `take` may keep rows from it.
void push_filters(LogicalPlan& plan, FaultFinder* faults) {
  auto* only = plan.relations.size() == 1 ? std::get_if<Subplan>(&plan.relations[0].source) : nullptr;
  const auto is_sort = [](const LogicalStep& step) { return std::holds_alternative<SortStep>(step); };
  const bool passes = only != nullptr && only->outputs.empty() && !plan.relations[0].can_fault &&
                      std::all_of(only->plan[0].steps.begin(), only->plan[0].steps.end(), is_sort);
  for (sql::Expr& filter : std::exchange(plan.filters, {})) {
    const bool moves = passes && (faults == nullptr || !faults->in(filter));
    (moves ? only->plan[0].filters : plan.conditions).push_back(std::move(filter));
  }
}

// They then run on vectors.
void put_simple_tests_first(LogicalPlan& plan, const Definitions& definitions) {
  std::stable_partition(plan.conditions.begin(), plan.conditions.end(),
                        [&](const sql::Expr& conjunct) { return is_simple_test(conjunct, definitions); });
}

// Turns a sort and a `take` into a heap that keeps only the rows that can still win.
void fuse_top_n(LogicalPlan& plan) {
  for (std::size_t i = 0; i + 1 < plan.steps.size(); ++i) {
    auto* sort = std::get_if<SortStep>(&plan.steps[i]);
    auto* slice = std::get_if<sql::Slice>(&plan.steps[i + 1]);
    if (sort == nullptr || slice == nullptr || !slice->take) continue;
    sort->slice = std::move(*slice);
    plan.steps.erase(plan.steps.begin() + static_cast<std::ptrdiff_t>(i) + 1);
  }
}

void apply_everywhere(const std::function<void(LogicalPlan&)>& pass, LogicalPlan& plan) {
  pass(plan);
  if (plan.fault_check) apply_everywhere(pass, plan.fault_check->plan[0]);
  for (Relation& relation : plan.relations) {
    if (auto* subplan = std::get_if<Subplan>(&relation.source)) apply_everywhere(pass, subplan->plan[0]);
    if (auto* combination = std::get_if<Combination>(&relation.source)) {
      for (Subplan& input : combination->inputs) apply_everywhere(pass, input.plan[0]);
    }
  }
}

}  // namespace

void rewrite(LogicalPlan& plan, const Definitions& definitions, const Rules& rules, Purpose purpose,
             const Evaluator& evaluate, const std::function<void(std::string_view)>& after) {
  const auto apply = [&](Rule rule, const std::function<void(LogicalPlan&)>& pass) {
    if (!rules.allow(rule)) return;
    apply_everywhere(pass, plan);
    after(name_of(rule));
  };
  FaultFinder faults(definitions);
  if (evaluate)
    apply(Rule::fold_constants, [&](LogicalPlan& part) { fold_constants(part, definitions, evaluate); });
  apply(Rule::push_filters,
        [&](LogicalPlan& part) { push_filters(part, purpose == Purpose::query ? &faults : nullptr); });
  if (purpose == Purpose::query) {
    apply_everywhere([&](LogicalPlan& part) { separate_faults(part, definitions); }, plan);
    after("separating faults");
  }
  apply(Rule::split_disjunctions, split_disjunctions);
  apply(Rule::simplify_outer_joins, simplify_outer_joins);
  apply(Rule::transitive_equalities, [&](LogicalPlan& part) {
    add_transitive_equalities(part);
    if (purpose == Purpose::query) add_transitive_links(part);
  });
  if (purpose == Purpose::query)
    apply(Rule::simple_tests_first, [&](LogicalPlan& part) { put_simple_tests_first(part, definitions); });
  apply(Rule::top_n, fuse_top_n);
}

}  // namespace tidepool::planner
