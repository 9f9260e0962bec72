// The safety analysis for vector loops.
#include "src/lower/vectors.h"

#include <algorithm>
#include <set>

#include "src/core/overloaded.h"

namespace tidepool::loop {
namespace {

// An obstacle to vectors, or empty.
using Obstacle = std::string;

class Analysis {
 public:
  Analysis(const Catalog& catalog, const Program& program, const Loop& loop)
      : catalog_(catalog), program_(program), loop_(loop), rows_(std::get<Chunks>(loop.source).rows) {
    for_each_statement(loop.body, [&](const Statement& statement) {
      if (const auto* assign = std::get_if<Assign>(&statement.node)) assigned_.insert(assign->variable);
      if (const auto* store = std::get_if<Store>(&statement.node)) note(*store);
    });
  }

  VectorPlan plan() {
    for (const RowId row : rows_) {
      if (catalog_.tables[program_.rows[row].source].layout != Layout::aligned) {
        return {.reason = "its rows are packed or external"};
      }
    }
    VectorPlan result{.reason = check(loop_.body)};
    if (result.reason.empty()) return {.form = VectorPlan::Form::whole, .lane_bytes = lane_bytes_};
    locals_.clear();
    lane_bytes_ = 4;
    take_filters(loop_.body, result);
    return result;
  }

 private:
  bool is_own(RowId row) const { return std::find(rows_.begin(), rows_.end(), row) != rows_.end(); }

  void note(const Store& store) {
    const Row& row = program_.rows[store.row];
    if (row.of != Row::Of::table) return;
    if (!is_own(store.row)) stored_elsewhere_.insert({row.source, store.cell.column});
    const std::optional<HierarchyInfo>& hierarchy = catalog_.tables[row.source].hierarchy;
    if (hierarchy && hierarchy->parent == store.cell.column)
      stored_elsewhere_.insert({row.source, hierarchy->depth});
  }

  Obstacle check(const Node& node) {
    const auto number = static_cast<std::uint32_t>(node.number);
    if (node.kind == Kind::text) return "it handles text";
    lane_bytes_ = std::max(lane_bytes_, size_of(node.kind));
    if (node.op == Op::row_handle || node.op == Op::found) return "it takes a row's handle";
    if (node.op == Op::variable && assigned_.contains(number) && !locals_.contains(number)) {
      return "it carries a value from row to row";
    }
    if (node.op != Op::load) return {};
    const Row& row = program_.rows[number];
    if (node.cell.extra) return "it picks an array element at run time";
    if (row.of == Row::Of::table && stored_elsewhere_.contains({row.source, node.cell.column})) {
      return "a row reads what an earlier one stored";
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

  Obstacle check(const Statement& statement) {
    return match(
        statement.node,
        [&](const Declare& node) {
          locals_.insert(node.variable);
          return check(node.value);
        },
        [&](const Assign& node) {
          return locals_.contains(node.variable) ? check(node.value) : "it carries a value from row to row";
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

  const Catalog& catalog_;
  const Program& program_;
  const Loop& loop_;
  const std::vector<RowId>& rows_;
  std::set<VariableId> assigned_;
  std::set<VariableId> locals_;
  /// Columns that the body stores to other than in the loop's own rows.
  std::set<std::pair<TableIndex, ColumnIndex>> stored_elsewhere_;
  std::uint32_t lane_bytes_ = 4;
};

const Loop* chunk_loop(const Statement& statement) {
  const auto* loop = std::get_if<Loop>(&statement.node);
  return loop != nullptr && std::holds_alternative<Chunks>(loop->source) ? loop : nullptr;
}

}  // namespace

VectorPlan plan_vectors(const Catalog& catalog, const Program& program, const Loop& loop) {
  if (loop.body.empty()) return {.reason = "it does nothing"};
  return Analysis(catalog, program, loop).plan();
}

bool uses_vectors(const Catalog& catalog, const Program& program) {
  bool uses = false;
  for_each_statement(program.body, [&](const Statement& statement) {
    const Loop* loop = chunk_loop(statement);
    uses =
        uses || (loop != nullptr && plan_vectors(catalog, program, *loop).form != VectorPlan::Form::scalar);
  });
  return uses;
}

std::string describe_vectors(const Catalog& catalog, const Program& program) {
  for (const Statement& statement : program.body) {
    const Loop* loop = chunk_loop(statement);
    if (loop == nullptr || !loop->drives) continue;
    const VectorPlan plan = plan_vectors(catalog, program, *loop);
    if (plan.form == VectorPlan::Form::whole) return "vectorised";
    return (plan.form == VectorPlan::Form::filters ? "filter vectorised, the rest scalar: " : "scalar: ") +
           plan.reason;
  }
  return "scalar: it does not scan chunks";
}

}  // namespace tidepool::loop
