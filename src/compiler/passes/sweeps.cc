// The safety analysis for sweeps.
#include "src/compiler/passes/sweeps.h"

#include <algorithm>

#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

class SweepAnalysis {
 public:
  SweepAnalysis(const Catalog& catalog, const Program& program, const Loop& loop)
      : program_(program),
        box_(std::get<BoxRows>(loop.source)),
        index_(program.rows[box_.row].source),
        table_(catalog.tables[index_]),
        plan_{.loop = &loop, .rows = {box_.row}} {
    for_each_statement(program.body, [&](const Statement& statement) { note(statement); });
    for_each_statement(loop.body, [&](const Statement& statement) {
      if (const auto* assign = std::get_if<Assign>(&statement.node)) sums_.insert(assign->variable);
    });
  }

  std::optional<SweepPlan> plan() && {
    const std::vector<GridInfo::Axis>& axes = table_.grids[box_.grid].axes;
    const auto moves = [&](const GridInfo::Axis& axis) { return stored_.contains(axis.column); };
    if (!box_.is_frozen && std::any_of(axes.begin(), axes.end(), moves)) return std::nullopt;
    if (plan_.loop->drives || !accepts(plan_.loop->body) || plan_.terms.empty()) return std::nullopt;
    return std::move(plan_);
  }

 private:
  void note(const Statement& statement) {
    if (const auto* find = std::get_if<Find>(&statement.node)) may_miss_.insert(find->row);
    const auto* store = std::get_if<Store>(&statement.node);
    if (store == nullptr) return;
    const Row& row = program_.rows[store->row];
    if (row.of != Row::Of::table || row.source != index_) return;
    stored_.insert(store->cell.column);
    if (table_.hierarchy && table_.hierarchy->parent == store->cell.column)
      stored_.insert(table_.hierarchy->depth);
  }

