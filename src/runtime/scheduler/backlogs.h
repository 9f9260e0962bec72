// Bounds the `until_read` events, and the removals, that are kept for a system that has stopped reading.
#pragma once

#include <cstdint>
#include <string_view>

#include "src/runtime/scheduler/schedule.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {

/// Applies Options::backlog_limit at the end of a frame, and logs each system that starts to miss events.
/// `is_between_ticks` says that game time passed, but too little for a tick.
void limit_backlogs(World& world, const Schedule& schedule, bool is_between_ticks);

std::uint64_t count_missed_events(const EphemeralStore& store, const Schedule& schedule,
                                  std::string_view system);

}  // namespace tidepool::detail
