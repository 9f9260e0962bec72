// If-conversion and store-to-load forwarding: after a branch, a value is a `select` between its versions.
#include "src/compiler/passes/batch_values.h"

#include <algorithm>

namespace tidepool::loop {
namespace {

template <class Rewrite>
Expr with_parts(const Expr& expr, const Rewrite& rewrite) {
  if (expr->operands.empty() && !expr->cell.extra) return expr;
  Node node = *expr;
  for (Expr& operand : node.operands) operand = rewrite(operand);
  if (node.cell.extra) node.cell.extra = rewrite(node.cell.extra);
  return std::make_shared<const Node>(std::move(node));
}

}  // namespace

Scalar BatchValues::scalar_of(RowId row, const Cell& cell) const {
  const Place place = places_.place_of(row, cell);
  return {place, program_.rows[row].of == Row::Of::buffer ? cell.column : cell.offset};
}

Scalar BatchValues::scalar_of(const Node& node) const {
  return node.op == Op::variable ? Scalar(Place::variable(node.number), 0)
                                 : scalar_of(static_cast<RowId>(node.number), node.cell);
}

bool BatchValues::can_batch(const Expr& expr) const {
  const auto number = static_cast<std::uint32_t>(expr->number);
  if (reads_row(*expr) && places_.is_by_row(Place::row(number))) return false;
  if (expr->op == Op::variable) {
    const Place place = Place::variable(number);
    if (places_.is_written(place)) return program_.variables[number].may_lag;
    return !withheld_.contains(number) && !places_.is_by_row(place);
  }
  if (expr->op == Op::load) {
    // An element's index is safe only once its check has run, which is by row.
    const Place place = scalar_of(*expr).first;
    return !expr->cell.extra &&
           (!places_.is_written(place) || (places_.is_private(place) && !places_.is_by_row(place)));
  }
  if (expr->op == Op::is_member && places_.is_written(Place::buffer(number))) return false;
  return std::all_of(expr->operands.begin(), expr->operands.end(),
                     [&](const Expr& part) { return can_batch(part); });
}

Expr BatchValues::batched(const Expr& expr, const Guard& guard) {
  if (expr->op == Op::load) return latest(expr, guard);
  const auto local =
      expr->op == Op::variable ? locals_.find(static_cast<VariableId>(expr->number)) : locals_.end();
  if (local != locals_.end()) return local->second.value;
  return with_parts(expr, [&](const Expr& part) { return batched(part, guard); });
}

Expr BatchValues::latest(const Expr& load, const Guard& guard) {
  const Scalar cell = scalar_of(*load);
  if (places_.is_written(cell.first)) places_.claim(cell.first);
  const auto stores = stores_.find(cell);
  if (stores == stores_.end()) return load;
  Expr value = load;
  for (Version& store : stores->second) {
    if (guard.excludes(store.guard)) continue;
    store.value = bind(store.value, *store.guard, "stored");
    value = guard.is_within(store.guard) ? store.value : select(store.guard->holds, store.value, value);
  }
  return value;
}

Expr BatchValues::for_row(const Expr& expr, const Guard& guard) {
  if (!expr) return expr;
  if (!can_batch(expr)) return with_parts(expr, [&](const Expr& part) { return for_row(part, guard); });
  const bool is_load = expr->op == Op::load;
  Expr value = batched(expr, guard);
  // A row reads a plain leaf itself as quickly as it would fetch the batch's copy.
  const bool is_plain =
      value->operands.empty() && !(is_load && (is_stale(*expr) || scattered_.contains(expr->number)));
  return is_plain ? value : bind(std::move(value), guard, "value");
}

Expr BatchValues::new_variable(std::string name, Kind kind, bool is_mutable) {
  program_.variables.push_back({std::move(name), kind, is_mutable});
  return leaf(Op::variable, kind, static_cast<VariableId>(program_.variables.size() - 1));
}

Expr BatchValues::declare(Expr value, const Guard& guard, std::string name) {
  Expr variable = new_variable(std::move(name), value->kind);
  ahead_.push_back({guard.holds, Declare{static_cast<VariableId>(variable->number), std::move(value)}});
  return variable;
}

Expr BatchValues::bind(Expr value, const Guard& guard, std::string name) {
  const bool is_fixed =
      is_constant(value) || (value->op == Op::variable && !program_.variables[value->number].may_lag);
  return is_fixed ? value : declare(std::move(value), guard, std::move(name));
}

void BatchValues::start_local(VariableId variable, Expr value, const Guard& guard) {
  locals_[variable] = {&guard, bind(std::move(value), guard, program_.variables[variable].name)};
}

bool BatchValues::assign_local(VariableId variable, Expr value, const Guard& guard) {
  const auto local = locals_.find(variable);
  if (local == locals_.end() || !guard.is_within(local->second.guard)) return false;
  const auto [scope, earlier] = local->second;
  if (&guard != scope) value = select(guard.holds, std::move(value), earlier);
  start_local(variable, std::move(value), *scope);
  return true;
}

}  // namespace tidepool::loop
