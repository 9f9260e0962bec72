// The bits for a map's edges, against a loop over the rows.
#include "tidepool/detail/id_windows.h"

#include <doctest/doctest.h>

namespace tidepool::detail {
namespace {

TEST_CASE("remainders_below agrees with a test of each number") {
  for (const std::int32_t first :
       {INT32_MIN, -70, -1, 0, 1, 62, 449, 511, 100'000, INT32_MAX - 64, INT32_MAX - 9}) {
    for (const std::int32_t width : {INT32_MIN, -7, 0, 1, 2, 7, 31, 63, 64, 65, 512, INT32_MAX}) {
      for (const std::int64_t bound : {-3, 0, 1, 2, 30, 63, 64, 511, 512, INT32_MAX}) {
        std::uint64_t expected = 0;
        for (int bit = 0; bit < 64; ++bit)
          expected |= std::uint64_t{op::remainder(op::add(first, bit), width) < bound} << bit;
        CHECK_MESSAGE(remainders_below(first, width, bound) == expected, first, " % ", width, " < ", bound);
      }
    }
  }
}

}  // namespace
}  // namespace tidepool::detail
