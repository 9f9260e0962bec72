// What the runtime hands a running system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tidepool/catalog.h"
#include "tidepool/detail/chunk.h"
#include "tidepool/detail/event_log.h"
#include "tidepool/detail/pointers.h"
#include "tidepool/frame.h"
#include "tidepool/status.h"

namespace tidepool::detail {

/// Part of a driver: a range of ids whose ends are multiples of 64, or a range of positions.
struct Slice {
  static constexpr std::uint32_t kEnd = 0xFFFFFFFF;

  std::uint32_t begin = 0;
  std::uint32_t end = kEnd;

  /// Those of an ascending list that it reaches.
  std::span<const Chunk* const> chunks(std::span<const Chunk* const> all) const {
    return begin == 0 && end == kEnd ? all : narrow(all);
  }

  /// The words that it covers of a chunk that it reaches.
  std::uint64_t words(const Chunk& chunk) const {
    const std::uint64_t from =
        chunk.number == chunk_of(begin) ? 0 - bit_of(word_of(begin)) : ~std::uint64_t{0};
    return chunk.number == chunk_of(end) ? from & (bit_of(word_of(end)) - 1) : from;
  }

 private:
  std::span<const Chunk* const> narrow(std::span<const Chunk* const> all) const;
};

class CommandBuffer;
class World;

/// What a run on a worker uses in place of the world's own. The arrays go by TableIndex.
struct Outputs {
  CommandBuffer* commands = nullptr;
  EventLog* const* events = nullptr;
  std::byte* const* singletons = nullptr;
};

/// The result of an `on call` system.
struct Returned {
  /// If so, the call ends by giving a provisional one its entity.
  bool is_handle = false;
  /// Those of the value, or of its text or elements. None if the system did not reach its `return`.
  std::string bytes = {};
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
  bool fail(const Status& status, std::int64_t row, const char* location);

  // A declared system records, sends and reaches singletons through these, which are defined in world.h.
  CommandBuffer& commands() const;
  EventLog& outbox(TableIndex events) const;
  std::byte* singleton(TableIndex table) const;

  void give_back(std::string_view bytes) const {
    if (returned != nullptr) returned->bytes = bytes;
  }

  /// This run's share of a driver with `count` positions.
  Slice positions(std::int64_t count) {
    extent = count < 0 ? 0 : static_cast<std::uint32_t>(count);
    return {slice.begin < extent ? slice.begin : extent, slice.end < extent ? slice.end : extent};
  }

  World& world;
  const SystemInfo& system;
  ReaderId reader;
  /// For an `on call` system, as a record.
  const std::byte* arguments = nullptr;
  /// Where its `return` goes, or null.
  Returned* returned = nullptr;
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
  Shared<void>* scratch_pool = nullptr;
};

}  // namespace tidepool::detail
