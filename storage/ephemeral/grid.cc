// Builds a grid index with a counting sort, and patches it for a few changed rows.
#include "tidepool/detail/grid.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/base/numbers.h"
#include "storage/ephemeral/grid_kernels.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {
namespace {

constexpr std::size_t kFewestLoose = 32;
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

Grid::Grid(Memory& memory, const Table& table, const GridInfo& info)
    : touched_(memory), table_(table), info_(info), contents_(memory), buckets_(memory) {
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

bool Grid::search(const Box& box, bool in_id_order, Buffer<std::uint32_t>& ids) const {
  if (!ids.reserve(contents_.by_id.size + 2 * most_loose_ + 2 * GridEntries::kPadding)) return false;
  ids.truncate(search_grid(contents_, box, in_id_order, ids.data()));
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
  const std::size_t rows = table_.size_including_disabled();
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
  copy_rows();
  choose_shape();
  sort_by_cell();
  return true;
}

float Grid::coordinate(std::uint32_t id, std::size_t axis) const {
  const GridInfo::Axis& about = info_.axes[axis];
  return load_coordinate(about.kind, table_.cell(table_.at(id), about.column) + about.offset);
}

void Grid::copy_rows() {
  GridEntries& rows = contents_.by_id;
  rows.size = 0;
  for (const Chunk* chunk : table_.chunks()) {
    for (std::uint64_t words = chunk->used; words != 0; words &= words - 1) {
      const std::uint32_t first = chunk->first_id() + lowest_bit(words) * kWordRows;
      std::uint32_t* const ids = rows.ids.data() + rows.size;
      std::uint32_t count = 0;
      if (std::uint64_t bits = chunk->present[lowest_bit(words)]; bits == ~std::uint64_t{0}) {
        for (; count < kWordRows; ++count) ids[count] = first + count;
      } else {
        for (; bits != 0; bits &= bits - 1) ids[count++] = first + lowest_bit(bits);
      }
      for (std::size_t axis = 0; axis < info_.axes.size(); ++axis) {
        const GridInfo::Axis& about = info_.axes[axis];
        float* const values = rows.axes[axis].data() + rows.size;
        if (about.kind != TypeKind::float32 || table_.info().layout != Layout::aligned) {
          for (std::uint32_t i = 0; i < count; ++i) values[i] = coordinate(ids[i], axis);
          continue;
        }
        const std::byte* cells = table_.cell(table_.at(first), about.column) + about.offset;
        const std::size_t stride = table_.layout().columns[about.column].stride;
        if (count == kWordRows && stride == sizeof(float)) {
          std::memcpy(values, cells, kWordRows * sizeof(float));
        } else {
          for (std::uint32_t i = 0; i < count; ++i)
            values[i] = load<float>(cells + (ids[i] - first) * stride);
        }
      }
      rows.size += count;
    }
  }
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
  std::fill_n(starts, used + 2, 0);
  for (std::uint32_t i = 0; i < count; ++i) ++starts[buckets[i] + 2];
  for (std::size_t bucket = 2, total = 0; bucket < used + 2; ++bucket)
    starts[bucket] = static_cast<std::uint32_t>(total += starts[bucket]);
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint32_t place = starts[buckets[i] + 1]++;
    sorted.ids[place] = rows.ids[i];
    sorted.axes[0][place] = rows.axes[0][i];
    sorted.axes[1][place] = rows.axes[1][i];
    if (shape.dimensions == kMostAxes) sorted.axes[2][place] = rows.axes[2][i];
  }
}

// Takes a row out of the sorted entries, if it is among them.
void Grid::outdate(std::uint32_t id) {
  std::uint32_t* const ids = contents_.by_id.ids.data();
  std::uint32_t* const entry = find_entry(ids, ids + contents_.by_id.size, id);
  if (entry == ids + contents_.by_id.size) return;
  const std::uint32_t* const starts = contents_.starts.data() + buckets_[entry - ids];
  std::uint32_t* const sorted = contents_.by_cell.ids.data();
  *find_entry(sorted + starts[0], sorted + starts[1], id) |= GridEntries::kOutdated;
  *entry |= GridEntries::kOutdated;
}

void Grid::loosen(std::uint32_t id) {
  if (!contents_.loose.knows(id)) outdate(id);
  if (!table_.contains(id)) return contents_.loose.put(id, nullptr);
  LooseRows::Point point{};
  for (std::size_t axis = 0; axis < info_.axes.size(); ++axis) point[axis] = coordinate(id, axis);
  contents_.loose.put(id, &point);
}

}  // namespace tidepool::detail
