// Builds an effect summary in one walk over a block.
#include "src/compiler/passes/summary.h"

#include <algorithm>

#include "src/base/hierarchy.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

class Summariser {
 public:
  Summariser(const Catalog& catalog, const Program& program, const Block& block, std::vector<RowId> rows)
      : catalog_(catalog), program_(program), block_(block), loop_rows_(std::move(rows)) {
    std::erase_if(loop_rows_,
                  [&](RowId row) { return !is_of_table(row) || table_of(row).kind == TableKind::event; });
    summary_.own_rows.insert(loop_rows_.begin(), loop_rows_.end());
  }

  Summary run() && {
    for_each_node(block_, [&](const Node& node) {
      if (node.op == Op::variable) ++summary_.variable_reads[static_cast<VariableId>(node.number)];
    });
    walk(block_);
    return std::move(summary_);
  }

 private:
  using Does = Action::Kind;

  bool is_of_table(RowId row) const { return program_.rows[row].of == Row::Of::table; }
  const TableInfo& table_of(RowId row) const { return catalog_.tables[program_.rows[row].source]; }
  void add(Does kind, std::uint32_t number = 0) {
    summary_.actions.push_back({.kind = kind, .number = number});
  }

  CellAccess access(RowId row, const Cell& cell) const {
    const Owner owner = summary_.own_rows.contains(row)              ? Owner::own
                        : summary_.parent_rows.contains(row)         ? Owner::parent
                        : table_of(row).kind == TableKind::singleton ? Owner::singleton
                                                                     : Owner::other;
    return {row, owner, program_.rows[row].source, cell};
  }

  void walk(const Block& block) {
    for (const Statement& statement : block) {
      if (const std::optional<VariableId> variable = declared_variable(statement)) locals_.insert(*variable);
      std::visit([&](const auto& node) { this->note(node); }, statement.node);
      if (const auto* loop = std::get_if<Loop>(&statement.node))
        summary_.actions.back().drives = loop->drives && &block == &block_;
      for_each_expr(statement, [&](const Expr& expr) {
        for_each_node(expr, [&](const Node& node) { note_read(node); });
      });
      if (!std::holds_alternative<Declare>(statement.node) && !std::holds_alternative<Store>(statement.node))
        fresh_.clear();
      for_each_inner_block(statement, [&](const Block& inner) { walk(inner); });
    }
    fresh_.clear();
  }

  void note_read(const Node& node) {
    if (node.op == Op::changed || node.op == Op::added) add(Does::watch_changes);
    if (node.op != Op::load || !is_of_table(static_cast<RowId>(node.number))) return;
    const CellAccess& load = summary_.loads.emplace_back(access(static_cast<RowId>(node.number), node.cell));
    if (load.owner != Owner::own) summary_.loaded_elsewhere.insert(load.column());
  }

  void note(const Declare& node) {
    if (program_.variables[node.variable].is_mutable) return;
    values_[node.variable] = node.value;
    fresh_[node.variable] = summary_.stores.size();
  }

  void note(const Assign& node) {
    if (locals_.contains(node.variable)) return;
    summary_.carried.insert(node.variable);
    add(Does::carry, node.variable);
  }

  void note(const Store& node) {
    if (!is_of_table(node.row)) return change_buffer(node.row);
    CellAccess store = access(node.row, node.cell);
    store.is_guarded = is_guarded(catalog_, program_.rows[node.row], node.cell);
    store.adds = store.owner == Owner::singleton && !node.cell.extra && adds_to(node.value, store);
    summary_.stored.insert(store.column());
    if (store.owner != Owner::own) summary_.stored_elsewhere.insert(store.column());
    if (const std::optional<ColumnIndex> derived =
            detail::column_stored_with(table_of(node.row), node.cell.column)) {
      summary_.stored.insert({store.table, *derived});
      summary_.stored_elsewhere.insert({store.table, *derived});
    }
    summary_.actions.push_back({Does::store, node.row, static_cast<std::uint32_t>(summary_.stores.size())});
    summary_.stores.push_back(std::move(store));
  }

  // Whether `value` is the stored cell plus or minus other terms, and is used for nothing else.
  bool adds_to(const Expr& value, const CellAccess& store) const {
    if (!is_integer(value->kind) || size_of(value->kind) < size_of(kind_of(store.cell.type))) return false;
    const auto number = static_cast<std::uint32_t>(value->number);
    switch (value->op) {
      case Op::load:
        return is_of_table(number) && !value->cell.extra && access(number, value->cell).is_same_cell(store);
      case Op::variable:
        return is_fresh(number, store) && summary_.variable_reads.at(number) == 1 &&
               adds_to(values_.at(number), store);
      case Op::add: return adds_to(value->operands[0], store) || adds_to(value->operands[1], store);
      case Op::subtract:
      case Op::convert: return adds_to(value->operands[0], store);
      default: return false;
    }
  }

  // Whether only declarations and stores to other cells lie between the variable's declaration and `store`.
  bool is_fresh(VariableId variable, const CellAccess& store) const {
    const auto declared = fresh_.find(variable);
    return declared != fresh_.end() &&
           std::none_of(summary_.stores.begin() + static_cast<std::ptrdiff_t>(declared->second),
                        summary_.stores.end(),
                        [&](const CellAccess& other) { return other.is_same_cell(store); });
  }

  const Node& through_variables(const Expr& expr) const {
    const auto value =
        expr->op == Op::variable ? values_.find(static_cast<VariableId>(expr->number)) : values_.end();
    return value != values_.end() ? through_variables(value->second) : *expr;
  }

