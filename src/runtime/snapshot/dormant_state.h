// Cuts what belongs to an absent DLC or mod out of a stored world, as a world of its own.
#pragma once

#include "src/base/origins.h"
#include "src/runtime/snapshot/domain_map.h"

namespace tidepool::detail {

/// Adds one for each of `absent` that has any frame state. The store has the rest of the world by now.
Status put_away(const StoredState& stored, const std::vector<Origin>& absent, const DomainMap& domains,
                DormantState& dormant, MigrationReport& report);

}  // namespace tidepool::detail
