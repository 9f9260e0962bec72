// The passes `workers`, `slices` and `fusion`, which fill in a system's detail::Sharing: whether it may run
// on a worker, in slices side by side, and chunk by chunk with its neighbours, with the same result to the
// bit. Each needs the one before it.
#include <algorithm>
#include <map>
#include <utility>

#include "src/base/removals.h"
#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/summary.h"
#include "tidepool/detail/layout.h"

namespace tidepool::loop {
namespace {

using detail::Sharing;
using Verdict = std::optional<Refusal>;

Verdict refusal(Refusal::Reason reason, TableColumn column = {}) {
  return Refusal{reason, column.table, column.column};
}

template <class Check>
Verdict first_refusal(const Summary& summary, Check check) {
  for (const Action& action : summary.actions) {
    if (const Verdict found = check(action)) return found;
  }
  return std::nullopt;
}

// Null for a row of a buffer.
const TableInfo* table_of(const Catalog& catalog, const Program& program, RowId row) {
  return program.rows[row].of == Row::Of::table ? &catalog.tables[program.rows[row].source] : nullptr;
}

bool has_positions(const Catalog& catalog, const Program& program, const Loop& driver) {
  const auto* rows = std::get_if<AllRows>(&driver.source);
  const TableInfo* table = rows != nullptr ? table_of(catalog, program, rows->row) : nullptr;
  return std::holds_alternative<Counter>(driver.source) ||
         (table != nullptr && table->kind == TableKind::event);
}

// There is no default case, so a new kind of action must be judged here.
Verdict check_on_worker(const Catalog& catalog, const Program& program, const Summary& system,
                        const Action& action) {
  using enum Action::Kind;
  using Reason = Refusal::Reason;
  switch (action.kind) {
    case store: {
      const CellAccess& access = system.stores[action.number];
      return access.is_guarded ? refusal(Reason::guarded_store, access.column()) : std::nullopt;
    }
    case scan: {
      const TableInfo* table = table_of(catalog, program, action.row);
      if (table == nullptr || table->kind != TableKind::event) return std::nullopt;
      if (detail::holds_removals(catalog, program.rows[action.row].source))
        return refusal(Reason::watches_changes);
      return action.drives ? std::nullopt : refusal(Reason::reads_events);
    }
    case probe_index: return std::nullopt;
    case touch_grid: return refusal(Reason::moves_rows_in_grid);
    case mark_changed: return refusal(Reason::stores_tracked);
    case watch_changes: return refusal(Reason::watches_changes);
    case carry:
    case exit:
    case fail:
    case make_text:
    case release_text:
    case reset_buffer:
    case change_buffer:
    case find:
    case count:
    case search_grid:
    case skip_group:
    case record: return std::nullopt;
    case find_position:
    case save:
    case call:
    case yield:
    case refresh_grid:
    case meter: break;
  }
  return refusal(Reason::unknown_step);
}

// Lists what tidies itself on its first read, which the scheduler must do before any worker starts.
void list_lazy_reads(const Program& program, const Summary& system, Sharing& sharing) {
  for (const Action& action : system.actions) {
    if (action.kind == Action::Kind::search_grid)
      sharing.grids.push_back({program.rows[action.row].source, action.number});
  }
}

// Each slice runs what comes before the driver again, so that may only compute and check.
bool can_repeat_prelude(const Program& program) {
  return std::all_of(program.body.begin(), program.body.end() - 1, [](const Statement& statement) {
    const auto* test = std::get_if<If>(&statement.node);
    return std::holds_alternative<Declare>(statement.node) ||
           (test != nullptr && test->otherwise.empty() && only_fails(*test));
  });
}

Verdict check_in_slice(const Summary& turn, const Action& action) {
  using Reason = Refusal::Reason;
  switch (action.kind) {
    case Action::Kind::carry: return refusal(Reason::carries_value);
    case Action::Kind::exit: return refusal(Reason::ends_scan);
    case Action::Kind::change_buffer:
      return turn.reset_buffers.contains(action.number) ? std::nullopt : refusal(Reason::carries_value);
    case Action::Kind::store: {
      // A guarded store keeps the system off workers altogether.
      const CellAccess& store = turn.stores[action.number];
      if (store.is_guarded || store.owner == Owner::own || store.adds) return std::nullopt;
      return refusal(store.owner == Owner::singleton ? Reason::store_is_no_sum : Reason::shared_store,
                     store.column());
    }
    default: return std::nullopt;
  }
}

// Each slice adds to a copy of the singleton, so the sums must be all that read their cells.
Verdict find_counters(const Catalog& catalog, const Summary& system,
                      std::vector<Sharing::Counter>& counters) {
  std::map<std::pair<TableColumn, std::uint32_t>, std::vector<const CellAccess*>> sums;
  for (const CellAccess& store : system.stores) {
    if (store.adds) sums[{store.column(), store.cell.offset}].push_back(&store);
  }
  for (const auto& [place, stores] : sums) {
    const CellAccess& sum = *stores.front();
    const auto may_read_it = [&](const CellAccess& load) {
      return load.is_same_cell(sum) || (load.cell.extra && load.column() == sum.column());
    };
    if (std::count_if(system.loads.begin(), system.loads.end(), may_read_it) != std::ssize(stores))
      return refusal(Refusal::Reason::reads_own_sum, sum.column());
    const detail::TableLayout layout = detail::lay_out_table(catalog, catalog.tables[sum.table]);
    counters.push_back({sum.table, layout.columns[sum.cell.column].record_offset + sum.cell.offset,
                        size_of(kind_of(sum.cell.type))});
  }
  return std::nullopt;
}

bool copies_for_sweep(const Loop& driver) {
  bool copies = false;
  for_each_loop(driver.body, [&](const Loop& loop) {
    copies |= sweep_of(loop) != nullptr && sweep_of(loop)->copied_inputs() != 0;
  });
  return copies;
}

Verdict check_slices(const Catalog& catalog, const Program& program,
                     std::vector<Sharing::Counter>& counters) {
  using Reason = Refusal::Reason;
  const Loop* driver = driver_of(program);
  if (driver == nullptr) return refusal(Reason::no_single_scan);
  if (!can_repeat_prelude(program)) return refusal(Reason::prepares_first);
  if (!std::holds_alternative<Chunks>(driver->source) && !has_positions(catalog, program, *driver))
    return refusal(Reason::driver_not_divisible);
  const Summary turn = summarise(catalog, program, *driver);
  if (const Verdict found =
          first_refusal(turn, [&](const Action& action) { return check_in_slice(turn, action); }))
    return found;
  if (const std::optional<TableColumn> column = turn.store_seen_by_others())
    return refusal(Reason::reads_others_store, *column);
  if (const Verdict found = find_counters(catalog, summarise(catalog, program), counters)) return found;
  return copies_for_sweep(*driver) ? refusal(Reason::prepares_first) : std::nullopt;
}

// A fused system may touch only its own entity's rows, and must finish each chunk.
Verdict check_fused(const Program& program, const Summary& system, const Action& action) {
  using enum Action::Kind;
  using Reason = Refusal::Reason;
  switch (action.kind) {
    case reset_buffer:
    case change_buffer:
    case release_text:
    case skip_group: return refusal(Reason::uses_scratch);
    case fail:
    case make_text: return refusal(Reason::can_fault);
    case find: {
      const bool is_own =
          program.rows[action.row].of != Row::Of::table || system.own_rows.contains(action.row);
      return is_own ? std::nullopt : refusal(Reason::looks_up_rows);
    }
    case scan:
    case probe_index:
    case search_grid: return action.drives ? std::nullopt : refusal(Reason::loops_over_rows);
    default: return std::nullopt;
  }
}

}  // namespace

void allow_workers(const Catalog& catalog, Program& program) {
  if (program.role != Program::Role::system) return;
  const Summary system = summarise(catalog, program);
  program.sharing.can_fault = system.can_fault();
  list_lazy_reads(program, system, program.sharing);
  program.not_sliced = first_refusal(
      system, [&](const Action& action) { return check_on_worker(catalog, program, system, action); });
  if (!program.not_sliced) program.sharing.threads = Sharing::Threads::one;
}

void allow_slices(const Catalog& catalog, Program& program) {
  if (program.role != Program::Role::system) return;
  Sharing& sharing = program.sharing;
  if (const Loop* driver = driver_of(program)) {
    sharing.has_positions = has_positions(catalog, program, *driver) && can_repeat_prelude(program);
    if (const auto* scan = std::get_if<Chunks>(&driver->source)) {
      for (const RowId row : scan->rows) sharing.driver.push_back(program.rows[row].source);
    }
  }
  std::vector<Sharing::Counter> counters;
  if (const Verdict found = check_slices(catalog, program, counters)) {
    program.not_sliced = found;
  } else if (sharing.threads == Sharing::Threads::one) {
    sharing.threads = Sharing::Threads::many;
    sharing.counters = std::move(counters);
  }
}

void allow_fusion(const Catalog& catalog, Program& program) {
  if (program.role != Program::Role::system) return;
  const Loop* driver = driver_of(program);
  const Summary system = summarise(catalog, program);
  program.not_fused =
      driver != nullptr && has_positions(catalog, program, *driver)
          ? refusal(Refusal::Reason::driver_not_chunks)
          : first_refusal(system, [&](const Action& action) { return check_fused(program, system, action); });
  if (!program.not_fused) program.not_fused = program.not_sliced;
  program.sharing.may_fuse = !program.not_fused && program.sharing.threads == Sharing::Threads::many;
}

}  // namespace tidepool::loop
