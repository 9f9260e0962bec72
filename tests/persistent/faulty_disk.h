// A SQLite file system for this process that fails, stalls or kills it at a chosen write or sync.
#pragma once

#include <sqlite3.h>

#include <atomic>
#include <cstdint>
#include <thread>

namespace tidepool::testing {

enum class Fault : std::uint8_t {
  error_once,
  error_from_then_on,
  disk_full,  ///< Half of that write, and no later one, succeeds.
  kill,       ///< After half of that write.
};

/// The default file system while it exists. Databases that it opened must be closed first.
class FaultyDisk {
 public:
  FaultyDisk();
  FaultyDisk(const FaultyDisk&) = delete;
  FaultyDisk& operator=(const FaultyDisk&) = delete;
  ~FaultyDisk();

  /// Lets `operations` writes, truncations and syncs pass before the fault.
  void arm(Fault fault, std::int64_t operations);
  /// Returns whether the fault was reached.
  bool disarm();
  Fault fault() const { return fault_; }

  std::int64_t operations() const { return operations_; }
  /// Those of them on the thread that made this.
  std::int64_t operations_here() const { return operations_here_; }
  /// Whether anything was written since the last sync.
  bool has_unsynced_writes() const { return unsynced_; }

  /// While set, every write waits.
  std::atomic<bool> stalled = false;
  /// While set, no file can be made or opened for writing.
  std::atomic<bool> read_only = false;

 private:
  struct Hooks;

  sqlite3_vfs* real_;
  sqlite3_vfs shim_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<Fault> fault_ = Fault::error_once;
  std::atomic<std::int64_t> fault_at_ = INT64_MAX;
  std::atomic<std::int64_t> operations_ = 0;
  std::atomic<std::int64_t> operations_here_ = 0;
  std::atomic<bool> unsynced_ = false;
};

}  // namespace tidepool::testing
