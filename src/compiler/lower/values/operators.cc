// Lowers operators and built-in functions, with their rules for nulls.
#include <algorithm>

#include "planner/logical/predicates.h"
#include "src/compiler/lower/values/buffers.h"
#include "src/compiler/lower/values/numbers.h"
#include "src/compiler/lower/values/sorted_keys.h"

namespace tidepool::lower {
namespace {

using loop::apply;
using sql::Operation;

Value boolean(Expr value) { return Value::scalar({.kind = TypeKind::boolean}, std::move(value)); }

Expr top_half(Expr value) {
  return loop::convert(apply(Op::shift_right, {std::move(value), loop::integer(Kind::uint64, 32)}),
                       Kind::uint32);
}

}  // namespace

Op comparison_of(Operation operation) {
  switch (operation) {
    case Operation::less: return Op::less;
    case Operation::less_equal: return Op::less_equal;
    case Operation::greater: return Op::greater;
    case Operation::greater_equal: return Op::greater_equal;
    default: return Op::equal;
  }
}

Value Expressions::operation(Operation operation, const sql::Expr& expr) {
  const std::vector<sql::Expr>& operands = expr.operands;
  switch (operation) {
    case Operation::logical_and: return logical(true, expr);
    case Operation::logical_or: return logical(false, expr);
    case Operation::is_null: return boolean(loop::negation(lower(operands[0]).present()));
    case Operation::in_list: return in_list(expr);
    case Operation::quietly: return quietly(expr);
    case Operation::host_function: return call_host(expr);
    case Operation::member_of:
    case Operation::append:
    case Operation::remove:
    case Operation::remove_at:
    case Operation::slice: return list_operation(operation, expr);
    case Operation::coalesce: {
      const Value first = lower(operands[0]);
      return choose(
          first.present(), expr.type, [&] { return first.without_null(); },
          [&] { return lower(operands[1]); });
    }
    case Operation::conditional: {
      const Value condition = lower(operands[0]);
      return choose(
          loop::both(condition.present(), condition.bare()), expr.type, [&] { return lower(operands[1]); },
          [&] { return lower(operands[2]); });
    }
    default: return strict_operation(operation, expr);
  }
}

// An operation that is null when any operand is.
Value Expressions::strict_operation(Operation operation, const sql::Expr& expr) {
  std::vector<Value> values;
  std::vector<Expr> operands;
  Expr present = loop::boolean(true);
  for (const sql::Expr& operand : expr.operands) {
    const Value& next = values.emplace_back(lower(operand));
    operands.push_back(next.bare());
    present = loop::both(present, next.present());
  }
  present = out_.bind(present, "present");
  const auto result = [&](Expr value) {
    return Value::scalar(expr.type.without_null(), std::move(value)).as(expr.type.nullable, present);
  };
  switch (operation) {
    case Operation::equal: return result(equal(values[0], values[1]));
    case Operation::not_equal: return result(loop::negation(equal(values[0], values[1])));
    case Operation::less:
    case Operation::less_equal:
    case Operation::greater:
    case Operation::greater_equal: return result(compare(comparison_of(operation), operands[0], operands[1]));
    case Operation::logical_not: return result(loop::negation(operands[0]));
    case Operation::entity_id: return result(loop::convert(operands[0], Kind::int32));
    case Operation::entity_generation: return result(top_half(operands[0]));
    case Operation::changed:
    case Operation::added:
      return result(std::make_shared<loop::Node>(
          loop::Node{.op = operation == Operation::changed ? Op::changed : Op::added,
                     .operands = {operands[0]},
                     .number = operands[1]->number}));
    case Operation::to_text:
      return result(text_of({expr.operands[0].type.with_null(values[0].type.nullable), values[0].leaves}));
    case Operation::real_text: return result(text_of(values[0], true));
    case Operation::year:
    case Operation::month:
    case Operation::day:
    case Operation::hour:
    case Operation::minute:
    case Operation::second:
    case Operation::weekday:
      return result(
          apply(Op::date_part, Kind::int32,
                {operands[0], loop::int64(static_cast<int>(operation) - static_cast<int>(Operation::year))}));
    case Operation::rand_int: return result(apply(Op::random_int, Kind::int32, operands));
    case Operation::rand_float: {
      const Expr unit = apply(Op::random_float, Kind::float32, {operands[0]});
      if (operands.size() == 1) return result(unit);
      return result(Numbers(out_, expr.type, false, present)
                        .compute(Operation::lerp, {operands[1], operands[2], unit}));
    }
    case Operation::rand_hash: {
      Expr hash = loop::zero(Kind::uint64);
      for (const Expr& key : operands) hash = out_.bind(apply(Op::random_mix, {hash, key}), "hash");
      return result(top_half(hash));
    }
    default:
      if (operands[0]->kind == Kind::text) return result(text_operation(operation, expr, operands));
      return result(Numbers(out_, expr.type, checked_, present).compute(operation, operands));
  }
}

// `a && b` is false if either is, and `a || b` true if either is. Otherwise a null makes it null.
Value Expressions::logical(bool is_and, const sql::Expr& expr) {
  const auto decides = [&](const Value& side) {
    return loop::both(side.present(), is_and ? loop::negation(side.bare()) : side.bare());
  };
  const auto combine = is_and ? loop::both : loop::either;
  Value left = lower(expr.operands[0]);
  if (expr.type.nullable || planner::can_fault(expr.operands[1]) || checked_) left = out_.bind(left, "left");
  Value right =
      only_if(loop::negation(decides(left)), expr.operands[1].type, [&] { return lower(expr.operands[1]); });
  if (!expr.type.nullable) return boolean(combine(left.bare(), right.bare()));
  right = out_.bind(right, "right");
  const Expr decided = out_.bind(loop::either(decides(left), decides(right)), "decided");
  return boolean(is_and ? loop::negation(decided) : decided)
      .as(true, loop::either(decided, loop::both(left.present(), right.present())));
}

Value Expressions::choose(const Expr& condition, const Type& type, const std::function<Value()>& then,
                          const std::function<Value()>& otherwise) {
  const Expr chosen = out_.bind(condition, "chosen");
  Value result = only_if(chosen, type, then);
  const Value other = only_if(loop::negation(chosen), type, otherwise);
  for (std::size_t i = 0; i < result.leaves.size(); ++i) {
    result.leaves[i] = loop::select(chosen, result.leaves[i], other.leaves[i]);
  }
  return result;
}

// A value that means something only where `condition` holds, and cannot fault elsewhere.
Value Expressions::only_if(const Expr& condition, const Type& type, const std::function<Value()>& compute) {
  Value result = out_.zero(type);
  if (loop::is_false(condition)) return result;
  loop::Block steps = out_.capture([&] { result.leaves = compute().as(type.nullable).leaves; });
  const bool is_pure = std::all_of(steps.begin(), steps.end(), [](const loop::Statement& step) {
    return std::holds_alternative<loop::Declare>(step.node);
  });
  if (is_pure) {
    out_.splice(std::move(steps));
    return result;
  }
  const Value zeros = out_.zero(type);
  for (std::size_t i = 0; i < result.leaves.size(); ++i) {
    const Expr variable = out_.mutable_variable("branch", zeros.leaves[i]);
    steps.push_back({loop::Assign{static_cast<loop::VariableId>(variable->number), result.leaves[i]}});
    result.leaves[i] = variable;
  }
  out_.add(loop::If{condition, std::move(steps)});
  return result;
}

// Arithmetic gives some number even where it fails, so it can go on with no branch. Anything else must stop.
Value Expressions::quietly(const sql::Expr& expr) {
  Value result = out_.zero(expr.type);
  loop::Block steps = out_.capture([&] { result.leaves = value(expr.operands[0]).as(true).leaves; });
  const auto failure_test = [](const loop::Statement& step) -> Expr {
    const auto* test = std::get_if<loop::If>(&step.node);
    if (test == nullptr || !loop::only_fails(*test) || !test->otherwise.empty()) return nullptr;
    const Code code = std::get<loop::Fail>(test->then[0].node).code;
    return code == Code::overflow || code == Code::division_by_zero ? test->condition : nullptr;
  };
  const auto is_simple = [&](const loop::Statement& step) {
    return std::holds_alternative<loop::Declare>(step.node) || failure_test(step);
  };
  Expr faulted = loop::boolean(false);
  if (std::ranges::all_of(steps, is_simple)) {
    std::vector<Expr> failures;
    for (const loop::Statement& step : steps) {
      if (Expr failure = failure_test(step)) failures.push_back(std::move(failure));
    }
    std::erase_if(steps, failure_test);
    out_.splice(std::move(steps));
    faulted = out_.bind(reduce(failures, loop::either, faulted), "faulted");
    result = result.as(true, loop::negation(faulted));
    if (expr.type.kind == TypeKind::handle) result.leaves = out_.canonical(result);
  } else {
    faulted = out_.mutable_variable("faulted", loop::boolean(true));
    Value kept = out_.zero(expr.type);
    for (Expr& leaf : kept.leaves) leaf = out_.mutable_variable("tried", leaf);
    out_.section([&](loop::LabelId end) {
      loop::edit_each_statement(steps, [&](loop::Statement& step) {
        if (std::holds_alternative<loop::Fail>(step.node)) step.node = loop::Leave{end};
      });
      out_.splice(std::move(steps));
      for (std::size_t i = 0; i < kept.leaves.size(); ++i)
        out_.assign(kept.leaves[i], out_.lasting(result.leaves[i]));
      out_.assign(faulted, loop::boolean(false));
    });
    result = kept;
  }
  if (fault_flag_) out_.when(faulted, [&] { out_.assign(fault_flag_, loop::boolean(true)); });
  return result;
}

Value Expressions::in_list(const sql::Expr& expr) {
  const Value subject = out_.bind(lower(expr.operands[0]), "subject");
  if (const std::span items = std::span(expr.operands).subspan(1); planner::is_long_constant_list(items)) {
    const Expr key = subject.type.is_text() ? subject.bare()
                                            : out_.bind(loop::convert(subject.bare(), Kind::int64), "key");
    return boolean(SortedKeys(out_, items).contains(key)).as(expr.type.nullable, subject.present());
  }
  std::vector<Expr> matches;
  std::vector<Expr> presences;
  for (std::size_t i = 1; i < expr.operands.size(); ++i) {
    const Value item = lower(expr.operands[i]);
    presences.push_back(out_.bind(item.present(), "present"));
    matches.push_back(loop::both(presences.back(), equal(subject, item)));
  }
  const Expr any = out_.bind(reduce(matches, loop::either, loop::boolean(false)), "listed");
  const Expr known = loop::either(any, reduce(presences, loop::both, loop::boolean(true)));
  return boolean(any).as(expr.type.nullable, matches.empty() ? known : loop::both(subject.present(), known));
}

// Compares two values that are both present. Inside a struct, an array or a list, two nulls are equal.
Expr Expressions::equal(const Value& left, const Value& right) {
  if (left.type.is_list()) return equal_lists(left, right);
  if (Expr quick = left.type.is_text() ? equal_words(left.bare(), right.bare()) : nullptr) return quick;
  const std::vector<Expr> a = out_.canonical(left.without_null());
  const std::vector<Expr> b = out_.canonical(right.without_null());
  return all_equal(a, b);
}

Expr Expressions::is_same(const Value& left, const Value& right) {
  const std::vector<Expr> a = out_.canonical(left);
  return all_equal(a, out_.canonical(right));
}

}  // namespace tidepool::lower
