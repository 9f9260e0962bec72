// Every function that a loop program can apply, under the name that the program gives it.
#pragma once

#include <bit>
#include <cstdint>

#include "tidepool/detail/arithmetic.h"
#include "tidepool/detail/maths.h"
#include "tidepool/detail/text.h"
#include "tidepool/random.h"

namespace tidepool::detail::op {

template <std::integral T>
constexpr T bit_and(T a, T b) {
  return a & b;
}
template <std::integral T>
constexpr T bit_or(T a, T b) {
  return a | b;
}
template <std::integral T>
constexpr T bit_xor(T a, T b) {
  return a ^ b;
}
template <std::integral T>
constexpr T bit_not(T a) {
  return ~a;
}

template <class T>
constexpr bool equal(T a, T b) {
  return a == b;
}
template <class T>
constexpr bool not_equal(T a, T b) {
  return a != b;
}
template <class T>
constexpr bool less(T a, T b) {
  return a < b;
}
template <class T>
constexpr bool less_equal(T a, T b) {
  return a <= b;
}
template <class T>
constexpr bool greater(T a, T b) {
  return a > b;
}
template <class T>
constexpr bool greater_equal(T a, T b) {
  return a >= b;
}

/// An unsigned number that sorts as the float does, with -0 as 0 and every NaN as one, last.
template <std::floating_point T>
auto order_key(T value) {
  using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr Key kSign = Key{1} << (8 * sizeof(T) - 1);
  const auto bits = std::bit_cast<Key>(value + T{0});
  return std::isnan(value) ? ~Key{0} : (bits & kSign) != 0 ? ~bits : bits | kSign;
}

constexpr std::int64_t nearest_count(double value, std::int64_t one) {
  return scaled_from_double<std::int64_t>(value, one);
}

/// The top half is the well-mixed one.
constexpr std::uint64_t hash_mix(std::uint64_t hash, std::uint64_t part) {
  return (std::rotl(hash, 29) ^ part ^ (part >> 32)) * 0x9E3779B97F4A7C15U;
}

constexpr std::uint32_t next_random(std::uint32_t state) { return draw(state); }
constexpr std::int32_t random_int(std::uint32_t drawn, std::int32_t count) { return rand_int(drawn, count); }
constexpr float random_float(std::uint32_t drawn) { return rand_float(drawn); }
constexpr std::uint64_t random_mix(std::uint64_t hash, std::uint64_t key) { return rand_mix(hash, key); }

}  // namespace tidepool::detail::op
