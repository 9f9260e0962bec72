// Takes errands from the server's threads to the database's, where they run between frames.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "src/runtime/scheduler/frame_hooks.h"
#include "tidepool/database.h"

namespace tidepool::inspector {

class Mailbox final : public detail::FrameHook {
 public:
  using Errand = std::function<Status(Database&)>;

  /// Waits until the errand has run. It fails if the database closes, or runs no frame for some seconds.
  Status run(const Errand& errand);
  /// From any thread. Errands that have not begun fail.
  void close();

  // These two are for an errand.
  /// Whether this frame can spare more time. An errand with much to do stops, and comes again.
  bool has_time(std::chrono::nanoseconds needed = {}) const { return Clock::now() + needed < deadline_; }
  void request_step() { ++steps_; }

  void between_frames(detail::World& world) override;
  bool take_requests(detail::World& /*world*/) override { return steps_ != 0 && steps_-- != 0; }
  void on_closing() override { close(); }

 private:
  using Clock = std::chrono::steady_clock;
  struct Letter {
    const Errand& errand;
    std::optional<Status> outcome = {};
  };

  std::mutex mutex_;
  std::condition_variable answered_;
  std::deque<Letter*> waiting_;
  /// All that an idle frame looks at.
  std::atomic<bool> has_mail_ = false;
  bool is_closed_ = false;
  Clock::time_point deadline_;
  std::uint32_t steps_ = 0;
};

}  // namespace tidepool::inspector
