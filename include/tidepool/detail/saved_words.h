// The rows of a persistent table in memory, 64 at a time, for loops that test them on vectors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/detail/saved_table.h"

namespace tidepool::detail {

/// The slots of up to kWordRows rows that are neighbours in id order.
struct SlotWord {
  std::span<const std::uint32_t> slots;
  /// Where the word is full and known to be straight, its first slot, so that `slots` need not be read.
  std::uint32_t straight = kNoSlot;

  std::uint32_t operator[](std::uint32_t index) const {
    return straight != kNoSlot ? straight + index : slots[index];
  }
};

class SlotWords {
 public:
  explicit SlotWords(const SavedTable& table) : slots_(table.slots()), straight_(table.straight_slots()) {}

  std::size_t rows() const { return slots_.size(); }
  /// The word that starts at this position in id order.
  SlotWord at(std::size_t position) const {
    return {slots_.subspan(position, std::min<std::size_t>(kWordRows, slots_.size() - position)),
            position + kWordRows <= straight_ ? static_cast<std::uint32_t>(position) : kNoSlot};
  }

 private:
  std::span<const std::uint32_t> slots_;
  std::size_t straight_;
};

/// A bit for each of the word's rows for which `test(slot)` holds.
template <class Test>
std::uint64_t passing_slots(SlotWord word, const Test& test) {
  std::uint64_t rows = 0;
  for (std::size_t index = word.slots.size(); index-- > 0;)
    rows = 2 * rows + (test(word.slots[index]) ? 1 : 0);
  return rows;
}

}  // namespace tidepool::detail
