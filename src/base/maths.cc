// The maths functions, from Taylor series on reduced arguments. Each series is written once,
// for a number or a vector of them, and Highway compiles this file again for each vector target.
#include "tidepool/detail/maths.h"

#include <array>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/base/maths.cc"
#include "tidepool/detail/each_target.h"
// The order matters.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::op::HWY_NAMESPACE {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Past this, an angle first loses its whole turns.
constexpr double kLargestAngle = 1e6;
constexpr double kLargestSmallPower = 64;
constexpr double kLargestExponent = 1e300;
// ln 2 in two parts. The first has few enough bits that its multiples are exact.
constexpr double kLn2High = 0x1.62e42feep-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// What the series need besides operators.
struct OnNumbers {
  static double of(double value) { return value; }
  static bool any(bool holds) { return holds; }
  static bool all(bool holds) { return holds; }
  static double select(bool holds, double a, double b) { return holds ? a : b; }
  static double floor(double x) { return std::floor(x); }
  static double copy_sign(double size, double sign) { return std::copysign(size, sign); }
  // As frexp and ldexp.
  static double split(double x, double& twos) {
    int exponent = 0;
    const double mantissa = std::frexp(x, &exponent);
    twos = exponent;
    return mantissa;
  }
  static double scale(double x, double twos) {
    if (std::fabs(twos) > 1100) return twos > 0 ? kInfinity : 0;
    return std::ldexp(x, static_cast<int>(twos));
  }
};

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

template <class On, std::size_t N, class Real>
HWY_INLINE Real polynomial(const std::array<double, N>& terms, Real x) {
  Real sum = On::of(terms[N - 1]);
  for (std::size_t i = N - 1; i-- > 0;) sum = sum * x + On::of(terms[i]);
  return sum;
}

// Halves a whole number, rounding down, and says whether it was odd.
template <class On, class Real>
HWY_INLINE auto halve(Real& whole) {
  const Real before = whole;
  whole = On::floor(whole * On::of(0.5));
  return whole + whole < before;
}

// sin(x + quarter_turns * pi / 2), up to kLargestAngle.
template <class On, class Real>
HWY_INLINE Real shifted_sine(Real x, double quarter_turns) {
  static constexpr auto kSine = series<8>(3, 2, -1, true);
  static constexpr auto kCosine = series<9>(2, 2, -1, true);
  // pi / 2 in three parts. The first two have few enough bits that their multiples are exact.
  constexpr double kHigh = 0x1.921fb544p0;
  constexpr double kMiddle = 0x1.0b4611a6p-34;
  constexpr double kLow = 0x1.3198a2e037073p-69;

  const Real turns = On::floor(x * On::of(2 / kPi) + On::of(0.5));
  const Real r = ((x - turns * On::of(kHigh)) - turns * On::of(kMiddle)) - turns * On::of(kLow);
  const Real square = r * r;
  Real quadrant = turns + On::of(quarter_turns);
  const auto is_odd = halve<On>(quadrant);
  Real value = r;
  if (!On::all(is_odd)) value = r - r * square * polynomial<On>(kSine, square);
  if (On::any(is_odd))
    value = On::select(is_odd, On::of(1) - square * polynomial<On>(kCosine, square), value);
  return value * On::select(halve<On>(quadrant), On::of(-1), On::of(1));
}

// For t from 0 to 1.
template <class On, class Real>
HWY_INLINE Real arc_tangent(Real t) {
  static constexpr auto kTerms = series<14>(3, 2, -1, false);
  constexpr double kRoot3 = std::numbers::sqrt3;
  const auto is_shifted = On::of(2 - kRoot3) < t;
  Real u = t;
  if (On::any(is_shifted))
    u = On::select(is_shifted, (t * On::of(kRoot3) - On::of(1)) / (On::of(kRoot3) + t), t);
  const Real angle = u - u * (u * u) * polynomial<On>(kTerms, u * u);
  return On::select(t == On::of(1), On::of(kPi / 4), On::select(is_shifted, angle + On::of(kPi / 6), angle));
}

