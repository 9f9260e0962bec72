// Rounds of work: opening one, claiming its items, and waiting for the next.
#include "src/runtime/scheduler/worker_pool.h"

#include <chrono>

#include "src/base/platform/system.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool::detail {
namespace {

// Long enough to bridge the serial stretches of a frame, and far shorter than the wait for the next one.
constexpr std::chrono::microseconds kTimeBeforeSleep{200};

}  // namespace

WorkerPool::WorkerPool(const Options& options) : options_(options), stripes_(options.workers) {
  for (std::uint32_t worker = 1; !options.executor && has_threads() && worker < options.workers; ++worker)
    threads_.emplace_back([this, worker] { help(worker); });
}

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void WorkerPool::run(std::span<const std::uint32_t> ends, const void* context, Function function) {
  workers_ = static_cast<std::uint32_t>(ends.size());
  context_ = context;
  function_ = function;
  for (std::uint32_t worker = 0; worker < workers_; ++worker) {
    stripes_[worker].next.store(worker == 0 ? 0 : ends[worker - 1], std::memory_order_relaxed);
    stripes_[worker].end = ends[worker];
  }
  if (workers_ > 1 && !options_.executor) return run_on_pool();
  if (workers_ > 1) {
    const auto take_part = [](void* pool, std::uint32_t worker) {
      static_cast<WorkerPool*>(pool)->drain(worker);
    };
    options_.executor(workers_, Job(take_part, this));
  }
  // This finds nothing left, unless the executor dropped the job.
  drain(0);
}

void WorkerPool::run_on_pool() {
  state_ += kRound | kOpen;
  if (sleepers_ != 0) {
    // A helper that holds the lock has either seen this round or not yet begun to wait.
    { const std::lock_guard lock(mutex_); }
    wake_.notify_all();
  }
  drain(0);
  state_ -= kOpen;
  while (state_ % kOpen != 0) std::this_thread::yield();
}

void WorkerPool::drain(std::uint32_t worker) {
  const DefaultFloatMode float_mode;
  for (std::uint32_t turn = 0; worker < workers_ && turn < workers_; ++turn) {
    Stripe& stripe = stripes_[(worker + turn) % workers_];
    while (stripe.next.load(std::memory_order_relaxed) < stripe.end) {
      const std::uint32_t item = stripe.next.fetch_add(1, std::memory_order_relaxed);
      if (item < stripe.end) function_(context_, worker, item);
    }
  }
}

void WorkerPool::help(std::uint32_t worker) {
  for (std::uint64_t round = 0; await_round_after(round);) {
    std::uint64_t state = state_;
    while ((state & kOpen) != 0 && !state_.compare_exchange_weak(state, state + 1)) {
    }
    round = state / kRound;
    if ((state & kOpen) == 0) continue;
    drain(worker);
    --state_;
  }
}

bool WorkerPool::await_round_after(std::uint64_t round) {
  const auto has_news = [&] { return state_ / kRound != round || is_ending_; };
  const auto bedtime = std::chrono::steady_clock::now() + kTimeBeforeSleep;
  while (!has_news() && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
  if (!has_news()) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, has_news);
    --sleepers_;
  }
  return !is_ending_;
}

}  // namespace tidepool::detail
