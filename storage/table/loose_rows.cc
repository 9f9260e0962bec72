// Keeps the rows that have left a grid's sorted entries, in a spatial hash.
#include <algorithm>
#include <bit>
#include <cmath>

#include "storage/table/keys.h"
#include "tidepool/detail/grid.h"

namespace tidepool::detail {

std::size_t LooseRows::bytes() const {
  return entries_.bytes() + links_.bytes() + chains_.bytes() + by_id_.bytes();
}

bool LooseRows::reset(std::size_t most, const GridShape& shape) {
  if (std::exchange(entries_.size, 0) != 0) {
    chains_.clear();
    by_id_.clear();
  }
  dimensions_ = shape.dimensions;
  // These rows are few, so their cells are twice as wide, and a search has fewer to look up.
  for (std::size_t axis = 0; axis < dimensions_; ++axis) scale_[axis] = shape.scale[axis] / 2;
  const std::size_t places = std::bit_ceil(2 * most);
  return entries_.reserve(most, dimensions_) && links_.reserve(most) && chains_.resize(places, kNoEntry) &&
         by_id_.resize(places, kNoEntry);
}

// It never reverses an order, and NaN goes to the lowest cell.
std::int32_t LooseRows::cell_of(float coordinate, std::size_t axis) const {
  constexpr float kFarthest = 1 << 29;
  const float scaled = coordinate * scale_[axis];
  return static_cast<std::int32_t>(
      std::floor(scaled > -kFarthest ? std::min(scaled, kFarthest) : -kFarthest));
}

// Neighbours along the first axis have neighbouring chains, and so mostly share a cache line.
std::uint32_t& LooseRows::chain_of(const Cell& cell) const {
  const auto part = [&](std::size_t axis) { return std::uint64_t{static_cast<std::uint32_t>(cell[axis])}; };
  return chains_[(scramble(part(1) << 32 | part(2)) + part(0)) & (chains_.size() - 1)];
}

std::uint32_t& LooseRows::place_of(std::uint32_t id) const {
  for (std::uint64_t place = scramble(id);; ++place) {
    std::uint32_t& entry = by_id_[place & (by_id_.size() - 1)];
    if (entry == kNoEntry || (entries_.ids[entry] & ~GridEntries::kOutdated) == id) return entry;
  }
}

void LooseRows::unchain(std::uint32_t entry) {
  const Link& link = links_[entry];
  (link.previous != kNoEntry ? links_[link.previous].next : chain_of(link.cell)) = link.next;
  if (link.next != kNoEntry) links_[link.next].previous = link.previous;
}

void LooseRows::put(std::uint32_t id, const Point* point) {
  std::uint32_t& entry = place_of(id);
  if (entry == kNoEntry) {
    entry = entries_.size++;
  } else if (entries_.ids[entry] == id) {
    unchain(entry);
  }
  entries_.ids[entry] = point != nullptr ? id : id | GridEntries::kOutdated;
  if (point == nullptr) return;
  Link link;
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    entries_.axes[axis][entry] = (*point)[axis];
    link.cell[axis] = cell_of((*point)[axis], axis);
  }
  link.next = std::exchange(chain_of(link.cell), entry);
  if (link.next != kNoEntry) links_[link.next].previous = entry;
  links_[entry] = link;
}

bool LooseRows::is_outside(std::uint32_t entry, const Box& box) const {
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    const float value = entries_.axes[axis][entry];
    if (value < box[2 * axis] || value > box[2 * axis + 1]) return true;
  }
  return false;
}

void LooseRows::look_ahead(std::uint32_t id, const Point& point, bool to_entries) const {
  keep_prefetches();
  const std::uint32_t& place = by_id_[scramble(id) & (by_id_.size() - 1)];
  prefetch(to_entries && place != kNoEntry ? &entries_.ids[place] : &place);
  Cell low{};
  Cell high{};
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    low[axis] = cell_of(point[axis] - 0.5F / scale_[axis], axis);
    high[axis] = low[axis] + 1;
  }
  for (Cell cell = low; cell[2] <= high[2]; ++cell[2]) {
    for (cell[1] = low[1]; cell[1] <= high[1]; ++cell[1]) {
      for (cell[0] = low[0]; cell[0] <= high[0]; ++cell[0]) {
        const std::uint32_t& head = chain_of(cell);
        prefetch(&head);
        if (!to_entries || head == kNoEntry) continue;
        prefetch(&links_[head].next);
        for (std::size_t axis = 0; axis < dimensions_; ++axis) prefetch(&entries_.axes[axis][head]);
      }
    }
  }
}

std::uint32_t* LooseRows::search(const Box& box, std::uint32_t* ids) const {
  // Testing one entry on vectors is about this many times cheaper than looking up a cell.
  double cost = 32;
  Cell low{};
  Cell high{};
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    low[axis] = cell_of(box[2 * axis], axis);
    high[axis] = cell_of(box[2 * axis + 1], axis);
    cost *= 1.0 + high[axis] - low[axis];
  }
  if (cost > entries_.size) return nullptr;
  Cell cell{};
  for (cell[2] = low[2]; cell[2] <= high[2]; ++cell[2]) {
    for (cell[1] = low[1]; cell[1] <= high[1]; ++cell[1]) {
      for (cell[0] = low[0]; cell[0] <= high[0]; ++cell[0]) {
        for (std::uint32_t entry = chain_of(cell); entry != kNoEntry; entry = links_[entry].next) {
          if (!is_outside(entry, box) && links_[entry].cell == cell) *ids++ = entries_.ids[entry];
        }
      }
    }
  }
  return ids;
}

}  // namespace tidepool::detail
