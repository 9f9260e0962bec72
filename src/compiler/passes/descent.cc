// The safety analysis for walking a hierarchy in id order.
#include "src/compiler/passes/descent.h"

#include <map>

#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

bool is_value_of(const Expr& expr, VariableId variable) {
  if (expr->op == Op::convert) return is_value_of(expr->operands[0], variable);
  return expr->op == Op::variable && static_cast<VariableId>(expr->number) == variable;
}

// In either order a node comes after its parent, so it makes no difference to one that sees no other's
// stores.
class DescentAnalysis {
 public:
  DescentAnalysis(const Catalog& catalog, const Program& program, Descent descent, VariableId depth)
      : catalog_(catalog),
        program_(program),
        descent_(std::move(descent)),
        depth_(depth),
        own_({descent_.node}) {}

  std::optional<Descent> plan() && {
    for_each_statement(descent_.level->body, [&](const Statement& statement) {
      is_safe_ &= check(statement);
      for_each_expr(statement,
                    [&](const Expr& expr) { for_each_node(expr, [&](const Node& node) { note(node); }); });
    });
    for (const auto& column : stored_) is_safe_ &= !read_elsewhere_.contains(column);
    return is_safe_ ? std::optional(std::move(descent_)) : std::nullopt;
  }

 private:
  TableIndex table_of(RowId row) const { return program_.rows[row].source; }
  bool is_ephemeral(RowId row) const {
    return program_.rows[row].of == Row::Of::table &&
           catalog_.tables[table_of(row)].kind == TableKind::ephemeral;
  }

  bool check(const Statement& statement) {
    return match(
        statement.node,
        [&](const Declare& node) {
          locals_[node.variable] = program_.variables[node.variable].is_mutable ? Expr() : node.value;
          return true;
        },
        [&](const Assign& node) { return locals_.contains(node.variable); },
        [&](const Store& node) {
          stored_.insert({table_of(node.row), node.cell.column});
          return own_.contains(node.row) && !is_guarded(catalog_, program_.rows[node.row], node.cell);
        },
        [&](const Find& node) {
          if (is_ephemeral(node.row)) place(node);
          return program_.rows[node.row].of == Row::Of::table;
        },
        [](const If&) { return true; }, [](const auto&) { return false; });
  }

  void place(const Find& find) {
    Expr key = find.key;
    while (key->op == Op::variable) {
      const auto local = locals_.find(static_cast<VariableId>(key->number));
      if (local == locals_.end() || !local->second) return;
      key = local->second;
    }
    const auto holder = static_cast<RowId>(key->number);
    if (find.by == Find::By::id && key->op == Op::row_id && own_.contains(holder)) own_.insert(find.row);
    if (find.by != Find::By::handle || key->op != Op::load || holder != descent_.node ||
        key->cell.column != catalog_.tables[table_of(holder)].hierarchy->parent) {
      return;
    }
    above_.insert(find.row);
    if (table_of(find.row) == table_of(holder)) descent_.parents.insert(find.row);
  }

  void note(const Node& node) {
    const auto number = static_cast<std::uint32_t>(node.number);
    is_safe_ &= node.op != Op::variable || number != depth_;
    if (node.op == Op::load && is_ephemeral(number) && !own_.contains(number) && !above_.contains(number))
      read_elsewhere_.insert({table_of(number), node.cell.column});
  }

  const Catalog& catalog_;
  const Program& program_;
  Descent descent_;
  VariableId depth_;
  bool is_safe_ = true;
  /// The rows that have the node's id, and its parent's.
  std::set<RowId> own_;
  std::set<RowId> above_;
  /// With their values, unless those change.
  std::map<VariableId, Expr> locals_;
  std::set<std::pair<TableIndex, ColumnIndex>> stored_;
  std::set<std::pair<TableIndex, ColumnIndex>> read_elsewhere_;
};

}  // namespace

std::optional<Descent> plan_descent(const Catalog& catalog, const Program& program, const Loop& depths) {
  const auto* counter = std::get_if<Counter>(&depths.source);
  const auto* level = depths.body.size() == 1 ? std::get_if<Loop>(&depths.body[0].node) : nullptr;
  const auto* rows = level != nullptr && level->drives ? std::get_if<IndexRows>(&level->source) : nullptr;
  if (counter == nullptr || rows == nullptr || program.rows[rows->row].including_disabled)
    return std::nullopt;
  const TableInfo& table = catalog.tables[program.rows[rows->row].source];
  if (!table.hierarchy || table.layout != Layout::aligned) return std::nullopt;
  const IndexInfo& index = table.indexes[rows->index];
  const bool walks_every_depth = index.columns[0] == table.hierarchy->depth &&
                                 counter->count->op == Op::constant &&
                                 static_cast<std::uint64_t>(counter->count->number) == index.buckets &&
                                 is_value_of(rows->equal[0], counter->variable);
  if (!walks_every_depth) return std::nullopt;
  return DescentAnalysis(catalog, program, {level, rows->row}, counter->variable).plan();
}

}  // namespace tidepool::loop
