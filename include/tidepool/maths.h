// The language's maths for C++, with the bits that a declared system gives on every platform.
#pragma once

#include <array>
#include <numbers>
#include <utility>

#include "tidepool/date_time.h"
#include "tidepool/detail/maths.h"
#include "tidepool/scaled.h"

namespace tidepool {
namespace detail {

template <class T>
concept FixedPoint = std::same_as<T, Fixed32> || std::same_as<T, Fixed64>;
template <class T>
concept Fraction = std::floating_point<T> || FixedPoint<T> || std::same_as<T, Decimal>;
template <class T>
concept PlainStruct = std::is_class_v<T> && std::is_aggregate_v<T>;

template <class T>
inline constexpr std::int64_t kOneOf = T(1).raw();

template <class T>
constexpr T from_count(std::int64_t count) {
  return T::from_raw(static_cast<decltype(T().raw())>(count));
}

/// Between the two fixed-point types it rounds toward zero. Any other type stays as it is.
template <class To, class From>
constexpr To rescaled(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else {
    return from_count<To>(op::rescale(value.raw(), kOneOf<To>, kOneOf<From>));
  }
}

/// The length of a struct of `fixed64` that has a longer side than this is found in these units.
inline constexpr int kLongFixedSide = 1 << 14;
inline constexpr int kLongFixedUnit = 1 << 16;

struct AnyField {
  template <class T>
  operator T() const;
};

/// Those of a struct of two to four numbers of one type.
template <PlainStruct Vector>
constexpr auto fields_of(const Vector& vector) {
  if constexpr (requires(AnyField any) { Vector{any, any, any, any}; }) {
    const auto& [a, b, c, d] = vector;
    return std::array{a, b, c, d};
  } else if constexpr (requires(AnyField any) { Vector{any, any, any}; }) {
    const auto& [a, b, c] = vector;
    return std::array{a, b, c};
  } else {
    const auto& [a, b] = vector;
    return std::array{a, b};
  }
}

template <class Vector, class Field>
constexpr Vector from_fields(const Field& field) {
  return [&]<std::size_t... kPositions>(std::index_sequence<kPositions...>) {
    return Vector{field(kPositions)...};
  }
  (std::make_index_sequence<fields_of(Vector{}).size()>());
}

inline std::int32_t part_of(DateTime instant, op::DatePart part) {
  return op::date_part(instant.microseconds, static_cast<std::int64_t>(part));
}

}  // namespace detail

namespace maths {

inline constexpr double pi = std::numbers::pi;  // NOLINT(readability-identifier-naming): the language's name.

// Of `float` and `double`.
using detail::op::acos;
using detail::op::asin;
using detail::op::atan;
using detail::op::atan2;
using detail::op::ceil;
using detail::op::cos;
using detail::op::exp;
using detail::op::floor;
using detail::op::log;
using detail::op::log2;
using detail::op::pow;
using detail::op::round;
using detail::op::sin;
using detail::op::sqrt;
using detail::op::tan;

template <std::floating_point T>
T trunc(T x) {
  return std::trunc(x);
}
template <std::floating_point T>
T fract(T x) {
  return x - floor(x);
}
template <std::floating_point T>
T round(T x, std::int64_t places) {
  return static_cast<T>(detail::op::round_to(x, places));
}

// Of any numbers, or of those that have fractions.

template <class T>
constexpr T sign(T x) {
  return T(0) < x ? T(1) : x < T(0) ? T(-1) : x;
}
template <class T>
constexpr T clamp(T x, T low, T high) {
  return detail::op::lesser(detail::op::greater_of(x, low), high);
}
template <detail::Fraction T>
constexpr T lerp(T from, T to, T share) {
  return from + (to - from) * share;
}
template <detail::Fraction T>
constexpr T smoothstep(T from, T to, T x) {
  const auto is_before = [falls = to < from](T a, T b) { return falls ? b < a : a < b; };
  const T t = is_before(x, to) ? (is_before(from, x) ? (x - from) / (to - from) : T(0)) : T(1);
  return t * t * (T(3) - (t + t));
}

// Of fixed-point numbers, in integers alone.

template <class Count, std::int64_t kOne>
Scaled<Count, kOne> round(Scaled<Count, kOne> x, std::int64_t places = 0) {
  return detail::from_count<Scaled<Count, kOne>>(detail::op::round_count_to(x.raw(), kOne, places));
}
template <detail::FixedPoint T>
T sqrt(T x) {
  return detail::from_count<T>(detail::op::fixed_sqrt(x.raw(), detail::kOneOf<T>));
}
template <detail::FixedPoint T>
T sin(T x) {
  return detail::from_count<T>(detail::op::fixed_sin(x.raw(), detail::kOneOf<T>));
}
template <detail::FixedPoint T>
T cos(T x) {
  return detail::from_count<T>(detail::op::fixed_cos(x.raw(), detail::kOneOf<T>));
}
template <detail::FixedPoint T>
T atan2(T y, T x) {
  return detail::from_count<T>(detail::op::fixed_atan2(y.raw(), x.raw(), detail::kOneOf<T>));
}

// Of structs of two to four floats, or fixed-point numbers, of one type.

template <detail::PlainStruct Vector>
constexpr auto dot(const Vector& a, const Vector& b) {
  const auto left = detail::fields_of(a);
  const auto right = detail::fields_of(b);
  auto sum = left[0] * right[0];
  for (std::size_t i = 1; i < left.size(); ++i) sum += left[i] * right[i];
  return sum;
}
/// A number for two fields, and a struct for three.
template <detail::PlainStruct Vector>
constexpr auto cross(const Vector& a, const Vector& b) {
  constexpr std::size_t kFields = detail::fields_of(Vector{}).size();
  static_assert(kFields <= 3, "`cross` takes structs of two or three numbers");
  const auto area = [left = detail::fields_of(a), right = detail::fields_of(b)](
                        std::size_t i, std::size_t j) { return left[i] * right[j] - left[j] * right[i]; };
  if constexpr (kFields == 2) {
    return area(0, 1);
  } else {
    return Vector{area(1, 2), area(2, 0), area(0, 1)};
  }
}
template <detail::PlainStruct Vector>
auto distance(const Vector& a, const Vector& b) {
  using Field = typename decltype(detail::fields_of(a))::value_type;
  using Wide = std::conditional_t<detail::FixedPoint<Field>, Fixed64, Field>;
  std::array<Wide, detail::fields_of(Vector{}).size()> sides{};
  for (std::size_t i = 0; i < sides.size(); ++i)
    sides[i] =
        detail::rescaled<Wide>(detail::fields_of(a)[i]) - detail::rescaled<Wide>(detail::fields_of(b)[i]);
  Wide unit = 1;
  if constexpr (std::same_as<Field, Fixed64>) {
    for (const Wide side : sides) {
      if (side > Wide(detail::kLongFixedSide) || side < Wide(-detail::kLongFixedSide))
        unit = detail::kLongFixedUnit;
    }
    for (Wide& side : sides) side = side / unit;
  }
  Wide sum = sides[0] * sides[0];
  for (std::size_t i = 1; i < sides.size(); ++i) sum += sides[i] * sides[i];
  return detail::rescaled<Field>(sqrt(sum) * unit);
}
template <detail::PlainStruct Vector>
auto length(const Vector& vector) {
  return distance(vector, detail::from_fields<Vector>(
                              [](std::size_t /*position*/) { return decltype(dot(vector, vector))(0); }));
}
/// One of no length stays as it is.
template <detail::PlainStruct Vector>
Vector normalize(const Vector& vector) {
  const auto size = length(vector);
  if (size == 0) return vector;
  return detail::from_fields<Vector>([&](std::size_t i) { return detail::fields_of(vector)[i] / size; });
}

// Of an instant, in UTC.

inline std::int32_t year(DateTime instant) { return detail::part_of(instant, detail::op::DatePart::year); }
inline std::int32_t month(DateTime instant) { return detail::part_of(instant, detail::op::DatePart::month); }
inline std::int32_t day(DateTime instant) { return detail::part_of(instant, detail::op::DatePart::day); }
inline std::int32_t hour(DateTime instant) { return detail::part_of(instant, detail::op::DatePart::hour); }
inline std::int32_t minute(DateTime instant) {
  return detail::part_of(instant, detail::op::DatePart::minute);
}
inline std::int32_t second(DateTime instant) {
  return detail::part_of(instant, detail::op::DatePart::second);
}
/// Monday is 1, and Sunday 7.
inline std::int32_t weekday(DateTime instant) {
  return detail::part_of(instant, detail::op::DatePart::weekday);
}

}  // namespace maths
}  // namespace tidepool