// A NaN in gives a NaN out.
template <class On, class Real>
HWY_INLINE Real angle_to(Real y, Real x) {
  const Real across = On::copy_sign(x, On::of(1));
  const Real up = On::copy_sign(y, On::of(1));
  const auto is_flat = up < across;
  Real angle = arc_tangent<On>(On::select(is_flat, up, across) / On::select(is_flat, across, up));
  angle = On::select(is_flat, angle, On::of(kPi / 2) - angle);
  angle = On::select(up == across, On::select(up == On::of(0), up, On::of(kPi / 4)), angle);
  return On::copy_sign(On::select(On::copy_sign(On::of(1), x) < On::of(0), On::of(kPi) - angle, angle), y);
}

// The natural logarithm of a finite, positive number is `twos * ln 2` plus the result.
template <class On, class Real>
HWY_INLINE Real split_logarithm(Real x, Real& twos) {
  static constexpr auto kTerms = series<12>(1, 2, 1, false);
  const Real one = On::of(1);
  Real mantissa = On::split(x, twos);
  const auto is_low = mantissa < On::of(std::numbers::sqrt2 / 2);
  mantissa = On::select(is_low, mantissa + mantissa, mantissa);
  twos = On::select(is_low, twos - one, twos);
  const Real s = (mantissa - one) / (mantissa + one);
  return (s + s) * polynomial<On>(kTerms, s * s);
}

// 2^twos * e^rest, for a whole `twos` and a `rest` within ln 2 / 2 of 0.
template <class On, class Real>
HWY_INLINE Real scaled_exponential(Real twos, Real rest) {
  static constexpr auto kTerms = series<15>(0, 1, 1, true);
  return On::scale(polynomial<On>(kTerms, rest), twos);
}

template <class On, class Real>
HWY_INLINE Real logarithm(Real x) {
  Real twos = x;
  const Real rest = split_logarithm<On>(x, twos);
  return twos * On::of(kLn2High) + (rest + twos * On::of(kLn2Low));
}

// For a finite number.
template <class On, class Real>
HWY_INLINE Real exponential(Real x) {
  const Real twos = On::floor(x * On::of(std::numbers::log2e) + On::of(0.5));
  return scaled_exponential<On>(twos, (x - twos * On::of(kLn2High)) - twos * On::of(kLn2Low));
}

// For a finite, positive base.
template <class On, class Real>
HWY_INLINE Real positive_power(Real base, Real exponent) {
  Real twos = base;
  const Real fine = exponent * (split_logarithm<On>(base, twos) * On::of(std::numbers::log2e));
  const Real coarse = exponent * twos;
  const Real whole = On::floor(coarse + fine + On::of(0.5));
  return scaled_exponential<On>(whole, ((coarse - whole) + fine) * On::of(std::numbers::ln2));
}

// For a whole exponent up to kLargestSmallPower. By squaring, so that a result that a double can hold is
// exact.
template <class On, class Real>
HWY_INLINE Real small_power(Real base, Real exponent) {
  Real result = On::of(1);
  for (Real rest = On::copy_sign(exponent, result); On::any(On::of(0) < rest); base = base * base)
    result = On::select(halve<On>(rest), result * base, result);
  const auto is_inverse = exponent < On::of(0);
  return On::any(is_inverse) ? On::select(is_inverse, On::of(1) / result, result) : result;
}

#define TIDEPOOL_OPERANDS_1 first
#define TIDEPOOL_OPERANDS_2 first, second

template <class T>
T apply_to_one(Function function, T first, T second) {
#define TIDEPOOL_CASE(name, operands, kinds) \
  case Function::name: return op::name(TIDEPOOL_OPERANDS_##operands);
  switch (function) { TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_CASE) }
#undef TIDEPOOL_CASE
  return first;
}

#if TIDEPOOL_HAS_LANES

namespace hn = hwy::HWY_NAMESPACE;

