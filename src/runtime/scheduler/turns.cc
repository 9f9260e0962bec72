// The systems of a phase take their turns: alone, fused or on the workers.
#include <algorithm>

#include "src/runtime/scheduler/frame_runner.h"
#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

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

}  // namespace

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
    if ((has_workers || (shared != nullptr && shared->size() >= StageRunner::kPieceRows)) &&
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

Status FrameRunner::execute_alone(const Schedule::Entry& entry, Run& run) {
  execute(entry, run);
  return run.failure.ok() ? Status() : fault_of(run, entry.code.sharing);
}

bool Run::fail(Code code, std::string_view message, std::int64_t row) {
  return fail(Status(code, std::string(message)), row);
}

bool Run::fail(const Status& status, std::int64_t row, const char* location) {
  return fail(world.locate(status, location), row);
}

bool Run::fail(Status status, std::int64_t row) {
  if (failure.ok()) {
    failure = std::move(status);
    failed_row = row;
  }
  return false;
}

TIDEPOOL_COLD Status FrameRunner::fault_of(const Run& run, const Sharing& sharing) {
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

}  // namespace tidepool::detail
