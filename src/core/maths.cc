// Sine, cosine, arc tangent and powers from Taylor series on reduced arguments.
#include "tidepool/detail/maths.h"

#include <array>
#include <numbers>

namespace tidepool::detail::op {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The coefficients sign^i / (first + step * i)!, or with `factorial` off, sign^i / (first + step * i).
template <std::size_t N>
constexpr std::array<double, N> series(int first, int step, double sign, bool factorial) {
  std::array<double, N> terms{};
  double numerator = 1;
  for (std::size_t i = 0; i < N; ++i) {
    const int n = first + step * static_cast<int>(i);
    double denominator = factorial ? 1 : n;
    for (int k = 2; factorial && k <= n; ++k) denominator *= k;
    terms[i] = numerator / denominator;
    numerator *= sign;
  }
  return terms;
}

template <std::size_t N>
double polynomial(const std::array<double, N>& terms, double x) {
  double sum = terms[N - 1];
  for (std::size_t i = N - 1; i-- > 0;) sum = sum * x + terms[i];
  return sum;
}

// sin(x + quarter_turns * pi / 2).
double shifted_sine(double x, int quarter_turns) {
  static constexpr auto kSine = series<8>(3, 2, -1, true);
  static constexpr auto kCosine = series<9>(2, 2, -1, true);
  // pi / 2 in three parts. The first two have few enough bits that their multiples are exact.
  constexpr double kHigh = 0x1.921fb544p0;
  constexpr double kMiddle = 0x1.0b4611a6p-34;
  constexpr double kLow = 0x1.3198a2e037073p-69;
  // What the double 2 * pi lacks of the real one.
  constexpr double kTurnError = 0x1.1a62633145c07p-52;

  if (!std::isfinite(x)) return kNan;
  if (std::fabs(x) > 1e6) {
    const double rest = std::fmod(x, 2 * kPi);
    x = std::fmod(rest - (x - rest) / (2 * kPi) * kTurnError, 2 * kPi);
  }
  const double turns = std::floor(x * (2 / kPi) + 0.5);
  const double r = ((x - turns * kHigh) - turns * kMiddle) - turns * kLow;
  const double square = r * r;
  const int quadrant = (static_cast<int>(turns) + quarter_turns) & 3;
  const double value = (quadrant & 1) != 0 ? 1 - square * polynomial(kCosine, square)
                                           : r - r * square * polynomial(kSine, square);
  return (quadrant & 2) != 0 ? -value : value;
}

// For t from 0 to 1.
double arc_tangent(double t) {
  static constexpr auto kTerms = series<14>(3, 2, -1, false);
  constexpr double kRoot3 = std::numbers::sqrt3;
  if (t == 1) return kPi / 4;
  const bool shifted = t > 2 - kRoot3;
  if (shifted) t = (t * kRoot3 - 1) / (kRoot3 + t);
  const double angle = t - t * (t * t) * polynomial(kTerms, t * t);
  return shifted ? angle + kPi / 6 : angle;
}

// For a finite, positive base.
double positive_power(double base, double exponent) {
  static constexpr auto kLogarithm = series<12>(1, 2, 1, false);
  static constexpr auto kExponential = series<15>(0, 1, 1, true);
  int twos = 0;
  double mantissa = std::frexp(base, &twos);
  if (mantissa < std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --twos;
  }
  const double s = (mantissa - 1) / (mantissa + 1);
  const double coarse = exponent * twos;
  const double fine = exponent * (2 * s * polynomial(kLogarithm, s * s) * std::numbers::log2e);
  const double whole = std::floor(coarse + fine + 0.5);
  if (std::fabs(whole) > 1100) return whole > 0 ? kInfinity : 0;
  const double rest = ((coarse - whole) + fine) * std::numbers::ln2;
  return std::ldexp(polynomial(kExponential, rest), static_cast<int>(whole));
}

// By squaring, so that a result that a double can hold is exact.
double small_power(double base, int exponent) {
  double result = 1;
  for (int rest = exponent < 0 ? -exponent : exponent; rest > 0; rest /= 2, base *= base) {
    if (rest % 2 != 0) result *= base;
  }
  return exponent < 0 ? 1 / result : result;
}

}  // namespace

double sin(double x) { return x == 0 ? x : shifted_sine(x, 0); }

double cos(double x) { return shifted_sine(x, 1); }

double atan2(double y, double x) {
  if (std::isnan(x) || std::isnan(y)) return kNan;
  const double across = std::fabs(x);
  const double up = std::fabs(y);
  double angle = 0;
  if (up == across) {
    angle = up == 0 ? 0 : kPi / 4;
  } else {
    angle = up < across ? arc_tangent(up / across) : kPi / 2 - arc_tangent(across / up);
  }
  return std::copysign(std::signbit(x) ? kPi - angle : angle, y);
}

double pow(double base, double exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (std::isnan(base) || std::isnan(exponent)) return kNan;
  const double size = std::fabs(base);
  const bool whole = std::floor(exponent) == exponent;
  if (base < 0 && !whole && std::isfinite(base)) return kNan;
  const double sign = std::signbit(base) && std::fabs(std::fmod(exponent, 2)) == 1 ? -1 : 1;
  if (size == 1) return sign;
  if (size == 0 || std::isinf(size) || std::fabs(exponent) > 1e300) {
    return sign * ((size > 1) == (exponent > 0) ? kInfinity : 0);
  }
  if (exponent == 0.5) return std::sqrt(size);
  if (whole && std::fabs(exponent) <= 64) {
    const double result = small_power(size, static_cast<int>(exponent));
    if (std::isnormal(result)) return sign * result;
  }
  return sign * positive_power(size, exponent);
}

}  // namespace tidepool::detail::op
