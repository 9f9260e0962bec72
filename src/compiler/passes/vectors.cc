// The safety analysis for vector loops.
#include "src/compiler/passes/vectors.h"

#include <algorithm>
#include <set>

#include "src/compiler/passes/descent.h"
#include "src/compiler/passes/sweeps.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

std::size_t cells_of(const Screen& screen) {
  std::size_t cells = 0;
  for (const Screen::Probe& probe : screen.probes) cells += probe.cells.size();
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

// An obstacle to vectors, or empty.
using Obstacle = std::string;

class Analysis {
 public:
  Analysis(const Catalog& catalog, const Program& program, const Loop& loop)
      : catalog_(catalog), program_(program), loop_(loop), rows_(scanned_rows(catalog, program, loop)) {
    for_each_statement(loop.body, [&](const Statement& statement) {
      if (const auto* assign = std::get_if<Assign>(&statement.node)) assigned_.insert(assign->variable);
      if (const auto* store = std::get_if<Store>(&statement.node)) note(*store);
      if (const auto* append = std::get_if<Append>(&statement.node))
        grown_.insert(program.rows[append->row].source);
      if (const auto* reset = std::get_if<Reset>(&statement.node)) grown_.insert(reset->buffer);
    });
  }

  VectorPlan plan(bool only_filters) {
    if (rows_.empty()) return {.reason = "it is no scan of columns"};
    if (loop_.body.empty()) return {.reason = "it does nothing"};
    for (const RowId row : rows_) {
      if (catalog_.tables[program_.rows[row].source].layout != Layout::aligned) {
        return {.reason = "its rows are packed or external"};
      }
    }
    VectorPlan result{.reason = check(loop_.body)};
    if (result.reason.empty() && !only_filters)
      return {.form = VectorPlan::Form::whole, .reductions = reductions_, .lane_bytes = lane_bytes_};
    locals_.clear();
    lane_bytes_ = 4;
    result.rest = &loop_.body;
    take_filters(loop_.body, result);
    if (!only_filters && std::holds_alternative<Chunks>(loop_.source)) take_screen(result);
    return result;
  }

 private:
  bool is_own(RowId row) const { return std::find(rows_.begin(), rows_.end(), row) != rows_.end(); }

  void note(const Store& store) {
    const Row& row = program_.rows[store.row];
    if (row.of != Row::Of::table) return;
    stored_.insert({row.source, store.cell.column});
    if (!is_own(store.row)) stored_elsewhere_.insert({row.source, store.cell.column});
    const std::optional<HierarchyInfo>& hierarchy = catalog_.tables[row.source].hierarchy;
    if (hierarchy && hierarchy->parent == store.cell.column)
      stored_elsewhere_.insert({row.source, hierarchy->depth});
  }

  Obstacle check(const Node& node) {
    const auto number = static_cast<std::uint32_t>(node.number);
    if (node.op == Op::changed || node.op == Op::added) return "it watches for changes";
    if (node.kind == Kind::text) return "it handles text";
    lane_bytes_ = std::max(lane_bytes_, size_of(node.kind));
    if (node.op == Op::found && probe_of(number) != nullptr) return {};
    if (node.op == Op::row_handle || node.op == Op::found) return "it takes a row's handle";
    if (node.op == Op::variable && assigned_.contains(number) && !locals_.contains(number) &&
        !program_.variables[number].may_lag) {
      return "it carries a value from row to row";
    }
    if (node.op == Op::is_member && grown_.contains(number)) return "it carries a value from row to row";
    if (node.op != Op::load) return {};
    const Row& row = program_.rows[number];
    if (node.cell.extra) return "it picks an array element at run time";
    if (row.of == Row::Of::table && stored_elsewhere_.contains({row.source, node.cell.column})) {
      return "a row reads what an earlier one stored";
    }
    if (probe_of(number) != nullptr) {
      return stored_.contains({row.source, node.cell.column}) ? "a row reads what an earlier one stored" : "";
    }
    // Another row's cell is the same in every lane, but a vector would read it even where a test says not to.
    const bool always_there =
        row.of == Row::Of::arguments ||
        (row.of == Row::Of::table && catalog_.tables[row.source].kind == TableKind::singleton);
    return is_own(number) || always_there ? "" : "it reads a row of an outer loop";
  }

  Obstacle check(const Expr& expr) {
    Obstacle found;
    for_each_node(expr, [&](const Node& node) {
      if (found.empty()) found = check(node);
    });
    return found;
  }

  // Any other read of the variable is an obstacle of its own. A count needs no lanes of its width.
  Obstacle check_gathering(const Assign& assign) {
    const std::optional<Reduction> step = reduction_of(assign);
    const auto is_it = [&](const Reduction& other) { return other.variable == assign.variable; };
    if (!step || std::any_of(reductions_.begin(), reductions_.end(), is_it))
      return "it carries a value from row to row";
    reductions_.push_back(*step);
    return step->counts() ? "" : check(step->term);
  }

  Obstacle check(const Statement& statement) {
    return match(
        statement.node,
        [&](const Declare& node) {
          locals_.insert(node.variable);
          return check(node.value);
        },
        [&](const Assign& node) {
          return locals_.contains(node.variable) ? check(node.value) : check_gathering(node);
        },
        [&](const Store& node) -> Obstacle {
          if (!is_own(node.row)) return "it stores outside its own row";
          if (is_guarded(catalog_, program_.rows[node.row], node.cell))
            return "it stores to an indexed column";
          return node.cell.extra ? "it picks an array element at run time" : check(node.value);
        },
        [&](const If& node) {
          Obstacle found = check(node.condition);
          if (found.empty()) found = check(node.then);
          return found.empty() ? check(node.otherwise) : found;
        },
        [](const Fail&) -> Obstacle { return "it can fault"; },
        [](const Find&) -> Obstacle { return "it looks up other rows"; },
        [](const Effect&) -> Obstacle { return "it records effects or sends events"; },
        [](const Call&) -> Obstacle { return "it calls a command"; },
        [](const Touch& node) -> Obstacle {
          return node.marks ? "it marks only some rows as changed"
                            : "it tells a grid of each row that it moves";
        },
        [](const MakeText&) -> Obstacle { return "it handles text"; },
        [](const ReleaseText&) -> Obstacle { return "it handles text"; },
        [](const auto&) -> Obstacle { return "it loops over other rows"; });
  }

  Obstacle check(const Block& block) {
    for (const Statement& statement : block) {
      if (Obstacle found = check(statement); !found.empty()) return found;
    }
    return {};
  }

  // Takes `declarations; if (test) { ... }` for as long as the block has that form.
  void take_filters(const Block& block, VectorPlan& plan) {
    const auto* branch = block.empty() ? nullptr : std::get_if<If>(&block.back().node);
    if (branch == nullptr || !branch->otherwise.empty()) return;
    std::vector<const Declare*> declarations = plan.declarations;
    for (std::size_t i = 0; i + 1 < block.size(); ++i) {
      declarations.push_back(std::get_if<Declare>(&block[i].node));
      if (declarations.back() == nullptr || !check(block[i]).empty()) return;
    }
    if (!check(branch->condition).empty()) return;
    plan.form = VectorPlan::Form::filters;
    plan.declarations = std::move(declarations);
    plan.conditions.push_back(branch->condition);
    plan.rest = &branch->then;
    plan.lane_bytes = lane_bytes_;
    take_filters(branch->then, plan);
  }

  Screen::Probe* probe_of(RowId row) {
    const auto is_it = [&](const Screen::Probe& probe) { return probe.find->row == row; };
    const auto found = std::find_if(screen_.probes.begin(), screen_.probes.end(), is_it);
    return found != screen_.probes.end() ? &*found : nullptr;
  }

  bool can_gather(const Find& find) const {
    if (find.by != Find::By::handle || find.key->op != Op::load || find.key->cell.extra) return false;
    const auto holder = static_cast<RowId>(find.key->number);
    const Row& target = program_.rows[find.row];
    return is_own(holder) &&
           !stored_elsewhere_.contains({program_.rows[holder].source, find.key->cell.column}) &&
           !target.including_disabled && detail::has_stamps(catalog_.tables[target.source]);
  }

  // Where `block` may do something.
  Expr acts(const Block& block) {
    Expr any = boolean(false);
    for (const Statement& statement : block) {
      const auto* declare = std::get_if<Declare>(&statement.node);
      const auto* find = std::get_if<Find>(&statement.node);
      const auto* branch = std::get_if<If>(&statement.node);
      if (declare != nullptr && check(statement).empty()) {
        screen_.declarations.push_back(declare);
      } else if (find != nullptr && can_gather(*find)) {
        screen_.probes.push_back({find});
      } else if (branch != nullptr && check(branch->condition).empty()) {
        const Expr then = acts(branch->then);
        any = either(any, select(branch->condition, then, acts(branch->otherwise)));
      } else {
        return boolean(true);
      }
    }
    return any;
  }

  // Notes the cells that `expr` reads from probed rows, and the variables that it needs.
  void note_reads(const Expr& expr, std::set<VariableId>& needed) {
    for_each_node(expr, [&](const Node& node) {
      if (node.op == Op::variable) needed.insert(static_cast<VariableId>(node.number));
      Screen::Probe* probe = node.op == Op::load ? probe_of(static_cast<RowId>(node.number)) : nullptr;
      const auto is_it = [&](const Cell& cell) {
        return cell.column == node.cell.column && cell.offset == node.cell.offset;
      };
      if (probe != nullptr && std::none_of(probe->cells.begin(), probe->cells.end(), is_it))
        probe->cells.push_back(node.cell);
    });
  }

  // The screen for a test, with just the cells and declarations that it reads.
  Screen screen_for(Expr test) {
    for (Screen::Probe& probe : screen_.probes) probe.cells.clear();
    std::set<VariableId> needed;
    note_reads(test, needed);
    for (std::size_t i = screen_.declarations.size(); i-- > 0;) {
      if (needed.contains(screen_.declarations[i]->variable))
        note_reads(screen_.declarations[i]->value, needed);
    }
    Screen screen{screen_.probes, screen_.declarations, std::move(test)};
    std::erase_if(screen.declarations,
                  [&](const Declare* declare) { return !needed.contains(declare->variable); });
    return screen;
  }

  // A screen pays only if it tests a probed cell: nearly every handle finds its row. Each cell is a cache
  // miss, so a looser screen goes first if it needs fewer.
  void take_screen(VectorPlan& plan) {
    Screen exact = screen_for(acts(*plan.rest));
    if (cells_of(exact) == 0) return;
    Screen loose = screen_for(on_one_axis(exact.acts));
    if (cells_of(loose) != 0 && cells_of(loose) < cells_of(exact)) plan.screens.push_back(std::move(loose));
    plan.screens.push_back(std::move(exact));
    plan.form = VectorPlan::Form::filters;
    plan.lane_bytes = lane_bytes_;
  }

  const Catalog& catalog_;
  const Program& program_;
  const Loop& loop_;
  const std::vector<RowId> rows_;
  std::vector<Reduction> reductions_;
  std::set<VariableId> assigned_;
  std::set<VariableId> locals_;
  /// The buffers that the body changes.
  std::set<BufferId> grown_;
  /// Columns that the body stores to other than in the loop's own rows.
  std::set<std::pair<TableIndex, ColumnIndex>> stored_elsewhere_;
  std::set<std::pair<TableIndex, ColumnIndex>> stored_;
  Screen screen_;
  std::uint32_t lane_bytes_ = 4;
};

const Loop* chunk_loop(const Statement& statement) {
  const auto* loop = std::get_if<Loop>(&statement.node);
  return loop != nullptr && std::holds_alternative<Chunks>(loop->source) ? loop : nullptr;
}

}  // namespace