  bool is_parent_handle(const Node& key) const {
    const auto holder = static_cast<RowId>(key.number);
    if (key.op != Op::load || std::count(loop_rows_.begin(), loop_rows_.end(), holder) == 0) return false;
    const std::optional<HierarchyInfo>& hierarchy = table_of(holder).hierarchy;
    return hierarchy && hierarchy->parent == key.cell.column;
  }

  void note(const Find& node) {
    summary_.found_rows.insert(node.row);
    summary_.actions.push_back({node.by == Find::By::position ? Does::find_position : Does::find, node.row});
    if (!is_of_table(node.row) || table_of(node.row).kind != TableKind::ephemeral) return;
    const Node& key = through_variables(node.key);
    if (key.op == Op::row_id && summary_.own_rows.contains(static_cast<RowId>(key.number)))
      summary_.own_rows.insert(node.row);
    if (node.by == Find::By::handle && is_parent_handle(key)) summary_.parent_rows.insert(node.row);
  }

  void note(const Loop& node) {
    summary_.actions.push_back(match(
        node.source, [](const Counter&) { return Action{Does::count}; },
        [](const Chunks& source) {
          return Action{Does::scan, source.rows[0]};
        },
        [](const IndexRows& source) {
          return Action{Does::probe_index, source.row, source.index};
        },
        [](const BoxRows& source) {
          return Action{Does::search_grid, source.row, source.grid, false, source.is_frozen};
        },
        [](const auto& source) {
          return Action{Does::scan, source.row};
        }));
  }

  void change_buffer(RowId row) {
    summary_.changed_buffers.insert(program_.rows[row].source);
    add(Does::change_buffer, program_.rows[row].source);
  }

  void note(const Reset& node) {
    summary_.reset_buffers.insert(node.buffer);
    note(Sort{node.buffer});
  }
  void note(const Sort& node) {
    summary_.changed_buffers.insert(node.buffer);
    add(Does::reset_buffer, node.buffer);
  }
  void note(const Append& node) { change_buffer(node.row); }
  void note(const FindOrAppend& node) { change_buffer(node.row); }
  void note(const Admit& node) { change_buffer(node.first); }

  void note(const Section& node) { summary_.labels.insert(node.label); }
  void note(const Leave& node) {
    if (!summary_.labels.contains(node.label)) add(Does::exit);
  }
  void note(const Effect& node) {
    add(catalog_.tables[node.table].kind == TableKind::persistent ? Does::save : Does::record, node.table);
  }
  // Stirring a word goes with a store or a row of that word, and limits the loop no further.
  void note(const Touch& node) {
    if (node.watcher != Touch::Watcher::quiet_words)
      add(node.watcher == Touch::Watcher::changes ? Does::mark_changed : Does::touch_grid, node.table);
  }
  static void note(const If& /*node*/) {}
  void note(const Fail& /*node*/) { add(Does::fail); }
  void note(const MakeText& /*node*/) { add(Does::make_text); }
  void note(const ReleaseText& /*node*/) { add(Does::release_text); }
  void note(const SkipGroup& /*node*/) { add(Does::skip_group); }
  void note(const RefreshGrid& /*node*/) { add(Does::refresh_grid); }
  void note(const WatchDisabled& /*node*/) { add(Does::watch_changes); }
  void note(const Call& /*node*/) { add(Does::call); }
  void note(const CopyColumn& node) { note(Reset{node.buffer}); }
  void note(const Gather& node) { note(Reset{node.buffer}); }
  void note(const Tell& /*node*/) { add(Does::call); }
  void note(const Yield& /*node*/) { add(Does::yield); }
  void note(const Mark& /*node*/) { add(Does::meter); }

  const Catalog& catalog_;
  const Program& program_;
  const Block& block_;
  std::vector<RowId> loop_rows_;
  Summary summary_;
  std::set<VariableId> locals_;
  /// Of the variables that never change.
  std::map<VariableId, Expr> values_;
  /// Those of them that were declared in the present run of declarations and stores, each with how many
  /// stores came before it.
  std::map<VariableId, std::size_t> fresh_;
};

}  // namespace

bool Summary::does(Action::Kind kind) const {
  return std::any_of(actions.begin(), actions.end(),
                     [&](const Action& action) { return action.kind == kind; });
}

bool Summary::can_fault() const {
  return does(Action::Kind::fail) || does(Action::Kind::make_text) ||
         std::any_of(stores.begin(), stores.end(), [](const CellAccess& store) { return store.is_guarded; });
}

bool Summary::is_plain_own_store(const Action& action) const {
  return action.kind == Action::Kind::store && stores[action.number].owner == Owner::own &&
         !stores[action.number].is_guarded;
}

std::optional<TableColumn> Summary::store_seen_by_others() const {
  for (const TableColumn& column : loaded_elsewhere) {
    const auto stores_it = [&](const Action& action) {
      return is_plain_own_store(action) && stores[action.number].column() == column;
    };
    if (std::any_of(actions.begin(), actions.end(), stores_it)) return column;
  }
  return std::nullopt;
}

Summary summarise(const Catalog& catalog, const Program& program, const Loop& loop) {
  return Summariser(catalog, program, loop.body, rows_of(loop)).run();
}

Summary summarise(const Catalog& catalog, const Program& program) {
  const Loop* driver = driver_of(program);
  const bool scans_chunks = driver != nullptr && std::holds_alternative<Chunks>(driver->source);
  return Summariser(catalog, program, program.body, scans_chunks ? rows_of(*driver) : std::vector<RowId>())
      .run();
}

}  // namespace tidepool::loop
