// The frame loop: its phases, their boundaries and its report.
#include "src/runtime/scheduler/frame_runner.h"

#include <algorithm>
#include <cmath>

#include "src/runtime/scheduler/backlogs.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool::detail {
namespace {

constexpr std::string_view kBoundaryName = "boundary";
constexpr std::string_view kCallsName = "calls";

Status check_seconds(double seconds) {
  if (std::isfinite(seconds) && seconds >= 0) return {};
  return {Code::invalid_argument, "a frame's seconds must be finite and not negative"};
}

// Systems see committed rows only.
Status check_may_run(const World& world, std::string_view action) {
  TIDEPOOL_TRY(world.may_restructure(action));
  if (!world.saved_store().in_transaction()) return {};
  return {Code::refused, concat("cannot ", action, " inside a transaction; let the transaction end first")};
}

}  // namespace

FrameRunner::FrameRunner(World& world)
    : world_(world),
      store_(world.ephemeral()),
      options_(world.options()),
      schedule_(store_, world.program(), options_.fuse_systems),
      clock_(options_.fixed_step, options_.max_fixed_steps),
      stage_runner_(world) {
  runs_.reserve(kMostTogether);
  for (EventLog* log : store_.event_logs()) {
    if (log->info().lifetime == EventLifetime::frame) frame_logs_.emplace_back(log, 0);
  }
}

Status FrameRunner::seal() {
  if (schedule_.is_sealed()) return {};
  TIDEPOOL_TRY(schedule_.seal());
  lay_out_turns();
  return {};
}

// The words that were quiet were so for the earlier filters.
Status FrameRunner::revise(const Revision& revision) {
  TIDEPOOL_TRY(check_between_frames("reload"));
  TIDEPOOL_TRY(schedule_.revise(revision));
  last_fault_ = {};
  stir_tables();
  if (schedule_.is_sealed()) lay_out_turns();
  return {};
}

Status FrameRunner::check_between_frames(std::string_view action) const {
  TIDEPOOL_TRY(check_may_run(world_, action));
  return check_at_rest(action);
}

Status FrameRunner::check_at_rest(std::string_view action) const {
  TIDEPOOL_TRY(world_.may_restructure(action));
  if (!phase_) return {};
  return {Code::refused, concat("cannot ", action, " while a frame is open; call frame_end() first")};
}

Status FrameRunner::prepare_frame(std::string_view action, double seconds) {
  TIDEPOOL_TRY(check_between_frames(action));
  TIDEPOOL_TRY(check_seconds(seconds));
  hooks_.between_frames();
  return seal();
}

Status FrameRunner::pump(double seconds) {
  const DefaultFloatMode float_mode;
  TIDEPOOL_TRY(prepare_frame("run a frame", seconds));
  if (hooks_.take_requests()) return run_step();
  if (paused_) return {};
  clock_.advance(seconds);
  TIDEPOOL_TRY(open_frame());
  return finish_frame();
}

Status FrameRunner::step() {
  const DefaultFloatMode float_mode;
  TIDEPOOL_TRY(prepare_frame("run a frame", 0));
  return run_step();
}

Status FrameRunner::run_step() {
  clock_.advance_one_tick();
  TIDEPOOL_TRY(open_frame());
  return finish_frame();
}

Status FrameRunner::start_frame(double seconds) {
  const DefaultFloatMode float_mode;
  TIDEPOOL_TRY(prepare_frame("start a frame", seconds));
  if (hooks_.take_requests()) {
    clock_.advance_one_tick();
  } else {
    clock_.advance(seconds, paused_);
  }
  return open_frame();
}

Status FrameRunner::start_frame_at(const Clock& clock) {
  clock_ = clock;
  return open_frame();
}

Status FrameRunner::continue_frame(Phase phase) {
  const DefaultFloatMode float_mode;
  TIDEPOOL_TRY(check_may_run(world_, "run a phase"));
  if (!phase_)
    return {Code::refused,
            concat("cannot run ", to_string(phase), ": no frame is open; call frame_start() first")};
  if (phase < *phase_ || (phase == *phase_ && phase != Phase::fixed_update)) {
    return {Code::refused, concat("cannot run ", to_string(phase), " after ", to_string(*phase_),
                                  " in one frame; call frame_end() first")};
  }
  return run_phase(phase);
}

Status FrameRunner::open_frame() {
  hooks_.on_frame_opened();
  log_.open_frame();
  if (governor_.works_alone()) stage_runner_.set_most_workers(1);
  clear_report();
  // What the host wrote must reach the views now, as a restore of this moment would make it.
  world_.refresh_views();
  store_.commands().start_epoch();
  for (EventLog* log : store_.event_logs()) log->open_frame();
  if (!schedule_.has_started()) {
    Status started = run_phase(Phase::startup);
    schedule_.set_started(true);
    if (!started) return started;
  }
  for (EventLog* log : store_.event_logs()) log->start_frame();
  return run_phase(Phase::frame_start);
}

Status FrameRunner::finish_frame() {
  while (clock_.ticks_due() != 0) TIDEPOOL_TRY(run_phase(Phase::fixed_update));
  TIDEPOOL_TRY(run_phase(Phase::update));
  TIDEPOOL_TRY(run_phase(Phase::late_update));
  return run_phase(Phase::frame_end);
}

Status FrameRunner::run_phase(Phase phase) {
  // Hooks and the destructors of bound objects run in here too.
  std::optional<Hold> hold(std::in_place, world_);
  phase_ = phase;
  hooks_.before_phase(phase);
  Status status = run_boundary(phase, run_systems(phase));
  recordings_.clear();
  world_.saved_store().at_boundary();
  world_.refresh_views();
  finish_boundary(store_);

  if (phase == Phase::fixed_update) {
    clock_.finish_tick();
    ++report_.fixed_ticks;
  }
  hold.reset();
  return status && phase != Phase::frame_end ? Status() : end_frame(std::move(status));
}

