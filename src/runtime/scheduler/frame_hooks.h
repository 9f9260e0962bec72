// The points of the frame loop where inboxes, recordings, outputs and tools take their turn.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "tidepool/catalog.h"

namespace tidepool::detail {

class World;

enum class FrameEnd : std::uint8_t {
  finished,
  unsaved,  ///< Its systems finished, but its calls could not be committed.
  aborted,
};

/// Every call but retire() is made on the thread that owns the database.
class FrameHook {
 public:
  FrameHook() = default;
  FrameHook(const FrameHook&) = delete;
  FrameHook& operator=(const FrameHook&) = delete;
  virtual ~FrameHook() = default;

  /// First of all in pump(), step() and frame_start(), paused or not. It may use the database, but add no
  /// hook.
  virtual void between_frames(World& /*world*/) {}
  /// Before the loop decides whether it is paused. Returns whether the frame is to be a single step.
  virtual bool take_requests(World& /*world*/) { return false; }
  /// The clock has advanced, and nothing has run yet.
  virtual void on_frame_opened(World& /*world*/) {}
  /// Before each tick. It passes each event that it sends to FrameHooks::on_input().
  virtual void deliver_input(World& /*world*/) {}
  virtual void on_input(World& /*world*/, TableIndex /*table*/, const std::byte* /*record*/) {}
  /// Before the phase's systems, and after its input.
  virtual void on_phase(Phase /*phase*/) {}
  /// The calls that this frame queued have been committed, perhaps much later, and sent these PackedEvents.
  virtual void on_call_events(std::int64_t /*frame*/, std::span<const std::byte> /*events*/) {}
  /// The frame's events are still readable, and the clock still shows its number.
  virtual void on_frame_ended(World& /*world*/, FrameEnd /*end*/) {}
  /// The database is about to close.
  virtual void on_closing() {}

  /// From any thread. A call that has begun still finishes, and the list lets go at the next frame.
  void retire() { is_retired_ = true; }
  bool is_retired() const { return is_retired_; }

 private:
  std::atomic<bool> is_retired_ = false;
};

/// Shares the hooks with their public objects, so that either side may end first.
class FrameHooks {
 public:
  explicit FrameHooks(World& world) : world_(world) {}

  void add(std::shared_ptr<FrameHook> hook);

  /// The driver runs frames on another thread. It gets on_closing() alone, before anything else is touched.
  bool has_driver() const { return driver_ != nullptr && !driver_->is_retired(); }
  void set_driver(std::shared_ptr<FrameHook> driver) { driver_ = std::move(driver); }

  /// Meanwhile live input waits, and no call runs.
  bool is_replaying() const { return is_replaying_; }
  void set_replaying(bool replaying) { is_replaying_ = replaying; }

  // A frame of a database with no hooks pays one test for each of these.
  void between_frames() {
    if (!hooks_.empty()) tell_between_frames();
  }
  bool take_requests() { return !hooks_.empty() && ask_for_requests(); }
  void on_frame_opened() {
    if (!hooks_.empty()) tell_frame_opened();
  }
  void before_phase(Phase phase) {
    if (!hooks_.empty()) tell_phase(phase);
  }
  void on_frame_ended(FrameEnd end) {
    if (!hooks_.empty()) tell_frame_ended(end);
  }

  void on_input(TableIndex table, const std::byte* record);
  void on_call_events(std::int64_t frame, std::span<const std::byte> events);
  void close();

 private:
  template <class Call>
  void each(Call call);
  void drop_retired();
  void tell_between_frames();
  bool ask_for_requests();
  void tell_frame_opened();
  void tell_phase(Phase phase);
  void tell_frame_ended(FrameEnd end);

  World& world_;
  std::vector<std::shared_ptr<FrameHook>> hooks_;
  std::shared_ptr<FrameHook> driver_;
  bool is_replaying_ = false;
};

}  // namespace tidepool::detail
