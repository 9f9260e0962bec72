// Why a pass left a loop or a system as it was.
#pragma once

#include <cstdint>
#include <string>

#include "tidepool/catalog.h"

namespace tidepool::loop {

struct Refusal {
  enum class Reason : std::uint8_t {
    switched_off,
    unknown_step,

    // The shape of the loop.
    empty_body,
    packed_rows,
    no_single_scan,
    driver_not_divisible,
    driver_not_chunks,
    prepares_first,
    rows_not_listed,
    too_large,
    is_metered,

    // What the body does.
    calls_command,
    can_fault,
    changes_save,
    ends_scan,
    gives_rows,
    handles_text,
    keeps_rows,
    looks_up_rows,
    loops_over_rows,
    marks_some_rows,
    moves_rows_in_grid,
    picks_element,
    reads_events,
    reads_outer_row,
    records_effects,
    stores_indexed,
    stores_outside_row,
    stores_tracked,
    takes_handle,
    touches_each_row,
    uses_scratch,
    watches_changes,

    // How one row depends on another.
    all_by_row,
    carries_value,
    reads_earlier_store,
    reads_parent,

    // These name a column.
    guarded_store,
    shared_store,
    store_is_no_sum,
    reads_others_store,
    reads_own_sum,
  };
  Reason reason = Reason::switched_off;
  TableIndex table = 0;
  ColumnIndex column = 0;
};

/// Such as "it can fault".
std::string describe(const Catalog& catalog, const Refusal& refusal);

}  // namespace tidepool::loop
