// The language's maths functions. The C library's differ between platforms, so the ones that IEEE 754
// does not define exactly are built here from operations that it does.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>

#include "tidepool/detail/arithmetic.h"
#include "tidepool/detail/maths_table.h"

namespace tidepool::detail::op {

template <std::floating_point T>
T remainder(T a, T b) {
  return std::fmod(a, b);
}

template <class T>
T absolute(T a) {
  if constexpr (std::floating_point<T>)
    return std::fabs(a);
  else if constexpr (std::is_signed_v<T>)
    return a < 0 ? negate(a) : a;
  else
    return a;
}

template <std::floating_point T>
T floor(T a) {
  return std::floor(a);
}

template <std::floating_point T>
T ceil(T a) {
  return std::ceil(a);
}

/// The largest value below one half.
template <std::floating_point T>
inline constexpr T kUnderHalf = T{0.5} - std::numeric_limits<T>::epsilon() / 4;

/// Halves go away from zero.
template <std::floating_point T>
T round(T a) {
  return std::trunc(a + std::copysign(kUnderHalf<T>, a));
}

template <std::floating_point T>
T sqrt(T a) {
  return TIDEPOOL_SQRT(a);
}

template <class T, int kOperands>
using OfReals = std::conditional_t<kOperands == 1, T(T), T(T, T)>;

// NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared.
#define TIDEPOOL_DECLARE(name, operands, kinds) \
  OfReals<double, operands> name;               \
  OfReals<float, operands> name;
// NOLINTEND(bugprone-macro-parentheses)
TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_DECLARE)
#undef TIDEPOOL_DECLARE

#define TIDEPOOL_ENUMERATOR(name, operands, kinds) name,
enum class Function : std::uint8_t { TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_ENUMERATOR) };
#undef TIDEPOOL_ENUMERATOR

/// The same for whole arrays, on vectors and with the same bits. `results` overlaps neither of the others,
/// and `second` must be readable even for a function of one operand.
void apply(Function function, const float* first, const float* second, float* results, std::size_t count);
void apply(Function function, const double* first, const double* second, double* results, std::size_t count);

/// To this many decimal places, or with a negative count to tens, hundreds and so on.
double round_to(double value, std::int64_t places);

// On the stored counts of a type whose 1 is `one`, in integers alone. All but the first are for fixed point.

std::int64_t round_count_to(std::int64_t count, std::int64_t one, std::int64_t places);
/// It rounds down, and is 0 for a negative number.
std::int64_t fixed_sqrt(std::int64_t count, std::int64_t one);
std::int64_t fixed_sin(std::int64_t count, std::int64_t one);
std::int64_t fixed_cos(std::int64_t count, std::int64_t one);
std::int64_t fixed_atan2(std::int64_t y, std::int64_t x, std::int64_t one);

/// Monday is 1, and Sunday 7.
enum class DatePart : std::uint8_t { year, month, day, hour, minute, second, weekday };
/// In UTC. `part` is a DatePart.
std::int32_t date_part(std::int64_t microseconds, std::int64_t part);

}  // namespace tidepool::detail::op
