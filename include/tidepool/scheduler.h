// The frame loop, as `Database::frame()` shows it: adding systems, running frames and controlling time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/detail/host_system.h"
#include "tidepool/frame.h"

namespace tidepool {

inline constexpr std::size_t kDefaultScratchBytes = std::size_t{64} * 1024;

/// The options of a hand-written system. They mean what a declared system's do.
struct SystemOptions {
  std::string name = {};
  Phase phase = Phase::update;
  /// Names of systems, declared or hand-written, or of groups.
  std::vector<std::string> before = {};
  std::vector<std::string> after = {};
  std::vector<std::string> prefer_before = {};
  /// A path such as "ai.combat", which is inside the group "ai".
  std::string group = {};
  /// Runs on the frames, or in `fixed_update` the ticks, whose number is a multiple of this.
  std::uint32_t every = 1;
  /// The size of its Scratch, if it has one.
  std::size_t scratch_bytes = kDefaultScratchBytes;
  /// A function that says whether to run this time. It may take a `Read` of singletons, and the Frame.
  detail::HostCondition when = {};
};

/// Lasts as long as its database, and belongs to the same thread. Frames are refused inside a system, a
/// query's callback or an `each`.
class Scheduler {
 public:
  /// Keeps `function` until the database closes. Its parameters (see parameters.h) are its manifest. It
  /// returns void or a Status, where a failure is a fault. So is an exception, as Code::exception. Refused
  /// once the schedule is sealed.
  template <class Function>
  Status add_system(SystemOptions options, Function function) {
    detail::HostSystem system =
        detail::make_host_system(world_->catalog(), std::move(function), options.scratch_bytes);
    return add(std::move(options), std::move(system));
  }

  /// Runs `function` in a system's place, under its options. It must write and send just what that system
  /// does, and read and record nothing more. Refused once the schedule is sealed.
  template <class Function>
  Status substitute(std::string_view name, Function function,
                    std::size_t scratch_bytes = kDefaultScratchBytes) {
    return replace(name, detail::make_host_system(world_->catalog(), std::move(function), scratch_bytes));
  }

  /// Fixes the order of the systems, which the first frame otherwise does. It fails on a cycle, an unknown
  /// name or a conflict that nothing orders.
  Status seal();
  /// Allocates for this many recorded effects in a frame. It fails only with Code::out_of_memory, or where a
  /// frame would be refused.
  Status reserve(std::size_t effects);

  /// Runs one frame that took `seconds`, with as many fixed ticks as are due. While paused it runs nothing.
  /// It returns the fault that aborted the frame, or the failure of seal(). After either the database stays
  /// usable.
  Status pump(double seconds);
  /// Runs one frame with exactly one fixed tick, paused or not. It fails as pump() does.
  Status step();

  /// For a host that owns the loop: these make up one frame, in this order. Those between the first and the
  /// last may be left out, and fixed_update() runs one tick whether or not one is due. A fault that aborts
  /// ends the frame.
  Status frame_start(double seconds);
  std::uint32_t ticks_due() const;
  Status fixed_update();
  Status update();
  Status late_update();
  Status frame_end();

  /// No time passes while paused. A system may call these, and set_enabled(); its frame still finishes.
  void pause();
  void resume();
  bool is_paused() const;
  /// Game seconds for each real second. Ticks keep their length, so at 0 frames run with no ticks.
  Status set_time_scale(double scale);
  double time_scale() const;
  /// The last frame's `dt`, and the current `alpha` and counters.
  Frame time() const;

  /// `name` is a system's or a group's. A system runs if it and all the groups around it are enabled. The
  /// others keep their order around one that does not. An unknown name is Code::not_found.
  Status set_enabled(std::string_view name, bool enabled);
  bool is_enabled(std::string_view name) const;

  /// How many events a system has missed because of Options::backlog_limit. It is part of the frame state.
  std::uint64_t missed_events(std::string_view system) const;

  /// For rollback. While calls are held, those that systems queue with `call` wait for confirm(), and a
  /// restore drops the ones that were queued after its snapshot. Closing the database or resetting its frame
  /// state drops those still held, and logs it. Ending the hold confirms every frame. Between frames only.
  Status hold_calls(bool holds);
  /// Says that the frames up to and including this one are final, and commits their calls. If the save is
  /// busy or its disk fails, this returns the failure and they wait for a frame's end or flush(). A call
  /// that fails by itself is logged. Between frames only.
  Status confirm(std::int64_t frame);
  /// The calls of past frames that are not committed yet, because they are held or the save was busy.
  std::size_t waiting_calls() const;

  /// The last frame that ran to its end. The next one to do so overwrites it.
  const FrameReport& last_report() const;
  /// Each phase's systems in order, with the reasons for the order, their manifests and their plans.
  std::string explain() const;

 private:
  friend class Database;

  explicit Scheduler(detail::World& world) : world_(&world) {}
  Status add(SystemOptions options, detail::HostSystem system);
  Status replace(std::string_view name, detail::HostSystem system);

  detail::World* world_;
};

}  // namespace tidepool
