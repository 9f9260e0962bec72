// Gathers transactions into batches, and keeps a batch that failed for the next attempt.
#include "storage/persistent/file/write_queue.h"

#include <algorithm>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool::detail {
namespace {

// Waking a thread costs a commit more than all else that it does. So the writer looks for work on a timer,
// and has to be woken only after it has found none many times over.
constexpr std::chrono::milliseconds kBatchInterval(10);
constexpr int kIdleLooks = 100;
constexpr std::chrono::milliseconds kFirstRetry(100);
constexpr std::chrono::milliseconds kSlowestRetry(5000);

}  // namespace

WriteQueue::WriteQueue(std::size_t most_bytes, Write write)
    : most_bytes_(most_bytes), write_(std::move(write)), thread_([this] { work(); }) {}

WriteQueue::~WriteQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_writer_.notify_one();
  thread_.join();
}

Status WriteQueue::push(std::string_view changes, const WorldWrites& worlds) {
  std::unique_lock lock(mutex_);
  if (failure_.code() == Code::conflict) return failure_;
  Status status;
  if (has_no_rows() || batch_bytes_ + waiting_.size() + changes.size() <= most_bytes_) {
    waiting_ += changes;
    merge_writes(waiting_worlds_, worlds);
  } else {
    status = {Code::busy, concat("the background write queue is full, so nothing was changed; ",
                                 failure_.ok() ? "try again, call flush(), or raise `write_queue_limit`"
                                               : "it waits because " + failure_.message())};
  }
  wanted_ = true;
  resting_ = false;
  const bool becomes_urgent = !urgent_ && failure_.ok() && waiting_.size() > most_bytes_ / 4;
  urgent_ = urgent_ || becomes_urgent;
  const bool wakes = std::exchange(dormant_, false) || becomes_urgent;
  lock.unlock();
  if (wakes) wake_writer_.notify_one();
  return status;
}

Status WriteQueue::flush() {
  std::unique_lock lock(mutex_);
  if (is_empty()) return {};
  wanted_ = urgent_ = true;
  wake_writer_.notify_one();
  attempt_ended_.wait(lock, [this] { return !wanted_ && !writing_; });
  resting_ = !failure_.ok();
  return failure_;
}

void WriteQueue::resume() {
  if (!resting_) return;
  {
    const std::lock_guard lock(mutex_);
    resting_ = false;
  }
  wake_writer_.notify_one();
}

Status WriteQueue::take_new_failure() {
  if (!failure_is_new_.load(std::memory_order_relaxed)) return {};
  const std::lock_guard lock(mutex_);
  failure_is_new_ = false;
  return failure_;
}

WorldWrites WriteQueue::unwritten_worlds() {
  const std::lock_guard lock(mutex_);
  WorldWrites worlds = batch_worlds_;
  merge_writes(worlds, waiting_worlds_);
  return worlds;
}

void WriteQueue::await_retry(std::unique_lock<std::mutex>& lock) {
  dormant_ = true;
  if (!wake_writer_.wait_for(lock, retry_delay_, [this] { return wanted_ || stopping_; }))
    wake_writer_.wait(lock, [this] { return !resting_ || wanted_ || stopping_; });
  dormant_ = false;
}

void WriteQueue::await_batch(std::unique_lock<std::mutex>& lock) {
  if (retry_delay_.count() != 0) {
    await_retry(lock);
    if (!wanted_) return;
  }
  for (int looks = 1;; ++looks) {
    wake_writer_.wait_for(lock, kBatchInterval, [this] { return urgent_ || stopping_; });
    if (wanted_ || stopping_) return;
    if (looks < kIdleLooks) continue;
    dormant_ = true;
    wake_writer_.wait(lock, [this] { return wanted_ || stopping_; });
    dormant_ = false;
  }
}

void WriteQueue::work() {
  const DefaultFloatMode float_mode;
  std::string batch;
  std::unique_lock lock(mutex_);
  for (await_batch(lock); !stopping_; await_batch(lock)) {
    wanted_ = urgent_ = false;
    if (batch.empty()) {
      batch.swap(waiting_);
    } else {
      batch += waiting_;
      waiting_.clear();
    }
    batch_bytes_ = batch.size();
    merge_writes(batch_worlds_, std::exchange(waiting_worlds_, {}));
    writing_ = true;
    lock.unlock();
    Status status = batch.empty() && batch_worlds_.empty() ? Status() : write_(batch, batch_worlds_);
    if (status) batch.clear();
    if (batch.empty() && batch.capacity() > most_bytes_) batch.shrink_to_fit();
    lock.lock();
    if (status) batch_worlds_.clear();
    writing_ = false;
    batch_bytes_ = batch.size();
    if (failure_.ok() && !status.ok()) failure_is_new_ = true;
    const bool may_pass = status.code() == Code::busy || status.code() == Code::io;
    retry_delay_ =
        may_pass ? std::clamp(2 * retry_delay_, kFirstRetry, kSlowestRetry) : std::chrono::milliseconds(0);
    failure_ = std::move(status);
    attempt_ended_.notify_one();
  }
}

}  // namespace tidepool::detail
