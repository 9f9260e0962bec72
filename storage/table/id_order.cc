// Splits and joins stretches as rows come and go, and walks them.
#include "storage/table/id_order.h"

#include <algorithm>
#include <cassert>

namespace tidepool::detail {

void IdOrder::set_length(std::uint32_t first, std::uint32_t length) {
  arrays_.array<std::uint32_t>(lengths_)[first] = length;
  arrays_.note_written(first);
}

void IdOrder::add_stretch(std::uint32_t first, std::uint32_t length) {
  set_length(first, length);
  tree_.insert(tree_.seek(ordinal_of(first)), ordinal_of(first), first);
}

// The rows of the stretch that are above this id become one of their own.
void IdOrder::split_at(std::uint32_t first, std::uint64_t ordinal) {
  const std::uint32_t end = first + length_at(first);
  std::uint32_t above = end - 1;
  if (ordinal_of(above) < ordinal) return;
  for (std::uint32_t below = first; above - below > 1;) {
    const std::uint32_t middle = below + (above - below) / 2;
    (ordinal_of(middle) < ordinal ? below : above) = middle;
  }
  set_length(first, above - first);
  add_stretch(above, end - above);
}

void IdOrder::add(std::uint32_t slot) {
  const std::uint64_t ordinal = ordinal_of(slot);
  BTree::Position earlier = tree_.before(tree_.end());
  const bool is_in_last = !earlier || tree_.ordinal(earlier) < ordinal;
  if (!is_in_last) earlier = tree_.before(tree_.seek(ordinal));
  const std::uint32_t first = earlier ? tree_.row(earlier) : kNoSlot;
  if (earlier) split_at(first, ordinal);

  // The stretch that starts in the next slot is joined too, so undoing an erase leaves no trace.
  std::uint32_t length = 1;
  const BTree::Position later = is_in_last ? BTree::Position() : tree_.after(tree_.seek(ordinal));
  if (later && tree_.row(later) == slot + 1) {
    length += length_at(slot + 1);
    tree_.erase(later);
  }
  if (earlier && first + length_at(first) == slot) return set_length(first, length_at(first) + length);
  add_stretch(slot, length);
}

void IdOrder::remove(std::uint32_t slot) {
  const BTree::Position entry =
      tree_.before(tree_.seek(ordinal_of(slot), [](std::uint32_t /*row*/) { return true; }));
  const std::uint32_t first = tree_.row(entry);
  assert(slot - first < length_at(first));
  const std::uint32_t rest = first + length_at(first) - slot - 1;
  if (slot != first) {
    set_length(first, slot - first);
    if (rest != 0) add_stretch(slot + 1, rest);
  } else if (rest != 0) {
    set_length(slot + 1, rest);
    tree_.replace(entry, ordinal_of(slot + 1), slot + 1);
  } else {
    tree_.erase(entry);
  }
}

void IdOrder::open(SlotScan& scan) const {
  tree_.open(scan.restart(arrays_.array<std::uint32_t>(lengths_)), 0, ~std::uint64_t{0}, false);
}

// `limit` is how many rows of the walk's stretch are still to come, and `last_position` the next run's size.
void IdOrder::open_descending(IndexCursor& cursor) const {
  // Most such scans want only the newest rows.
  constexpr std::uint32_t kFirstRun = 8;
  IndexCursor::Walk& walk = cursor.restart();
  const BTree::Position last = tree_.before(tree_.end());
  if (!last) return;
  walk.advance = retreat;
  walk.source = this;
  walk.limit = length_at(tree_.row(last));
  walk.node = last.leaf;
  walk.position = last.index;
  walk.last_position = kFirstRun;
}

std::span<const std::uint32_t> IdOrder::retreat(IndexCursor::Walk& walk) {
  const auto& self = *static_cast<const IdOrder*>(walk.source);
  const std::size_t most = std::exchange(walk.last_position, IndexCursor::Walk::kBufferRows);
  BTree::Position stretch{walk.node, walk.position};
  auto left = static_cast<std::uint32_t>(walk.limit);
  std::size_t count = 0;
  while (stretch && count < most) {
    const std::uint32_t first = self.tree_.row(stretch);
    while (left != 0 && count < most) walk.buffer[count++] = first + --left;
    if (left == 0 && (stretch = self.tree_.before(stretch))) left = self.length_at(self.tree_.row(stretch));
  }
  walk.limit = left;
  walk.node = stretch.leaf;
  walk.position = stretch.index;
  if (!stretch) walk.advance = nullptr;
  return {walk.buffer, count};
}

SlotBatch SlotScan::next_batch(std::span<std::uint32_t> list, std::uint32_t most_straight) {
  std::uint32_t count = 0;
  while (count < list.size() && (at_ != end_ || next_stretch())) {
    const std::uint32_t left = end_ - at_;
    if (left < kWordRows) {
      for (; at_ != end_ && count < list.size(); ++at_) list[count++] = at_;
    } else if (count != 0) {
      break;
    } else {
      count = std::min(left - left % kWordRows, most_straight);
      at_ += count;
      return {at_ - count, count};
    }
  }
  return {kNoSlot, count, list.first(count)};
}

}  // namespace tidepool::detail
