// Decides how long each reader may stay behind. It counts frames and events, so every run decides the same.
#include "src/runtime/scheduler/backlogs.h"

#include "tidepool/detail/concat.h"

namespace tidepool::detail {

void limit_backlogs(World& world, const Schedule& schedule, bool is_between_ticks) {
  // A system that only waits for its `every` reads long before this many rounds of it have passed.
  constexpr std::uint64_t kPatientFrames = 300;
  const std::size_t limit = world.options().backlog_limit;
  for (EventLog* log : world.ephemeral().event_logs()) {
    if (log->count() <= limit) continue;
    log->each_backlog([&](ReaderId reader, std::size_t /*unread*/, const Lag& /*lag*/) {
      const SystemInfo& system = schedule.info(reader);
      // However short the frames are, its tick is on the way.
      if (is_between_ticks && system.phase == Phase::fixed_update) return;
      if (!log->limit_backlog(reader, limit, kPatientFrames * system.every)) return;
      const Hold hold(world);
      world.log(LogLevel::warning,
                concat("system `", system.name, "` has stopped reading ", log->info().name,
                       ", and misses all but the newest ", limit,
                       " events until it runs; run it more often, disable it, or raise backlog_limit"));
    });
  }
}

std::uint64_t count_missed_events(const EphemeralStore& store, const Schedule& schedule,
                                  std::string_view system) {
  std::uint64_t missed = 0;
  for (const EventLog* log : store.event_logs()) {
    log->each_backlog([&](ReaderId reader, std::size_t /*unread*/, const Lag& lag) {
      if (schedule.info(reader).name == system) missed += lag.missed;
    });
  }
  return missed;
}

}  // namespace tidepool::detail
