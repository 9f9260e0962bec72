// Builds a grid index with a counting sort, and patches it for a few changed rows.
#include "tidepool/detail/grid.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/base/numbers.h"
#include "storage/table/grid_kernels.h"
#include "storage/table/grid_rows.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

constexpr std::size_t kFewestLoose = 32;
// From here on a grid has outgrown the second-level cache, and asks early for what it will read.
constexpr std::size_t kLargeGridRows = 1 << 15;
constexpr std::uint32_t kFewestBuckets = 1 << 8;
constexpr std::uint32_t kMostBuckets = 1 << 30;

float load_coordinate(TypeKind kind, const std::byte* cell) {
  return with_number(kind, [cell]<class T>(T) { return static_cast<float>(load<T>(cell)); });
}

// The place of `id` among ascending ids, some of which may be outdated. `end` if it is not there.
std::uint32_t* find_entry(std::uint32_t* begin, std::uint32_t* end, std::uint32_t id) {
  std::uint32_t* found = std::partition_point(
      begin, end, [id](std::uint32_t entry) { return (entry & ~GridEntries::kOutdated) < id; });
  return found != end && *found == id ? found : end;
}

TIDEPOOL_FORCE_INLINE void prefetch_entry(const GridEntries& entries, std::size_t place,
                                          std::size_t dimensions) {
  prefetch(&entries.ids[place]);
  for (std::size_t axis = 0; axis < dimensions; ++axis) prefetch(&entries.axes[axis][place]);
}

}  // namespace

// A vector may load what no entry has filled, so it starts as zeros.
bool GridEntries::reserve(std::size_t entries, std::size_t dimensions) {
  const auto extend = [&](auto& values) {
    return values.resize(std::max(values.size(), entries + kPadding));
  };
  return extend(ids) && std::all_of(axes.begin(), axes.begin() + dimensions, extend);
}

std::size_t GridEntries::bytes() const {
  return ids.bytes() + axes[0].bytes() + axes[1].bytes() + axes[2].bytes();
}

Grid::Grid(Memory& memory, const GridRows& rows, const GridInfo& info)
    : touched_(memory), memory_(memory), rows_(rows), info_(info), contents_(memory), buckets_(memory) {
  using Limits = std::numeric_limits<float>;
  contents_.shape.dimensions = info.axes.size();
  for (std::size_t axis = 0; axis < info.axes.size(); ++axis) {
    const double scale = 1 / (info.cell * static_cast<double>(kind_info(info.axes[axis].kind).one));
    contents_.shape.scale[axis] = static_cast<float>(std::clamp<double>(scale, Limits::min(), Limits::max()));
  }
}

std::size_t Grid::bytes() const {
  return touched_.bytes() + contents_.by_id.bytes() + contents_.by_cell.bytes() + contents_.loose.bytes() +
         contents_.starts.bytes() + buckets_.bytes();
}

Status Grid::out_of_memory() const {
  return memory_.exhausted(concat("the grid `", info_.name, "` of ", rows_.table_info().name));
}

bool Grid::search(const Box& box, bool in_id_order, Buffer<std::uint32_t>& ids) const {
  if (!ids.reserve(contents_.by_id.size + 2 * most_loose_ + 2 * GridEntries::kPadding)) return false;
  ids.truncate(search_grid(contents_, box, in_id_order, ids.data()));
  if (in_id_order) rows_.order_by_id({ids.data(), ids.size()});
  return true;
}

bool Grid::catch_up() {
  if (is_stale_ || contents_.loose.entries().size + touched_.size() > most_loose_) {
    touch_all();
    if (!rebuild()) return false;
  } else {
    for (const std::uint32_t id : touched_) loosen(id);
  }
  is_patched_ = !is_stale_;
  touched_.clear();
  is_stale_ = false;
  return is_current_ = true;
}