// `status` is the fault that aborts the frame, if one does.
Status FrameRunner::end_frame(Status status) {
  const bool is_between_ticks = report_.fixed_ticks == 0 && clock_.time(Phase::update).dt > 0;
  stage_runner_.set_most_workers(options_.workers);
  FrameEnd end = FrameEnd::aborted;
  Status saved = end_calls();
  if (status) {
    end = saved ? FrameEnd::finished : FrameEnd::unsaved;
    status = std::move(saved);
    publish_report();
  } else if (!saved) {
    const Hold hold(world_);
    world_.log(LogLevel::error, saved.message());
  }
  hooks_.on_frame_ended(end);
  for (const auto& [log, count] : frame_logs_) log->end_frame();
  limit_backlogs(world_, schedule_, is_between_ticks);
  clock_.finish_frame();
  phase_.reset();
  return status;
}

// The queue has only the calls of systems that finished, so they run even if the frame is aborted.
Status FrameRunner::end_calls() {
  if (hooks_.is_replaying()) {
    world_.calls().truncate(0);
    return {};
  }
  if (!world_.calls().empty()) waiting_calls_.take_queued(clock_.position().frames, true);
  if (!waiting_calls_.has_due()) return {};
  for (const auto& [log, count] : frame_logs_) log->close_frame();
  Status saved = run_calls(report_.calls);
  waiting_calls_.log(report_.calls.failures);
  return saved;
}

// An aborted frame discards effects, which their systems will record again in the next. That is not so for a
// system whose input is spent. Nor may a system's calls run without its effects, or it would queue them
// twice.
Status FrameRunner::run_boundary(Phase phase, Status status) {
  if (recordings_.empty()) return status;
  PlaybackCounts counts;
  std::size_t erased = 0;
  options_.profiler.begin(kBoundaryName);
  for (const Recording& recording : recordings_) {
    if (!status && recording.first_call == recording.end_call &&
        !schedule_.entry(recording.system).consumes_input)
      continue;
    Status played = play(recording.effects, counts);
    if (played) continue;
    world_.calls().erase(recording.first_call - erased, recording.end_call - erased);
    erased += recording.end_call - recording.first_call;
    if (status) {
      status = handle_fault(recording.system, *recording.report, std::move(played));
    } else {
      world_.log(LogLevel::error, played.message());
    }
  }
  options_.profiler.end(kBoundaryName);

  BoundaryReport& report = report_.boundaries[static_cast<std::size_t>(phase)];
  const Lap used = lap();
  report.nanoseconds += used.nanoseconds;
  report.allocated_bytes += used.allocated_bytes;
  report.effects += counts.played;
  report.dropped_effects += counts.dropped;
  report_.nanoseconds += used.nanoseconds;
  report_.allocated_bytes += used.allocated_bytes;
  report_.dropped_effects += counts.dropped;
  return status;
}

Status FrameRunner::play(const EffectRange& effects, PlaybackCounts& counts) {
  const Status played = play_effects(store_, effects, options_.effect_trace, counts);
  return played ? Status()
                : with_context(played, concat("an effect of system `", effects.system, "` failed"));
}

Status FrameRunner::run_calls(CallsReport& report) {
  options_.profiler.begin(kCallsName);
  Status status = waiting_calls_.commit(report);
  options_.profiler.end(kCallsName);
  return status;
}

Status FrameRunner::reset() {
  TIDEPOOL_TRY(check_between_frames("reset the frame state"));
  const Hold hold(world_);
  store_.reset();
  world_.refresh_views(true);
  waiting_calls_.drop_held("the frame state was reset");
  waiting_calls_.forget_resent();
  clock_.reset();
  schedule_.set_started(false);
  log_.clear();
  clear_report();
  last_report_ = report_;
  return {};
}

// A frame may be open, between two of its phases. The systems of those that ran have finished.
void FrameRunner::close() {
  waiting_calls_.take_queued(clock_.position().frames, true);
  waiting_calls_.drop_held("the database was closed");
  if (!waiting_calls_.has_due()) return;
  world_.adopt_thread();
  // What a view's subscribers refer to may be gone by now.
  world_.saved_store().set_listener(nullptr);
  if (const Status saved = flush_calls(); !saved)
    world_.log(LogLevel::error,
               concat("the database was closed, and its waiting calls are lost: ", saved.message()));
}

Status FrameRunner::flush_calls() {
  if (!waiting_calls_.has_due()) return {};
  TIDEPOOL_TRY(check_may_run(world_, "commit the waiting calls"));
  // They may be waiting for room in the background queue.
  TIDEPOOL_TRY(world_.saved_store().flush());
  return waiting_calls_.commit();
}

void FrameRunner::clear_report() {
  for (SystemReport& system : report_.systems) {
    system.runs = 0;
    system.nanoseconds = system.rows = system.allocated_bytes = 0;
    if (!system.fault.ok()) system.fault = {};
  }
  for (BoundaryReport& boundary : report_.boundaries) boundary = {.phase = boundary.phase};
  report_ = {.systems = std::move(report_.systems), .boundaries = std::move(report_.boundaries)};
}

void FrameRunner::publish_report() {
  report_.frame = clock_.time(Phase::frame_end).frame;
  report_.dropped_seconds = clock_.dropped_seconds();
  log_.add(report_);
  if (options_.workers > 1 && options_.adapt_workers) governor_.note(report_, options_.workers);
  std::swap(report_, last_report_);
}

void FrameRunner::stir_tables() {
  for (const Table* table : stirred_) table->stir();
}

}  // namespace tidepool::detail
