// Takes out of an `||` the conditions that a join or an index can use.
#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "planner/logical/logical.h"
#include "planner/logical/predicates.h"

namespace tidepool::planner {
namespace {

using Conjuncts = std::vector<sql::Expr>;
using Arms = std::vector<Conjuncts>;

// Arms are compared with each other's terms, so an enormous one is left as it is.
constexpr std::size_t kMostTermsInArm = 64;

bool is_empty(const Conjuncts& arm) { return arm.empty(); }

void split_arms(const sql::Expr& predicate, Arms& arms) {
  if (!is_operation(predicate, sql::Operation::logical_or))
    return split_conjunction(predicate, arms.emplace_back());
  for (const sql::Expr& operand : predicate.operands) split_arms(operand, arms);
}

// Balanced, so that a long one is not deep.
sql::Expr combine(sql::Operation operation, std::span<const sql::Expr> terms) {
  if (terms.size() == 1) return terms[0];
  sql::Expr first = combine(operation, terms.first(terms.size() / 2));
  sql::Expr second = combine(operation, terms.subspan(terms.size() / 2));
  const Type type{TypeKind::boolean, first.type.nullable || second.type.nullable};
  return {operation, type, {std::move(first), std::move(second)}, terms[0].span};
}

// It only compares, so it needs none of the tests before it to guard it, and may be copied.
bool is_movable(const sql::Expr& term) {
  bool is_plain = !can_fault(term);
  for_each_node(term, [&](const sql::Expr& node) {
    if (const auto* operation = std::get_if<sql::Operation>(&node.node)) {
      const sql::Family family = sql::family_of(*operation);
      is_plain &= family == sql::Family::equality || family == sql::Family::ordering ||
                  family == sql::Family::logic || family == sql::Family::pattern ||
                  *operation == sql::Operation::is_null;
    } else if (const auto* cast = std::get_if<sql::Cast>(&node.node)) {
      is_plain &= !cast->checked;
    } else {
      is_plain &= node.operands.empty() || std::holds_alternative<sql::FieldRead>(node.node);
    }
  });
  return is_plain;
}

bool is_same_test(const sql::Expr& a, const sql::Expr& b) {
  return is_same_expr(a, b) ||
         (is_operation(a, sql::Operation::equal) && is_operation(b, sql::Operation::equal) &&
          is_same_expr(a.operands[0], b.operands[1]) && is_same_expr(a.operands[1], b.operands[0]));
}

// `(a && b) || (a && c)` is `a && (b || c)`.
void take_shared(Arms& arms, Conjuncts& out) {
  for (const sql::Expr& term : Conjuncts(arms[0])) {
    const auto is_it = [&](const sql::Expr& other) { return is_same_test(term, other); };
    const auto has_it = [&](const Conjuncts& arm) { return std::ranges::any_of(arm, is_it); };
    if (!is_movable(term) || !std::ranges::all_of(arms, has_it)) continue;
    out.push_back(term);
    for (Conjuncts& arm : arms) std::erase_if(arm, is_it);
  }
}

// `x == 1 || x == 2` as `x in (1, 2)`, if the arms are all like that.
std::optional<sql::Expr> as_in_list(const Arms& arms) {
  sql::Expr list{sql::Operation::in_list, {TypeKind::boolean}, {}, arms[0][0].span};
  for (const Conjuncts& arm : arms) {
    const sql::Expr& test = arm[0];
    const bool lists =
        is_operation(test, sql::Operation::equal) || is_operation(test, sql::Operation::in_list);
    if (arm.size() != 1 || !lists || !is_movable(test) || !test.operands[0].type.is_scalar() ||
        !subject_of(test.operands[0], {}) || !is_same_expr(test.operands[0], arms[0][0].operands[0]))
      return std::nullopt;
    list.operands.insert(list.operands.end(), test.operands.begin() + (list.operands.empty() ? 0 : 1),
                         test.operands.end());
    list.type.nullable |= test.type.nullable;
  }
  return list;
}

sql::Expr any_of_arms(const Arms& arms) {
  if (std::optional<sql::Expr> list = as_in_list(arms)) return *std::move(list);
  Conjuncts wholes;
  for (const Conjuncts& arm : arms) wholes.push_back(combine(sql::Operation::logical_and, arm));
  return combine(sql::Operation::logical_or, wholes);
}

std::set<sql::AliasId> aliases_in(const sql::Expr& expr) {
  std::set<sql::AliasId> aliases;
  for_each_node(expr, [&](const sql::Expr& node) {
    if (const std::optional<Reference> read = reference_of(node); read && read->is_of_alias())
      aliases.insert(read->owner);
  });
  return aliases;
}

// A row of a table can pass only if it passes some arm's own tests of that table.
void add_filters_of_tables(const Arms& arms, Conjuncts& out) {
  std::map<sql::AliasId, Arms> own;
  for (std::size_t arm = 0; arm < arms.size(); ++arm) {
    for (const sql::Expr& term : arms[arm]) {
      const std::set<sql::AliasId> aliases = aliases_in(term);
      if (aliases.size() == 1 && is_movable(term))
        own.try_emplace(*aliases.begin(), arms.size()).first->second[arm].push_back(term);
    }
  }
  for (const auto& [alias, tests] : own) {
    if (std::ranges::none_of(tests, is_empty)) out.push_back(any_of_arms(tests));
  }
}

void split_each(Conjuncts& conjuncts) {
  for (sql::Expr& conjunct : std::exchange(conjuncts, {})) {
    Arms arms;
    if (is_operation(conjunct, sql::Operation::logical_or)) split_arms(conjunct, arms);
    if (arms.empty() ||
        std::ranges::any_of(arms, [](const Conjuncts& arm) { return arm.size() > kMostTermsInArm; })) {
      conjuncts.push_back(std::move(conjunct));
      continue;
    }
    const std::size_t before = conjuncts.size();
    take_shared(arms, conjuncts);
    if (std::ranges::any_of(arms, is_empty)) continue;
    sql::Expr rest =
        conjuncts.size() != before ? any_of_arms(arms) : as_in_list(arms).value_or(std::move(conjunct));
    if (aliases_in(rest).size() > 1) add_filters_of_tables(arms, conjuncts);
    conjuncts.push_back(std::move(rest));
  }
}

}  // namespace

void split_disjunctions(LogicalPlan& plan) {
  split_each(plan.conditions);
  for (Relation& relation : plan.relations) split_each(relation.on);
}

}  // namespace tidepool::planner
