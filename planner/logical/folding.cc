// The `fold_constants` rewrite: computes before the run what no row or parameter can change.
#include <algorithm>
#include <map>

#include "planner/logical/faults.h"
#include "planner/logical/predicates.h"

namespace tidepool::planner {
namespace {

bool is_literal(const sql::Expr& expr) { return std::holds_alternative<sql::Literal>(expr.node); }

bool is_truth(const sql::Expr& expr, bool truth) {
  const auto* literal = std::get_if<sql::Literal>(&expr.node);
  const bool* value = literal != nullptr ? std::get_if<bool>(&literal->value) : nullptr;
  return value != nullptr && *value == truth;
}

class Folder {
 public:
  Folder(const Definitions& definitions, const Evaluator& evaluate)
      : definitions_(definitions), evaluate_(evaluate) {}

  // What faults is left alone, since it may never be reached.
  void fold(sql::Expr& expr) const {
    for (sql::Expr& operand : expr.operands) fold(operand);
    const bool computes = std::holds_alternative<sql::Operation>(expr.node) ||
                          (std::holds_alternative<sql::Cast>(expr.node) && !constant_value(expr));
    const auto is_known = [](const sql::Expr& operand) {
      return is_literal(operand) || constant_value(operand);
    };
    if (computes && expr.type.is_scalar() &&
        std::all_of(expr.operands.begin(), expr.operands.end(), is_known)) {
      if (std::optional<sql::Literal> value = evaluate_(expr))
        expr = {std::move(*value), expr.type, {}, expr.span};
    } else if (is_operation(expr, sql::Operation::logical_or)) {
      drop_side(expr, true);
    } else if (is_operation(expr, sql::Operation::logical_and)) {
      drop_side(expr, false);
    }
  }

  // Returns whether some row can still pass them all.
  bool fold(std::vector<sql::Expr>& conjuncts) const {
    std::vector<sql::Expr> folded;
    for (sql::Expr& conjunct : conjuncts) {
      fold(conjunct);
      split_conjunction(conjunct, folded);
    }
    std::erase_if(folded, [](const sql::Expr& conjunct) { return is_truth(conjunct, true); });
    conjuncts = std::move(folded);
    return std::none_of(conjuncts.begin(), conjuncts.end(), is_literal);
  }

  // Whether one test says that a column equals a literal which another rules out.
  bool contradict(const LogicalPlan& plan) const {
    std::map<Reference, const sql::Expr*> fixed;
    std::vector<const sql::Expr*> others;
    for (const std::vector<sql::Expr>* tests : {&plan.conditions, &plan.filters}) {
      for (const sql::Expr& test : *tests) {
        const std::vector<Comparison> readings =
            is_operation(test, sql::Operation::equal) ? comparisons_in(test, {}) : std::vector<Comparison>();
        if (readings.size() != 1 || listed_constant(*readings[0].values[0]) == nullptr ||
            !fixed.emplace(readings[0].subject, readings[0].values[0]).second)
          others.push_back(&test);
      }
    }
    return !fixed.empty() && std::ranges::any_of(others, [&](const sql::Expr* test) {
      sql::Expr supposed = *test;
      if (!substitute(supposed, fixed)) return false;
      fold(supposed);
      return is_truth(supposed, false);
    });
  }

 private:
  static bool substitute(sql::Expr& expr, const std::map<Reference, const sql::Expr*>& fixed) {
    const std::optional<Reference> column = subject_of(expr, {});
    if (const auto known = column ? fixed.find(*column) : fixed.end();
        known != fixed.end() && known->second->type.without_null() == expr.type.without_null()) {
      sql::Expr value = *known->second;
      expr = value.type == expr.type ? std::move(value)
                                     : sql::Expr{sql::Cast{}, expr.type, {std::move(value)}, expr.span};
      return true;
    }
    bool has_changed = false;
    for (sql::Expr& operand : expr.operands) has_changed |= substitute(operand, fixed);
    return has_changed;
  }

  // `decisive` is the value of one side that settles the whole.
  void drop_side(sql::Expr& expr, bool decisive) const {
    for (const std::size_t side : {0, 1}) {
      if (is_truth(expr.operands[side], decisive) && !FaultFinder(definitions_).in(expr.operands[0])) {
        expr = {sql::Literal{decisive}, expr.type, {}, expr.span};
        return;
      }
      if (is_truth(expr.operands[side], !decisive) && expr.operands[1 - side].type == expr.type) {
        expr = sql::Expr(std::move(expr.operands[1 - side]));
        return;
      }
    }
  }

  const Definitions& definitions_;
  const Evaluator& evaluate_;
};

}  // namespace

void fold_constants(LogicalPlan& plan, const Definitions& definitions, const Evaluator& evaluate) {
  const Folder folder(definitions, evaluate);
  for (Relation& relation : plan.relations) {
    folder.fold(relation.on);
    if (auto* generate = std::get_if<sql::GenerateSource>(&relation.source)) folder.fold(generate->count);
  }
  for (LogicalStep& step : plan.steps) {
    auto* slice = std::get_if<sql::Slice>(&step);
    if (slice != nullptr && slice->skip) folder.fold(*slice->skip);
    if (slice != nullptr && slice->take) folder.fold(*slice->take);
  }
  const bool joins_rows = folder.fold(plan.conditions);
  if (folder.fold(plan.filters) && joins_rows && !folder.contradict(plan)) return;
  if (std::ranges::any_of(plan.relations, &Relation::can_fault)) return;
  const sql::Expr none{sql::Literal{std::int64_t{0}}, {.kind = TypeKind::int64}};
  plan.steps.insert(plan.steps.begin(), sql::Slice{.take = none});
}

}  // namespace tidepool::planner
