// Adds to a loop program what keeps its tables' grids right.
#pragma once

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

/// Adds a Touch for the stores to watched columns, and a RefreshGrid for each grid that is searched frozen.
/// A driver's stores to its own entities get one Touch ahead of the loop, so that it can still run on
/// vectors.
void add_upkeep(const Catalog& catalog, Program& program);

}  // namespace tidepool::loop
