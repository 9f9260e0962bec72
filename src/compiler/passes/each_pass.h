// The entry point of each pass. Its file says what it does, and passes.cc puts them in order.
#pragma once

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

void remove_dead_code(const Catalog& catalog, Program& program);
void add_upkeep(const Catalog& catalog, Program& program);
void hoist_touches(const Catalog& catalog, Program& program);
void descend_by_id(const Catalog& catalog, Program& program);
void vectorise_scans(const Catalog& catalog, Program& program);
void add_pre_filters(const Catalog& catalog, Program& program);
void sweep_grids(const Catalog& catalog, Program& program);
void drive_in_cell_order(const Catalog& catalog, Program& program);
void scan_marked_rows(const Catalog& catalog, Program& program);
void skip_quiet_words(const Catalog& catalog, Program& program);
void mask_sums(const Catalog& catalog, Program& program);
void allow_workers(const Catalog& catalog, Program& program);
void allow_slices(const Catalog& catalog, Program& program);
void allow_fusion(const Catalog& catalog, Program& program);
void batch_loops(const Catalog& catalog, Program& program);
void keep_small_loops_by_row(const Catalog& catalog, Program& program);

}  // namespace tidepool::loop
