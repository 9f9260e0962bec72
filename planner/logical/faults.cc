// Bounds the size of integers to prove that most arithmetic cannot overflow, and rewrites the tests that can.
#include "planner/logical/faults.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "planner/logical/predicates.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

using sql::Operation;

constexpr int kUnbounded = 1000;

int bits_of(const Type& type) {
  if (type.kind == TypeKind::boolean) return 1;
  if (!type.is_integer()) return kUnbounded;
  return 8 * static_cast<int>(detail::kind_info(type.kind).size) - (type.is_unsigned() ? 0 : 1);
}

// SQL divides by `nullif(x, 0)`.
bool is_never_zero(const sql::Expr& written) {
  const sql::Expr& expr = without_widening(written);
  if (std::holds_alternative<sql::Let>(expr.node)) return is_never_zero(expr.operands[1]);
  if (!is_operation(expr, Operation::conditional)) return constant_count(expr).value_or(0) != 0;
  const sql::Expr& test = expr.operands[0];
  const auto* chosen = std::get_if<sql::Literal>(&expr.operands[1].node);
  return chosen != nullptr && std::holds_alternative<std::monostate>(chosen->value) &&
         is_operation(test, Operation::equal) && constant_count(test.operands[1]) == 0 &&
         is_same_expr(without_widening(test.operands[0]), without_widening(expr.operands[2]));
}

// The bits of an operation's exact result. Nothing for one that computes no new number.
std::optional<int> result_bits(Operation operation, const sql::Expr& expr, int first, int last) {
  const bool is_signed = !expr.type.is_unsigned();
  switch (operation) {
    case Operation::add: return std::max(first, last) + 1;
    case Operation::subtract: return is_signed ? std::max(first, last) + 1 : kUnbounded;
    case Operation::multiply: return first + last;
    case Operation::negate: return is_signed ? first : kUnbounded;
    case Operation::abs: return first;
    case Operation::divide:
      if (!is_never_zero(expr.operands[1])) return kUnbounded;
      return constant_count(expr.operands[1]) > 0 ? std::min(first, bits_of(expr.type) - 1) : first;
    case Operation::remainder:
      return is_never_zero(expr.operands[1]) ? std::min({first, last, bits_of(expr.type) - 1}) : kUnbounded;
    case Operation::shift_left:
    case Operation::lerp:
    case Operation::round_to: return kUnbounded;
    case Operation::floor:
    case Operation::ceil:
    case Operation::round: return expr.type.is_scaled() ? std::optional(kUnbounded) : std::nullopt;
    default: return std::nullopt;
  }
}

bool cast_can_fault(const sql::Cast& cast, const sql::Expr& expr) {
  const Type& from = expr.operands[0].type;
  const Type& to = expr.type;
  if (&without_widening(expr) != &expr) return false;
  const bool may_not_fit =
      to.kind == TypeKind::inline_string && (from.kind != TypeKind::inline_string || from.length > to.length);
  return may_not_fit || to.is_list() || (from.nullable && !to.nullable) || (cast.checked && !to.is_float());
}

bool is_junction(const sql::Expr& test) {
  return is_operation(test, Operation::logical_and) || is_operation(test, Operation::logical_or);
}

sql::Expr boolean(Operation operation, std::vector<sql::Expr> operands) {
  const bool nullable =
      std::ranges::any_of(operands, [](const sql::Expr& part) { return part.type.nullable; });
  const sql::Span span = operands[0].span;
  return {operation, {TypeKind::boolean, nullable}, std::move(operands), span};
}

sql::Expr does_not_hold(const sql::Expr& test) { return boolean(Operation::logical_not, {or_false(test)}); }

// The rows of a slice and those that it skips.
sql::Slice from_the_start(const sql::Slice& slice) {
  if (!slice.skip) return slice;
  const Type type{TypeKind::int64};
  const auto number = [&](std::int64_t value) { return sql::Expr{sql::Literal{value}, type}; };
  const auto bounded = [&](sql::Expr count) {
    if (count.type.nullable) count = {Operation::coalesce, type, {count, number(0)}};
    return sql::Expr{Operation::clamp, type, {count, number(0), number(INT64_MAX / 2)}};
  };
  return {.take = sql::Expr{Operation::add, type, {bounded(*slice.skip), bounded(*slice.take)}}};
}

// The steps up to a `take` of ordered rows. A row past those cannot matter, so it must not fault.
std::vector<LogicalStep> leading_take(const LogicalPlan& plan) {
  const bool sorts = !plan.steps.empty() && std::holds_alternative<SortStep>(plan.steps[0]);
  const std::size_t position = sorts ? 1 : 0;
  const auto* slice = position < plan.steps.size() ? std::get_if<sql::Slice>(&plan.steps[position]) : nullptr;
  if (slice == nullptr || !slice->take || !(sorts || plan.keeps_order)) return {};
  std::vector<LogicalStep> steps(plan.steps.begin(), plan.steps.begin() + (sorts ? 1 : 0));
  steps.emplace_back(from_the_start(*slice));
  return steps;
}

