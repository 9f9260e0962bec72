// Splits and joins stretches as rows come and go.
#include "storage/table/id_order.h"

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

}  // namespace tidepool::detail
