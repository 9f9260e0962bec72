// The counter is as narrow as the values, which lets the compiler use its widest vectors.
#include "bench/queries/by_hand.h"

namespace bench {

std::int64_t count_below(std::span<const std::int32_t> values, std::int32_t limit) {
  std::int32_t count = 0;
  for (const std::int32_t value : values) count += value < limit ? 1 : 0;
  return count;
}

}  // namespace bench
