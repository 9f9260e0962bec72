// Deals out steps a few thousand at a time, and looks at the limits in between.
#include "src/compiler/interpret/budget.h"

#include <algorithm>

#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/concat.h"

namespace tidepool::interpret {
namespace {

// The undo log counts only beyond this many times the database's size. So a statement may change every row of
// a large world, and one that stores to the same rows without end is still stopped.
constexpr std::size_t kFreeUndoFactor = 16;

}  // namespace

Budget::Budget(const RunLimits& limits, const Allocator& allocator)
    : limits_(limits), host_(allocator), memory_({allocate, release, this}) {}

Status Budget::start(const detail::EphemeralStore& database, std::int64_t& fuel) {
  database_ = &database;
  database_bytes_ = database.memory().bytes_in_use();
  kept_ = 0;
  spent_ = 0;
  was_refused_ = false;
  return grant(fuel);
}

Status Budget::refuel(std::int64_t& fuel) {
  spent_ += static_cast<std::uint64_t>(granted_ - fuel);
  if (limits_.work != 0 && spent_ > limits_.work) {
    return {Code::limit_exceeded,
            detail::concat("it needs more than its limit of ", limits_.work,
                           " steps of work; narrow it, add an index, or raise the limit")};
  }
  return has_room(0) ? grant(fuel) : out_of_room();
}

Status Budget::grant(std::int64_t& fuel) {
  if (limits_.interrupt != nullptr && limits_.interrupt->load(std::memory_order_relaxed)) [[unlikely]]
    return {Code::interrupted, "the statement was interrupted"};
  fuel = granted_ = static_cast<std::int64_t>(
      std::min<std::uint64_t>(kStepsBetweenLooks, limits_.work != 0 ? limits_.work - spent_ : UINT64_MAX));
  return {};
}

void Budget::start_parts(std::uint32_t workers) {
  if (part_scratch_.size() < workers) part_scratch_.resize(workers);
  spent_by_parts_ = 0;
}

void Budget::finish_parts(bool succeeded) {
  spent_ += succeeded ? spent_by_parts_.load() : 0;
  if (succeeded) return;
  part_scratch_.clear();
  was_refused_ = false;
}

// The run on one thread that follows a failure gives the message.
Status Budget::refuel_part(std::int64_t& fuel) {
  const std::uint64_t by_parts = spent_by_parts_ += static_cast<std::uint64_t>(kStepsBetweenLooks - fuel);
  fuel = kStepsBetweenLooks;
  const bool must_stop = (limits_.work != 0 && spent_ + by_parts > limits_.work) ||
                         (limits_.interrupt != nullptr && limits_.interrupt->load(std::memory_order_relaxed));
  return must_stop ? Status(Code::limit_exceeded, "a worker has stopped") : Status();
}

Status Budget::finish_refused(Status outcome) {
  scratch_ = {};
  part_scratch_.clear();
  return outcome.ok() || outcome.code() == Code::out_of_memory ? out_of_room() : std::move(outcome);
}

bool Budget::has_room(std::size_t more) {
  const std::size_t now = database_->memory().bytes_in_use();
  const std::size_t free_undo = std::min(database_->undo_log().bytes(), database_bytes_ * kFreeUndoFactor);
  const std::size_t grown = now - std::min(now, database_bytes_ + free_undo);
  const std::size_t used = host_.bytes_in_use() + kept_ + grown;
  const bool fits = limits_.memory == 0 || (used <= limits_.memory && more <= limits_.memory - used);
  was_refused_ |= !fits;
  return fits;
}

Status Budget::out_of_room() const {
  return {Code::limit_exceeded,
          detail::concat("it needs more than its limit of ", limits_.memory,
                         " bytes of memory; narrow it, add a `take`, or raise the limit")};
}

void* Budget::allocate(void* context, std::size_t size, std::size_t alignment) {
  Budget& budget = *static_cast<Budget*>(context);
  return budget.has_room(size) ? budget.host_.allocate(size, alignment) : nullptr;
}

void Budget::release(void* context, void* block, std::size_t size, std::size_t alignment) {
  static_cast<Budget*>(context)->host_.release(block, size, alignment);
}

}  // namespace tidepool::interpret
