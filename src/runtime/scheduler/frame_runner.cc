// The frame loop.
#include "src/runtime/scheduler/frame_runner.h"

#include <algorithm>
#include <cmath>

#include "src/runtime/scheduler/backlogs.h"
#include "storage/ephemeral/undo_log.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/text.h"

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

// What a system's `every` counts.
std::int64_t round_of(Phase phase, const Frame& time) {
  return phase == Phase::fixed_update ? time.fixed_tick : time.frame;
}

TableIndex likely_scan(const Catalog& catalog, const SystemInfo& info, const Sharing& sharing,
                       bool is_declared) {
  if (!sharing.driver.empty()) return sharing.driver.front();
  for (const Access& access : info.access) {
    if (!is_declared && catalog.tables[access.table].kind == TableKind::ephemeral) return access.table;
  }
  return static_cast<TableIndex>(catalog.tables.size());
}

TIDEPOOL_COLD Status fault_of(const Run& run, const Sharing& sharing) {
  std::string row = run.failed_row == Run::kNoRow ? "" : concat(" at row ", run.failed_row);
  if (!row.empty() && sharing.row_table) {
    const TableInfo& info = run.world.catalog().tables[*sharing.row_table];
    const auto id = static_cast<std::uint32_t>(run.failed_row);
    row += concat(" of ", info.name);
    if (info.kind == TableKind::ephemeral && run.world.table(*sharing.row_table).contains(id))
      row += concat(" (entity ", id, ':', run.world.table(*sharing.row_table).handle_of(id).generation, ')');
  }
  return with_context(run.failure, concat("system `", run.system.name, "` failed", row));
}

}  // namespace

bool Run::fail(Code code, std::string_view message, std::int64_t row) {
  return fail(Status(code, std::string(message)), row);
}

bool Run::fail(const Status& status, std::int64_t row, const char* location) {
  return fail(located(status, location), row);
}

bool Run::fail(Status status, std::int64_t row) {
  if (failure.ok()) {
    failure = std::move(status);
    failed_row = row;
  }
  return false;
}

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

