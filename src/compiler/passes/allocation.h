// Says whether a run of a program can allocate.
#pragma once

#include <string>

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

/// For `explain`: "never allocates", "allocates only until warm: ..." or "can allocate: ...".
std::string describe_allocation(const Catalog& catalog, const Program& program);

}  // namespace tidepool::loop
