// Checks that a loop program keeps the rules that the back ends rely on.
#pragma once

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

/// Checks scopes, kinds, operand counts, labels, and what each statement and annotation requires. It fails
/// with the first broken rule. It does not look into the program's merges.
Status verify(const Catalog& catalog, const Program& program);

}  // namespace tidepool::loop