std::vector<RowId> scanned_rows(const Catalog& catalog, const Program& program, const Loop& loop) {
  if (const auto* chunks = std::get_if<Chunks>(&loop.source)) return chunks->rows;
  const auto* all = std::get_if<AllRows>(&loop.source);
  if (all == nullptr || program.rows[all->row].of != Row::Of::table) return {};
  const TableInfo& table = catalog.tables[program.rows[all->row].source];
  if (table.kind != TableKind::persistent || table.residency == Residency::disk) return {};
  return {all->row};
}

VectorPlan plan_vectors(const Catalog& catalog, const Program& program, const Loop& loop) {
  return Analysis(catalog, program, loop).plan(false);
}

VectorPlan plan_filters(const Catalog& catalog, const Program& program, const Loop& loop) {
  return Analysis(catalog, program, loop).plan(true);
}

bool uses_vectors(const Catalog& catalog, const Program& program) {
  return !describe_scans(catalog, program).empty() || !plan_sweeps(catalog, program).empty();
}

std::string describe_scans(const Catalog& catalog, const Program& program) {
  std::vector<std::string> phrases;
  for_each_statement(program.body, [&](const Statement& statement) {
    const auto* loop = std::get_if<Loop>(&statement.node);
    const std::vector<RowId> rows =
        loop != nullptr ? scanned_rows(catalog, program, *loop) : std::vector<RowId>();
    const VectorPlan::Form form =
        rows.empty() ? VectorPlan::Form::scalar : plan_vectors(catalog, program, *loop).form;
    if (form == VectorPlan::Form::scalar) return;
    std::string phrase = form == VectorPlan::Form::whole ? "the whole scan of " : "the filter of ";
    for (const RowId row : rows)
      phrase += (row != rows[0] ? " and " : "") + catalog.tables[program.rows[row].source].name;
    if (std::find(phrases.begin(), phrases.end(), phrase) == phrases.end()) phrases.push_back(phrase);
  });
  std::string text;
  for (const std::string& phrase : phrases) text += (text.empty() ? "vectorised: " : ", ") + phrase;
  return text;
}

std::string describe_vectors(const Catalog& catalog, const Program& program) {
  for (const Statement& statement : program.body) {
    if (const auto* depths = std::get_if<Loop>(&statement.node);
        depths != nullptr && plan_descent(catalog, program, *depths))
      return "scalar: it reads its parent's row, in one pass while parents have the lower ids";
    const Loop* loop = chunk_loop(statement);
    if (loop == nullptr || !loop->drives) continue;
    const VectorPlan plan = plan_vectors(catalog, program, *loop);
    if (plan.form == VectorPlan::Form::whole) return "vectorised";
    if (!plan_sweeps(catalog, program).empty()) return "sums over its grid vectorised, the rest scalar";
    if (!plan.screens.empty()) return "lookups and tests vectorised, the rest scalar";
    return (plan.form == VectorPlan::Form::filters ? "filter vectorised, the rest scalar: " : "scalar: ") +
           plan.reason;
  }
  return "scalar: it does not scan chunks";
}

}  // namespace tidepool::loop
