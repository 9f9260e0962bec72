// The threads that work beside the owner's: a pool of the database's own, or the host's executor.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "tidepool/detail/cells.h"
#include "tidepool/options.h"

namespace tidepool::detail {

class WorkerPool {
 public:
  /// `options` must outlive it.
  explicit WorkerPool(const Options& options);
  ~WorkerPool();

  /// Calls `work(worker, item)` once for each item, and returns when all are done. Worker w starts on the
  /// items from `ends[w - 1]` up to `ends[w]`, so that it meets the rows that its cache holds from last time.
  /// It then claims those that the others have not reached, so a worker that is late holds nobody up.
  template <class Work>
  void run(std::span<const std::uint32_t> ends, const Work& work) {
    run(ends, &work, [](const void* context, std::uint32_t worker, std::uint32_t item) {
      (*static_cast<const Work*>(context))(worker, item);
    });
  }

 private:
  using Function = void (*)(const void* context, std::uint32_t worker, std::uint32_t item);

  struct alignas(kBlockAlignment) Stripe {
    std::atomic<std::uint32_t> next = 0;
    std::uint32_t end = 0;
  };

  // `state_` has the number of the latest round, whether it is open to join, and the helpers inside it.
  static constexpr std::uint64_t kOpen = std::uint64_t{1} << 16;
  static constexpr std::uint64_t kRound = kOpen << 1;

  void run(std::span<const std::uint32_t> ends, const void* context, Function function);
  void run_on_pool();
  void drain(std::uint32_t worker);
  void help(std::uint32_t worker);
  /// Returns false if the pool is ending.
  bool await_round_after(std::uint64_t round);

  const Options& options_;
  std::vector<Stripe> stripes_;
  std::uint32_t workers_ = 0;
  const void* context_ = nullptr;
  Function function_ = nullptr;

  alignas(kBlockAlignment) std::atomic<std::uint64_t> state_ = 0;
  std::atomic<std::uint32_t> sleepers_ = 0;
  std::atomic<bool> is_ending_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> threads_;
};

}  // namespace tidepool::detail
