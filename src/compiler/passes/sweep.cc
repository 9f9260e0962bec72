// The pass `sweep`: gives each search of a grid that only counts and sums a form that runs on vectors over
// the grid's arrays. See Sweep.
#include <algorithm>
#include <map>

#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/summary.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

class SweepBuilder {
 public:
  SweepBuilder(const Catalog& catalog, const Program& program, const Summary& system, const Loop& search)
      : program_(program),
        system_(system),
        box_(std::get<BoxRows>(search.source)),
        table_(program.rows[box_.row].source),
        axes_(catalog.tables[table_].grids[box_.grid].axes),
        sums_(summarise(catalog, program, search).carried) {}

  std::optional<Sweep> build(const Block& body) && {
    const auto moves = [&](const GridInfo::Axis& axis) {
      return system_.stored.contains({table_, axis.column});
    };
    if (!box_.is_frozen && std::any_of(axes_.begin(), axes_.end(), moves)) return std::nullopt;
    if (!translate(body, sweep_.body) || terms_.empty()) return std::nullopt;
    for (const auto& [variable, term] : terms_) sweep_.sums.push_back({variable, term});
    return std::move(sweep_);
  }

 private:
  bool is_swept(RowId row) const {
    return row == box_.row || std::count(sweep_.shadows.begin(), sweep_.shadows.end(), row) != 0;
  }

  // A sweep gets ready before the first row, so the table itself still has what a shadow would.
  bool add_input(RowId row, const Cell& cell) {
    if (row == box_.row && system_.stored.contains({table_, cell.column})) return false;
    const auto is_it = [&](const Sweep::Input& input) {
      return input.row == row && is_same_cell(input.cell, cell);
    };
    if (std::any_of(sweep_.inputs.begin(), sweep_.inputs.end(), is_it)) return true;
    Sweep::Input& input = sweep_.inputs.emplace_back(Sweep::Input{row, cell});
    for (std::uint32_t i = 0; i < axes_.size(); ++i) {
      if (axes_[i].column == cell.column && axes_[i].offset == cell.offset &&
          axes_[i].kind == TypeKind::float32)
        input.axis = i;
    }
    return true;
  }

  // A vector reads an outer row even where a test says not to, so that row must be sure to be there.
  bool accepts(const Node& node) {
    const auto number = static_cast<std::uint32_t>(node.number);
    if (node.kind == Kind::text || size_of(node.kind) > 4) return false;
    switch (node.op) {
      case Op::variable: return !sums_.contains(number);
      case Op::found: return is_swept(number);
      case Op::row_id: return !system_.found_rows.contains(number);
      case Op::load:
        return !node.cell.extra &&
               (is_swept(number) ? add_input(number, node.cell) : !system_.found_rows.contains(number));
      case Op::divide:
      case Op::remainder: return is_float(node.kind);
      default: return true;
    }
  }

  bool accepts(const Expr& expr) {
    bool all = true;
    for_each_node(expr, [&](const Node& node) { all = all && accepts(node); });
    return all;
  }

  // Adds the vector form of `block` to `out`. False if it has none.
  bool translate(const Block& block, Block& out) {
    return std::all_of(block.begin(), block.end(), [&](const Statement& statement) {
      return std::visit([&](const auto& node) { return this->translate(node, out); }, statement.node);
    });
  }

  template <class Other>
  static bool translate(const Other& /*node*/, Block& /*out*/) {
    return false;
  }

  bool translate(const Declare& node, Block& out) {
    if (program_.variables[node.variable].is_mutable) return false;
    if (node.value->kind != Kind::text && size_of(node.value->kind) > 4) {
      wide_[node.variable] = node.value;
      return true;
    }
    out.push_back({node});
    return accepts(node.value);
  }

  bool translate(const Find& node, Block& /*out*/) {
    sweep_.shadows.push_back(node.row);
    return program_.rows[node.row].of == Row::Of::shadow && node.key->op == Op::row_id &&
           node.key->number == box_.row;
  }

  bool translate(const If& node, Block& out) {
    // A sweep starts a sum of 32-bit terms from 0, so it cannot overflow.
    if (node.condition->op == Op::add_overflows && node.otherwise.empty() &&
        is_sum(node.condition->operands[0]) && term_of(node.condition->operands[1]))
      return true;
    If branch{node.condition};
    if (!accepts(node.condition) || !translate(node.then, branch.then) ||
        !translate(node.otherwise, branch.otherwise))
      return false;
    out.push_back({std::move(branch)});
    return true;
  }

  bool translate(const Assign& node, Block& out) {
    const Expr& value = resolved(node.value);
    if (value->op != Op::add || size_of(value->kind) != 8 || !is_sum(value->operands[0]) ||
        resolved(value->operands[0])->number != node.variable || terms_.contains(node.variable))
      return false;
    const Expr& added = value->operands[1];
    const bool counts = is_constant(added) && added->kind == Kind::int64 && added->number == 1;
    const Expr& term = terms_[node.variable] = counts ? nullptr : term_of(added);
    if (!counts && (!term || !accepts(term))) return false;
    const Expr sum =
        apply(Op::add, {resolved(value->operands[0]), counts ? added : convert(term, value->kind)});
    out.push_back({Assign{node.variable, sum}});
    return true;
  }

  const Expr& resolved(const Expr& expr) const {
    const auto value =
        expr->op == Op::variable ? wide_.find(static_cast<VariableId>(expr->number)) : wide_.end();
    return value != wide_.end() ? resolved(value->second) : expr;
  }

  bool is_sum(const Expr& expr) const {
    return resolved(expr)->op == Op::variable &&
           sums_.contains(static_cast<VariableId>(resolved(expr)->number));
  }

  // The narrow value that `added` widens, or null.
  Expr term_of(const Expr& added) const {
    const Expr& value = resolved(added);
    if (value->op != Op::convert) return nullptr;
    const Expr& narrow = value->operands[0];
    if (narrow->kind == Kind::float32) return value->kind == Kind::float64 ? narrow : nullptr;
    return fits_int32(narrow->kind) && value->kind != Kind::uint64 ? convert(narrow, Kind::int32) : nullptr;
  }

  const Program& program_;
  const Summary& system_;
  const BoxRows& box_;
  TableIndex table_;
  const std::vector<GridInfo::Axis>& axes_;
  std::set<VariableId> sums_;
  Sweep sweep_;
  std::map<VariableId, Expr> terms_;
  /// Variables of eight bytes, which only stand for the parts of a sum.
  std::map<VariableId, Expr> wide_;
};

}  // namespace

void sweep_grids(const Catalog& catalog, Program& program) {
  Loop* driver = driver_of(program);
  if (driver == nullptr || !std::holds_alternative<Chunks>(driver->source)) return;
  const Summary system = summarise(catalog, program);
  edit_each_loop(driver->body, [&](Loop& loop) {
    if (auto* search = std::get_if<BoxRows>(&loop.source))
      search->sweep = SweepBuilder(catalog, program, system, loop).build(loop.body);
  });
}

}  // namespace tidepool::loop
