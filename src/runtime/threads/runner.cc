// The runner's thread, and the handing over of the database to it and back.
#include "tidepool/runner.h"

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "src/base/platform/system.h"
#include "src/runtime/threads/attachment.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool {
namespace detail {

/// The database keeps it until the thread has been joined, which retires it.
class RunnerState final : public FrameHook {
 public:
  RunnerState(World& world, RunnerOptions options) : world_(world), options_(std::move(options)) {}

  /// Returns once the thread owns the database.
  void launch() {
    std::unique_lock<std::mutex> lock(mutex_);
    thread_ = std::thread([this] { run(); });
    changed_.wait(lock, [this] { return thread_id_ != std::thread::id(); });
  }

  void suspend() {
    std::unique_lock<std::mutex> lock(mutex_);
    is_suspended_ = true;
    if (std::this_thread::get_id() == thread_id_) return;
    changed_.wait(lock, [this] { return !is_in_frame_ || !is_suspended_; });
  }

  void resume() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (std::exchange(is_suspended_, false)) starts_afresh_ = true;
    changed_.notify_all();
  }

  Status status() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return failure_;
  }

  void stop() {
    std::unique_lock<std::mutex> lock(mutex_);
    is_stopping_ = true;
    changed_.notify_all();
    if (std::this_thread::get_id() == thread_id_) return;
    lock.unlock();
    const std::lock_guard<std::mutex> joining(join_mutex_);
    if (!thread_.joinable()) return;
    thread_.join();
    world_.adopt_thread();
    retire();
  }

  void on_closing() override { stop(); }

 private:
  using Steady = std::chrono::steady_clock;

  void run() {
    const detail::DefaultFloatMode float_mode;
    world_.adopt_thread();
    const Status outcome = run_frames();
    if (outcome.ok()) return;
    if (options_.on_failure) return world_.log_thrown("on_failure", options_.on_failure.call(outcome));
    world_.log(LogLevel::error, concat(outcome.message(), " (the runner has stopped)"));
  }

  // A frame is given a whole number of periods, so that the jitter of waking up never changes its ticks.
  Status run_frames() {
    const Steady::duration period =
        std::chrono::round<Steady::duration>(std::chrono::duration<double>(options_.period));
    std::unique_lock<std::mutex> lock(mutex_);
    thread_id_ = std::this_thread::get_id();
    changed_.notify_all();
    Steady::time_point due = Steady::now();
    while (!is_stopping_ && failure_.ok()) {
      const Steady::time_point now = Steady::now();
      if (is_suspended_) {
        changed_.wait(lock);
      } else if (now < due) {
        changed_.wait_until(lock, due);
      } else {
        if (std::exchange(starts_afresh_, false)) due = now;
        const Steady::rep periods = 1 + (now - due) / period;
        due += periods * period;
        is_in_frame_ = true;
        lock.unlock();
        Status pumped = world_.runner().pump(static_cast<double>(periods) * options_.period);
        lock.lock();
        is_in_frame_ = false;
        failure_ = std::move(pumped);
        changed_.notify_all();
      }
    }
    return failure_;
  }

  World& world_;
  RunnerOptions options_;
  /// The runner and its database may end on two threads at once.
  std::mutex join_mutex_;
  std::thread thread_;

  /// Guards what follows.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread::id thread_id_;
  bool is_suspended_ = false;
  bool is_stopping_ = false;
  bool is_in_frame_ = false;
  /// Whether the next frame owes nothing for the time before it.
  bool starts_afresh_ = true;
  Status failure_;
};

}  // namespace detail

Result<Runner> Runner::start(Database& database, RunnerOptions options) {
  const detail::DefaultFloatMode float_mode;
  constexpr double kShortestPeriod = 1e-6;
  constexpr double kLongestPeriod = 3600;
  detail::World& world = database.world();
  TIDEPOOL_TRY(world.check_thread("start a runner"));
  TIDEPOOL_TRY(world.runner().check_between_frames("start a runner"));
  if (!detail::has_threads())
    return Status(Code::refused,
                  "cannot start a runner: this platform has no threads; call pump() from its own loop");
  if (world.runner().hooks().has_driver())
    return Status(Code::refused, "cannot start a runner: the database has one; stop() that first");
  if (options.period == 0) options.period = world.options().fixed_step;
  const bool is_in_range = options.period >= kShortestPeriod && options.period <= kLongestPeriod;
  if (!is_in_range)
    return Status(Code::invalid_argument,
                  "a runner's period must be from a microsecond to an hour, in seconds");
  TIDEPOOL_TRY(world.runner().seal());

  const auto state = std::make_shared<detail::RunnerState>(world, std::move(options));
  world.runner().hooks().set_driver(state);
  state->launch();
  return Runner(std::shared_ptr<detail::RunnerState>(
      state.get(), [state](detail::RunnerState* /*same*/) { state->stop(); }));
}

void Runner::suspend() { state_->suspend(); }
void Runner::resume() { state_->resume(); }
Status Runner::status() const { return state_->status(); }

Status Runner::stop() {
  state_->stop();
  return state_->status();
}

}  // namespace tidepool
