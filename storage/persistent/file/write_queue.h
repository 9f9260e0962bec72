// The bounded queue of committed transactions, and the thread that writes them, for background durability.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "storage/persistent/world_tables.h"
#include "tidepool/status.h"

namespace tidepool::detail {

/// Every call is for the database's thread. The writer rests from the end of a flush() to the next
/// push(), flush() or resume(), and meanwhile the caller may use whatever `write` uses.
class WriteQueue {
 public:
  /// Writes whole transactions as one, or fails having written none. It runs on the writer thread.
  using Write = std::function<Status(std::string_view changes, const WorldWrites& worlds)>;

  WriteQueue(std::size_t most_bytes, Write write);
  /// Drops what is still queued: flush first.
  ~WriteQueue();

  /// Queues one transaction, or refuses it. One that is larger than the bound is taken if nothing waits.
  /// Worlds do not count towards the bound: a later write of a name takes the place of one that waits.
  Status push(std::string_view changes, const WorldWrites& worlds);
  /// Waits until all is written, or an attempt that began after this call has failed. What failed is kept.
  Status flush();
  /// Lets the writer go back to trying a failed write by itself, at growing intervals.
  void resume();
  /// The failure that began the present run of failures, once.
  Status take_new_failure();
  WorldWrites unwritten_worlds();

 private:
  void work();
  void await_batch(std::unique_lock<std::mutex>& lock);
  void await_retry(std::unique_lock<std::mutex>& lock);
  bool has_no_rows() const { return waiting_.empty() && batch_bytes_ == 0; }
  bool is_empty() const { return has_no_rows() && waiting_worlds_.empty() && batch_worlds_.empty(); }

  const std::size_t most_bytes_;
  const Write write_;

  std::mutex mutex_;
  std::condition_variable wake_writer_;
  std::condition_variable attempt_ended_;
  std::string waiting_;
  /// What the writer has taken from `waiting_` and not yet written.
  std::size_t batch_bytes_ = 0;
  WorldWrites waiting_worlds_;
  /// Only the writer changes these, so it may read them without the lock.
  WorldWrites batch_worlds_;
  Status failure_;
  std::atomic<bool> failure_is_new_ = false;
  /// Whether the writer has been asked for an attempt that it has not begun, and whether that is urgent.
  bool wanted_ = false;
  bool urgent_ = false;
  bool writing_ = false;
  bool dormant_ = false;
  /// Only the database's thread writes it, so that thread may read it without the lock.
  bool resting_ = false;
  /// Zero unless the last attempt failed in a way that may pass.
  std::chrono::milliseconds retry_delay_{0};
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tidepool::detail