void FrameRunner::lay_out_turns() {
  turns_.clear();
  stirred_.clear();
  report_ = {};
  for (std::size_t position = 0; position < kPhaseCount; ++position) {
    const auto phase = static_cast<Phase>(position);
    for (std::size_t place = 0; place < schedule_.order(phase).size(); ++place) {
      const SystemIndex system = schedule_.order(phase)[place];
      const Schedule::Entry& entry = schedule_.entry(system);
      const SystemInfo& info = schedule_.info(system);
      const Sharing& sharing = entry.code.sharing;
      const Table* driver = sharing.may_fuse ? &store_.table(sharing.driver.front()) : nullptr;
      const bool is_fused = schedule_.places(phase)[place].pass_end > place + 1;
      turns_.push_back({&entry, &info, is_fused ? driver : nullptr, driver,
                        likely_scan(world_.catalog(), info, sharing, entry.owner == nullptr),
                        sharing.may_fuse, system, info.every});
      for (const TableIndex table : sharing.stirred) {
        if (std::ranges::count(stirred_, &store_.table(table)) == 0) stirred_.push_back(&store_.table(table));
      }
      report_.systems.push_back({.name = info.name, .phase = phase});
    }
    first_reports_[position + 1] = turns_.size();
    report_.boundaries.push_back({.phase = phase});
  }
  // A reload that keeps the order keeps the history.
  const auto is_same = [](const SystemReport& a, const SystemReport& b) {
    return a.name == b.name && a.phase == b.phase;
  };
  if (last_report_.boundaries.empty() ||
      !std::ranges::equal(report_.systems, last_report_.systems, is_same)) {
    last_report_ = report_;
    log_.reserve(report_);
  }
  recordings_.reserve(schedule_.size());
  ended_high_.assign(world_.catalog().tables.size() + 1, 1);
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

Status FrameRunner::run_systems(Phase phase) {
  const std::size_t first = first_reports_[static_cast<std::size_t>(phase)];
  const std::size_t count = first_reports_[static_cast<std::size_t>(phase) + 1] - first;
  if (count == 0) return {};
  const Frame time = clock_.time(phase);
  const Turn* const turns = &turns_[first];
  SystemReport* const reports = &report_.systems[first];
  const bool has_workers = stage_runner_.most_workers() > 1;
  lap();
  for (std::size_t position = 0, end = 0; position < count;) {
    const Table* const shared = turns[position].pass_table;
    if ((has_workers || (shared != nullptr && shared->size() >= StageRunner::kFewestFusedRows)) &&
        position >= end && !is_light(turns[position])) {
      end = end_of_stage(phase, position);
      const Result<std::size_t> reached =
          end > position + 1 ? run_together(phase, time, position, end) : position;
      if (!reached) return reached.status();
      if (std::exchange(position, *reached) != *reached) continue;
    }
    if (is_light(turns[position])) {
      TIDEPOOL_TRY(take_light_turns(phase, time, position, count));
      continue;
    }
    if (is_due(turns[position], round_of(phase, time)))
      TIDEPOOL_TRY(take_turn(turns[position], time, reports[position], true));
    ++position;
  }
  return {};
}

inline bool FrameRunner::is_light(const Turn& turn) {
  return turn.only_rows != nullptr && turn.only_rows->size_including_disabled() <= kWordRows;
}

// Reading the clock would take longer than such a system does, so they share one reading equally.
Status FrameRunner::take_light_turns(Phase phase, const Frame& time, std::size_t& position, std::size_t end) {
  const Turn* const turns = &turns_[first_reports_[static_cast<std::size_t>(phase)]];
  SystemReport* const reports = &report_.systems[first_reports_[static_cast<std::size_t>(phase)]];
  const std::int64_t round = round_of(phase, time);
  const std::size_t begin = position;
  std::uint64_t taken = 0;
  std::size_t next = begin;
  for (; next < end && is_light(turns[next]); ++next) {
    if (!is_due(turns[next], round)) continue;
    TIDEPOOL_TRY(take_turn(turns[next], time, reports[next], false));
    ++taken;
  }
  position = next;
  if (taken == 0) return {};
  const std::uint64_t each = stopwatch_.lap() / taken;
  for (std::size_t i = begin; i < next; ++i) {
    if (!is_due(turns[i], round)) continue;
    reports[i].nanoseconds += each;
    report_.nanoseconds += each;
  }
  return {};
}

inline bool FrameRunner::is_due(const Turn& turn, std::int64_t round) {
  return turn.entry->active && (turn.every == 1 || round % turn.every == 0);
}

TIDEPOOL_FORCE_INLINE Status FrameRunner::take_turn(const Turn& turn, const Frame& time, SystemReport& report,
                                                    bool is_timed) {
  Run run(world_, time, *turn.info, turn.system);
  run.descends = ended_high_[turn.scanned] != 0;
  ended_high_[turn.scanned] = turn.is_reversible && run.descends ? 0 : 1;
  const std::size_t first_effect = store_.commands().position();
  const std::size_t first_call = world_.calls().position();
  if (execute(*turn.entry, run)) ++report.runs;
  return account(run, report, is_timed ? lap() : Lap{0, lap_of_bytes()}, first_effect, first_call);
}

// A profiler brackets each system, so under one they take turns.
std::size_t FrameRunner::end_of_stage(Phase phase, std::size_t position) const {
  const Placement place = schedule_.places(phase)[position];
  if (place.stage_end == position + 1 || options_.profiler.begin || options_.profiler.end)
    return position + 1;
  if (stage_runner_.most_workers() > 1) return place.stage_end;
  const Sharing& sharing = schedule_.entry(schedule_.order(phase)[position]).code.sharing;
  return place.pass_end > position + 1 && stage_runner_.is_worth_fusing(sharing) ? place.pass_end
                                                                                 : position + 1;
}

Result<std::size_t> FrameRunner::run_together(Phase phase, const Frame& time, std::size_t begin,
                                              std::size_t end) {
  std::array<StageRunner::Member, kMostTogether> members;
  std::array<SystemReport*, kMostTogether> reports{};
  runs_.clear();
  // No system of a stage writes what a later one's condition reads. One that faults is left to run alone.
  std::size_t position = begin;
  for (; position < end; ++position) {
    const SystemIndex system = schedule_.order(phase)[position];
    const Schedule::Entry& entry = schedule_.entry(system);
    if (!is_due(turns_[first_reports_[static_cast<std::size_t>(phase)] + position], round_of(phase, time)))
      continue;
    Run run(world_, time, schedule_.info(system), system);
    const bool wanted = entry.code.when == nullptr || entry.code.when(entry.when_context, run);
    if (!run.failure.ok()) break;
    if (!wanted) continue;
    const std::size_t member = runs_.size();
    reports[member] = &report_.systems[first_reports_[static_cast<std::size_t>(phase)] + position];
    members[member] = {&entry.code, &entry.products, &runs_.emplace_back(std::move(run)),
                       schedule_.places(phase)[position].pass_end};
  }
  if (!stage_runner_.run({members.data(), runs_.size()})) return begin;

  const Lap shared = lap();
  Status status;
  for (std::size_t member = 0; member < runs_.size() && status; ++member) {
    const std::size_t first_effect = store_.commands().position();
    mark_frame_events();
    stage_runner_.merge(member);
    if (!runs_[member].failure.ok()) take_back_frame_events();
    if (member + 1 == runs_.size()) stage_runner_.finish();
    Lap used = lap();
    used.nanoseconds += static_cast<std::uint64_t>(static_cast<double>(shared.nanoseconds) *
                                                   stage_runner_.share_of_time(member));
    used.allocated_bytes += member == 0 ? shared.allocated_bytes : 0;
    ++reports[member]->runs;
    status = account(runs_[member], *reports[member], used, first_effect, world_.calls().position());
  }
  if (status) return position;
  stage_runner_.finish();
  return status;
}

TIDEPOOL_FORCE_INLINE Status FrameRunner::account(const Run& run, SystemReport& report, Lap used,
                                                  std::size_t first_effect, std::size_t first_call) {
  report.nanoseconds += used.nanoseconds;
  report.allocated_bytes += used.allocated_bytes;
  report.rows += run.rows;
  report_.nanoseconds += used.nanoseconds;
  report_.allocated_bytes += used.allocated_bytes;
  if (!run.failure.ok()) [[unlikely]]
    return handle_fault(run.reader, report, fault_of(run, schedule_.entry(run.reader).code.sharing));
  if (store_.commands().position() != first_effect)
    recordings_.push_back({{run.system.name, first_effect, store_.commands().position()},
                           run.reader,
                           &report,
                           first_call,
                           world_.calls().position()});
  return {};
}

void FrameRunner::mark_frame_events() {
  for (auto& [log, count] : frame_logs_) count = log->count();
}

void FrameRunner::take_back_frame_events() {
  for (const auto& [log, count] : frame_logs_) log->truncate(count);
}

// Returns whether the system's `when` let it run. After a fault, its `frame` events are taken back.
TIDEPOOL_FORCE_INLINE bool FrameRunner::execute(const Schedule::Entry& entry, Run& run) {
  mark_frame_events();
  const std::size_t calls = world_.calls().position();
  if (options_.profiler.begin) [[unlikely]]
    options_.profiler.begin(run.system.name);
  world_.running_ = &run;
  ++world_.runs_;
  const bool wanted =
      entry.code.when == nullptr || (entry.code.when(entry.when_context, run) && run.failure.ok());
  if (wanted)
    entry.watched.empty() && entry.removals.empty() ? run_code(entry, run) : run_watcher(entry, run);
  world_.running_ = nullptr;
  if (options_.profiler.end) [[unlikely]]
    options_.profiler.end(run.system.name);
  if (!run.failure.ok()) [[unlikely]] {
    take_back_frame_events();
    world_.calls().truncate(calls);
  }
  return wanted;
}

// Removals come at a boundary or from the host, so none need wait. After a fault the marks stay for the next
// run.
void FrameRunner::run_watcher(const Schedule::Entry& entry, Run& run) {
  for (const TableIndex removals : entry.removals) store_.events(removals).finish_boundary();
  for (const TableIndex table : entry.watched) {
    if (!store_.table(table).changes().start_run(run.reader)) run.fail(store_.table(table).out_of_memory());
  }
  if (run.failure.ok()) run_code(entry, run);
  for (const TableIndex table : entry.watched) {
    if (store_.undo_log().is_open() && !store_.undo_log().keep_all_marks(store_.table(table)))
      run.fail(store_.undo_log().status());
  }
  if (!run.failure.ok()) return;
  for (const TableIndex table : entry.watched) store_.table(table).changes().finish_run(run.reader);
}

bool FrameRunner::run_in_slices(const Schedule::Entry& entry, Run& run) {
  const StageRunner::Member alone{&entry.code, &entry.products, &run};
  if (store_.undo_log().is_open() || !stage_runner_.run({&alone, 1})) return false;
  stage_runner_.merge(0);
  stage_runner_.finish();
  return true;
}

TIDEPOOL_FORCE_INLINE void FrameRunner::run_code(const Schedule::Entry& entry, Run& run) {
  if (stage_runner_.most_workers() > 1 && entry.code.sharing.threads == Sharing::Threads::many &&
      run_in_slices(entry, run))
    return;
  if (!entry.code.run(entry.code.context, run)) run.fail(Code::invalid_argument, "it gave no reason");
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

Status FrameRunner::handle_fault(SystemIndex system, SystemReport& report, Status fault) {
  stir_tables();
  last_fault_ = {clock_.position().frames, fault};
  if (options_.on_fault == OnFault::abort_frame) return fault;
  schedule_.disable(system);
  world_.log(LogLevel::error, concat(fault.message(), " (the system is now disabled)"));
  report.fault = std::move(fault);
  ++report_.faults;
  return {};
}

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
  execute(entry, run);
  PlaybackCounts counts;
  Status status = run.failure.ok() ? play({info.name, 0, store_.commands().position()}, counts)
                                   : fault_of(run, entry.code.sharing);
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
  execute(entry, run);
  if (!run.failure.ok()) return fault_of(run, entry.code.sharing);
  const Status played = play_statement(store_, {run.system.name, 0, store_.commands().position()},
                                       options_.effect_trace ? &trace : nullptr);
  return played ? Status()
                : with_context(played, concat("an effect of system `", run.system.name, "` failed"));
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

inline FrameRunner::Lap FrameRunner::lap() { return {stopwatch_.lap(), lap_of_bytes()}; }

inline std::uint64_t FrameRunner::lap_of_bytes() {
  const std::uint64_t allocated = store_.memory().allocated_bytes();
  return allocated - std::exchange(lap_allocated_bytes_, allocated);
}

}  // namespace tidepool::detail
