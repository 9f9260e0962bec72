// The effect summary: what a loop reads, writes and otherwise does. Every pass decides from it.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

struct TableColumn {
  TableIndex table = 0;
  ColumnIndex column = 0;
  auto operator<=>(const TableColumn&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Whose row of a table is meant, as seen from one turn of the loop.
enum class Owner : std::uint8_t {
  /// One of the loop's rows, or one that is found by the id of such a row. No two turns reach the same one.
  own,
  /// Found by the handle in the parent column of one of the loop's rows.
  parent,
  singleton,
  other,
};

/// A load from, or a store to, one scalar of a table.
struct CellAccess {
  RowId row = 0;
  Owner owner = Owner::other;
  TableIndex table = 0;
  Cell cell;
  /// For a store: it goes through its table, and may fail.
  bool is_guarded = false;
  /// For a store to a singleton: it adds an integer to the cell, whose old value is used for nothing else.
  bool adds = false;

  TableColumn column() const { return {table, cell.column}; }
  bool is_same_cell(const CellAccess& other) const {
    return table == other.table && loop::is_same_cell(cell, other.cell);
  }
};

/// Anything that a loop does besides computing its own variables, branching and loading cells.
struct Action {
  enum class Kind : std::uint8_t {
    store,          ///< To a table. `number` is its position in Summary::stores.
    carry,          ///< Assigns the variable `number`, which is declared outside.
    exit,           ///< Leaves a section that began outside.
    fail,           ///< A Fail.
    make_text,      ///< It may fail.
    release_text,   ///< A ReleaseText.
    reset_buffer,   ///< Empties or sorts the buffer `number`.
    change_buffer,  ///< Adds or stores to a row of the buffer `number`.
    find,           ///< Looks up `row` by id or handle, or as a buffer's worst.
    find_position,  ///< Looks up `row` by its position in a buffer.
    count,          ///< Loops over numbers.
    scan,           ///< Loops over `row` by Chunks, AllRows or HashedRows.
    probe_index,    ///< Loops over `row` through the index `number`.
    search_grid,    ///< Loops over `row` through the grid `number`.
    skip_group,     ///< A SkipGroup.
    record,         ///< Sends an event, or records a change for the boundary, to the table `number`.
    save,           ///< Changes the persistent table `number`.
    call,           ///< Queues a command.
    yield,          ///< Hands the caller a row.
    refresh_grid,   ///< A RefreshGrid.
    touch_grid,     ///< Tells the grids of the table `number` of stores.
    mark_changed,   ///< Tells the change tracking of the table `number` of stores.
    watch_changes,  ///< Asks change tracking about a row.
    meter,          ///< For `explain --analyze`.
  };
  Kind kind = Kind::store;
  RowId row = 0;
  std::uint32_t number = 0;
  /// For a loop: it is a system's driver, and directly in the summarised block.
  bool drives = false;
  /// For `search_grid`: see BoxRows.
  bool is_frozen = false;
};

/// It holds no pointer into the program, but describes it only until a pass changes what the loop does.
struct Summary {
  /// In the program's order.
  std::vector<Action> actions;
  std::vector<CellAccess> loads;
  std::vector<CellAccess> stores;

  std::set<RowId> own_rows;
  std::set<RowId> parent_rows;
  /// Those that a Find declares, which may be missing.
  std::set<RowId> found_rows;

  /// The columns that are stored to, those that are in a row that is not the turn's own, and those that are
  /// loaded from such a row. They include what a store changes besides its cell.
  std::set<TableColumn> stored;
  std::set<TableColumn> stored_elsewhere;
  std::set<TableColumn> loaded_elsewhere;

  /// The variables that are declared outside and assigned inside.
  std::set<VariableId> carried;
  /// How often each variable is read. One that is never read has no entry.
  std::map<VariableId, std::size_t> variable_reads;

  /// The buffers that start afresh inside, and all that change.
  std::set<BufferId> reset_buffers;
  std::set<BufferId> changed_buffers;
  /// Of the sections inside.
  std::set<LabelId> labels;

  bool does(Action::Kind kind) const;
  /// Other than by running out of memory or in a change to a persistent table.
  bool can_fault() const;
  /// Whether the action is a store to one of the turn's own rows that does not go through its table.
  bool is_plain_own_store(const Action& action) const;
  /// The first column that a turn stores to in that way, and that another turn may load.
  std::optional<TableColumn> store_seen_by_others() const;
};

/// Of one turn of the loop.
Summary summarise(const Catalog& catalog, const Program& program, const Loop& loop);
/// Of the whole program. The own rows are those of its driver, if that scans chunks.
Summary summarise(const Catalog& catalog, const Program& program);

}  // namespace tidepool::loop
