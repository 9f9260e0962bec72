// `fixed32`, `fixed64` and `decimal`: numbers stored as a whole count of a fraction.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>

#include "tidepool/detail/arithmetic.h"

namespace tidepool {

/// The arithmetic gives the bits that a declared system gives, and wraps as it does. Fixed-point products and
/// quotients truncate toward zero; decimal ones round half away from zero. Dividing by zero gives zero.
template <class Count, std::int64_t kOne>
class Scaled {
 public:
  constexpr Scaled() = default;
  template <std::integral Integer>
  constexpr Scaled(Integer whole)
      : count_(detail::op::multiply(static_cast<Count>(whole), static_cast<Count>(kOne))) {}
  /// Rounds to the nearest count and saturates. NaN gives 0.
  template <std::floating_point Float>
  constexpr explicit Scaled(Float value)
      : count_(detail::op::scaled_from_double<Count>(static_cast<double>(value), kOne)) {}

  static constexpr Scaled from_raw(Count count) {
    Scaled value;
    value.count_ = count;
    return value;
  }
  constexpr Count raw() const { return count_; }
  constexpr double to_double() const { return detail::op::scaled_to_double(count_, kOne); }
  constexpr explicit operator double() const { return to_double(); }
  constexpr explicit operator float() const { return static_cast<float>(to_double()); }

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is in the comparison that the compiler writes.
  friend constexpr auto operator<=>(const Scaled&, const Scaled&) = default;
  friend constexpr Scaled operator-(Scaled a) { return from_raw(detail::op::negate(a.count_)); }
  friend constexpr Scaled operator+(Scaled a, Scaled b) {
    return from_raw(detail::op::add(a.count_, b.count_));
  }
  friend constexpr Scaled operator-(Scaled a, Scaled b) {
    return from_raw(detail::op::subtract(a.count_, b.count_));
  }
  friend constexpr Scaled operator*(Scaled a, Scaled b) { return rescaled(a.count_, b.count_, kOne); }
  friend constexpr Scaled operator/(Scaled a, Scaled b) { return rescaled(a.count_, kOne, b.count_); }
  constexpr Scaled& operator+=(Scaled other) { return *this = *this + other; }
  constexpr Scaled& operator-=(Scaled other) { return *this = *this - other; }
  constexpr Scaled& operator*=(Scaled other) { return *this = *this * other; }
  constexpr Scaled& operator/=(Scaled other) { return *this = *this / other; }

 private:
  static constexpr Scaled rescaled(std::int64_t a, std::int64_t b, std::int64_t c) {
    return from_raw(static_cast<Count>(kOne == detail::kDecimalOne ? detail::op::rescale_rounded(a, b, c)
                                                                   : detail::op::rescale(a, b, c)));
  }

  Count count_ = 0;
};

/// 16.16 and 32.32 fixed point.
using Fixed32 = Scaled<std::int32_t, detail::kFixed32One>;
using Fixed64 = Scaled<std::int64_t, detail::kFixed64One>;
/// Exact to four decimal places.
using Decimal = Scaled<std::int64_t, detail::kDecimalOne>;

}  // namespace tidepool
