// Keeps the cells that a body on vectors stores to in variables, so that each is loaded and stored once.
#pragma once

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

/// `body` is that of a Vectors. Its stores are to the entity's own rows.
void keep_cells_in_variables(const Catalog& catalog, Program& program, Block& body);

}  // namespace tidepool::loop
