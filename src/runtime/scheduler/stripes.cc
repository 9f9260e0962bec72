// Runs the shared part of a query on the workers.
#include "tidepool/detail/stripes.h"

#include <algorithm>
#include <utility>

#include "src/runtime/scheduler/frame_runner.h"
#include "src/runtime/scheduler/slices.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::detail {
namespace {

// A worker's rows are in the order of their stripes.
bool take_stripe(Stripes& worker, std::uint32_t stripe, MergedRows merged) {
  if (worker.rows == nullptr) return true;
  const std::uint32_t first = worker.taken;
  while (worker.taken < worker.rows->size() &&
         load<std::uint32_t>(worker.rows->at(worker.taken) + merged.stripe_offset) == stripe)
    ++worker.taken;
  return merged.rows.append_range(*worker.rows, first, worker.taken);
}

}  // namespace

std::int32_t Stripes::claim() {
  const std::uint32_t stripe = next->fetch_add(1, std::memory_order_relaxed);
  if (stripe >= count) return -1;
  if (table != nullptr) {
    slice = nth_slice(table, words, stripe, count);
  } else if (words != 0) {
    const std::uint64_t first = words * stripe / count;
    const std::uint64_t end = words * (stripe + 1) / count;
    slots.go_on(static_cast<std::uint32_t>((first - std::exchange(passed, end)) * kWordRows),
                static_cast<std::uint32_t>((end - first) * kWordRows));
  }
  return static_cast<std::int32_t>(stripe);
}

bool StageRunner::gather_rows(std::optional<TableIndex> table, std::uint32_t workers, MergedRows merged,
                              Status (*part)(const void*, Stripes&), const void* context) {
  // Filters often keep the rows of one stretch, so each worker's share is in many places.
  constexpr std::uint64_t kStripesPerWorker = 32;
  const bool is_saved = table && world_.catalog().tables[*table].kind == TableKind::persistent;
  SavedTable* const saved = is_saved ? &world_.saved(*table) : nullptr;
  const Table* const ephemeral = table && !is_saved ? &world_.table(*table) : nullptr;
  std::uint64_t words = ephemeral != nullptr ? words_of(*ephemeral) : 0;
  if (saved != nullptr) words = (saved->size() + kWordRows - 1) / kWordRows;
  std::atomic<std::uint32_t> next = 0;
  std::atomic<bool> has_failed = false;
  ends_.clear();
  for (std::uint32_t worker = 0; worker < workers; ++worker) {
    Stripes& own = worker < stripes_.size() ? stripes_[worker] : stripes_.emplace_back();
    own.worker = worker;
    own.scratch = worker < query_scratch_.size() ? &query_scratch_[worker] : &query_scratch_.emplace_back();
    own.rows = nullptr;
    own.taken = 0;
    own.next = &next;
    own.count =
        table ? static_cast<std::uint32_t>(std::min(words, workers * kStripesPerWorker)) : kListStripes;
    own.table = ephemeral;
    own.words = words;
    own.passed = 0;
    if (saved != nullptr) own.slots.open(*saved);
    ends_.push_back(worker + 1);
  }
  pool_.run(ends_, [&](std::uint32_t /*thread*/, std::uint32_t worker) {
    // One that comes late has nothing left to do.
    if ((worker != 0 && next >= stripes_[worker].count) || part(context, stripes_[worker]).ok()) return;
    has_failed = true;
    next = stripes_[worker].count;
  });
  for (std::uint32_t stripe = 0; stripe < std::max(stripes_[0].count, 1U); ++stripe) {
    for (std::uint32_t worker = 0; worker < workers && !has_failed; ++worker)
      has_failed = !take_stripe(stripes_[worker], stripe, merged);
  }
  // The query now runs on one thread, and may need this memory.
  if (has_failed) query_scratch_.clear();
  return !has_failed;
}

std::uint32_t workers_for_scan(World& world, std::optional<TableIndex> table, std::uint32_t weight) {
  if (world.options().workers == 1 || world.is_shared() || world.running() != nullptr) return 1;
  std::uint64_t rows = 1;
  if (table) {
    rows = world.catalog().tables[*table].kind == TableKind::persistent
               ? world.saved(*table).size()
               : world.table(*table).size_including_disabled();
  }
  return world.runner().stage_runner().workers_for(rows * weight);
}

bool gather_rows(World& world, std::optional<TableIndex> table, std::uint32_t workers, MergedRows merged,
                 Status (*part)(const void* context, Stripes& stripes), const void* context) {
  return workers > 1 && world.runner().stage_runner().gather_rows(table, workers, merged, part, context);
}

}  // namespace tidepool::detail
