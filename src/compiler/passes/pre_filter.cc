// The pass `pre_filter`: where a scan acts on few of its rows, and tests rows that it finds by handle to
// decide, it first makes those tests on vectors. See PreFilter.
#include <algorithm>
#include <cassert>
#include <set>

#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/lane_check.h"
#include "tidepool/detail/layout.h"

namespace tidepool::loop {
namespace {

std::size_t cells_of(const PreFilter& filter) {
  std::size_t cells = 0;
  for (const PreFilter::Gather& gather : filter.gathers) cells += gather.cells.size();
  return cells;
}

// The first term of a sum of floats' squares, or null for anything else.
Expr first_square(const Expr& sum) {
  if (!is_float(sum->kind)) return nullptr;
  if (sum->op == Op::add) return first_square(sum->operands[1]) ? first_square(sum->operands[0]) : nullptr;
  const auto is_variable = [](const Expr& factor) { return factor->op == Op::variable; };
  return sum->op == Op::multiply && std::all_of(sum->operands.begin(), sum->operands.end(), is_variable) &&
                 sum->operands[0]->number == sum->operands[1]->number
             ? sum
             : nullptr;
}

// A test that holds wherever `test` does: what is within a distance is also within it along one axis. Adding
// a square never lowers a float, however the sum is rounded.
Expr on_one_axis(const Expr& test) {
  const std::vector<Expr>& parts = test->operands;
  switch (test->op) {
    case Op::logical_or: return either(on_one_axis(parts[0]), on_one_axis(parts[1]));
    case Op::logical_and: return both(on_one_axis(parts[0]), on_one_axis(parts[1]));
    case Op::select: return select(parts[0], on_one_axis(parts[1]), on_one_axis(parts[2]));
    case Op::less:
    case Op::less_equal: {
      const Expr square = first_square(parts[0]);
      return square ? compare(test->op, square, parts[1]) : test;
    }
    default: return test;
  }
}

// `all` with another test, and with just the cells and declarations which that reads.
PreFilter narrowed_to(PreFilter all, Expr test) {
  std::set<VariableId> needed;
  const auto note = [&](const Node& node) {
    if (node.op == Op::variable) needed.insert(static_cast<VariableId>(node.number));
    const auto is_it = [&](const Cell& cell) { return is_same_cell(cell, node.cell); };
    for (PreFilter::Gather& gather : all.gathers) {
      if (node.op == Op::load && gather.row == node.number &&
          std::none_of(gather.cells.begin(), gather.cells.end(), is_it))
        gather.cells.push_back(node.cell);
    }
  };
  for_each_node(test, note);
  for (std::size_t i = all.declarations.size(); i-- > 0;) {
    if (needed.contains(all.declarations[i].variable)) for_each_node(all.declarations[i].value, note);
  }
  std::erase_if(all.declarations, [&](const Declare& declare) { return !needed.contains(declare.variable); });
  all.test = std::move(test);
  return all;
}

// Works out, from values that vectors can hold, for which rows a body may do something.
class PreFilterBuilder {
 public:
  PreFilterBuilder(const Catalog& catalog, const Program& program, const Loop& scan)
      : catalog_(catalog), program_(program), lanes_(catalog, program, scan) {}

  // A pre-filter pays only if it tests a gathered cell: nearly every handle finds its row. Each cell is a
  // cache miss, so a looser test goes first if it needs fewer.
  std::vector<PreFilter> build(const Block& body) && {
    const Expr test = may_act(body);
    const PreFilter exact = narrowed_to(all_, test);
    if (cells_of(exact) == 0) return {};
    const PreFilter loose = narrowed_to(all_, on_one_axis(test));
    if (cells_of(loose) == 0 || cells_of(loose) >= cells_of(exact)) return {exact};
    return {loose, exact};
  }

 private:
  bool can_gather(const Find& find) const {
    if (find.by != Find::By::handle || find.key->op != Op::load) return false;
    const Row& target = program_.rows[find.row];
    return lanes_.is_scanned(static_cast<RowId>(find.key->number)) && !lanes_.check(find.key) &&
           !target.including_disabled && detail::has_stamps(catalog_.tables[target.source]);
  }

  Expr may_act(const Block& block) {
    Expr any = boolean(false);
    for (const Statement& statement : block) {
      const auto* declare = std::get_if<Declare>(&statement.node);
      const auto* find = std::get_if<Find>(&statement.node);
      const auto* branch = std::get_if<If>(&statement.node);
      if (declare != nullptr && !lanes_.check(declare->value)) {
        all_.declarations.push_back(*declare);
      } else if (find != nullptr && can_gather(*find)) {
        all_.gathers.push_back({find->row, find->key});
        lanes_.gather(find->row);
      } else if (branch != nullptr && !lanes_.check(branch->condition)) {
        const Expr then = may_act(branch->then);
        any = either(any, select(branch->condition, then, may_act(branch->otherwise)));
      } else {
        return boolean(true);
      }
    }
    return any;
  }

  const Catalog& catalog_;
  const Program& program_;
  LaneCheck lanes_;
  /// Every gather and declaration that a test could use.
  PreFilter all_;
};

}  // namespace

void add_pre_filters(const Catalog& catalog, Program& program) {
  edit_each_loop(program.body, [&](Loop& loop) {
    if (!std::holds_alternative<Chunks>(loop.source) || check_scan(loop) ||
        !is_aligned(catalog, program, loop) || (loop.vectors && loop.vectors->form == Vectors::Form::whole))
      return;
    std::vector<PreFilter> filters = PreFilterBuilder(catalog, program, loop).build(*filters_of(loop).rest);
    if (filters.empty()) return;
    Vectors& vectors = loop.vectors ? *loop.vectors : loop.vectors.emplace();
    vectors.lane_bytes = widest_value(filters.back().test, vectors.lane_bytes);
    for (const Declare& declare : filters.back().declarations)
      vectors.lane_bytes = widest_value(declare.value, vectors.lane_bytes);
    vectors.pre_filters = std::move(filters);
  });
}

}  // namespace tidepool::loop
