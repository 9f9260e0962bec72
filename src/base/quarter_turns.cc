// Multiplies the angle's mantissa by just those bits of 2 / pi that make less than a whole turn of it.
#include "src/base/quarter_turns.h"

#include <array>
#include <cmath>
#include <cstdint>

namespace tidepool::detail {
namespace {

// The 32 bits of 2 / pi that start this many after its point, which may be a negative number.
std::uint64_t bits_of_two_over_pi(int first) {
  static constexpr std::array<std::uint32_t, 38> kWords = {
      0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB, 0xDEBBC561,
      0xB7246E3A, 0x424DD2E0, 0x06492EEA, 0x09D1921C, 0xFE1DEB1C, 0xB129A73E, 0xE88235F5, 0x2EBB4484,
      0xE99C7026, 0xB45F7E41, 0x3991D639, 0x835339F4, 0x9C845F8B, 0xBDF9283B, 0x1FF897FF, 0xDE05980F,
      0xEF2F118B, 0x5A0A6D1F, 0x6D367ECF, 0x27CB09B7, 0x4F463F66, 0x9E5FEA2D, 0x7527BAC7, 0xEBE5F17B,
      0x3D0739F7, 0x8A5292EA, 0x6BFB5FB1, 0x1F8D5D08, 0x56033046, 0xFC7B6BAB};
  const auto word = [](int position) -> std::uint64_t { return position < 0 ? 0 : kWords[position]; };
  return (word(first >> 5) << 32 | word((first >> 5) + 1)) << (first & 31) >> 32;
}

}  // namespace

QuarterTurns quarter_turns_in(double angle) {
  constexpr int kLimbs = 6;
  constexpr std::uint64_t kLimb = 0xFFFFFFFF;
  int exponent = 0;
  const auto mantissa = static_cast<std::uint64_t>(std::ldexp(std::frexp(std::fabs(angle), &exponent), 53));
  // A fraction of a turn, with the highest limb first.
  std::array<std::uint64_t, kLimbs> turn{};
  for (const int half : {0, 1}) {
    std::uint64_t carry = 0;
    for (int limb = kLimbs - 1; limb >= half; --limb) {
      carry += (mantissa >> (32 * half) & kLimb) * bits_of_two_over_pi(exponent - 55 + 32 * limb) +
               turn[limb - half];
      turn[limb - half] = carry & kLimb;
      carry >>= 32;
    }
  }
  const std::uint64_t nearest = (turn[0] + (1U << 29)) >> 30;
  double high = static_cast<double>(turn[0]) * 0x1p-30 - static_cast<double>(nearest);
  double low = 0;
  // Each limb is less than any sum before it that is not 0, so the rounding errors come out exactly.
  for (int limb = 1; limb < kLimbs; ++limb) {
    const double part = std::ldexp(static_cast<double>(turn[limb]), -30 - 32 * limb);
    const double sum = high + part;
    low += part - (sum - high);
    high = sum;
  }
  const double sign = angle < 0 ? -1 : 1;
  return {sign * static_cast<double>(nearest), sign * high, sign * low};
}

}  // namespace tidepool::detail
