// Cuts what belongs to an absent DLC or mod out of a stored world, as a world of its own.
#pragma once

#include "src/base/origins.h"
#include "src/runtime/snapshot/stored_state.h"

namespace tidepool::detail {

/// Adds one for each of `absent` that has any frame state.
Status put_away(const StoredState& stored, const std::vector<Origin>& absent, DormantState& dormant,
                MigrationReport& report);

}  // namespace tidepool::detail
