// `datetime` and `timespan`. Their arithmetic wraps, as in a declared system.
#pragma once

#include <compare>
#include <cstdint>

#include "tidepool/detail/arithmetic.h"

namespace tidepool {

/// A length of time, which may be negative.
struct TimeSpan {
  std::int64_t microseconds = 0;

  /// Rounds to the nearest microsecond.
  static constexpr TimeSpan from_seconds(double seconds) {
    return {detail::op::scaled_from_double<std::int64_t>(seconds, kSecond)};
  }
  constexpr double seconds() const { return detail::op::scaled_to_double(microseconds, kSecond); }

  friend constexpr auto operator<=>(const TimeSpan&, const TimeSpan&) = default;
  friend constexpr TimeSpan operator-(TimeSpan a) { return {detail::op::negate(a.microseconds)}; }
  friend constexpr TimeSpan operator+(TimeSpan a, TimeSpan b) {
    return {detail::op::add(a.microseconds, b.microseconds)};
  }
  friend constexpr TimeSpan operator-(TimeSpan a, TimeSpan b) { return a + -b; }
  friend constexpr TimeSpan operator*(TimeSpan a, std::int64_t times) {
    return {detail::op::multiply(a.microseconds, times)};
  }
  constexpr TimeSpan& operator+=(TimeSpan other) { return *this = *this + other; }
  constexpr TimeSpan& operator-=(TimeSpan other) { return *this = *this - other; }

 private:
  static constexpr std::int64_t kSecond = 1'000'000;
};

/// An instant, with no time zone.
struct DateTime {
  /// Since 1970-01-01 UTC, as std::chrono::system_clock counts.
  std::int64_t microseconds = 0;

  friend constexpr auto operator<=>(const DateTime&, const DateTime&) = default;
  friend constexpr DateTime operator+(DateTime a, TimeSpan b) {
    return {detail::op::add(a.microseconds, b.microseconds)};
  }
  friend constexpr DateTime operator-(DateTime a, TimeSpan b) { return a + -b; }
  friend constexpr TimeSpan operator-(DateTime a, DateTime b) {
    return {detail::op::subtract(a.microseconds, b.microseconds)};
  }
  constexpr DateTime& operator+=(TimeSpan span) { return *this = *this + span; }
  constexpr DateTime& operator-=(TimeSpan span) { return *this = *this - span; }
};

}  // namespace tidepool
