// What a host chooses when it opens a database: timing, memory, fault handling and hooks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tidepool/callback.h"
#include "tidepool/catalog.h"
#include "tidepool/date_time.h"
#include "tidepool/migration.h"

namespace tidepool {

/// Where rows, indexes, events and scratch buffers get their memory. Set both functions or neither.
/// `context` must outlive the database. The schema, the schedule and messages use `operator new`.
/// With several workers, any of them may make the calls, one at a time.
struct Allocator {
  /// Returns null to refuse, and never throws. `alignment` is a power of two, at most 64.
  void* (*allocate)(void* context, std::size_t size, std::size_t alignment) = nullptr;
  /// Gets the size and alignment that the block was allocated with.
  void (*deallocate)(void* context, void* block, std::size_t size, std::size_t alignment) = nullptr;
  void* context = nullptr;
};

/// What happens when a system, or an effect that it recorded, fails.
enum class OnFault : std::uint8_t {
  abort_frame,     ///< The frame stops and returns the failure. The next frame runs as usual.
  disable_system,  ///< The system is disabled, logged and marked in the report, and the frame goes on.
};

/// When a commit reaches the disk. docs/saves.md says what each mode may lose.
enum class Durability : std::uint8_t {
  sync,        ///< Before the commit returns.
  background,  ///< Soon after, on a thread of the database's own. flush() and closing wait for it.
  none,        ///< Never: the database works on a private copy, and no file is made or changed.
};

/// `print` is for the lines of the clause of that name.
enum class LogLevel : std::uint8_t { warning, error, print };

/// Brackets each system and each boundary. A name lives as long as the database.
struct Profiler {
  Callback<void(std::string_view name)> begin = {};
  Callback<void(std::string_view name)> end = {};
};

enum class EffectKind : std::uint8_t {
  insert,
  upsert,
  merge,
  delete_row,
  delete_entity,
  enable,
  disable,
  enable_entity,
  disable_entity,
  clone
};

/// One recorded effect, just after its boundary played or dropped it.
struct TracedEffect {
  /// The system that recorded it.
  std::string_view system;
  EffectKind kind = EffectKind::insert;
  /// The table's name, or the domain's for `clone` and the kinds that end in `entity`.
  std::string_view table;
  /// The entity that it made or was aimed at.
  std::uint32_t id = 0;
  std::uint32_t generation = 0;
  /// Whether it did nothing because its target was gone.
  bool dropped = false;
};

inline constexpr std::uint32_t kMostWorkers = 256;

/// Work for an executor. It may be copied, and lasts until the executor returns.
class Job {
 public:
  Job(void (*function)(void* context, std::uint32_t index), void* context)
      : function_(function), context_(context) {}

  void operator()(std::uint32_t index) const { function_(context_, index); }

 private:
  void (*function_)(void*, std::uint32_t);
  void* context_;
};

/// Hooks run on the database's thread, and must not call back into the database. What one throws is logged.
struct Options {
  /// The save file, which is made if it is not there. Empty for a database in memory. While another database
  /// has it open for writing, an open for writing fails as `busy`.
  std::string path = {};
  /// The file of the `source: content` tables, which is only read.
  std::string content = {};
  /// In place of that: such a file's bytes, as from an archive of assets. They are copied during the open.
  std::span<const std::uint8_t> content_bytes = {};
  /// Refuses writes to saved tables. The file must exist, and may be on read-only media.
  bool read_only = false;
  Durability durability = Durability::sync;
  /// The most bytes of changes that background durability holds unwritten. Past that, commits are `busy`.
  std::size_t write_queue_limit = std::size_t{16} << 20;
  /// For tools that build the content: makes or migrates that file, and lets its tables be written.
  bool write_content = false;
  MigrationOptions migration = {};
  /// The seconds of game time in one fixed tick.
  double fixed_step = 1.0 / 60;
  /// The most ticks that one frame runs to catch up. Time beyond that is dropped and reported.
  std::uint32_t max_fixed_steps = 5;
  /// The threads that run systems, the caller's included. The results are the same to the bit.
  std::uint32_t workers = 1;
  /// Each worker that joins in must have this many rows to itself, so smaller work stays on the caller.
  std::uint32_t min_rows_per_worker = 8192;
  /// Times short frames with and without the other workers now and then, and goes on the quicker way.
  bool adapt_workers = true;
  /// Runs work on the host's threads, and the database then starts none. It must call `job(i)` once for each
  /// `i` below `count`, in any order and on any threads, and return when they all have. No call waits for
  /// another. It may throw once those that it started have ended, and the caller then does the rest.
  /// `count` is from 2 to `workers`.
  Callback<void(std::uint32_t count, Job job)> executor = {};
  /// Lets neighbouring systems share one pass over a table. The results are the same to the bit.
  bool fuse_systems = true;
  /// Runs compiled loops without vector instructions. The results are the same to the bit.
  bool force_scalar = false;
  Allocator allocator = {};
  /// The most bytes that `allocator` is asked to hold at once, or 0 for no limit.
  std::size_t memory_limit = 0;
  /// The most notices that wait for a boundary. Past that, observers get one `overflow` in their place.
  std::size_t journal_limit = 65536;
  /// The most `until_read` events of one table that are kept for a system that has stopped reading. It takes
  /// effect once that system has been further behind than this, and fallen back still more, in 300 frames
  /// (times its `every`). It then misses the oldest, which the log and Scheduler::missed_events() tell.
  std::size_t backlog_limit = 65536;
  OnFault on_fault = OnFault::abort_frame;
  /// Gets what `print` writes, and the failures that have no caller to return to. Without it they go to
  /// stderr.
  Callback<void(LogLevel level, std::string_view message)> log = {};
  /// Gives `@now` in place of the system's clock. It never throws.
  DateTime (*clock)() = nullptr;
  Profiler profiler = {};
  Callback<void(const TracedEffect& effect)> effect_trace = {};
};

}  // namespace tidepool
