// Holds a run of the interpreter to its limits on work and memory.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "tidepool/detail/ephemeral_store.h"
#include "tidepool/detail/memory.h"
#include "tidepool/run_limits.h"

namespace tidepool::interpret {

/// It has scratch memory of its own, which stays warm between runs.
class Budget {
 public:
  static constexpr std::int64_t kStepsBetweenLooks = 1024;

  Budget(const RunLimits& limits, const Allocator& allocator);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  /// Sets `fuel` as refuel() does. What `database` takes during the run counts too.
  Status start(const detail::EphemeralStore& database, std::int64_t& fuel);
  /// Counts the steps that `fuel` has lost since the last call, and sets it to those before the next.
  Status refuel(std::int64_t& fuel);
  /// Counts memory that the caller keeps for the run's rows. Once it returns false, the run will fail.
  bool keep(std::size_t bytes) {
    kept_ += bytes;
    return has_room(0);
  }
  /// The outcome of a run that has given its scratch back.
  Status finish(Status outcome) {
    return was_refused_ ? finish_refused(std::move(outcome)) : std::move(outcome);
  }

  /// Around the parts of a query that workers run. What failed parts have used is forgotten, since the query
  /// then runs again on one thread.
  void start_parts(std::uint32_t workers);
  void finish_parts(bool succeeded);
  /// As refuel(), on a worker, whose fuel starts at kStepsBetweenLooks.
  Status refuel_part(std::int64_t& fuel);
  detail::Shared<void>& part_scratch(std::uint32_t worker) { return part_scratch_[worker]; }

  detail::Shared<void>& scratch() { return scratch_; }
  detail::Memory& memory() { return memory_; }

 private:
  static void* allocate(void* context, std::size_t size, std::size_t alignment);
  static void release(void* context, void* block, std::size_t size, std::size_t alignment);
  Status grant(std::int64_t& fuel);
  Status finish_refused(Status outcome);
  bool has_room(std::size_t more);
  Status out_of_room() const;

  RunLimits limits_;
  detail::Memory host_;
  detail::Memory memory_;
  detail::Shared<void> scratch_;
  std::vector<detail::Shared<void>> part_scratch_;
  std::atomic<std::uint64_t> spent_by_parts_ = 0;
  const detail::EphemeralStore* database_ = nullptr;
  std::size_t database_bytes_ = 0;
  std::size_t kept_ = 0;
  std::uint64_t spent_ = 0;
  std::int64_t granted_ = 0;
  bool was_refused_ = false;
};

}  // namespace tidepool::interpret
