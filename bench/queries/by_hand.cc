// Several counters, as narrow as the values, keep the widest vectors busy.
#include "bench/queries/by_hand.h"

#include <array>
#include <numeric>

namespace bench {

std::int64_t count_below(std::span<const std::int32_t> values, std::int32_t limit) {
  std::array<std::int32_t, 32> counts{};
  for (; values.size() >= counts.size(); values = values.subspan(counts.size())) {
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += values[i] < limit ? 1 : 0;
  }
  for (const std::int32_t value : values) counts[0] += value < limit ? 1 : 0;
  return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

}  // namespace bench
