// The pass `marked_rows`: a scan that starts by testing `changed` or `added` of its own row visits only the
// rows that have that mark, and no longer tests it.
#include <algorithm>
#include <iterator>

#include "src/compiler/passes/each_pass.h"

namespace tidepool::loop {
namespace {

const Expr& first_conjunct(const Expr& test) {
  return test->op == Op::logical_and ? first_conjunct(test->operands[0]) : test;
}

Expr other_conjuncts(const Expr& test) {
  return test->op == Op::logical_and ? both(other_conjuncts(test->operands[0]), test->operands[1])
                                     : boolean(true);
}

bool is_mark_of(const Node& test, const Chunks& scan) {
  return (test.op == Op::changed || test.op == Op::added) && test.operands[0]->op == Op::row_handle &&
         std::count(scan.rows.begin(), scan.rows.end(), test.operands[0]->number) != 0;
}

// Removes a test of a mark from the filters that `block` starts with, and returns it. Null if there is none.
Expr take_mark(Block& block, const Chunks& scan) {
  const auto is_harmless = [](const Statement& statement) {
    return std::holds_alternative<Declare>(statement.node) || std::holds_alternative<Find>(statement.node);
  };
  auto* filter = block.empty() ? nullptr : std::get_if<If>(&block.back().node);
  if (filter == nullptr || !filter->otherwise.empty() ||
      !std::all_of(block.begin(), block.end() - 1, is_harmless))
    return nullptr;
  Expr mark = first_conjunct(filter->condition);
  if (!is_mark_of(*mark, scan)) return take_mark(filter->then, scan);
  filter->condition = other_conjuncts(filter->condition);
  if (is_true(filter->condition)) {
    Block guarded = std::move(filter->then);
    block.pop_back();
    std::move(guarded.begin(), guarded.end(), std::back_inserter(block));
  }
  return mark;
}

}  // namespace

void scan_marked_rows(const Catalog& /*catalog*/, Program& program) {
  edit_each_loop(program.body, [](Loop& loop) {
    auto* scan = std::get_if<Chunks>(&loop.source);
    if (scan != nullptr && !scan->in_runs) scan->mark = take_mark(loop.body, *scan);
  });
}

}  // namespace tidepool::loop
