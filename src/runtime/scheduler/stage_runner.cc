// Cuts passes into tasks, performs them, and merges their results.
#include "src/runtime/scheduler/stage_runner.h"

#include <algorithm>
#include <utility>

#include "src/runtime/scheduler/slices.h"
#include "storage/ephemeral/guards.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::detail {
namespace {

// Enough that a worker which falls behind can be helped out.
constexpr std::uint32_t kSlicesPerWorker = 8;

std::uint32_t slices_for(std::uint32_t workers, std::uint64_t units) {
  return workers == 1
             ? 1
             : static_cast<std::uint32_t>(std::clamp<std::uint64_t>(units, 1, workers * kSlicesPerWorker));
}

Run part_of(const Run& whole, Slice slice) {
  Run part(whole.world, whole, whole.system, whole.reader);
  part.arguments = whole.arguments;
  part.slice = slice;
  return part;
}

}  // namespace

StageRunner::StageRunner(World& world) : world_(world), options_(world.options()), pool_(options_) {
  ends_.reserve(options_.workers);
}

void StageRunner::trim() {
  worker_buffers_.clear();
  for (Task& task : tasks_) task.scratch_pool = {};
  query_scratch_.clear();
}

const Table& StageRunner::driver_of(const Sharing& sharing) const {
  const Table* fewest = &world_.table(sharing.driver.front());
  for (const TableIndex table : sharing.driver) fewest = &fewest_chunks(*fewest, world_.table(table));
  return *fewest;
}

std::uint32_t StageRunner::workers_for(std::uint64_t rows) const {
  return static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(rows / options_.min_rows_per_worker, 1, most_workers_));
}

bool StageRunner::is_worth_fusing(const Sharing& first) const {
  return driver_of(first).size() >= kPieceRows;
}

std::uint64_t StageRunner::measure(const Member& member) {
  const Sharing& sharing = member.code->sharing;
  if (!sharing.driver.empty()) return driver_of(sharing).size_including_disabled();
  if (!sharing.has_positions) return 0;
  Run survey = part_of(*member.run, {0, 0});
  return member.code->run(member.code->context, survey) ? survey.extent : 0;
}

bool StageRunner::run(std::span<const Member> members) {
  std::array<std::uint64_t, kMostTogether> rows{};
  std::uint64_t total = 0;
  bool fuses = false;
  for (std::size_t i = 0; i < members.size(); ++i) {
    total += rows[i] = measure(members[i]);
    fuses |= i > 0 && members[i].pass == members[i - 1].pass && is_worth_fusing(members[i].code->sharing);
  }
  workers_ = workers_for(total);
  if (workers_ == 1 && !fuses) return false;

  members_ = members;
  task_count_ = 0;
  std::uint32_t next_home = 0;
  for (std::size_t first = 0, end = 0; first < members.size(); first = end) {
    std::uint64_t work = 0;
    for (end = first; end < members.size() && members[end].pass == members[first].pass; ++end)
      work += rows[end];
    add_tasks(first, end - first, work, next_home);
  }
  if (task_count_ == 1 && !fuses) return false;

  while (worker_buffers_.size() < workers_)
    worker_buffers_.push_back(std::make_unique<WorkerBuffer>(world_.ephemeral()));
  if (!std::all_of(members.begin(), members.end(), [&](const Member& member) { return prepare(member); }))
    return false;
  queue_.clear();
  ends_.clear();
  for (std::uint32_t home = 0; home < workers_; ++home) {
    for (std::uint32_t task = 0; task < task_count_; ++task) {
      if (tasks_[task].home == home) queue_.push_back(task);
    }
    ends_.push_back(static_cast<std::uint32_t>(queue_.size()));
  }
  pool_.run(ends_,
            [this](std::uint32_t worker, std::uint32_t item) { perform(tasks_[queue_[item]], worker); });
  return true;
}

void StageRunner::add_tasks(std::size_t first_member, std::size_t members, std::uint64_t rows,
                            std::uint32_t& next_home) {
  const std::span<const Member> pass = members_.subspan(first_member, members);
  const Sharing& sharing = pass.front().code->sharing;
  const Table* table = sharing.driver.empty() ? nullptr : &driver_of(sharing);
  for (const Member& other : pass.subspan(1)) {
    const Table& driver = driver_of(other.code->sharing);
    if (driver.size() > table->size()) table = &driver;
  }
  const std::uint64_t units = table != nullptr ? words_of(*table) : rows;
  const std::uint32_t workers = sharing.threads == Sharing::Threads::many ? workers_for(rows) : 1;
  const std::uint32_t slices = slices_for(workers, units);
  const std::uint64_t piece_words = members == 1 ? units + 1 : kPieceRows / kWordRows;
  if (tasks_.size() < task_count_ + slices) tasks_.resize(task_count_ + slices);
  for (std::uint32_t slice = 0; slice < slices; ++slice) {
    Task& task = tasks_[task_count_++];
    task.first_member = first_member;
    task.members = members;
    task.home = slices == 1 ? next_home++ % workers_ : slice * workers / slices;
    cut_slice(table, units, slice, slices, piece_words, task.pieces);
    const std::size_t pieces = task.pieces.size();
    if (task.receipts.size() < pieces * members) task.receipts.resize(pieces * members);
    for (std::size_t i = 0; i < pieces * members; ++i) {
      const Products& products = *members_[first_member + i % members].products;
      task.receipts[i].events.resize(products.events.size());
      task.receipts[i].counts.resize(products.counters.size());
    }
  }
}

