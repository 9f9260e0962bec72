// Recognises counts, sums and extremes of integers.
#include "src/compiler/passes/reductions.h"

#include <algorithm>
#include <set>

namespace tidepool::loop {
namespace {

// Whether evaluating `expr` is certain to read `row`.
bool always_reads(const Expr& expr, RowId row) {
  if (expr->op == Op::load) return expr->number == row;
  const bool is_lazy = expr->op >= Op::select && expr->op <= Op::logical_or;
  return std::any_of(expr->operands.begin(), is_lazy ? expr->operands.begin() + 1 : expr->operands.end(),
                     [&](const Expr& operand) { return always_reads(operand, row); });
}

std::set<RowId> rows_that_may_miss(const Program& program) {
  std::set<RowId> rows;
  for_each_statement(program.body, [&](const Statement& statement) {
    if (const auto* find = std::get_if<Find>(&statement.node)) rows.insert(find->row);
  });
  return rows;
}

}  // namespace

std::optional<Reduction> reduction_of(const Assign& assign) {
  const Node& value = *assign.value;
  const bool gathers = value.op == Op::add || value.op == Op::lesser || value.op == Op::greater_of;
  if (!gathers || !is_integer(value.kind) || value.operands[0]->op != Op::variable ||
      value.operands[0]->number != assign.variable)
    return std::nullopt;
  return Reduction{assign.variable, value.op, value.operands[1]};
}

std::vector<Reduction> maskable_sums(const Program& program, const If& branch) {
  std::vector<Reduction> sums;
  for (const Statement& statement : branch.then) {
    const auto* assign = std::get_if<Assign>(&statement.node);
    const std::optional<Reduction> sum = assign != nullptr ? reduction_of(*assign) : std::nullopt;
    if (!sum || sum->op != Op::add || !branch.otherwise.empty()) return {};
    sums.push_back(*sum);
  }
  const std::set<RowId> unsure = rows_that_may_miss(program);
  bool is_safe = true;
  for (const Reduction& sum : sums) {
    for_each_node(sum.term, [&](const Node& node) {
      const auto row = static_cast<RowId>(node.number);
      const bool may_miss =
          node.op == Op::load &&
          (node.cell.extra || (unsure.contains(row) && !always_reads(branch.condition, row)));
      const bool is_cheap = node.op <= Op::load || (node.op >= Op::convert && node.op <= Op::multiply);
      is_safe = is_safe && is_cheap && !may_miss && node.kind != Kind::text;
    });
  }
  return is_safe ? sums : std::vector<Reduction>();
}

}  // namespace tidepool::loop
