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
  return std::sqrt(a);
}

template <int kOperands>
using OnDoubles = std::conditional_t<kOperands == 1, double(double), double(double, double)>;

// Each function on doubles, and on floats by way of doubles.
#define TIDEPOOL_DECLARE(name, operands, kinds) \
  OnDoubles<operands> name;                     \
  float name(std::same_as<float> auto... values) { return static_cast<float>(name(double{values}...)); }
TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_DECLARE)
#undef TIDEPOOL_DECLARE

#define TIDEPOOL_ENUMERATOR(name, operands, kinds) name,
enum class Function : std::uint8_t { TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_ENUMERATOR) };
#undef TIDEPOOL_ENUMERATOR

/// The same for whole arrays, on vectors and with the same bits. `results` overlaps neither of the others,
/// and `second` must be readable even for a function of one operand.
void apply(Function function, const float* first, const float* second, float* results, std::size_t count);
void apply(Function function, const double* first, const double* second, double* results, std::size_t count);

}  // namespace tidepool::detail::op