// A pair whose test faults counts as a match, and a later test that would have kept the miss keeps the pair.
void check_left_join(FaultFinder& faults, const Definitions& definitions, Relation& relation,
                     std::vector<sql::Expr>& conditions, std::vector<sql::Expr>& tests) {
  sql::Expr whole = relation.on[0];
  for (const sql::Expr& next : std::span(relation.on).subspan(1))
    whole = boolean(Operation::logical_and, {whole, next});
  const sql::Expr is_in_doubt =
      boolean(Operation::logical_and, {or_false(faults.lenient(whole)), does_not_hold(faults.quiet(whole))});
  const auto* table = std::get_if<sql::TableSource>(&relation.source);
  for (sql::Expr& later : conditions) {
    if (relation.provides.provide_any(definitions.reads(later)) &&
        (table == nullptr || !needs_row(later, table->alias)))
      later = boolean(Operation::logical_or, {later, is_in_doubt});
  }
  tests.push_back(boolean(Operation::logical_or, {does_not_hold(is_in_doubt), whole}));
  for (sql::Expr& test : relation.on) test = faults.lenient(test);
}

}  // namespace

FaultFinder::Facts FaultFinder::facts_of(const sql::Expr& expr) {
  Facts own{false, bits_of(expr.type)};
  std::vector<int> bits;
  for (const sql::Expr& operand : expr.operands) {
    const Facts facts = facts_of(operand);
    own.can_fault |= facts.can_fault;
    bits.push_back(facts.bits);
  }
  match(
      expr.node,
      [&](const sql::Literal&) {
        if (expr.type.is_integer()) std::frexp(constant_count(expr).value_or(0), &own.bits);
      },
      [&](const sql::VariableRead& read) {
        const sql::Expr* value = definitions_.find(read.variable);
        if (value == nullptr) return;
        if (!derived_.contains(read.variable)) derived_.emplace(read.variable, facts_of(*value));
        own = derived_.at(read.variable);
      },
      [&](const sql::Cast& cast) {
        own.can_fault |= cast_can_fault(cast, expr);
        if (expr.type.is_integer() && (!expr.type.is_unsigned() || expr.operands[0].type.is_unsigned()))
          own.bits = std::min(own.bits, bits[0]);
      },
      [&](const sql::Let&) { own.bits = bits[1]; },
      [&](const sql::ElementRead&) {
        const double index = constant_count(expr.operands[1]).value_or(-1);
        own.can_fault |=
            expr.operands[0].type.is_list() || index < 0 || index >= expr.operands[0].type.length;
      },
      [&](const sql::Subquery& subquery) { own.can_fault |= in(*subquery.pipeline); },
      [&](Operation operation) {
        if (operation == Operation::quietly) own.can_fault = false;
        own.can_fault |= operation == Operation::remove_at || operation == Operation::host_function;
        if (operation == Operation::conditional || operation == Operation::coalesce ||
            operation == Operation::min || operation == Operation::max)
          own.bits = *std::max_element(bits.begin(), bits.end());
        const std::optional<int> exact =
            expr.type.is_float() ? std::nullopt : result_bits(operation, expr, bits.front(), bits.back());
        if (!exact) return;
        own.can_fault |= !expr.type.is_integer() || *exact >= own.bits;
        own.bits = std::min(own.bits, *exact);
      },
      [](const auto&) {});
  return own;
}

bool FaultFinder::in(const sql::Expr& expr) { return facts_of(expr).can_fault; }

bool FaultFinder::in(const sql::Stage& stage) {
  // Nothing has so many rows that a sum of 32-bit terms overflows.
  const auto overflows = [&](const sql::AggregateCall& call) {
    return call.function == sql::AggregateFunction::sum && !call.argument->type.is_float() &&
           facts_of(*call.argument).bits > 32;
  };
  if (const auto* join = std::get_if<sql::Join>(&stage))
    return in(join->source) || (join->predicate && in(*join->predicate));
  bool faults = false;
  if (const auto* aggregate = std::get_if<sql::Aggregate>(&stage))
    faults = std::ranges::any_of(aggregate->calls, overflows);
  if (const auto* window = std::get_if<sql::Window>(&stage))
    faults = std::ranges::any_of(window->calls, overflows, &sql::WindowCall::call);
  for_each_expr(stage, [&](const sql::Expr& expr) { faults = faults || in(expr); });
  return faults;
}

bool FaultFinder::in(const sql::Source& source) {
  return match(
      source, [](const sql::TableSource&) { return false; },
      [&](const sql::GenerateSource& generate) { return in(generate.count); },
      [&](const sql::NestedSource& nested) {
        return in(*nested.pipeline) ||
               std::ranges::any_of(nested.operands,
                                   [&](const sql::SetOperand& operand) { return in(*operand.pipeline); });
      });
}

