// Runs frames: each phase's systems in order, the boundary after them, and what follows a fault.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "src/runtime/scheduler/clock.h"
#include "src/runtime/scheduler/frame_hooks.h"
#include "src/runtime/scheduler/frame_log.h"
#include "src/runtime/scheduler/schedule.h"
#include "src/runtime/scheduler/stage_runner.h"
#include "src/runtime/scheduler/stopwatch.h"
#include "src/runtime/scheduler/waiting_calls.h"
#include "src/runtime/scheduler/worker_governor.h"
#include "storage/ephemeral/playback.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {

/// The calls are those of Scheduler, which documents them.
class FrameRunner {
 public:
  explicit FrameRunner(World& world);

  Schedule& schedule() { return schedule_; }
  Clock& clock() { return clock_; }
  StageRunner& stage_runner() { return stage_runner_; }
  FrameHooks& hooks() { return hooks_; }
  WaitingCalls& waiting_calls() { return waiting_calls_; }
  const FrameReport& last_report() const { return last_report_; }
  struct Fault {
    std::int64_t frame = 0;
    Status status;
  };
  /// Of any system in a frame, since the last reload. It may be of a frame that has no report.
  const Fault& last_fault() const { return last_fault_; }
  const FrameLog& log() const { return log_; }
  bool is_paused() const { return paused_; }
  void set_paused(bool paused) { paused_ = paused; }

  Status check_between_frames(std::string_view action) const;
  Status seal();
  /// As in Schedule.
  Status revise(const Revision& revision);
  Status pump(double seconds);
  Status step();
  Status start_frame(double seconds);
  /// The same with a clock that has already advanced. The caller has made the checks, and sealed.
  Status start_frame_at(const Clock& clock);
  /// Any phase after `frame_start`, of a frame that start_frame() opened.
  Status continue_frame(Phase phase);

  struct Invocation {
    /// As in Run.
    const std::byte* arguments = nullptr;
    Returned* returned = nullptr;
    /// A statement is all or nothing.
    bool is_statement = false;
  };
  /// Runs one system between frames, then a boundary.
  Status call(SystemIndex system, Invocation invocation);
  Status run_once(const SystemInfo& info, const Schedule::Entry& entry, ReaderId reader,
                  const Invocation& invocation);

  /// Empties the store and starts again from `startup`.
  Status reset();
  /// Commits the waiting calls that are not held, outside any system or transaction.
  Status flush_calls();
  /// For a database that is closing: commits the calls that are not held, or logs their loss.
  void close();
  /// Whether no frame is open and nothing is running. A transaction may be.
  Status check_at_rest(std::string_view action) const;

 private:
  /// A system's place in a frame, with what the loop asks of it each time close at hand.
  struct Turn {
    const Schedule::Entry* entry = nullptr;
    const SystemInfo* info = nullptr;
    /// The table of a pass that goes on after this system, or null.
    const Table* pass_table = nullptr;
    /// The driver of a system whose work is bounded by that table's rows, or null.
    const Table* only_rows = nullptr;
    /// The table that it is most likely to scan, and whether it may do so from either end.
    TableIndex scanned = 0;
    bool is_reversible = false;
    SystemIndex system = 0;
    std::uint32_t every = 1;
  };

  /// Effects that wait for the boundary, and where to report their failure.
  struct Recording {
    EffectRange effects;
    SystemIndex system = 0;
    SystemReport* report = nullptr;
    /// The calls of the same run, as positions in the CallQueue.
    std::size_t first_call = 0;
    std::size_t end_call = 0;
  };

  /// The time and memory used since the last lap.
  struct Lap {
    std::uint64_t nanoseconds = 0;
    std::uint64_t allocated_bytes = 0;
  };

  void lay_out_turns();
  /// What comes before each way to start a frame.
  Status prepare_frame(std::string_view action, double seconds);
  Status run_step();
  Status open_frame();
  Status finish_frame();
  Status run_phase(Phase phase);
  Status run_systems(Phase phase);
  static bool is_due(const Turn& turn, std::int64_t round);
  static bool is_light(const Turn& turn);
  /// Moves `position` past the light systems that start there, and short of `end`.
  Status take_light_turns(Phase phase, const Frame& time, std::size_t& position, std::size_t end);
  Status take_turn(const Turn& turn, const Frame& time, SystemReport& report, bool is_timed);
  std::size_t end_of_stage(Phase phase, std::size_t position) const;
  /// Returns how far it got, which is nowhere if the systems had better run one by one.
  Result<std::size_t> run_together(Phase phase, const Frame& time, std::size_t begin, std::size_t end);
  Status account(const Run& run, SystemReport& report, Lap used, std::size_t first_effect,
                 std::size_t first_call);
  void mark_frame_events();
  void take_back_frame_events();
  void run_code(const Schedule::Entry& entry, Run& run);
  bool run_in_slices(const Schedule::Entry& entry, Run& run);
  void run_watcher(const Schedule::Entry& entry, Run& run);
  /// `status` is that of the phase's systems. Returns the first fault that aborts the frame.
  Status run_boundary(Phase phase, Status status);
  bool execute(const Schedule::Entry& entry, Run& run);
  /// The same between frames. It gives the fault, if there is one.
  Status execute_alone(const Schedule::Entry& entry, Run& run);
  static Status fault_of(const Run& run, const Sharing& sharing);
  Status play(const EffectRange& effects, PlaybackCounts& counts);
  Status run_statement(const Schedule::Entry& entry, Run& run);
  Status try_statement(const Schedule::Entry& entry, Run& run, std::vector<TracedEffect>& trace);
  Status run_calls(CallsReport& report);
  Status handle_fault(SystemIndex system, SystemReport& report, Status fault);
  Status end_frame(Status status);
  Status end_calls();
  void clear_report();
  void publish_report();
  void stir_tables();
  Lap lap() { return {stopwatch_.lap(), lap_of_bytes()}; }
  std::uint64_t lap_of_bytes() {
    const std::uint64_t allocated = store_.memory().allocated_bytes();
    return allocated - std::exchange(lap_allocated_bytes_, allocated);
  }

  World& world_;
  EphemeralStore& store_;
  const Options& options_;
  Schedule schedule_;
  Clock clock_;
  StageRunner stage_runner_;
  FrameHooks hooks_{world_};
  WaitingCalls waiting_calls_{world_};
  /// Those of the systems that are running together.
  std::vector<Run> runs_;
  bool paused_ = false;
  /// The phase that ran last in the open frame, if one is open.
  std::optional<Phase> phase_;
  std::vector<Recording> recordings_;
  /// The tables of `frame` events, and their sizes before the running system.
  std::vector<std::pair<EventLog*, std::size_t>> frame_logs_;
  FrameReport report_;
  FrameReport last_report_;
  Fault last_fault_;
  FrameLog log_;
  /// In the order of a report's systems, and where each phase's start.
  std::vector<Turn> turns_;
  std::array<std::size_t, kPhaseCount + 1> first_reports_{};
  /// For each table, whether its last scan ended on the highest ids. One more stands for no table.
  std::vector<std::uint8_t> ended_high_;
  /// Those that may have quiet words.
  std::vector<const Table*> stirred_;
  WorkerGovernor governor_;
  Stopwatch stopwatch_;
  std::uint64_t lap_allocated_bytes_ = 0;
};

}  // namespace tidepool::detail
