// The maths of fixed-point numbers, in integers alone. The series work on fractions of 62 bits.
#include <absl/numeric/int128.h>

#include <algorithm>

#include "tidepool/detail/maths.h"

namespace tidepool::detail::op {
namespace {

constexpr std::uint64_t kUnit = std::uint64_t{1} << 62;
constexpr std::uint64_t kQuarterTurn = 0x6487ED5110B4611A;

std::uint64_t magnitude_of(std::int64_t count) { return static_cast<std::uint64_t>(absolute(count)); }
std::uint64_t fraction_product(std::uint64_t a, std::uint64_t b) {
  return absl::Uint128Low64(absl::uint128(a) * b >> 62);
}

std::int64_t nearest_count_of(absl::uint128 fraction, bool is_negative, std::int64_t one) {
  const auto count = static_cast<std::int64_t>((fraction * magnitude_of(one) + kUnit / 2) >> 62);
  return is_negative ? -count : count;
}

// An angle's size as a share of a turn, in 64 bits.
std::uint64_t phase_of(std::int64_t count, std::int64_t one) {
  // 2^32 / (2 pi), before and after its point.
  constexpr std::uint64_t kWhole = 0x28BE60DB;
  constexpr std::uint64_t kFraction = 0x9391054A7F09D5F4;
  const std::uint64_t size = magnitude_of(count) * magnitude_of(kFixed64One / one);
  return size * kWhole + absl::Uint128High64(absl::uint128(size) * kFraction);
}

std::int64_t sine_of_phase(std::uint64_t phase, std::int64_t one) {
  const std::uint64_t within = phase % kUnit;
  const std::uint64_t angle =
      fraction_product(phase / kUnit % 2 == 0 ? within : kUnit - within, kQuarterTurn);
  const std::uint64_t square = fraction_product(angle, angle);
  std::uint64_t sum = kUnit;
  for (std::uint64_t n = 18; n != 0; n -= 2) sum = kUnit - fraction_product(square / (n * (n + 1)), sum);
  return nearest_count_of(fraction_product(angle, sum), phase / kUnit >= 2, one);
}

// For a ratio of at most a half.
std::uint64_t small_arc_tangent(absl::uint128 up, absl::uint128 across) {
  const std::uint64_t ratio = absl::Uint128Low64((up << 62) / across);
  const std::uint64_t square = fraction_product(ratio, ratio);
  std::uint64_t sum = 0;
  for (std::uint64_t term = 20; term-- != 0;) sum = kUnit / (2 * term + 1) - fraction_product(square, sum);
  return fraction_product(ratio, sum);
}

}  // namespace

std::int64_t round_count_to(std::int64_t count, std::int64_t one, std::int64_t places) {
  std::int64_t power = 1;
  for (; places > 0 && power < one; --places) power *= 10;
  if (places >= 0)
    return power >= one ? count : rescale_rounded(rescale_rounded(count, power, one), one, power);
  std::int64_t unit = one;
  for (; places < 0; ++places, unit *= 10) {
    if (multiply_overflows<std::int64_t>(unit, 10)) return 0;
  }
  return multiply(rescale_rounded(count, 1, unit), unit);
}

std::int64_t fixed_sqrt(std::int64_t count, std::int64_t one) {
  if (count <= 0) return 0;
  const absl::uint128 square = absl::uint128(count) * magnitude_of(one);
  std::uint64_t root = 0;
  for (std::uint64_t bit = std::uint64_t{1} << 47; bit != 0; bit >>= 1) {
    if (absl::uint128(root | bit) * (root | bit) <= square) root |= bit;
  }
  return static_cast<std::int64_t>(root);
}

std::int64_t fixed_sin(std::int64_t count, std::int64_t one) {
  return sine_of_phase(phase_of(count, one) + (count < 0 ? 2 * kUnit : 0), one);
}

std::int64_t fixed_cos(std::int64_t count, std::int64_t one) {
  return sine_of_phase(phase_of(count, one) + kUnit, one);
}

std::int64_t fixed_atan2(std::int64_t y, std::int64_t x, std::int64_t one) {
  const absl::uint128 small = std::min(magnitude_of(y), magnitude_of(x));
  const absl::uint128 large = std::max(magnitude_of(y), magnitude_of(x));
  if (large == 0) return 0;
  std::uint64_t angle = small + small <= large
                            ? small_arc_tangent(small, large)
                            : kQuarterTurn / 2 - small_arc_tangent(large - small, large + small);
  if (magnitude_of(y) > magnitude_of(x)) angle = kQuarterTurn - angle;
  return nearest_count_of(x < 0 ? 2 * kQuarterTurn - angle : angle, y < 0, one);
}

}  // namespace tidepool::detail::op
