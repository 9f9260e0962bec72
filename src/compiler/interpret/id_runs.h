// Finds the words of a batch whose keys are neighbouring ids, as a stencil's are. Their rows lie side by
// side.
#pragma once

#include <optional>

#include "src/compiler/interpret/batch.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::interpret {

/// The id of a full word's first lane, if each lane has that plus its number or else 0, and all are in one
/// chunk.
inline std::optional<std::uint32_t> run_in_word(const Vector& keys, const Vector& guard, std::uint32_t word) {
  constexpr std::uint32_t kMiddle = detail::kWordRows / 2;
  const Values<std::uint32_t> values(keys);
  const std::uint32_t middle = values[word * detail::kWordRows + kMiddle];
  const std::uint32_t first = middle - kMiddle;
  if (~guard.mask()[word] != 0 || middle == 0 ||
      detail::index_of(first) > detail::kChunkRows - detail::kWordRows)
    return std::nullopt;
  const std::byte* ids = values.place_of(word * detail::kWordRows);
  std::uint32_t differs = 0;
  for (std::uint32_t lane = 0; lane < detail::kWordRows; ++lane) {
    const auto id = read_value<std::uint32_t>(ids + lane * sizeof(std::uint32_t));
    differs |= id != 0 ? id ^ (first + lane) : 0;
  }
  return differs == 0 ? std::optional(first) : std::nullopt;
}

/// Calls `whole(first lane, first id)` for each such word of operand 0, and `single(lane)` for the other
/// lanes. Returns false, having called neither, if the keys do not look like runs.
template <class Whole, class Single>
bool each_id_run(const Step& step, const Whole& whole, const Single& single) {
  const Vector& guard = *step.guard;
  // A map's edge may break the first word, and a chunk's the last.
  const std::uint64_t later = guard.words & (guard.words - 1);
  if (later == 0 || !run_in_word(*step.operands[0], guard, detail::lowest_bit(later))) return false;
  for (const std::uint32_t word : detail::SetBits(guard.words)) {
    if (const std::optional<std::uint32_t> first = run_in_word(*step.operands[0], guard, word)) {
      whole(word * detail::kWordRows, *first);
    } else {
      for (const std::uint32_t lane : detail::SetBits(guard.mask()[word], word * detail::kWordRows))
        single(lane);
    }
  }
  return true;
}

}  // namespace tidepool::interpret
