// The language's arithmetic on plain numbers, written once for generated code, the interpreter and the
// value types. Every function is total: callers check for faults first, and none has undefined behaviour.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tidepool/detail/compiler.h"

namespace tidepool::detail {

/// The stored count that stands for 1.
inline constexpr std::int64_t kFixed32One = std::int64_t{1} << 16;
inline constexpr std::int64_t kFixed64One = std::int64_t{1} << 32;
inline constexpr std::int64_t kDecimalOne = 10000;

namespace op {

template <class T>
using Bits = std::make_unsigned_t<std::common_type_t<T, unsigned>>;

// Integers wrap.

template <class T>
constexpr T add(T a, T b) {
  if constexpr (std::integral<T>)
    return static_cast<T>(Bits<T>(a) + Bits<T>(b));
  else
    return a + b;
}

template <class T>
constexpr T subtract(T a, T b) {
  if constexpr (std::integral<T>)
    return static_cast<T>(Bits<T>(a) - Bits<T>(b));
  else
    return a - b;
}

template <class T>
constexpr T multiply(T a, T b) {
  if constexpr (std::integral<T>)
    return static_cast<T>(Bits<T>(a) * Bits<T>(b));
  else
    return a * b;
}

template <class T>
constexpr T negate(T a) {
  if constexpr (std::integral<T>)
    return static_cast<T>(Bits<T>{0} - Bits<T>(a));
  else
    return -a;
}

/// An integer quotient truncates, and is 0 when `b` is.
template <class T>
constexpr T divide(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return negate(a);
  }
  return static_cast<T>(a / b);
}

template <std::integral T>
constexpr T remainder(T a, T b) {
  return b == 0 || (std::is_signed_v<T> && b == static_cast<T>(-1)) ? T{0} : static_cast<T>(a % b);
}

template <std::integral T>
constexpr T shift_left(T a, T count) {
  return static_cast<T>(Bits<T>(a) << (count & (sizeof(T) * 8 - 1)));
}

template <std::integral T>
constexpr T shift_right(T a, T count) {
  return static_cast<T>(a >> (count & (sizeof(T) * 8 - 1)));
}

// Compare and select, so that NaN and -0 give the same result on every target.

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T greater_of(T a, T b) {
  return a < b ? b : a;
}

template <std::integral T>
constexpr bool add_overflows(T a, T b) {
  return sum_overflows(a, b);
}

template <std::integral T>
constexpr bool subtract_overflows(T a, T b) {
  return difference_overflows(a, b);
}

template <std::integral T>
constexpr bool multiply_overflows(T a, T b) {
  return product_overflows(a, b);
}

/// `as`: wraps between integers. From a float it truncates and saturates, and NaN gives 0.
template <class To, class From>
constexpr To convert(From value) {
  if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    constexpr To kLowest = (std::numeric_limits<To>::min)();
    constexpr To kHighest = (std::numeric_limits<To>::max)();
    if (value > static_cast<From>(kLowest) && value < static_cast<From>(kHighest)) {
      return static_cast<To>(value);
    }
    return value < 0 ? kLowest : value > 0 ? kHighest : To{0};
  } else {
    return static_cast<To>(value);
  }
}

// Fixed-point and decimal arithmetic is `a * b / c` on stored counts, exact until the division. A product
// is rescale(a, b, one), a quotient rescale(a, one, b), and a conversion rescale(a, to_one, from_one).
// Fixed-point results truncate toward zero; decimals round half away from zero. Results wrap, and are 0
// when `c` is.

constexpr std::int64_t rescale(std::int64_t a, std::int64_t b, std::int64_t c) {
  return c != 0 ? multiply_and_divide(a, b, c, false).value : 0;
}

constexpr std::int64_t rescale_rounded(std::int64_t a, std::int64_t b, std::int64_t c) {
  return c != 0 ? multiply_and_divide(a, b, c, true).value : 0;
}

constexpr bool rescale_overflows(std::int64_t a, std::int64_t b, std::int64_t c) {
  return c != 0 && multiply_and_divide(a, b, c, false).overflows;
}

constexpr bool rescale_rounded_overflows(std::int64_t a, std::int64_t b, std::int64_t c) {
  return c != 0 && multiply_and_divide(a, b, c, true).overflows;
}

/// Rounds to the nearest stored count, halves away from zero. It saturates, and NaN gives 0.
template <std::integral Count>
constexpr Count scaled_from_double(double value, std::int64_t one) {
  constexpr double kJustUnderHalf = 0.49999999999999994;
  const double scaled = value * static_cast<double>(one);
  return convert<Count>(scaled + (scaled < 0 ? -kJustUnderHalf : kJustUnderHalf));
}

constexpr double scaled_to_double(std::int64_t count, std::int64_t one) {
  return static_cast<double>(count) / static_cast<double>(one);
}

}  // namespace op
}  // namespace tidepool::detail
