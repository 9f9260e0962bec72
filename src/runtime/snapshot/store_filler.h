// Gives a store the rows of stored frame state, once its migration is planned.
#pragma once

#include "src/runtime/snapshot/state_step.h"

namespace tidepool::detail {

struct Filling {
  const StateMigration& migration;
  /// The tables that a step has changed.
  StagedState& staged;
  bool has_changed = false;
};

/// Their rows may refer to each other's. It then deletes what cannot stay, and ends entities that have no
/// row.
Status fill_store(std::span<const Filling> fillings);

}  // namespace tidepool::detail