// Whatever is out of the ordinary gives a NaN here, and that lane is then worked out by itself.
struct OnVectors {
  using Tag = hn::ScalableTag<double>;
  using Bits = hn::RebindToUnsigned<Tag>;
  using Real = hn::Vec<Tag>;
  using Mask = hn::Mask<Tag>;
  // Adding this to a small whole number leaves that in the low bits.
  static constexpr double kShifter = 0x1p52;

  static HWY_INLINE Real of(double value) { return hn::Set(Tag(), value); }
  static HWY_INLINE bool any(Mask holds) { return !hn::AllFalse(Tag(), holds); }
  static HWY_INLINE bool all(Mask holds) { return hn::AllTrue(Tag(), holds); }
  static HWY_INLINE Real select(Mask holds, Real a, Real b) { return hn::IfThenElse(holds, a, b); }
  static HWY_INLINE Real floor(Real x) { return hn::CopySign(hn::Floor(x), x); }
  static HWY_INLINE Real copy_sign(Real size, Real sign) { return hn::CopySign(size, sign); }
  static HWY_INLINE Real split(Real x, Real& twos) {
    const Real field = hn::BitCast(Tag(), hn::ShiftRight<52>(hn::BitCast(Bits(), x)));
    twos = hn::Or(field, of(kShifter)) - of(kShifter + 1022);
    return hn::Or(hn::AndNot(of(kInfinity), x), of(0.5));
  }
  static HWY_INLINE Real scale(Real x, Real twos) {
    const Real factor =
        hn::BitCast(Tag(), hn::ShiftLeft<52>(hn::BitCast(Bits(), twos + of(kShifter + 1023))));
    return only_where(hn::Abs(twos) < of(1000), x * factor);
  }

  static HWY_INLINE Real only_where(Mask holds, Real value) { return select(holds, value, of(kNan)); }
  static HWY_INLINE Mask is_normal(Real size) {
    return hn::And(of(std::numeric_limits<double>::min()) <= size, size < of(kInfinity));
  }

  static HWY_INLINE Real pow(Real base, Real exponent) {
    const Mask is_small = hn::And(floor(exponent) == exponent, hn::Abs(exponent) <= of(kLargestSmallPower));
    Real result = of(kNan);
    if (!all(is_small)) {
      const Mask is_ordinary = hn::And(is_normal(base), hn::Abs(exponent) <= of(kLargestExponent));
      result = positive_power<OnVectors>(base, exponent);
      if (any(exponent == of(0.5))) result = select(exponent == of(0.5), hn::Sqrt(base), result);
      result = only_where(is_ordinary, result);
    }
    if (!any(is_small)) return result;
    const Real small = small_power<OnVectors>(base, select(is_small, exponent, of(0)));
    return select(is_small, only_where(is_normal(hn::Abs(small)), small), result);
  }

  static HWY_INLINE Real sin(Real x) {
    return only_where(hn::Abs(x) <= of(kLargestAngle), select(x == of(0), x, shifted_sine<OnVectors>(x, 0)));
  }
  static HWY_INLINE Real cos(Real x) {
    return only_where(hn::Abs(x) <= of(kLargestAngle), shifted_sine<OnVectors>(x, 1));
  }
  static HWY_INLINE Real exp(Real x) { return exponential<OnVectors>(x); }
  static HWY_INLINE Real log(Real x) { return only_where(is_normal(x), logarithm<OnVectors>(x)); }
  static HWY_INLINE Real atan2(Real y, Real x) { return angle_to<OnVectors>(y, x); }

  static HWY_INLINE Real apply(Function function, Real first, Real second) {
#define TIDEPOOL_CASE(name, operands, kinds) \
  case Function::name: return name(TIDEPOOL_OPERANDS_##operands);
    switch (function) { TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_CASE) }
#undef TIDEPOOL_CASE
    return first;
  }

  static HWY_INLINE Real load(const double* values) { return hn::LoadU(Tag(), values); }
  static HWY_INLINE Real load(const float* values) {
    return hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<float, Tag>(), values));
  }
  static HWY_INLINE void store(Real value, double* values) { hn::StoreU(value, Tag(), values); }
  static HWY_INLINE void store(Real value, float* values) {
    const hn::Rebind<float, Tag> narrow;
    hn::StoreU(hn::DemoteTo(narrow, value), narrow, values);
  }
};