// A rebuild sorts all rows, so it waits until a fixed share of them is loose, and each move pays for a few.
// Sorting a row is far quicker than loosening one, so a smaller share that moves at once is enough.
bool Grid::rebuild() {
  const std::size_t rows = rows_.row_count();
  const std::size_t dimensions = info_.axes.size();
  const std::size_t most_loose = std::max(kFewestLoose, rows / 16);
  const std::size_t most_touched = std::max(kFewestLoose, rows / 128);
  const auto buckets = static_cast<std::uint32_t>(
      std::bit_ceil(std::clamp<std::size_t>(2 * rows, kFewestBuckets, kMostBuckets)));
  if (!contents_.by_id.reserve(rows, dimensions) || !contents_.by_cell.reserve(rows, dimensions) ||
      !contents_.loose.reset(most_loose, contents_.shape) || !touched_.reserve(most_touched) ||
      !buckets_.reserve(rows + GridEntries::kPadding) ||
      !contents_.starts.reserve(std::size_t{buckets} + 2)) {
    return false;
  }
  most_loose_ = most_loose;
  most_touched_ = most_touched;
  contents_.shape.mask = buckets - 1;
  contents_.by_id.size = 0;
  rows_.each_word([&](std::uint32_t first, std::uint64_t bits) { copy_word(first, bits); });
  choose_shape();
  sort_by_cell();
  return true;
}

float Grid::coordinate(std::uint32_t id, std::size_t axis) const {
  const GridInfo::Axis& about = info_.axes[axis];
  return load_coordinate(about.kind, rows_.cell(id, about.column) + about.offset);
}

void Grid::copy_word(std::uint32_t first, std::uint64_t bits) {
  GridEntries& rows = contents_.by_id;
  std::uint32_t* const ids = rows.ids.data() + rows.size;
  std::uint32_t count = 0;
  if (bits == ~std::uint64_t{0}) {
    for (; count < kWordRows; ++count) ids[count] = first + count;
  } else {
    for (; bits != 0; bits &= bits - 1) ids[count++] = first + lowest_bit(bits);
  }
  for (std::size_t axis = 0; count != 0 && axis < info_.axes.size(); ++axis) {
    const GridInfo::Axis& about = info_.axes[axis];
    float* const values = rows.axes[axis].data() + rows.size;
    const std::size_t stride = about.kind == TypeKind::float32 ? rows_.stride(about.column) : 0;
    if (stride == 0) {
      for (std::uint32_t i = 0; i < count; ++i) values[i] = coordinate(ids[i], axis);
      continue;
    }
    const std::byte* const cells = rows_.cell(first, about.column) + about.offset;
    if (count == kWordRows && stride == sizeof(float)) {
      std::memcpy(values, cells, kWordRows * sizeof(float));
    } else {
      for (std::uint32_t i = 0; i < count; ++i) values[i] = load<float>(cells + (ids[i] - first) * stride);
    }
  }
  rows.size += count;
}

// Each axis gets all the cells that it spans if there is room, and otherwise an even share of the buckets.
void Grid::choose_shape() {
  GridShape& shape = contents_.shape;
  find_cell_range(contents_.by_id, shape);
  const auto cells = [&](std::size_t axis) { return 1.0 + shape.last[axis] - shape.first[axis]; };
  shape.pitch = {1, 0, 0};
  for (std::size_t axis = 0; axis + 1 < shape.dimensions; ++axis) {
    const double room = (shape.mask + 1.0) / shape.pitch[axis];
    const double later = cells(axis + 1) * (axis + 2 < shape.dimensions ? cells(axis + 2) : 1);
    const double share =
        std::max(room / later, std::pow(room, 1.0 / static_cast<double>(shape.dimensions - axis)));
    // An odd step visits every bucket before it repeats one.
    const std::uint32_t step = cells(axis) <= share ? static_cast<std::uint32_t>(cells(axis))
                                                    : static_cast<std::uint32_t>(share) | 1;
    shape.pitch[axis + 1] = shape.pitch[axis] * step;
  }
}

