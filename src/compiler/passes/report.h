// Puts into words, for `explain`, what the passes decided about a program. Nothing decides from these.
#pragma once

#include <string>

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

/// "never allocates", "allocates only until warm, for ..." or "can allocate: ...".
std::string describe_allocation(const Catalog& catalog, const Program& program);

/// Whether a system's driver is vectorised, and if not, why.
std::string describe_vectors(const Catalog& catalog, const Program& system);
/// The scans of a query or command that use vectors. Empty if none does.
std::string describe_scans(const Catalog& catalog, const Program& program);

/// "parallel", or why the system is not.
std::string describe_threads(const Catalog& catalog, const Program& system);
/// Why the system cannot be fused. Empty if it can.
std::string describe_unfused(const Catalog& catalog, const Program& system);

}  // namespace tidepool::loop
