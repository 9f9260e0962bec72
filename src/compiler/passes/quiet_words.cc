// The pass `quiet_words`: a system that looks through a table for a few rows to act on passes over the words
// in which its filter cannot have a new answer. See detail/quiet_words.h.
#include "tidepool/detail/quiet_words.h"

#include <algorithm>

#include "src/compiler/ir/op_traits.h"
#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/passes.h"
#include "src/compiler/passes/summary.h"

namespace tidepool::loop {
namespace {

// The leading filters of a system's driver, for as long as they depend on nothing but one row's cells.
class RowFilters {
 public:
  RowFilters(const Catalog& catalog, Program& program) : catalog_(catalog), program_(program) {
    Loop* driver = driver_of(program);
    if (driver == nullptr || !std::holds_alternative<Chunks>(driver->source)) return;
    const Summary turn = summarise(catalog, program, *driver);
    // A body with no effect may well be for most rows, and is better left on vectors.
    if (turn.does(Action::Kind::exit) || !(turn.does(Action::Kind::record) || turn.does(Action::Kind::call)))
      return;
    scanned_ = rows_of(*driver);
    for (Block* block = &driver->body; (block = enter(*block)) != nullptr;) rest = block;
    if (!row) rest = nullptr;
  }

  TableIndex table() const { return program_.rows[*row].source; }

  /// What the filters guard. Null if there are none.
  Block* rest = nullptr;
  std::optional<RowId> row;
  std::set<ColumnIndex> columns;

 private:
  Block* enter(Block& block) {
    If* filter = block.empty() ? nullptr : std::get_if<If>(&block.back().node);
    if (filter == nullptr || !filter->otherwise.empty()) return nullptr;
    const auto before = std::pair(row, columns);
    const bool is_taken = std::all_of(block.begin(), block.end() - 1, [&](const Statement& statement) {
      const auto* declare = std::get_if<Declare>(&statement.node);
      return declare != nullptr && take(declare->value) && variables_.insert(declare->variable).second;
    });
    if (is_taken && take(filter->condition)) return &filter->then;
    std::tie(row, columns) = before;
    return nullptr;
  }

  bool take(const Expr& expr) {
    bool is_taken = true;
    for_each_node(expr, [&](const Node& node) { is_taken = is_taken && take(node); });
    return is_taken;
  }

  bool take(const Node& node) {
    const auto number = static_cast<std::uint32_t>(node.number);
    if (node.op == Op::variable) return variables_.contains(number);
    if (node.op != Op::load)
      return node.op == Op::constant || (operand_count(node.op) != 0 && node.op != Op::is_member);
    if (std::ranges::count(scanned_, number) == 0 || row.value_or(number) != number) return false;
    row = number;
    columns.insert(node.cell.column);
    // The engine writes guarded cells itself.
    return !node.cell.extra && catalog_.tables[table()].layout == Layout::aligned &&
           !is_guarded(catalog_, program_.rows[number], node.cell);
  }

  const Catalog& catalog_;
  const Program& program_;
  std::vector<RowId> scanned_;
  std::set<VariableId> variables_;
};

}  // namespace

void choose_quiet_filters(const Catalog& catalog, std::span<Program* const> systems) {
  // A column that a scan rewrites would never be quiet, and to stir each row would take that scan off
  // vectors.
  std::map<TableColumn, std::set<const Program*>> rewriters;
  for (const Program* system : systems) {
    for (const CellAccess& store : summarise(catalog, *system).stores) {
      if (store.owner == Owner::own) rewriters[store.column()].insert(system);
    }
  }
  std::map<TableIndex, std::uint32_t> counts;
  std::set<TableColumn> filtered;
  for (Program* system : systems) {
    const RowFilters filters(catalog, *system);
    const auto is_rewritten = [&](ColumnIndex column) {
      const std::set<const Program*>& writers = rewriters[{filters.table(), column}];
      return writers.size() > writers.count(system);
    };
    if (filters.rest == nullptr || std::ranges::any_of(filters.columns, is_rewritten) ||
        counts[filters.table()] == detail::kMostQuietFilters)
      continue;
    system->quiet_filter = counts[filters.table()]++;
    for (const ColumnIndex column : filters.columns) filtered.insert({filters.table(), column});
  }
  for (Program* system : systems) {
    for (const CellAccess& store : summarise(catalog, *system).stores) {
      if (filtered.contains(store.column()))
        system->filtered_columns.push_back({store.table, store.cell.column});
    }
  }
}

void skip_quiet_words(const Catalog& catalog, Program& program) {
  if (!program.quiet_filter) return;
  const RowFilters filters(catalog, program);
  if (filters.rest == nullptr) return;
  Loop& driver = *driver_of(program);
  auto& scan = std::get<Chunks>(driver.source);
  // Each row that passes must reach the start of the rest, and must have been tested by nothing else.
  const If* next = filters.rest->empty() ? nullptr : std::get_if<If>(&filters.rest->back().node);
  if (scan.mark || scan.in_runs || scan.cell_order || (next != nullptr && next->is_vector_filter) ||
      (driver.vectors &&
       (driver.vectors->form == Vectors::Form::whole || !driver.vectors->pre_filters.empty())))
    return;
  scan.quiet_filter = {*filters.row, *program.quiet_filter};
  filters.rest->insert(filters.rest->begin(),
                       {Touch{filters.table(), Touch::Watcher::quiet_words, filters.row}});
  if (std::ranges::count(program.sharing.stirred, filters.table()) == 0)
    program.sharing.stirred.push_back(filters.table());
}

}  // namespace tidepool::loop
