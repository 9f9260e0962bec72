// Runs a database's frames on a thread of their own, at a fixed rate.
#pragma once

#include <memory>
#include <utility>

#include "tidepool/callback.h"
#include "tidepool/database.h"

namespace tidepool {

namespace detail {
class RunnerState;
}  // namespace detail

struct RunnerOptions {
  /// The seconds from one frame to the next, or 0 for the database's `fixed_step`.
  double period = 0;
  /// Gets the failure that ended the run, on the runner's thread. Without it, that goes to the log. It must
  /// not close the database.
  Callback<void(const Status& failure)> on_failure = {};
};

/// Owns the database from start() to stop(). Meanwhile the host reaches it only through an Inbox and Outputs,
/// which must be opened before. The first frame that fails ends the run. Destroying the runner or closing the
/// database stops it first.
class Runner {
 public:
  /// On the database's thread, between frames. It seals the schedule.
  static Result<Runner> start(Database& database, RunnerOptions options = {});
  Runner(Runner&&) noexcept = default;
  Runner& operator=(Runner&&) noexcept = default;

  /// From any thread. Once suspend() returns, no frame is running and the thread sleeps. The time until
  /// resume() is never caught up.
  void suspend();
  void resume();
  /// The failure that ended the run, if there was one. From any thread.
  Status status() const;

  /// Waits for the running frame, gives the database to the calling thread and returns status(). On the
  /// runner's own thread it only makes this frame the last, and the host must still call it.
  Status stop();

 private:
  explicit Runner(std::shared_ptr<detail::RunnerState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::RunnerState> state_;
};

}  // namespace tidepool