// False when out of memory, which the system then reports as it runs alone.
bool StageRunner::prepare(const Member& member) {
  for (const Sharing::Probe& grid : member.code->sharing.grids) {
    if (!world_.grid(grid.table, grid.index).settle()) return false;
  }
  for (const std::unique_ptr<WorkerBuffer>& worker_buffer : worker_buffers_)
    worker_buffer->prepare(*member.products);
  return true;
}

void StageRunner::perform(Task& task, std::uint32_t worker) {
  task.worker = worker;
  std::fill_n(task.rows.begin(), task.members, 0);
  std::fill_n(task.nanoseconds.begin(), task.members, 1);
  task.failure = {};
  task.descends = !task.descends;
  task.stopwatch.lap();
  for (std::size_t done = 0; done < task.pieces.size(); ++done) {
    for (std::size_t offset = 0; offset < task.members; ++offset) {
      run_piece(task, task.descends ? task.pieces.size() - 1 - done : done, offset);
      task.nanoseconds[offset] += task.stopwatch.lap();
    }
  }
}

void StageRunner::run_piece(Task& task, std::size_t piece, std::size_t offset) {
  const Member& member = members_[task.first_member + offset];
  Run part = part_of(*member.run, task.pieces[piece]);
  WorkerBuffer& buffer = *worker_buffers_[task.worker];
  WorkerBuffer::Receipt& receipt = task.receipts[piece * task.members + offset];
  part.worker = task.worker;
  part.outputs = &buffer.outputs();
  part.scratch_pool = &task.scratch_pool;
  buffer.open(*member.products, receipt);
  member.code->run(member.code->context, part);
  buffer.close(*member.products, receipt);
  task.rows[offset] += part.rows;
  if (part.failure.ok()) return;
  task.failure = std::move(part.failure);
  task.failed_row = part.failed_row;
}

void StageRunner::merge(std::size_t member) {
  Run& run = *members_[member].run;
  for (Task& task : tasks()) {
    if (member < task.first_member || member >= task.first_member + task.members) continue;
    const std::size_t offset = member - task.first_member;
    run.rows += task.rows[offset];
    Status merged;
    for (std::size_t piece = 0; piece < task.pieces.size() && merged.ok(); ++piece)
      merged = worker_buffers_[task.worker]->merge(*members_[member].products,
                                                   task.receipts[piece * task.members + offset]);
    if (!task.failure.ok()) run.fail(std::move(task.failure), task.failed_row);
    if (!merged.ok()) run.fail(std::move(merged));
    if (!run.failure.ok()) return;
  }
}

void StageRunner::finish() {
  for (const Member& member : members_) {
    const std::optional<Phase> phase = member.run->system.phase;
    WorkerBuffer::clear(worker_buffers_, *member.products, phase != Phase::startup);
  }
}

double StageRunner::share_of_time(std::size_t member) const {
  double own = 0;
  double all = 0;
  for (const Task& task : std::span(tasks_).first(task_count_)) {
    for (std::size_t offset = 0; offset < task.members; ++offset) {
      const auto time = static_cast<double>(task.nanoseconds[offset]);
      all += time;
      own += task.first_member + offset == member ? time : 0;
    }
  }
  return own / all;
}

void StageRunner::share_rows(const Table& table, void (*visit)(const void* context, Slice slice),
                             const void* context) {
  const std::uint32_t workers = workers_for(table.size_including_disabled());
  if (workers == 1) return visit(context, {});
  const std::uint64_t words = words_of(table);
  const std::uint32_t slices = slices_for(workers, words);
  ends_.clear();
  for (std::uint32_t worker = 1; worker <= workers; ++worker) ends_.push_back(slices * worker / workers);
  pool_.run(ends_, [&](std::uint32_t /*worker*/, std::uint32_t slice) {
    visit(context, nth_slice(&table, words, slice, slices));
  });
}

}  // namespace tidepool::detail