  // A sweep gets ready before the first row, so the table itself still has what a shadow would.
  bool add_input(const Node& load) {
    const auto row = static_cast<RowId>(load.number);
    const Cell& cell = load.cell;
    if (row == box_.row && stored_.contains(cell.column)) return false;
    const auto is_it = [&](const SweepPlan::Input& input) {
      return input.row == row && input.cell.column == cell.column && input.cell.offset == cell.offset;
    };
    if (std::any_of(plan_.inputs.begin(), plan_.inputs.end(), is_it)) return true;
    SweepPlan::Input& input = plan_.inputs.emplace_back(SweepPlan::Input{row, cell});
    const std::vector<GridInfo::Axis>& axes = table_.grids[box_.grid].axes;
    for (std::uint32_t i = 0; i < axes.size(); ++i) {
      if (axes[i].column == cell.column && axes[i].offset == cell.offset && axes[i].kind == TypeKind::float32)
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
      case Op::found: return plan_.rows.contains(number);
      case Op::row_id: return number == box_.row || !may_miss_.contains(number);
      case Op::load:
        return !node.cell.extra &&
               (plan_.rows.contains(number) ? add_input(node) : !may_miss_.contains(number));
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

  bool accepts(const Block& block) {
    return std::all_of(block.begin(), block.end(),
                       [&](const Statement& statement) { return accepts(statement); });
  }

  bool accepts(const Statement& statement) {
    const auto skip = [&] { return plan_.skipped.insert(&statement).second; };
    return match(
        statement.node,
        [&](const Declare& node) {
          if (program_.variables[node.variable].is_mutable) return false;
          if (node.value->kind == Kind::text || size_of(node.value->kind) <= 4) return accepts(node.value);
          wide_[node.variable] = node.value;
          return skip();
        },
        [&](const Find& node) {
          const bool is_shadow = program_.rows[node.row].of == Row::Of::shadow &&
                                 node.key->op == Op::row_id && node.key->number == box_.row;
          return is_shadow && plan_.rows.insert(node.row).second && skip();
        },
        [&](const If& node) {
          // A sweep starts a sum of 32-bit terms from 0, so it cannot overflow.
          const bool guards_sum = node.condition->op == Op::add_overflows && node.otherwise.empty() &&
                                  is_sum(node.condition->operands[0]) && term_of(node.condition->operands[1]);
          return guards_sum ? skip()
                            : accepts(node.condition) && accepts(node.then) && accepts(node.otherwise);
        },
        [&](const Assign& node) { return add_term(node); }, [](const auto&) { return false; });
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
    return narrow->kind <= Kind::int32 && value->kind != Kind::uint64 ? convert(narrow, Kind::int32)
                                                                      : nullptr;
  }

  bool add_term(const Assign& node) {
    const Expr& value = resolved(node.value);
    const auto assigns_it = [&](const auto& entry) { return entry.first->variable == node.variable; };
    if (value->op != Op::add || size_of(value->kind) != 8 || !is_sum(value->operands[0]) ||
        resolved(value->operands[0])->number != node.variable ||
        std::any_of(plan_.terms.begin(), plan_.terms.end(), assigns_it)) {
      return false;
    }
    const Expr& added = value->operands[1];
    const bool counts = is_constant(added) && added->kind == Kind::int64 && added->number == 1;
    const Expr& term = plan_.terms[&node] = counts ? nullptr : term_of(added);
    return counts || (term && accepts(term));
  }

  const Program& program_;
  const BoxRows& box_;
  TableIndex index_;
  const TableInfo& table_;
  SweepPlan plan_;
  /// The table's columns that the system stores to.
  std::set<ColumnIndex> stored_;
  std::set<RowId> may_miss_;
  std::set<VariableId> sums_;
  /// Variables of eight bytes, which only stand for the parts of a sum.
  std::map<VariableId, Expr> wide_;
};

}  // namespace

std::size_t SweepPlan::carried() const {
  return std::count_if(inputs.begin(), inputs.end(), [](const Input& input) { return !input.axis; });
}

std::vector<SweepPlan> plan_sweeps(const Catalog& catalog, const Program& program) {
  std::vector<SweepPlan> plans;
  const Loop* driver = program.body.empty() ? nullptr : std::get_if<Loop>(&program.body.back().node);
  if (driver == nullptr || !driver->drives || !std::holds_alternative<Chunks>(driver->source)) return plans;
  for_each_statement(driver->body, [&](const Statement& statement) {
    const auto* loop = std::get_if<Loop>(&statement.node);
    if (loop == nullptr || !std::holds_alternative<BoxRows>(loop->source)) return;
    if (std::optional<SweepPlan> plan = SweepAnalysis(catalog, program, *loop).plan())
      plans.push_back(std::move(*plan));
  });
  return plans;
}

bool may_go_by_cell(const Catalog& catalog, const Program& program, const SweepPlan& sweep) {
  const Loop& driver = std::get<Loop>(program.body.back().node);
  const std::vector<RowId>& driven = std::get<Chunks>(driver.source).rows;
  const Row& own = program.rows[driven[0]];
  const Row& searched = program.rows[std::get<BoxRows>(sweep.loop->source).row];
  bool is_free = driven.size() == 1 && own.source == searched.source &&
                 own.including_disabled == searched.including_disabled;
  std::set<VariableId> variables;
  std::set<LabelId> labels;
  std::set<ColumnIndex> stored;
  std::set<ColumnIndex> read_elsewhere;
  const auto note_read = [&](const Node& node) {
    const Row* row = node.op == Op::load && node.number != driven[0] ? &program.rows[node.number] : nullptr;
    if (row != nullptr && row->of == Row::Of::table && row->source == own.source)
      read_elsewhere.insert(node.cell.column);
  };
  for_each_statement(driver.body, [&](const Statement& statement) {
    for_each_expr(statement, [&](const Expr& expr) { for_each_node(expr, note_read); });
    is_free &= match(
        statement.node, [&](const Declare& node) { return variables.insert(node.variable), true; },
        [&](const Assign& node) { return variables.contains(node.variable); },
        [&](const Section& node) { return labels.insert(node.label), true; },
        [&](const Leave& node) { return labels.contains(node.label); }, [](const If&) { return true; },
        [](const Find&) { return true; },
        [](const Loop& node) { return std::holds_alternative<BoxRows>(node.source); },
        [&](const Store& node) {
          return stored.insert(node.cell.column),
                 node.row == driven[0] && !is_guarded(catalog, own, node.cell);
        },
        [](const auto&) { return false; });
  });
  return is_free && std::none_of(stored.begin(), stored.end(),
                                 [&](ColumnIndex column) { return read_elsewhere.contains(column); });
}

}  // namespace tidepool::loop
