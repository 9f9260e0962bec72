// The rows of a persistent table in memory, 64 at a time, for loops that test them on vectors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/detail/chunk.h"

namespace tidepool::detail {

/// The slots of up to kWordRows rows that are neighbours in id order.
using SlotWord = std::span<const std::uint32_t>;

inline SlotWord word_at(std::span<const std::uint32_t> slots, std::size_t position) {
  return slots.subspan(position, std::min<std::size_t>(kWordRows, slots.size() - position));
}

/// A bit for each of the word's rows for which `test(slot)` holds.
template <class Test>
std::uint64_t passing_slots(SlotWord word, const Test& test) {
  std::uint64_t rows = 0;
  for (std::size_t index = word.size(); index-- > 0;) rows = 2 * rows + (test(word[index]) ? 1 : 0);
  return rows;
}

}  // namespace tidepool::detail
