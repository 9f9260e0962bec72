// The language's maths functions. The C library's differ between platforms, so the ones that IEEE 754
// does not define exactly are built here from operations that it does.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>

#include "tidepool/detail/arithmetic.h"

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

double sin(double x);
double cos(double x);
double atan2(double y, double x);
double pow(double base, double exponent);

inline float sin(float x) { return static_cast<float>(sin(double{x})); }
inline float cos(float x) { return static_cast<float>(cos(double{x})); }
inline float atan2(float y, float x) { return static_cast<float>(atan2(double{y}, double{x})); }
inline float pow(float base, float exponent) {
  return static_cast<float>(pow(double{base}, double{exponent}));
}

enum class Function : std::uint8_t { sin, cos, atan2, pow };

/// The same for whole arrays, on vectors and with the same bits. `results` overlaps neither of the others,
/// and `second` must be readable even for a function of one operand.
void apply(Function function, const float* first, const float* second, float* results, std::size_t count);
void apply(Function function, const double* first, const double* second, double* results, std::size_t count);

}  // namespace tidepool::detail::op