void Grid::sort_by_cell() {
  const GridShape& shape = contents_.shape;
  const GridEntries& rows = contents_.by_id;
  GridEntries& sorted = contents_.by_cell;
  std::uint64_t highest = 0;
  for (std::size_t axis = 0; axis < shape.dimensions; ++axis)
    highest += static_cast<std::uint64_t>(shape.last[axis] - shape.first[axis]) * shape.pitch[axis];
  const std::size_t used = std::min<std::uint64_t>(highest, shape.mask) + 1;

  // Counts go two places on, so that placing the rows leaves each bucket's start in its own place.
  const std::uint32_t* const buckets = buckets_.data();
  std::uint32_t* const starts = contents_.starts.data();
  const std::uint32_t count = sorted.size = rows.size;
  find_buckets(rows, shape, buckets_.data());
  contents_.starts.truncate(used + 2);
  std::fill_n(starts, used + 2, 0);
  for (std::uint32_t i = 0; i < count; ++i) ++starts[buckets[i] + 2];
  for (std::size_t bucket = 2, total = 0; bucket < used + 2; ++bucket)
    starts[bucket] = static_cast<std::uint32_t>(total += starts[bucket]);
  constexpr std::uint32_t kAhead = 24;
  const std::uint32_t looks_until = count >= kLargeGridRows ? count - 2 * kAhead : 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    if (i < looks_until) {
      prefetch(&starts[buckets[i + 2 * kAhead] + 1]);
      prefetch_entry(sorted, starts[buckets[i + kAhead] + 1], shape.dimensions);
    }
    const std::uint32_t place = starts[buckets[i] + 1]++;
    sorted.ids[place] = rows.ids[i];
    sorted.axes[0][place] = rows.axes[0][i];
    sorted.axes[1][place] = rows.axes[1][i];
    if (shape.dimensions == kMostAxes) sorted.axes[2][place] = rows.axes[2][i];
  }
}

// Rows that move one at a time are mostly those of a system that goes through them in order, and searches
// around each. That is a chain of cache misses for every row, so each link of it is asked for a little
// earlier: where the lines of cells start, and then their entries.
void Grid::look_ahead(std::size_t entry, bool to_entries) const {
  const GridShape& shape = contents_.shape;
  const GridEntries& rows = contents_.by_id;
  if (entry >= rows.size) return;
  LooseRows::Point point{};
  for (std::size_t axis = 0; axis < shape.dimensions; ++axis) point[axis] = rows.axes[axis][entry];
  contents_.loose.look_ahead(rows.ids[entry], point, to_entries);
  const std::uint32_t first = buckets_[entry] - 1 - shape.pitch[1] - shape.pitch[2];
  for (std::uint32_t line = 0; line < (shape.dimensions == kMostAxes ? 9U : 3U); ++line) {
    const std::size_t bucket = (first + line % 3 * shape.pitch[1] + line / 3 * shape.pitch[2]) & shape.mask;
    if (bucket >= contents_.starts.size()) continue;
    const std::uint32_t& start = contents_.starts[bucket];
    prefetch(&start);
    if (!to_entries) continue;
    // A search loads a whole vector from there, which mostly reaches into the next cache line.
    prefetch_entry(contents_.by_cell, start, shape.dimensions);
    prefetch_entry(contents_.by_cell, start + kBlockAlignment / sizeof(float), shape.dimensions);
  }
}

// Takes a row out of the sorted entries, if it is among them.
void Grid::outdate(std::uint32_t id) {
  std::uint32_t* const ids = contents_.by_id.ids.data();
  std::uint32_t* const entry = find_entry(ids, ids + contents_.by_id.size, id);
  if (entry == ids + contents_.by_id.size) return;
  if (contents_.by_id.size >= kLargeGridRows && touched_.size() == 1) {
    look_ahead(entry - ids + 3, false);
    look_ahead(entry - ids + 2, true);
  }
  const std::uint32_t* const starts = contents_.starts.data() + buckets_[entry - ids];
  std::uint32_t* const sorted = contents_.by_cell.ids.data();
  *find_entry(sorted + starts[0], sorted + starts[1], id) |= GridEntries::kOutdated;
  *entry |= GridEntries::kOutdated;
}

void Grid::loosen(std::uint32_t id) {
  if (!contents_.loose.knows(id)) outdate(id);
  if (!rows_.has_row(id)) return contents_.loose.put(id, nullptr);
  LooseRows::Point point{};
  for (std::size_t axis = 0; axis < info_.axes.size(); ++axis) point[axis] = coordinate(id, axis);
  contents_.loose.put(id, &point);
}

}  // namespace tidepool::detail
