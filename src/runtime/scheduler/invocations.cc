// Systems that run between frames: those that are called, and statements, which are all or nothing.
#include <algorithm>

#include "src/runtime/scheduler/frame_runner.h"
#include "storage/ephemeral/undo_log.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool::detail {

Status FrameRunner::call(SystemIndex system, Invocation invocation) {
  const SystemInfo& info = schedule_.info(system);
  if (!schedule_.entry(system).active) {
    return {Code::refused,
            concat("cannot call system `", info.name, "`: it is disabled; enable it with set_enabled()")};
  }
  invocation.is_statement &= schedule_.entry(system).code.is_undoable;
  TIDEPOOL_TRY(run_once(info, schedule_.entry(system), system, invocation));
  if (Returned* returned = invocation.returned;
      returned != nullptr && returned->is_handle && !returned->bytes.empty()) {
    auto* const cell = reinterpret_cast<std::byte*>(returned->bytes.data());
    detail::store(cell, store_.commands().resolve(load<RawHandle>(cell)));
  }
  return {};
}

Status FrameRunner::run_once(const SystemInfo& info, const Schedule::Entry& entry, ReaderId reader,
                             const Invocation& invocation) {
  TIDEPOOL_TRY(check_between_frames("call a system"));
  const DefaultFloatMode float_mode;
  Run run(world_, clock_.time(Phase::update), info, reader);
  run.arguments = invocation.arguments;
  run.returned = invocation.returned;
  // Only the systems of a frame are compiled to stir the words that they store to.
  const auto writes = [&](const Access& access) {
    return access.mode == AccessMode::write && std::ranges::count(stirred_, access.table, &Table::index) != 0;
  };
  if (reader == kNoReader || std::ranges::any_of(info.access, writes)) stir_tables();
  if (invocation.is_statement) return run_statement(entry, run);
  std::optional<Hold> hold(std::in_place, world_);
  world_.refresh_views();
  store_.commands().start_epoch();
  Status status = execute_alone(entry, run);
  PlaybackCounts counts;
  if (status) status = play({info.name, 0, store_.commands().position()}, counts);
  world_.saved_store().at_boundary();
  world_.refresh_views();
  finish_boundary(store_);
  hold.reset();
  if (!status) world_.calls().truncate(0);
  if (world_.calls().empty()) return status;
  waiting_calls_.take_queued(clock_.position().frames, false);
  if (!waiting_calls_.has_due()) return {};
  // There is no frame report to hold a call's failure.
  CallsReport calls;
  TIDEPOOL_TRY(run_calls(calls));
  if (calls.failures.empty()) return {};
  waiting_calls_.log(std::span(calls.failures).subspan(1));
  return failure_of(calls.failures[0]);
}

// The calls come last of all that can fail, because a commit to the save cannot be taken back. Only after it
// does anyone hear of the statement.
Status FrameRunner::run_statement(const Schedule::Entry& entry, Run& run) {
  std::vector<TracedEffect> trace;
  Status status = try_statement(entry, run, trace);
  store_.undo_log().close();
  if (status) status = store_.undo_log().check_unique_keys();
  if (status) status = waiting_calls_.commit_statement(clock_.position().frames);
  const Hold hold(world_);
  world_.saved_store().at_boundary();
  if (!status) {
    world_.calls().truncate(0);
    store_.undo_log().roll_back();
    return status;
  }
  store_.undo_log().commit();
  for (const TracedEffect& effect : trace) options_.effect_trace(effect);
  world_.refresh_views();
  finish_boundary(store_);
  return {};
}

Status FrameRunner::try_statement(const Schedule::Entry& entry, Run& run, std::vector<TracedEffect>& trace) {
  const Hold hold(world_);
  world_.refresh_views();
  // The run would do this, and shift the events that the undo log is about to count.
  for (const TableIndex removals : entry.removals) store_.events(removals).finish_boundary();
  store_.undo_log().open();
  TIDEPOOL_TRY(execute_alone(entry, run));
  const Status played = play_statement(store_, {run.system.name, 0, store_.commands().position()},
                                       options_.effect_trace ? &trace : nullptr);
  return played ? Status()
                : with_context(played, concat("an effect of system `", run.system.name, "` failed"));
}

}  // namespace tidepool::detail
