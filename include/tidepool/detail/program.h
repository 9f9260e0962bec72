// What a back end hands the runtime, and what the runtime hands a running system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/detail/event_log.h"
#include "tidepool/detail/sharing.h"
#include "tidepool/detail/view_code.h"
#include "tidepool/frame.h"
#include "tidepool/status.h"

/// Marks generated code that only runs at open, so that the compiler neither inlines it nor tunes it for
/// speed.
#if defined(__GNUC__)
#define TIDEPOOL_RUN_ONCE [[gnu::cold, gnu::noinline]]
#else
#define TIDEPOOL_RUN_ONCE
#endif

namespace tidepool::detail {

/// Raised whenever `detail/` changes in a way that code generated before cannot follow.
inline constexpr std::uint32_t kFormatVersion = 2;

class CommandBuffer;
class World;

/// What a run on a worker uses in place of the world's own. The arrays go by TableIndex.
struct Outputs {
  CommandBuffer* commands = nullptr;
  EventLog* const* events = nullptr;
  std::byte* const* singletons = nullptr;
};

/// One run of one system. It inherits `dt`, `fixed_dt`, `alpha`, `frame` and `fixed_tick`.
struct Run : Frame {
  static constexpr std::int64_t kNoRow = -1;

  Run(World& owner, const Frame& time, const SystemInfo& info, ReaderId reader_id)
      : Frame(time), world(owner), system(info), reader(reader_id) {}

  /// Each notes a fault and returns false. The first fault of a run is kept. `row` is the driver's id or
  /// position. The scheduler adds it, and the system's name, to the message.
  bool fail(Code code, std::string_view message, std::int64_t row = kNoRow);
  bool fail(Status status, std::int64_t row = kNoRow);

  // A declared system records, sends and reaches singletons through these, which are defined in world.h.
  CommandBuffer& commands() const;
  EventLog& outbox(TableIndex events) const;
  std::byte* singleton(TableIndex table) const;

  /// This run's share of a driver with `count` positions.
  Slice positions(std::int64_t count) {
    extent = count < 0 ? 0 : static_cast<std::uint32_t>(count);
    return {slice.begin < extent ? slice.begin : extent, slice.end < extent ? slice.end : extent};
  }

  World& world;
  const SystemInfo& system;
  ReaderId reader;
  /// For an `on call` system, in whatever form its back end chose.
  const std::byte* arguments = nullptr;
  /// The system adds the rows that it visits, for the report.
  std::uint64_t rows = 0;
  Status failure;
  std::int64_t failed_row = kNoRow;

  Slice slice;
  /// Whether a scan whose order makes no difference had better start with the highest ids.
  bool descends = true;
  /// What positions() was last given.
  std::uint32_t extent = 0;
  /// Below Options::workers. No two runs with the same number overlap.
  std::uint32_t worker = 0;
  /// Both are null for a run on the owner's thread alone.
  const Outputs* outputs = nullptr;
  std::shared_ptr<void>* scratch_pool = nullptr;
};

struct SystemCode {
  /// Returns false after Run::fail().
  bool (*run)(void* context, Run& run) = nullptr;
  /// Whether to run this time. Null for always. It too may call Run::fail().
  bool (*when)(void* context, Run& run) = nullptr;
  void* context = nullptr;
  /// The system's plan, for Scheduler::explain().
  std::string explain;
  Sharing sharing = {};
};

/// Decides which rows a partial index holds.
struct IndexFilterCode {
  TableIndex table = 0;
  std::uint32_t index = 0;
  /// It fails if the filter faults on this record, as by overflow.
  Result<bool> (*holds)(void* context, const std::byte* record) = nullptr;
  void* context = nullptr;
};

/// A command as `call` runs it.
struct CommandCode {
  std::string name;
  /// Runs it as a transaction of its own. The arguments are a record. Null if it cannot be called.
  Status (*run)(void* context, World& world, const std::byte* arguments) = nullptr;
  void* context = nullptr;
  std::uint32_t argument_bytes = 0;
  /// Where the record has a TextCell.
  std::vector<std::uint32_t> text_offsets;
};

struct Program {
  Catalog catalog;
  /// One for each of Catalog::systems.
  std::vector<SystemCode> systems;
  /// One for each partial index.
  std::vector<IndexFilterCode> index_filters;
  /// One for each of the schema's commands.
  std::vector<CommandCode> commands;
  /// Each comes after those that it reads.
  std::vector<ViewCode> views;
  /// Keeps the contexts alive.
  std::shared_ptr<void> owner;
  /// That of the headers that the back end was compiled with. Opening checks it against the library's.
  std::uint32_t format_version = kFormatVersion;
};

}  // namespace tidepool::detail