bool FaultFinder::in(const sql::Pipeline& pipeline) {
  return (pipeline.source && in(*pipeline.source)) ||
         std::ranges::any_of(pipeline.arguments,
                             [&](const sql::Definition& item) { return in(item.value); }) ||
         std::ranges::any_of(pipeline.stages, [&](const sql::Stage& stage) { return in(stage); }) ||
         std::ranges::any_of(pipeline.outputs, [&](const sql::Output& item) { return in(item.value); });
}

// A comparison keeps its shape, so that it can still be a key.
sql::Expr FaultFinder::quiet(const sql::Expr& test) {
  if (!in(test)) return test;
  const auto quietly = [&](const sql::Expr& value) {
    return in(value) ? sql::Expr{Operation::quietly, value.type.with_null(), {value}, value.span} : value;
  };
  const auto* operation = std::get_if<Operation>(&test.node);
  const bool compares = operation != nullptr && test.operands[0].type.is_scalar() &&
                        (sql::family_of(*operation) == sql::Family::equality ||
                         sql::family_of(*operation) == sql::Family::ordering);
  if (!compares && !is_junction(test)) return quietly(test);
  std::vector<sql::Expr> operands;
  for (const sql::Expr& operand : test.operands)
    operands.push_back(is_junction(test) ? quiet(operand) : quietly(operand));
  return boolean(*operation, std::move(operands));
}

sql::Expr FaultFinder::lenient(const sql::Expr& test) {
  if (!in(test)) return test;
  if (is_junction(test))
    return boolean(std::get<Operation>(test.node), {lenient(test.operands[0]), lenient(test.operands[1])});
  return {Operation::coalesce,
          {TypeKind::boolean},
          {{Operation::quietly, {TypeKind::boolean, true}, {or_false(test)}, test.span},
           {sql::Literal{true}, {TypeKind::boolean}}},
          test.span};
}

sql::Expr FaultFinder::strict(const sql::Expr& test) {
  if (!is_junction(test) && !is_operation(test, Operation::in_list)) return test;
  return boolean(Operation::logical_or, {or_false(quiet(test)), test});
}

void separate_faults(LogicalPlan& plan, const Definitions& definitions) {
  FaultFinder faults(definitions);
  const auto can_fault = [&](const sql::Expr& test) { return faults.in(test); };
  std::vector<sql::Expr> tests = plan.conditions;
  tests.insert(tests.end(), plan.filters.begin(), plan.filters.end());
  // Which rows reach a nested pipeline must not depend on whether filters are pushed.
  if (plan.relations.size() > 1 && std::ranges::any_of(plan.relations, &Relation::can_fault)) {
    plan.conditions = tests;
    plan.filters.clear();
  }

  // With no table and no join there is only one plan.
  if (plan.relations.empty() ||
      (plan.relations.size() == 1 && !std::holds_alternative<sql::TableSource>(plan.relations[0].source))) {
    if (std::ranges::none_of(tests, can_fault)) return;
    const auto risky = std::stable_partition(tests.begin(), tests.end(), std::not_fn(can_fault));
    plan.conditions.assign(tests.begin(), risky);
    return plan.filters.assign(risky, tests.end());
  }

  const auto joins_riskily = [&](const Relation& relation) {
    return std::ranges::any_of(relation.on, can_fault);
  };
  const auto risky = std::ranges::count_if(tests, can_fault);
  if (risky == 0 && std::ranges::none_of(plan.relations, joins_riskily)) return;
  LogicalPlan doubtful{
      .relations = plan.relations, .keeps_order = plan.keeps_order, .steps = leading_take(plan)};
  FaultCheck check;
  for (const sql::Expr& test : tests) {
    if (can_fault(test)) check.tests.push_back(faults.strict(test));
    // A table's lone comparison is computed just once, which keeps nested subqueries from tripling the code.
    const bool is_lone = risky == 1 && can_fault(test) && !is_junction(test) && doubtful.steps.empty() &&
                         plan.relations.size() == 1;
    if (!is_lone) doubtful.conditions.push_back(faults.lenient(test));
  }
  std::vector<sql::Expr> pair_tests;
  for (Relation& relation : doubtful.relations) {
    if (joins_riskily(relation))
      check_left_join(faults, definitions, relation, doubtful.conditions, pair_tests);
  }
  check.tests.insert(check.tests.begin(), pair_tests.begin(), pair_tests.end());
  check.plan.push_back(std::move(doubtful));
  plan.fault_check = std::move(check);
  for (std::vector<sql::Expr>* list : {&plan.conditions, &plan.filters}) {
    for (sql::Expr& test : *list) test = faults.quiet(test);
  }
  for (Relation& relation : plan.relations) {
    for (sql::Expr& test : relation.on) test = faults.quiet(test);
  }
}

}  // namespace tidepool::planner
