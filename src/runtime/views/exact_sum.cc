// Fixed-point arithmetic wide enough for every double.
#include "src/runtime/views/exact_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace tidepool::detail {
namespace {

constexpr int kFractionBits = 52;
constexpr int kLowestExponent = -1074;

}  // namespace

void ExactSum::add_at(Limbs& limbs, std::size_t position, std::uint64_t amount, bool subtracts) {
  for (; amount != 0 && position < limbs.size(); ++position) {
    const std::uint64_t before =
        std::exchange(limbs[position], subtracts ? limbs[position] - amount : limbs[position] + amount);
    amount = (subtracts ? before < amount : limbs[position] < amount) ? 1 : 0;
  }
}

void ExactSum::add(double term, int times) {
  if (!std::isfinite(term)) {
    if (!(term < 0)) unbounded_[0] += times;
    if (!(term > 0)) unbounded_[1] += times;
    return;
  }
  constexpr std::uint64_t kHiddenBit = std::uint64_t{1} << kFractionBits;
  const auto bits = std::bit_cast<std::uint64_t>(std::fabs(term));
  const std::uint64_t exponent = bits >> kFractionBits;
  const std::uint64_t digits = exponent != 0 ? bits % kHiddenBit + kHiddenBit : bits;
  const auto place = static_cast<std::size_t>(exponent != 0 ? exponent - 1 : 0);
  const bool subtracts = (term < 0) != (times < 0);
  add_at(limbs_, place / 64, digits << place % 64, subtracts);
  if (place % 64 != 0) add_at(limbs_, place / 64 + 1, digits >> (64 - place % 64), subtracts);
}

double ExactSum::value() const {
  using Limits = std::numeric_limits<double>;
  if (unbounded_[0] != 0) return unbounded_[1] != 0 ? Limits::quiet_NaN() : Limits::infinity();
  if (unbounded_[1] != 0) return -Limits::infinity();
  Limbs size = limbs_;
  const bool is_negative = size.back() >> 63 != 0;
  if (is_negative) {
    for (std::uint64_t& limb : size) limb = ~limb;
    add_at(size, 0, 1, false);
  }
  std::size_t top = size.size() - 1;
  while (top != 0 && size[top] == 0) --top;
  // The leading 64 bits, the last of them set if any below is, round as the whole number does.
  const int shift = top != 0 ? std::countl_zero(size[top]) : 0;
  std::uint64_t leading = size[top] << shift;
  if (shift != 0) {
    leading |= size[top - 1] >> (64 - shift);
    size[top - 1] <<= shift;
  }
  if (std::any_of(size.data(), size.data() + top, [](std::uint64_t limb) { return limb != 0; })) leading |= 1;
  const double magnitude =
      std::ldexp(static_cast<double>(leading), static_cast<int>(top) * 64 - shift + kLowestExponent);
  return is_negative ? -magnitude : magnitude;
}

}  // namespace tidepool::detail
