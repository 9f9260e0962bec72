// Turns branches inside an expression into masks, and each function into its vector form if it has one.
#include "src/compiler/interpret/batch_values.h"

#include <algorithm>

#include "src/compiler/interpret/functions.h"
#include "src/compiler/interpret/kernels.h"
#include "src/compiler/interpret/primitives.h"
#include "src/compiler/interpret/signatures.h"

namespace tidepool::interpret {

using loop::Expr;
using loop::Kind;
using loop::Op;

namespace {

Kind lane_kind(Kind kind) { return loop::size_of(kind) < 4 ? Kind::int32 : kind; }
std::uint32_t lane_bytes(Kind kind) { return loop::size_of(lane_kind(kind)); }

template <class T>
void fill_lanes(Running at) {
  const Results<T> results(at.details<Vector>());
  const auto value = at.operand<T>(0);
  for (std::uint32_t lane = 0; lane < detail::kWordRows; ++lane) results.set(lane, value);
}

bool keep_if_set(const Step& step, Batch& batch) {
  batch.clear(*step.result);
  if (!read_value<bool>(batch.frame + step.rows.number)) return true;
  std::memcpy(step.result->data, step.guard->data, batch.words * sizeof(std::uint64_t));
  step.result->words = step.guard->words;
  return true;
}

bool select_texts(const Step& step, Batch& batch) {
  const Values<detail::TextCell> then(*step.operands[1]);
  const Values<detail::TextCell> otherwise(*step.operands[2]);
  const Results<detail::TextCell> results(*step.result);
  for (const std::uint32_t lane : batch.lanes_of(*step.guard))
    results.set(lane, (detail::test_bit(step.operands[0]->mask(), lane) ? then : otherwise)[lane]);
  return true;
}

bool keeps_lanes(Kind from, Kind to) {
  if (loop::is_float(from) || loop::is_float(to) || lane_bytes(from) != lane_bytes(to)) return false;
  return loop::size_of(to) >= 4 || from == Kind::boolean ||
         (loop::size_of(to) > loop::size_of(from) && (loop::is_signed(to) || !loop::is_signed(from)));
}

// There is no vector division of 64-bit integers, but queries widen every `int` before they compute. Null
// unless the division can be done ahead of the widening.
Expr narrower_division(const loop::Node& node) {
  if ((node.op != Op::divide && node.op != Op::remainder) || node.kind != Kind::int64) return nullptr;
  const Expr& dividend = node.operands[0];
  const Expr& divisor = node.operands[1];
  if (dividend->op != Op::convert || lane_kind(dividend->operands[0]->kind) != Kind::int32 ||
      !loop::is_constant(divisor) || divisor->number > INT32_MAX)
    return nullptr;
  return loop::convert(loop::apply(node.op, {loop::convert(dividend->operands[0], Kind::int32),
                                             loop::convert(divisor, Kind::int32)}),
                       Kind::int64);
}

}  // namespace

bool BatchValues::varies(const Expr& expr) {
  const auto number = static_cast<std::uint32_t>(expr->number);
  switch (expr->op) {
    case Op::variable: return variables_.contains(number);
    case Op::load:
    case Op::found:
    case Op::row_id:
    case Op::row_handle: return rows_.contains(number);
    default: break;
  }
  if (const auto known = varying_.find(expr); known != varying_.end()) return known->second;
  const bool answer = std::any_of(expr->operands.begin(), expr->operands.end(),
                                  [&](const Expr& operand) { return varies(operand); });
  return varying_[expr] = answer;
}

Slot BatchValues::compute_once(const Expr& expr) {
  loop::for_each_node(expr, [&](const loop::Node& node) {
    lags_ |= node.op == Op::variable && context_.program.variables[node.number].may_lag;
  });
  return context_.values.speculate(expr);
}

const Value* BatchValues::uniform(Slot slot, Kind kind) {
  const Value*& value = uniforms_[{slot, kind}];
  if (value != nullptr) return value;
  value = graph_.new_uniform(lane_bytes(kind));
  context_.out.add({.handler = with_type(kind, []<class T>(T) { return &always<fill_lanes<T>>; }),
                    .operands = {slot},
                    .details = static_cast<const Vector*>(value)});
  return value;
}

void BatchValues::declare(loop::VariableId variable, const Expr& expr, const Value* guard) {
  if (expr->kind == Kind::boolean) return declare(variable, mask(expr, guard));
  if (varies(expr)) return declare(variable, lanes(expr, guard));
  context_.values.declare_in(variable, compute_once(expr));
}

const Value* BatchValues::variable(loop::VariableId id) {
  const auto known = variables_.find(id);
  return known != variables_.end() ? lift(known->second) : nullptr;
}

const BatchRow* BatchValues::row(loop::RowId id) const {
  const auto known = rows_.find(id);
  return known != rows_.end() ? &known->second : nullptr;
}

const Value* BatchValues::lift(const Value* value) {
  while (!value->is_uniform() && value->depth < graph_.depth()) {
    const Value* live = graph_.live(value->depth + 1);
    const Value* lifted =
        graph_.compute({lift_primitive(value->lane_bytes), {value}}, live, std::max(value->lane_bytes, 4U));
    value = value->is_mask() ? differs(lifted, 0, live) : lifted;
  }
  return value;
}

// Masks.

const Value* BatchValues::combine(Primitive logic, const Value* first, const Value* second,
                                  const Value* guard) {
  return graph_.compute({logic, {first, second}}, guard, 0);
}

const Value* BatchValues::narrow(const Value* mask, const Value* guard) {
  if (mask->is_within(guard)) return mask;
  return guard->is_within(mask) ? guard : combine(graph_.kernels().both, mask, guard, guard);
}

const Value* BatchValues::differs(const Value* values, std::uint32_t from, const Value* guard) {
  return graph_.compute({graph_.kernels().function(Op::not_equal, Kind::uint32, Kind::boolean),
                         {values, uniform(context_.out.constant(from), Kind::uint32)}},
                        guard, 0);
}

const Value* BatchValues::mask(const Expr& condition, const Value* guard) {
  if (loop::is_true(condition)) return guard;
  if (!varies(condition))
    return graph_.compute({.primitive = keep_if_set, .rows = {.number = compute_once(condition)}}, guard, 0);
  const Kernels& kernels = graph_.kernels();
  const std::vector<Expr>& parts = condition->operands;
  const auto number = static_cast<std::uint32_t>(condition->number);
  const auto without = [&](const Value* lanes) { return combine(kernels.first_only, guard, lanes, guard); };
  switch (condition->op) {
    case Op::variable: return narrow(variable(number), guard);
    case Op::found: return found(rows_.at(number), number, guard);
    case Op::load: return differs(load(*condition, guard), 0, guard);
    case Op::logical_not: return without(mask(parts[0], guard));
    case Op::logical_and: return mask(parts[1], mask(parts[0], guard));
    case Op::logical_or: {
      const Value* first = mask(parts[0], guard);
      return combine(kernels.either, first, mask(parts[1], guard), guard);
    }
    case Op::select: {
      const Value* chosen = mask(parts[0], guard);
      const Value* then = mask(parts[1], chosen);
      return combine(kernels.either, then, mask(parts[2], without(chosen)), guard);
    }
    default: {
      const Value* result = apply(*condition, guard);
      return result->is_mask() ? result : differs(result, 0, guard);
    }
  }
}

const Value* BatchValues::found(const BatchRow& row, loop::RowId id, const Value* guard) {
  if (row.found != nullptr) return narrow(lift(row.found), guard);
  return row.keys != nullptr ? differs(keys(id, guard), row.source.no_row(), guard) : guard;
}

// Other values.

const Value* BatchValues::choose(const Value* mask, const Value* then, const Value* otherwise,
                                 const Value* guard) {
  const std::uint32_t bytes = then->lane_bytes;
  const Kernels& kernels = graph_.kernels();
  return graph_.compute({bytes == 4   ? kernels.select_narrow
                         : bytes == 8 ? kernels.select_wide
                                      : select_texts,
                         {mask, then, otherwise}},
                        guard, bytes);
}

const Value* BatchValues::copy(const Value* value, const Value* guard) {
  return choose(guard, value, value, guard);
}

const Value* BatchValues::own_keys(const Value* guard) {
  Value* value = graph_.compute({graph_.kernels().keys}, guard, sizeof(std::uint32_t));
  value->is_own_keys = true;
  return value;
}

const Value* BatchValues::keys(loop::RowId id, const Value* guard) {
  const BatchRow& row = rows_.at(id);
  if (row.keys != nullptr) return lift(row.keys);
  if (row.depth != guard->depth) guard = graph_.live(row.depth);
  const Value* own = own_keys(guard);
  if (row.found == nullptr || guard->is_within(row.found)) return lift(own);
  return lift(choose(row.found, own, uniform(context_.out.constant(0), Kind::uint32), guard));
}

const Value* BatchValues::lanes(const Expr& expr, const Value* guard) {
  if (!varies(expr)) return uniform(compute_once(expr), expr->kind);
  const auto number = static_cast<std::uint32_t>(expr->number);
  if (expr->op == Op::load) return load(*expr, guard);
  if (expr->kind == Kind::boolean) {
    const Value* holds = mask(expr, guard);
    const Value* one = lanes(loop::integer(Kind::int32, 1), guard);
    return choose(holds, one, lanes(loop::zero(Kind::int32), guard), guard);
  }
  switch (expr->op) {
    case Op::variable: return variable(number);
    case Op::row_id:
      return expr->kind == Kind::int32
                 ? keys(number, guard)
                 : lanes(loop::convert(loop::leaf(Op::row_id, Kind::int32, number), expr->kind), guard);
    case Op::row_handle:
      return graph_.compute({question_primitive(*expr), {keys(number, guard)}, rows_.at(number).source},
                            guard, 8);
    case Op::select: {
      const Value* chosen = mask(expr->operands[0], guard);
      const Value* then = lanes(expr->operands[1], chosen);
      return choose(chosen, then, lanes(expr->operands[2], guard), guard);
    }
    default: return apply(*expr, guard);
  }
}

const Value* BatchValues::load(const loop::Node& node, const Value* guard) {
  const auto id = static_cast<loop::RowId>(node.number);
  const BatchRow& row = rows_.at(id);
  Step step{.rows = row.source, .cell = context_.layouts.place_of(id, node.cell)};
  // A function of text follows its pointer, so text must never come from a slot that has no row.
  const bool is_read_in_place = is_in_run(row) && node.kind != Kind::text;
  if (!is_read_in_place || row.source.form == RowSource::Form::saved) step.operands[0] = keys(id, guard);
  if (!is_read_in_place) {
    step.primitive = gather_primitive(node.cell.type);
    return graph_.compute(step, guard, lane_bytes(node.kind));
  }
  step.primitive = load_primitive(node.cell.type, row.source.form);
  step.mover =
      graph_.kernels().loader(node.kind, step.cell.stride, step.cell.offset % detail::kBlockAlignment);
  Value* value = graph_.compute(step, guard, lane_bytes(node.kind));
  value->column = {row.source.number, node.cell.column};
  return value;
}

const Value* BatchValues::apply(const loop::Node& node, const Value* guard) {
  if (const Expr narrower = narrower_division(node)) return lanes(narrower, guard);
  Step step;
  for (std::size_t i = 0; i < node.operands.size(); ++i) step.operands[i] = lanes(node.operands[i], guard);
  const Kind from = node.operands[0]->kind;
  if (node.op == Op::convert && keeps_lanes(from, node.kind))
    return static_cast<const Value*>(step.operands[0]);
  if (node.op == Op::is_member || node.op == Op::changed || node.op == Op::added) {
    step.primitive = question_primitive(node);
    step.rows.number = static_cast<std::uint32_t>(node.number);
    return graph_.compute(step, guard, sizeof(std::int32_t));
  }
  step.primitive = graph_.kernels().function(node.op, lane_kind(from), node.kind);
  const bool gives_mask = step.primitive != nullptr && node.kind == Kind::boolean;
  if (step.primitive == nullptr) step.primitive = scalar_forms(node.op, lane_kind(from), node.kind).by_lane;
  return graph_.compute(step, guard, gives_mask ? 0 : lane_bytes(node.kind));
}

}  // namespace tidepool::interpret