#endif

template <class T>
void apply_to_all(Function function, const T* first, const T* second, T* results, std::size_t count) {
  std::size_t done = 0;
#if TIDEPOOL_HAS_LANES
  for (const std::size_t lanes = hn::Lanes(OnVectors::Tag()); done + lanes <= count; done += lanes) {
    const OnVectors::Real value =
        OnVectors::apply(function, OnVectors::load(first + done), OnVectors::load(second + done));
    OnVectors::store(value, results + done);
    if (OnVectors::all(value == value))
      continue;  // NOLINT(misc-redundant-expression): a NaN is unequal to itself.
    for (std::size_t i = done; i < done + lanes; ++i) {
      if (std::isnan(results[i])) results[i] = apply_to_one(function, first[i], second[i]);
    }
  }
#endif
  for (; done < count; ++done) results[done] = apply_to_one(function, first[done], second[done]);
}

void apply_to_floats(Function function, const float* first, const float* second, float* results,
                     std::size_t count) {
  apply_to_all(function, first, second, results, count);
}

void apply_to_doubles(Function function, const double* first, const double* second, double* results,
                      std::size_t count) {
  apply_to_all(function, first, second, results, count);
}

}  // namespace
}  // namespace tidepool::detail::op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidepool::detail::op {
namespace {

// The target that every processor of this build has.
using namespace HWY_NAMESPACE;

HWY_EXPORT(apply_to_floats);
HWY_EXPORT(apply_to_doubles);

double any_shifted_sine(double x, double quarter_turns) {
  // What the double 2 * pi lacks of the real one.
  constexpr double kTurnError = 0x1.1a62633145c07p-52;
  if (!std::isfinite(x)) return kNan;
  if (std::fabs(x) > kLargestAngle) {
    const double rest = std::fmod(x, 2 * kPi);
    x = std::fmod(rest - (x - rest) / (2 * kPi) * kTurnError, 2 * kPi);
  }
  return shifted_sine<OnNumbers>(x, quarter_turns);
}

}  // namespace

double sin(double x) { return x == 0 ? x : any_shifted_sine(x, 0); }

double cos(double x) { return any_shifted_sine(x, 1); }

double exp(double x) {
  if (std::isnan(x)) return kNan;
  return std::isinf(x) ? (x > 0 ? kInfinity : 0) : exponential<OnNumbers>(x);
}

double log(double x) {
  if (std::isnan(x) || x < 0) return kNan;
  return x == 0 ? -kInfinity : std::isinf(x) ? x : logarithm<OnNumbers>(x);
}

double atan2(double y, double x) { return std::isnan(x) || std::isnan(y) ? kNan : angle_to<OnNumbers>(y, x); }

double pow(double base, double exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (std::isnan(base) || std::isnan(exponent)) return kNan;
  const double size = std::fabs(base);
  const bool whole = std::floor(exponent) == exponent;
  if (base < 0 && !whole && std::isfinite(base)) return kNan;
  const double sign = std::signbit(base) && std::fabs(std::fmod(exponent, 2)) == 1 ? -1 : 1;
  if (size == 1) return sign;
  if (size == 0 || std::isinf(size) || std::fabs(exponent) > kLargestExponent) {
    return sign * ((size > 1) == (exponent > 0) ? kInfinity : 0);
  }
  if (exponent == 0.5) return std::sqrt(size);
  if (whole && std::fabs(exponent) <= kLargestSmallPower) {
    const double result = small_power<OnNumbers>(size, exponent);
    if (std::isnormal(result)) return sign * result;
  }
  return sign * positive_power<OnNumbers>(size, exponent);
}

void apply(Function function, const float* first, const float* second, float* results, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(apply_to_floats)(function, first, second, results, count);
}

void apply(Function function, const double* first, const double* second, double* results, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(apply_to_doubles)(function, first, second, results, count);
}

}  // namespace tidepool::detail::op
#endif  // HWY_ONCE
