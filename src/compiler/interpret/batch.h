// The machine that runs many rows at a time. Each row of a batch has a lane, each value is a vector of lanes,
// and each bool is a mask of them. A step applies one primitive to the lanes that its guard selects.
#pragma once

#include <span>
#include <vector>

#include "src/compiler/interpret/machine.h"

namespace tidepool::interpret {

/// A batch is at most a chunk, so that one word has a bit for each word of a mask.
inline constexpr std::uint32_t kMostLanes = detail::kChunkRows;

constexpr std::uint64_t low_bits(std::uint32_t count) {
  return count >= detail::kWordRows ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

/// Numbers of four or eight bytes, TextCells, or the bits of a mask. A narrower number is held as an int32.
/// Only the lanes that its step's guard selected mean anything, but all of a mask's do.
struct Vector {
  std::uint64_t* mask() const { return reinterpret_cast<std::uint64_t*>(data); }

  /// Its own memory, or a table's column where that already has the right form.
  std::byte* data = nullptr;
  std::byte* own = nullptr;
  /// For a mask: a bit for each of its words that is not 0.
  std::uint64_t words = 0;
  /// 0 for a value that is the same in every lane, which has only one word of lanes. Otherwise all ones.
  std::uint32_t lane_filter = ~std::uint32_t{0};
};

template <class T>
using LaneOf = std::conditional_t<(sizeof(T) < 4), std::int32_t, T>;
template <class T>
inline constexpr std::size_t kLaneBytes = std::is_arithmetic_v<T> ? sizeof(LaneOf<T>)
                                                                  : sizeof(detail::TextCell);

/// Reads a vector. As a local, it keeps its members in registers while a loop stores.
template <class T>
class Values {
 public:
  explicit Values(const Vector& vector) : data_(vector.data), filter_(vector.lane_filter) {}

  const std::byte* place_of(std::uint32_t lane) const { return data_ + (lane & filter_) * kLaneBytes<T>; }
  T operator[](std::uint32_t lane) const { return static_cast<T>(read_value<LaneOf<T>>(place_of(lane))); }

 private:
  const std::byte* data_;
  std::uint32_t filter_;
};

/// Fills a vector.
template <class T>
class Results {
 public:
  explicit Results(Vector& vector) : data_(vector.data = vector.own) {}

  std::byte* place_of(std::uint32_t lane) const { return data_ + lane * kLaneBytes<T>; }
  void set(std::uint32_t lane, T value) const { write_value<LaneOf<T>>(place_of(lane), value); }

 private:
  std::byte* data_;
};

/// Where a step's rows are. A row is one uint32 key in a lane.
struct RowSource {
  enum class Form : std::uint8_t {
    // The key is an id, or 0 for no row.
    aligned,
    unaligned,
    shadow,
    // It is a slot or a position, or all ones for no row.
    saved,
    buffer,
    events,  ///< `number` is the slot of their Listing.
    // There are no keys, and `number` is a slot.
    outer_row,
    variable,
  };

  std::uint32_t no_row() const {
    return form == Form::aligned || form == Form::unaligned || form == Form::shadow ? 0 : ~std::uint32_t{0};
  }

  Form form = Form::aligned;
  /// A table or a buffer.
  std::uint32_t number = 0;
};

struct Batch;
struct Step;

/// Returns false to end the loop, after a failure or a Leave.
using Primitive = bool (*)(const Step& step, Batch& batch);
/// Copies between a step's vector and the cells of neighbouring rows.
using Mover = void (*)(const Step& step, std::byte* cells);

struct Step {
  Primitive primitive = nullptr;
  std::array<const Vector*, 3> operands{};
  RowSource rows{};
  CellPlace cell{};
  Mover mover = nullptr;
  const void* details = nullptr;
  const Vector* guard = nullptr;
  Vector* result = nullptr;
};

struct Kernels;

struct Batch {
  /// The selection vector of a mask: its set lanes, ascending. Valid until it is asked for another.
  std::span<const std::uint32_t> lanes_of(const Vector& mask) {
    if (selected != &mask) select(mask);
    return selection;
  }
  void select(const Vector& mask);
  void clear(Vector& mask) const {
    std::memset(mask.data, 0, words * sizeof(std::uint64_t));
    mask.words = 0;
  }

  /// Runs the steps on the rows in `live`, which are `count`.
  bool run(std::size_t count);
  /// The same on the first lanes.
  bool run_first(std::uint32_t count);

  std::vector<Step> steps;
  const Kernels* kernels = nullptr;
  std::uint32_t capacity = 0;
  bool drives = false;
  Machine* machine = nullptr;
  std::byte* frame = nullptr;

  /// The lanes that have a row, and how many words of lanes there are.
  Vector* live = nullptr;
  std::uint32_t words = 0;
  /// The keys of the loop's rows. If null, they count up from `first`.
  const std::uint32_t* keys = nullptr;
  std::uint32_t first = 0;
  /// Whether they do so anyway, through all of those words.
  bool is_run = false;

  /// Room for keys, for the lane of the outer batch that each pair came from, and for a selection vector.
  Vector* own_keys = nullptr;
  Vector* outer_lanes = nullptr;
  Vector* own_selection = nullptr;
  const Vector* selected = nullptr;
  std::span<const std::uint32_t> selection;
};

inline void set_lane(Vector& mask, std::uint32_t lane) {
  mask.mask()[lane / detail::kWordRows] |= detail::bit_of(lane);
  mask.words |= detail::bit_of(lane / detail::kWordRows);
}

/// Gathers rows into a batch, and runs it each time that it is full.
class BatchFiller {
 public:
  explicit BatchFiller(Batch& batch)
      : batch_(batch), keys_(*batch.own_keys), outer_lanes_(*batch.outer_lanes) {}

  bool add(std::uint32_t key, std::uint32_t outer_lane = 0) {
    keys_.set(count_, key);
    outer_lanes_.set(count_, outer_lane);
    return ++count_ < batch_.capacity || flush();
  }
  bool flush() {
    batch_.keys = reinterpret_cast<const std::uint32_t*>(keys_.place_of(0));
    batch_.is_run = false;
    return count_ == 0 || batch_.run_first(std::exchange(count_, 0));
  }

 private:
  Batch& batch_;
  Results<std::uint32_t> keys_;
  Results<std::uint32_t> outer_lanes_;
  std::uint32_t count_ = 0;
};

}  // namespace tidepool::interpret
