// What an open loop runs over. Rows and batches both draw on these.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "src/compiler/interpret/machine.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/quiet_words.h"
#include "tidepool/detail/slot_scan.h"

namespace tidepool::interpret {

/// The entities that have a row in each of some tables.
struct ChunkSource {
  struct Member {
    TableIndex table = 0;
    bool including_disabled = false;
    Slot row = 0;
  };
  struct Marked {
    TableIndex table = 0;
    detail::Mark mark = detail::Mark::changed;
  };
  struct QuietFilter {
    TableIndex table = 0;
    std::uint32_t number = 0;
  };

  detail::Slice slice(const Machine& machine) const {
    return drives ? machine.run->slice : is_striped ? machine.stripes->slice : detail::Slice();
  }

  /// Some table's chunks, among which are all that have such an entity.
  std::span<const detail::Chunk* const> chunks(const Machine& machine) const {
    const detail::Table* fewest = &machine.world->table(members[0].table);
    for (const Member& member : members)
      fewest = &detail::fewest_chunks(*fewest, machine.world->table(member.table));
    return slice(machine).chunks(fewest->chunks());
  }

  /// Passes `visit` each bitmap that an entity of this chunk must be in, and the words that it may have set.
  template <class Visit>
  void each_bitmap(const Machine& machine, std::uint32_t number, Visit visit) const {
    for (const Member& member : members) {
      const detail::Chunk& chunk = machine.world->table(member.table).chunk(number);
      member.including_disabled ? visit(chunk.present, chunk.used) : visit(chunk.visible, chunk.summary);
    }
    if (!marked) return;
    const detail::MarkPage& page = machine.world->table(marked->table).changes().page(marked->mark, number);
    visit(page.words.data(), page.summary);
  }

  /// The words of a chunk that may have such an entity. The caller must then scan them.
  std::uint64_t take_words(const Machine& machine, const detail::Chunk& chunk) const {
    std::uint64_t some = slice(machine).words(chunk);
    each_bitmap(machine, chunk.number,
                [&](const std::uint64_t* /*bitmap*/, std::uint64_t summary) { some &= summary; });
    if (!quiet_filter || some == 0) return some;
    const detail::Table& table = machine.world->table(quiet_filter->table);
    return detail::take_stirred(
        table, table.chunk(chunk.number), quiet_filter->number, some, [&](std::uint32_t word) {
          std::uint64_t rows = ~std::uint64_t{0};
          each_bitmap(machine, chunk.number,
                      [&](const std::uint64_t* bitmap, std::uint64_t /*summary*/) { rows &= bitmap[word]; });
          return rows;
        });
  }

  std::vector<Member> members;
  std::optional<Marked> marked;
  std::optional<QuietFilter> quiet_filter;
  bool drives = false;
  bool is_striped = false;
};

/// A range of positions, each of which stands for one row. It lives in the frame.
struct Listing {
  enum class Of : std::uint8_t {
    positions,  ///< Numbers, events, a buffer's rows, or slots that are listed in `keys`.
    slots,      ///< The rows of a persistent table in memory.
    ids,        ///< Those of an ephemeral table, some of which may have no row that is to be seen.
  };

  std::uint32_t key(std::uint32_t position) const { return keys != nullptr ? keys[position] : position; }

  std::uint32_t next = 0;
  std::uint32_t end = 0;
  /// Null where each position is its own key.
  const std::uint32_t* keys = nullptr;
  /// The records of events or of a buffer, or the columns of a persistent table.
  std::byte* block = nullptr;
  std::size_t stride = 0;
  /// For `ids`: gives those that follow these, or is null. For `slots`: gives them all.
  detail::IndexCursor* more_ids = nullptr;
  detail::SlotScan* slots = nullptr;

  /// Whether any id is left.
  bool has_id() {
    if (next != end || more_ids == nullptr) return next != end;
    const std::span<const std::uint32_t> run = more_ids->next_run();
    keys = run.data();
    next = 0;
    end = static_cast<std::uint32_t>(run.size());
    return end != 0;
  }
};

struct ListedSource {
  Listing::Of of = Listing::Of::positions;
  Slot listing = 0;
};

/// Any other loop goes row by row.
using BatchSource = std::variant<const ChunkSource*, ListedSource>;

}  // namespace tidepool::interpret
