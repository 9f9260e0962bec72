// The passes `upkeep` and `hoist_touches`, which keep grids, change tracking and quiet words right.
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
using TouchKey = std::pair<std::optional<RowId>, Touch::Watcher>;
TouchKey key_of(const Touch& touch) { return {touch.row, touch.watcher}; }

std::vector<Touch> touches_for(const Catalog& catalog, const Program& program,
                               const std::set<RowId>& own_rows, const Store& store) {
  using enum Touch::Watcher;
  std::vector<Touch> touches;
  const Row& row = program.rows[store.row];
  if (row.of != Row::Of::table) return touches;
  const TableInfo& table = catalog.tables[row.source];
  if (detail::is_coordinate(table, store.cell.column)) touches.push_back({row.source, grids, store.row});
  if (table.removals) touches.push_back({row.source, changes, store.row});
  // Only the filter's own system stores to its driver's row, and then that row has passed.
  if (!own_rows.contains(store.row) &&
      std::ranges::count(program.filtered_columns, Access{row.source, store.cell.column}) != 0)
    touches.push_back({row.source, quiet_words, store.row});
  return touches;
}

void add_touches(const Catalog& catalog, Program& program, const std::set<RowId>& own_rows, Block& block) {
  // A run of stores to one row needs one touch.
  std::set<TouchKey> just_made;
  for (Statement& statement : std::exchange(block, {})) {
    edit_each_inner_block(statement, [&](Block& inner) { add_touches(catalog, program, own_rows, inner); });
    if (const auto* store = std::get_if<Store>(&statement.node)) {
      for (const Touch& touch : touches_for(catalog, program, own_rows, *store)) {
        std::vector<TableIndex>& stirred = program.sharing.stirred;
        if (touch.watcher == Touch::Watcher::quiet_words && std::ranges::count(stirred, touch.table) == 0)
          stirred.push_back(touch.table);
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
  const auto take = [&](const Statement& statement, Touch::Watcher watcher) {
    const auto* touch = std::get_if<Touch>(&statement.node);
    if (touch == nullptr || touch->watcher != watcher ||
        std::count(rows.begin(), rows.end(), touch->row) == 0)
      return;
    if ((watcher == Touch::Watcher::changes || !searched.contains(touch->table)) &&
        taken.insert(key_of(*touch)).second)
      ahead.push_back({Touch{.table = touch->table, .watcher = watcher, .drivers = tables}});
  };
  for_each_statement(driver.body,
                     [&](const Statement& statement) { take(statement, Touch::Watcher::grids); });
  if (!summarise(catalog, program, driver).does(Action::Kind::exit)) {
    for (const Statement& statement : driver.body) take(statement, Touch::Watcher::changes);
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
  const Summary summary = summarise(catalog, program);
  for (const Action& action : summary.actions) {
    if (action.is_frozen) frozen.emplace(program.rows[action.row].source, action.number);
  }
  add_touches(catalog, program, summary.own_rows, program.body);
  for (const auto& [table, grid] : frozen)
    program.body.insert(program.body.begin(), {RefreshGrid{table, grid}});
}

void hoist_touches(const Catalog& catalog, Program& program) { hoist_within(catalog, program, program.body); }

}  // namespace tidepool::loop
