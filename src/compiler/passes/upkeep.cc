// The passes `upkeep` and `hoist_touches`, which keep grids and change tracking right.
//
// `upkeep` adds a Touch before each store to a watched column, and a RefreshGrid for each grid that is
// searched frozen. `hoist_touches` then replaces those for a driver's own rows by one ahead of the loop, so
// that the loop can still run on vectors.
#include <algorithm>
#include <set>
#include <utility>

#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/summary.h"
#include "tidepool/detail/table.h"

namespace tidepool::loop {
namespace {

// Two touches with one key say the same.
using TouchKey = std::pair<std::optional<RowId>, bool>;
TouchKey key_of(const Touch& touch) { return {touch.row, touch.marks}; }

std::vector<Touch> touches_for(const Catalog& catalog, const Program& program, const Store& store) {
  std::vector<Touch> touches;
  const Row& row = program.rows[store.row];
  if (row.of != Row::Of::table) return touches;
  const TableInfo& table = catalog.tables[row.source];
  if (detail::is_coordinate(table, store.cell.column)) touches.push_back({row.source, false, store.row});
  if (table.removals) touches.push_back({row.source, true, store.row});
  return touches;
}

void add_touches(const Catalog& catalog, const Program& program, Block& block) {
  // A run of stores to one row needs one touch.
  std::set<TouchKey> just_made;
  for (Statement& statement : std::exchange(block, {})) {
    edit_each_inner_block(statement, [&](Block& inner) { add_touches(catalog, program, inner); });
    if (const auto* store = std::get_if<Store>(&statement.node)) {
      for (const Touch& touch : touches_for(catalog, program, *store)) {
        if (just_made.insert(key_of(touch)).second) block.push_back({touch});
      }
    } else {
      just_made.clear();
    }
    block.push_back(std::move(statement));
  }
}

void erase_touches(Block& block, const std::set<TouchKey>& keys) {
  std::erase_if(block, [&](const Statement& statement) {
    const auto* touch = std::get_if<Touch>(&statement.node);
    return touch != nullptr && keys.contains(key_of(*touch));
  });
  for (Statement& statement : block)
    edit_each_inner_block(statement, [&](Block& inner) { erase_touches(inner, keys); });
}

// Takes from a driver the touches that can go ahead of it, and returns them. A grid may hear of rows that
// then do not move, unless a search in the loop would catch up early. A mark must be exact, so it goes ahead
// only of a store that every row makes.
Block take_touches(const Catalog& catalog, const Program& program, Loop& driver) {
  const std::vector<RowId> rows = rows_of(driver);
  std::vector<TableIndex> tables;
  for (const RowId row : rows) {
    if (program.rows[row].including_disabled) return {};
    tables.push_back(program.rows[row].source);
  }
  std::set<TableIndex> searched;
  for (const Action& action : summarise(catalog, program).actions) {
    if (action.kind == Action::Kind::search_grid && !action.is_frozen)
      searched.insert(program.rows[action.row].source);
  }
  Block ahead;
  std::set<TouchKey> taken;
  const auto take = [&](const Statement& statement, bool marks) {
    const auto* touch = std::get_if<Touch>(&statement.node);
    if (touch == nullptr || touch->marks != marks || std::count(rows.begin(), rows.end(), touch->row) == 0)
      return;
    if ((marks || !searched.contains(touch->table)) && taken.insert(key_of(*touch)).second)
      ahead.push_back({Touch{.table = touch->table, .marks = marks, .drivers = tables}});
  };
  for_each_statement(driver.body, [&](const Statement& statement) { take(statement, false); });
  if (!summarise(catalog, program, driver).does(Action::Kind::exit)) {
    for (const Statement& statement : driver.body) take(statement, true);
  }
  erase_touches(driver.body, taken);
  return ahead;
}

void hoist_within(const Catalog& catalog, const Program& program, Block& block) {
  for (auto statement = block.begin(); statement != block.end(); ++statement) {
    auto* loop = std::get_if<Loop>(&statement->node);
    if (loop != nullptr && loop->drives && std::holds_alternative<Chunks>(loop->source)) {
      const Block ahead = take_touches(catalog, program, *loop);
      statement = block.insert(statement, ahead.begin(), ahead.end()) + std::ssize(ahead);
    } else {
      edit_each_inner_block(*statement, [&](Block& inner) { hoist_within(catalog, program, inner); });
    }
  }
}

}  // namespace

void add_upkeep(const Catalog& catalog, Program& program) {
  std::set<std::pair<TableIndex, std::uint32_t>> frozen;
  for (const Action& action : summarise(catalog, program).actions) {
    if (action.is_frozen) frozen.emplace(program.rows[action.row].source, action.number);
  }
  add_touches(catalog, program, program.body);
  for (const auto& [table, grid] : frozen)
    program.body.insert(program.body.begin(), {RefreshGrid{table, grid}});
}

void hoist_touches(const Catalog& catalog, Program& program) { hoist_within(catalog, program, program.body); }

}  // namespace tidepool::loop
