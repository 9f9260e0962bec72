// A masked store reads, blends and writes its cell, and a C++ compiler must read every cell again after it.
#include "src/compiler/passes/lane_cells.h"

#include <algorithm>

#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

class KeptCell {
 public:
  explicit KeptCell(const Store& store) : row_(store.row), cell_(store.cell) {}

  bool is(RowId row, const Cell& cell) const { return row == row_ && is_same_cell(cell, cell_); }

  // Two rows of one table may be the same row.
  bool has_alias(const Program& program, const Block& body) const {
    bool has = false;
    const auto note = [&](RowId row, const Cell& cell) {
      has |= row != row_ && program.rows[row].of == Row::Of::table &&
             program.rows[row].source == program.rows[row_].source && cell.column == cell_.column;
    };
    for (const Statement& statement : body) each_access(statement, note);
    return has;
  }

  // In the smallest block that has every access.
  void keep(Program& program, std::string name, Block& block) const {
    const auto uses = [&](const Statement& statement) { return accesses(statement) != 0; };
    const auto first = std::ranges::find_if(block, uses);
    if (auto* branch = std::get_if<If>(&first->node);
        branch != nullptr && std::ranges::count_if(block, uses) == 1) {
      for (Block* side : {&branch->then, &branch->otherwise}) {
        if (accesses(*side) == accesses(*first)) return keep(program, std::move(name), *side);
      }
    }
    const Expr loaded = load(row_, cell_);
    const VariableId id = add_variable(program, std::move(name), loaded->kind, true);
    const Expr value = leaf(Op::variable, loaded->kind, id);
    const auto position = first - block.begin();
    edit_each_statement(block, [&](Statement& statement) { rewrite(statement, value); });
    block.insert(block.begin() + position, {Declare{id, loaded}});
    block.push_back({Store{row_, cell_, value}});
  }

  std::size_t accesses(const Block& block) const {
    std::size_t count = 0;
    for (const Statement& statement : block) count += accesses(statement);
    return count;
  }

 private:
  template <class Visit>
  static void each_access(const Statement& statement, const Visit& visit) {
    if (const auto* store = std::get_if<Store>(&statement.node)) visit(store->row, store->cell);
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Node& node) {
        if (node.op == Op::load) visit(static_cast<RowId>(node.number), node.cell);
      });
    });
    for_each_inner_block(statement, [&](const Block& inner) {
      for (const Statement& item : inner) each_access(item, visit);
    });
  }

  std::size_t accesses(const Statement& statement) const {
    std::size_t count = 0;
    each_access(statement, [&](RowId row, const Cell& cell) { count += is(row, cell) ? 1 : 0; });
    return count;
  }

  void rewrite(Statement& statement, const Expr& value) const {
    const auto edit = [&](Expr& expr) {
      expr = replaced(expr, [&](const Node& node) {
        return node.op == Op::load && is(static_cast<RowId>(node.number), node.cell) ? value : nullptr;
      });
    };
    match(
        statement.node, [&](Declare& node) { edit(node.value); }, [&](Assign& node) { edit(node.value); },
        [&](Store& node) { edit(node.value); }, [&](If& node) { edit(node.condition); }, [](auto&) {});
    if (const auto* store = std::get_if<Store>(&statement.node);
        store != nullptr && is(store->row, store->cell))
      statement.node = Assign{static_cast<VariableId>(value->number), Expr(store->value)};
  }

  RowId row_;
  Cell cell_;
};

// A lookup keeps its key outside the body.
bool is_in_a_key(const KeptCell& cell, const Block& body) {
  bool is_in = false;
  for_each_statement(body, [&](const Statement& statement) {
    is_in |= std::holds_alternative<Find>(statement.node) && cell.accesses(Block{statement}) != 0;
  });
  return is_in;
}

}  // namespace

void keep_cells_in_variables(const Catalog& catalog, Program& program, Block& body) {
  std::vector<Store> stores;
  for_each_statement(body, [&](const Statement& statement) {
    if (const auto* store = std::get_if<Store>(&statement.node)) stores.push_back(*store);
  });
  for (auto store = stores.begin(); store != stores.end(); ++store) {
    const KeptCell cell(*store);
    const auto is_it = [&](const Store& other) { return cell.is(other.row, other.cell); };
    if (std::any_of(stores.begin(), store, is_it) || std::none_of(store + 1, stores.end(), is_it) ||
        cell.has_alias(program, body) || is_in_a_key(cell, body))
      continue;
    cell.keep(program, catalog.tables[program.rows[store->row].source].columns[store->cell.column].name,
              body);
  }
}

}  // namespace tidepool::loop
