// Runs one stage of systems in slices: fused where they share a pass, and on the workers where there are rows
// enough. What they record, send and count is then merged as if they had run one by one.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "src/runtime/scheduler/passes.h"
#include "src/runtime/scheduler/stopwatch.h"
#include "src/runtime/scheduler/worker_pool.h"
#include "storage/ephemeral/worker_buffer.h"
#include "tidepool/detail/stripes.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {

class StageRunner {
 public:
  /// A system that is due, and whose condition holds.
  struct Member {
    const SystemCode* code = nullptr;
    const Products* products = nullptr;
    Run* run = nullptr;
    /// Members of one pass have the same number.
    std::size_t pass = 0;
  };

  /// So many rows stay in a cache from one system to the next. Fewer would stay in a nearer one, but their
  /// columns would end before the processor had begun to fetch ahead.
  static constexpr std::uint32_t kPieceRows = 8 * kChunkRows;

  explicit StageRunner(World& world);

  /// At first, Options::workers.
  std::uint32_t most_workers() const { return most_workers_; }
  void set_most_workers(std::uint32_t workers) { most_workers_ = workers; }

  /// Whether a pass that starts with this system has rows enough for fusion to pay.
  bool is_worth_fusing(const Sharing& first) const;
  /// Returns false, having run nothing, if the members would be no quicker than one by one. Otherwise call
  /// merge() for each in turn, for as long as the frame goes on, and then finish().
  bool run(std::span<const Member> members);
  /// Fills in the member's Run. Of its faults, the one at the lowest row is kept.
  void merge(std::size_t member);
  void finish();
  /// The member's share, from 0 to 1, of the time that run() took.
  double share_of_time(std::size_t member) const;

  /// Frees the workers' buffers and scratch, between frames.
  void trim();

  /// As in World.
  void share_rows(const Table& table, void (*visit)(const void* context, Slice slice), const void* context);
  /// As in stripes.h.
  bool gather_rows(std::optional<TableIndex> table, std::uint32_t workers, MergedRows merged,
                   Status (*part)(const void* context, Stripes& stripes), const void* context);
  std::uint32_t workers_for(std::uint64_t rows) const;

 private:
  /// One slice of one pass.
  struct alignas(kBlockAlignment) Task {
    std::size_t first_member = 0;
    std::size_t members = 0;
    std::uint32_t home = 0;
    /// It stays with the task and not the worker, so that it warms up the same way in every run.
    Shared<void> scratch_pool;

    std::uint32_t worker = 0;
    /// A fused pass takes its slice in pieces. Any other takes it whole.
    std::vector<Slice> pieces;
    /// Each run starts with the piece that the last one left in the cache.
    bool descends = false;
    Stopwatch stopwatch;
    /// By piece and then by member. Those past the end keep their memory for later.
    std::vector<WorkerBuffer::Receipt> receipts;
    std::array<std::uint64_t, kMostTogether> rows{};
    std::array<std::uint64_t, kMostTogether> nanoseconds{};
    Status failure;
    std::int64_t failed_row = Run::kNoRow;
  };

  std::span<Task> tasks() { return {tasks_.data(), task_count_}; }
  const Table& driver_of(const Sharing& sharing) const;
  std::uint64_t measure(const Member& member);
  void add_tasks(std::size_t first_member, std::size_t members, std::uint64_t rows, std::uint32_t& next_home);
  bool prepare(const Member& member);
  void perform(Task& task, std::uint32_t worker);
  void run_piece(Task& task, std::size_t piece, std::size_t offset);

  World& world_;
  const Options& options_;
  std::uint32_t most_workers_ = options_.workers;
  std::vector<std::unique_ptr<WorkerBuffer>> worker_buffers_;
  std::span<const Member> members_;
  std::uint32_t workers_ = 1;
  /// In row order. Those past the count keep their memory for later.
  std::vector<Task> tasks_;
  std::size_t task_count_ = 0;
  /// The tasks in order of their homes, and where each home's end.
  std::vector<std::uint32_t> queue_;
  std::vector<std::uint32_t> ends_;
  /// For each worker of a query.
  std::deque<Stripes> stripes_;
  std::deque<Shared<void>> query_scratch_;
  WorkerPool pool_;
};

}  // namespace tidepool::detail
