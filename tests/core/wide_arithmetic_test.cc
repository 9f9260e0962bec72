// The forms in standard C++, against Abseil's 128-bit integers.
#include "tidepool/detail/wide_arithmetic.h"

#include <absl/numeric/int128.h>
#include <doctest/doctest.h>

#include <random>
#include <vector>

namespace tidepool::detail::portable {
namespace {

// The ends of the type, small numbers, and random ones of every length.
template <class T>
std::vector<T> samples() {
  constexpr T kLeast = std::numeric_limits<T>::min();
  constexpr T kMost = std::numeric_limits<T>::max();
  std::vector<T> values = {kLeast, kLeast + 1, kMost, kMost - 1, kMost / 2, kMost / 2 + 1,
                           0,      1,          2,     3,         T(-1),     T(-2)};
  std::mt19937_64 random(1);
  for (int shift = 0; shift < 64; shift += 2)
    values.push_back(static_cast<T>(static_cast<std::int64_t>(random()) >> shift));
  return values;
}

TEST_CASE_TEMPLATE("an overflow is found exactly where there is one", T, std::int8_t, std::uint16_t,
                   std::int32_t, std::uint32_t, std::int64_t, std::uint64_t) {
  const auto is_outside = [](absl::int128 exact) { return exact != absl::int128(static_cast<T>(exact)); };
  int wrong = 0;
  for (const T a : samples<T>()) {
    for (const T b : samples<T>()) {
      wrong += sum_overflows(a, b) != is_outside(absl::int128(a) + b);
      wrong += difference_overflows(a, b) != is_outside(absl::int128(a) - b);
      // Two of the largest unsigned numbers multiply past an int128.
      const absl::uint128 product = absl::uint128(a) * absl::uint128(b);
      wrong += product_overflows(a, b) != (product != absl::uint128(static_cast<T>(product)));
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("a product is divided with nothing lost in between") {
  const std::vector<std::int64_t> values = samples<std::int64_t>();
  int wrong = 0;
  for (const std::int64_t a : values) {
    for (const std::int64_t b : values) {
      for (const std::int64_t c : values) {
        if (c == 0) continue;
        const absl::int128 product = absl::int128(a) * b;
        const absl::int128 left = product % c;
        const bool is_half =
            4 * (left < 0 ? -left : left) >= 2 * (c < 0 ? -absl::int128(c) : absl::int128(c));
        for (const bool is_rounded : {false, true}) {
          const absl::int128 exact =
              product / c + (is_rounded && is_half ? ((product < 0) != (c < 0) ? -1 : 1) : 0);
          const Quotient found = multiply_and_divide(a, b, c, is_rounded);
          wrong +=
              found.value != static_cast<std::int64_t>(exact) || found.overflows != (exact != found.value);
        }
      }
    }
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace tidepool::detail::portable
