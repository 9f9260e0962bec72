// Integer arithmetic whose exact result may not fit its operands' type, in standard C++. compiler.h has
// quicker forms for the compilers that offer them.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace tidepool::detail {

struct Quotient {
  /// Its low 64 bits.
  std::int64_t value = 0;
  bool overflows = false;
};

namespace portable {

template <std::integral T>
constexpr bool sum_overflows(T a, T b) {
  return b > 0 ? a > (std::numeric_limits<T>::max)() - b : a < (std::numeric_limits<T>::min)() - b;
}

template <std::integral T>
constexpr bool difference_overflows(T a, T b) {
  return b > 0 ? a < (std::numeric_limits<T>::min)() + b : a > (std::numeric_limits<T>::max)() + b;
}

template <std::integral T>
constexpr bool is_negative(T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

template <std::integral T>
constexpr std::uint64_t magnitude(T value) {
  return is_negative(value) ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

/// The greatest magnitude that a T with this sign can have.
template <std::integral T>
constexpr std::uint64_t most_magnitude(bool has_minus) {
  return magnitude(has_minus ? (std::numeric_limits<T>::min)() : (std::numeric_limits<T>::max)());
}

struct Product {
  constexpr Product(std::uint64_t a, std::uint64_t b) : low(a * b) {
    constexpr std::uint64_t kHalf = 0xFFFFFFFF;
    const std::uint64_t middle = (a >> 32) * (b & kHalf) + ((a & kHalf) * (b & kHalf) >> 32);
    high = (a >> 32) * (b >> 32) + (middle >> 32) + (((a & kHalf) * (b >> 32) + (middle & kHalf)) >> 32);
  }

  std::uint64_t low;
  std::uint64_t high = 0;
};

template <std::integral T>
constexpr bool product_overflows(T a, T b) {
  const Product product(magnitude(a), magnitude(b));
  return product.high != 0 || product.low > most_magnitude<T>(is_negative(a) != is_negative(b));
}

/// `a * b / c`, toward zero or with halves away from it. `c` is not 0.
constexpr Quotient multiply_and_divide(std::int64_t a, std::int64_t b, std::int64_t c, bool is_rounded) {
  const std::uint64_t divisor = magnitude(c);
  const std::uint64_t half = is_rounded ? divisor / 2 : 0;
  Product dividend(magnitude(a), magnitude(b));
  dividend.low += half;
  dividend.high += dividend.low < half ? 1 : 0;
  std::uint64_t quotient = 0;
  if (dividend.high == 0) {
    quotient = dividend.low / divisor;
  } else {
    // Long division, a bit at a time. The divisor is at most 2^63, so twice a remainder fits.
    std::uint64_t remainder = dividend.high % divisor;
    for (int bit = 63; bit >= 0; --bit) {
      remainder = remainder << 1 | (dividend.low >> bit & 1);
      const bool goes = remainder >= divisor;
      remainder -= goes ? divisor : 0;
      quotient = quotient << 1 | (goes ? 1 : 0);
    }
  }
  const bool has_minus = ((a < 0) != (b < 0)) != (c < 0);
  return {static_cast<std::int64_t>(has_minus ? 0 - quotient : quotient),
          dividend.high >= divisor || quotient > most_magnitude<std::int64_t>(has_minus)};
}

}  // namespace portable
}  // namespace tidepool::detail
