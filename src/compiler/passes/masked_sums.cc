// The pass `masked_sums`: a branch that only adds to integer sums adds masked terms, and does not branch.
#include <algorithm>
#include <set>

#include "src/compiler/ir/op_traits.h"
#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/summary.h"

namespace tidepool::loop {
namespace {

// Whether evaluating `expr` is certain to read `row`.
bool always_reads(const Expr& expr, RowId row) {
  if (expr->op == Op::load) return expr->number == row;
  return std::any_of(expr->operands.begin(),
                     is_lazy(expr->op) ? expr->operands.begin() + 1 : expr->operands.end(),
                     [&](const Expr& operand) { return always_reads(operand, row); });
}

bool is_safe_when_false(const Expr& term, const Expr& condition, const std::set<RowId>& found_rows) {
  bool is_safe = true;
  for_each_node(term, [&](const Node& node) {
    const auto row = static_cast<RowId>(node.number);
    const bool may_miss = node.op == Op::load &&
                          (node.cell.extra || (found_rows.contains(row) && !always_reads(condition, row)));
    is_safe = is_safe && is_cheap(node.op) && !may_miss && node.kind != Kind::text;
  });
  return is_safe;
}

bool can_mask(const If& branch, const std::set<RowId>& found_rows) {
  const auto is_safe_sum = [&](const Statement& statement) {
    const auto* assign = std::get_if<Assign>(&statement.node);
    const std::optional<Reduction> sum = assign != nullptr ? reduction_of(*assign) : std::nullopt;
    return sum && sum->op == Op::add && is_safe_when_false(sum->term, branch.condition, found_rows);
  };
  return !branch.then.empty() && branch.otherwise.empty() &&
         std::all_of(branch.then.begin(), branch.then.end(), is_safe_sum);
}

}  // namespace

void mask_sums(const Catalog& catalog, Program& program) {
  const std::set<RowId> found_rows = summarise(catalog, program).found_rows;
  edit_each_statement(program.body, [&](Statement& statement) {
    if (auto* branch = std::get_if<If>(&statement.node))
      branch->is_branch_free = can_mask(*branch, found_rows);
  });
}

}  // namespace tidepool::loop
