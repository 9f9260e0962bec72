// The pass `cell_order`: a driver that sweeps a grid of its own table, and whose rows may come in any order,
// takes them in the order of the grid's cells.
#include <algorithm>

#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/summary.h"

namespace tidepool::loop {
namespace {

// Only the scanned row is fetched ahead, so a store to another table would miss the cache in cell order.
bool may_go_in_any_order(const Summary& turn, RowId scanned) {
  const auto is_local = [&](const Action& action) {
    switch (action.kind) {
      case Action::Kind::find:
      case Action::Kind::find_position:
      case Action::Kind::search_grid:
      case Action::Kind::watch_changes: return true;
      default: return turn.is_plain_own_store(action) && action.row == scanned;
    }
  };
  return std::all_of(turn.actions.begin(), turn.actions.end(), is_local) && !turn.store_seen_by_others();
}

}  // namespace

void drive_in_cell_order(const Catalog& catalog, Program& program) {
  Loop* driver = driver_of(program);
  auto* scan = driver != nullptr ? std::get_if<Chunks>(&driver->source) : nullptr;
  if (scan == nullptr || scan->rows.size() != 1 || scan->mark) return;
  const Row& own = program.rows[scan->rows[0]];
  std::optional<RowId> swept;
  for_each_loop(driver->body, [&](const Loop& loop) {
    const auto* search = std::get_if<BoxRows>(&loop.source);
    if (swept || search == nullptr || !search->sweep) return;
    const Row& row = program.rows[search->row];
    if (row.source == own.source && row.including_disabled == own.including_disabled) swept = search->row;
  });
  if (!swept || !may_go_in_any_order(summarise(catalog, program, *driver), scan->rows[0])) return;
  scan->cell_order = swept;
  // Rows in cell order are no neighbours in memory, so their filters cannot be tested on vectors.
  remove_vectors(*driver);
}

}  // namespace tidepool::loop
