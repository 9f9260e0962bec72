// A grid index: the rows of a table in memory, sorted by the cell that each is in. As in any index, what is
// called a row's id here is its number: an entity's id in a frame table, and a slot in a resident one.
//
// It is kept lazily. A writer only says which rows may have changed, and the next reader catches up: it
// lists a few such rows apart, or sorts all of them again. Coordinates are held as floats. Rounding never
// reverses an order, so a search finds every row in its box, and perhaps others that the caller tests away.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/catalog.h"
#include "tidepool/detail/memory.h"

namespace tidepool::detail {

class GridRows;

inline constexpr std::size_t kMostAxes = 3;

inline constexpr std::size_t kBoxFloats = 8;

/// The inclusive low and then high bound on each axis in turn, in the units that are stored.
using Box = std::array<float, kBoxFloats>;

/// Rows and their coordinates, with room after the last for a whole vector to be read.
struct GridEntries {
  /// Set in the id of an entry that no longer counts.
  static constexpr std::uint32_t kOutdated = 1U << 31;
  static constexpr std::size_t kPadding = 64;

  explicit GridEntries(Memory& memory)
      : ids(memory), axes{Buffer<float>(memory), Buffer<float>(memory), Buffer<float>(memory)} {}

  [[nodiscard]] bool reserve(std::size_t entries, std::size_t dimensions);
  std::size_t bytes() const;

  Buffer<std::uint32_t> ids;
  std::array<Buffer<float>, kMostAxes> axes;
  std::uint32_t size = 0;
};

/// Gives each cell of an unbounded world a bucket. Neighbours along the first axis have neighbouring buckets.
/// Where the occupied cells span more than there are buckets, distant cells share one.
struct GridShape {
  std::size_t dimensions = 2;
  /// The cells in one stored unit.
  std::array<float, kMostAxes> scale{};
  /// The lowest and highest cell that holds a row.
  std::array<std::int32_t, kMostAxes> first{};
  std::array<std::int32_t, kMostAxes> last{};
  /// The step in buckets from one cell to the next.
  std::array<std::uint32_t, kMostAxes> pitch{};
  std::uint32_t mask = 0;
  /// The scale, and the first and last cell, laid out as a Box is, for one vector to bound all its sides.
  std::array<float, kBoxFloats> side_scales{};
  std::array<float, kBoxFloats> lowest_sides{};
  std::array<float, kBoxFloats> highest_sides{};
};

/// The rows that have moved or come since a grid was last sorted, in no order. They are chained by a hash of
/// their cells, so a move and a search each cost about the same however many there are.
class LooseRows {
 public:
  using Point = std::array<float, kMostAxes>;

  explicit LooseRows(Memory& memory) : entries_(memory), links_(memory), chains_(memory), by_id_(memory) {}

  /// One whose row is gone is outdated.
  const GridEntries& entries() const { return entries_; }
  std::size_t bytes() const;

  /// Empties it, and makes room for `most` different ids.
  [[nodiscard]] bool reset(std::size_t most, const GridShape& shape);
  /// Whether the id has been given to put() since then.
  bool knows(std::uint32_t id) const { return place_of(id) != kNoEntry; }
  /// Says where the row is, or with null that it is gone.
  void put(std::uint32_t id, const Point* point);
  /// Writes the ids of the rows in and near the box, and returns their end. It returns null where testing
  /// every entry is quicker.
  std::uint32_t* search(const Box& box, std::uint32_t* ids) const;
  /// Asks early for what put() of this row, and a search of the cells next to it, will read: first the hash
  /// tables, and in a later call the entries that those lead to.
  void look_ahead(std::uint32_t id, const Point& point, bool to_entries) const;

 private:
  using Cell = std::array<std::int32_t, kMostAxes>;
  static constexpr std::uint32_t kNoEntry = ~std::uint32_t{0};

  struct Link {
    Cell cell{};
    std::uint32_t previous = kNoEntry;
    std::uint32_t next = kNoEntry;
  };

  std::int32_t cell_of(float coordinate, std::size_t axis) const;
  std::uint32_t& chain_of(const Cell& cell) const;
  std::uint32_t& place_of(std::uint32_t id) const;
  void unchain(std::uint32_t entry);
  bool is_outside(std::uint32_t entry, const Box& box) const;

  std::size_t dimensions_ = 2;
  Point scale_{};
  GridEntries entries_;
  Buffer<Link> links_;
  /// Two hash tables of one size: the first entry of each chain, and each id's entry.
  Buffer<std::uint32_t> chains_;
  Buffer<std::uint32_t> by_id_;
};

/// What a search reads.
struct GridContents {
  explicit GridContents(Memory& memory) : by_id(memory), by_cell(memory), loose(memory), starts(memory) {}

  GridShape shape;
  /// The rows as they were when last sorted. Within a bucket the ids ascend.
  GridEntries by_id;
  GridEntries by_cell;
  /// The rows that were touched since.
  LooseRows loose;
  /// Where each bucket starts in `by_cell`, and where the last ends.
  Buffer<std::uint32_t> starts;
};

class Grid {
 public:
  Grid(Memory& memory, const GridRows& rows, const GridInfo& info);

  /// Says that a row may move, come or go before the next refresh(). It never allocates.
  void touch(std::uint32_t id) {
    if (is_stale_) return;
    is_current_ = false;
    if (touched_.size() >= most_touched_) return touch_all();
    touched_.push_reserved(id);
  }
  void touch_all() {
    is_stale_ = true;
    is_current_ = false;
  }
  /// Whether touching this many rows would come to the same as touch_all().
  bool would_rebuild_for(std::size_t rows) const {
    return is_stale_ || touched_.size() + rows > most_touched_;
  }

  /// Catches up with the table. False when out of memory.
  [[nodiscard]] bool refresh() { return is_current_ || catch_up(); }
  /// Whether it is current with no row listed apart, so that GridContents::by_cell is all there is.
  bool is_settled() const { return is_current_ && !is_patched_; }
  /// Makes it so. False when out of memory.
  [[nodiscard]] bool settle() {
    if (!is_settled()) touch_all();
    return refresh();
  }
  const GridContents& contents() const { return contents_; }

  /// Fills `ids` from the rows as they were at the last refresh(), disabled ones included. It changes
  /// nothing else, so several threads may search at once. False when out of memory. `in_id_order` goes by
  /// the table's id column.
  [[nodiscard]] bool search(const Box& box, bool in_id_order, Buffer<std::uint32_t>& ids) const;

  std::size_t bytes() const;
  /// The failure to return after a call that gave false.
  Status out_of_memory() const;

 private:
  bool catch_up();
  bool rebuild();
  void copy_word(std::uint32_t first, std::uint64_t bits);
  void choose_shape();
  void sort_by_cell();
  void outdate(std::uint32_t id);
  void look_ahead(std::size_t entry, bool to_entries) const;
  void loosen(std::uint32_t id);
  float coordinate(std::uint32_t id, std::size_t axis) const;

  bool is_current_ = false;
  /// Whether only a rebuild will do.
  bool is_stale_ = true;
  bool is_patched_ = false;
  /// Past either of these, all rows are sorted again.
  std::size_t most_touched_ = 0;
  std::size_t most_loose_ = 0;
  Buffer<std::uint32_t> touched_;
  Memory& memory_;
  const GridRows& rows_;
  const GridInfo& info_;
  GridContents contents_;
  /// The bucket of each of GridContents::by_id.
  Buffer<std::uint32_t> buckets_;
};

}  // namespace tidepool::detail
