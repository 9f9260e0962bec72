// The words for each refusal.
#include "src/compiler/ir/refusal.h"

#include "tidepool/detail/concat.h"

namespace tidepool::loop {

std::string describe(const Catalog& catalog, const Refusal& refusal) {
  using Reason = Refusal::Reason;
  const auto around_column = [&](std::string_view before, std::string_view after = "") {
    const TableInfo& table = catalog.tables[refusal.table];
    return detail::concat(before, table.name, ".", table.columns[refusal.column].name, after);
  };
  switch (refusal.reason) {
    case Reason::switched_off: return "the pass is switched off";
    case Reason::unknown_step: return "it has a step that is not known to be safe on a worker";
    case Reason::empty_body: return "it does nothing";
    case Reason::packed_rows: return "its rows are packed, and copying them to lanes would not pay";
    case Reason::no_single_scan: return "it has no single scan to divide";
    case Reason::driver_not_divisible: return "its driver is not a scan of chunks, events or numbers";
    case Reason::driver_not_chunks: return "it does not scan chunks";
    case Reason::prepares_first: return "it has work to do before its first row";
    case Reason::rows_not_listed: return "its rows come one at a time";
    case Reason::too_large: return "its body is too large";
    case Reason::is_metered: return "its operators are being timed";
    case Reason::changes_save: return "it changes a persistent table";
    case Reason::all_by_row: return "nearly all that it does must keep the order of its rows";
    case Reason::calls_command: return "it calls a command";
    case Reason::can_fault: return "it can fault";
    case Reason::ends_scan: return "a row can end its scan";
    case Reason::handles_text: return "it handles text";
    case Reason::looks_up_rows: return "it looks up other rows";
    case Reason::gives_rows: return "it gives its rows one at a time";
    case Reason::keeps_rows: return "it keeps rows for a later step";
    case Reason::loops_over_rows: return "it loops over other rows";
    case Reason::marks_some_rows: return "it marks only some rows as changed";
    case Reason::moves_rows_in_grid: return "it moves rows in a grid";
    case Reason::picks_element: return "it picks an array element at run time";
    case Reason::reads_events: return "it reads events other than as its driver";
    case Reason::reads_outer_row: return "it reads a row of an outer loop";
    case Reason::records_effects: return "it records effects or sends events";
    case Reason::stores_indexed: return "it stores to an indexed column";
    case Reason::stores_outside_row: return "it stores outside its own row";
    case Reason::stores_tracked: return "it stores to a tracked table";
    case Reason::takes_handle: return "it takes a row's handle";
    case Reason::touches_each_row: return "it tells a grid of each row that it moves";
    case Reason::uses_scratch: return "it uses scratch memory";
    case Reason::watches_changes: return "it watches for changes";
    case Reason::carries_value: return "it carries a value from row to row";
    case Reason::reads_earlier_store: return "a row reads what an earlier one stored";
    case Reason::reads_parent:
      return "it reads its parent's row, in one pass while parents have the lower ids";
    case Reason::guarded_store: return around_column("the engine must see each store to ");
    case Reason::shared_store: return around_column("two rows may store to the same ");
    case Reason::store_is_no_sum: return around_column("it stores to ", ", and not as an integer sum");
    case Reason::reads_others_store: return around_column("a row may read another's new ");
    case Reason::reads_own_sum: return around_column("it reads ", " while it adds to it");
  }
  return {};
}

}  // namespace tidepool::loop
