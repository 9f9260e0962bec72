// The maths functions, from Taylor series on reduced arguments. Each is written once, for a number or a
// vector of them, and `On` has what it needs besides operators. Highway includes this for each target.
//
// `T` is the type of the caller's result. A float's is computed in doubles, which leaves it bits to spare. A
// double's carries the rounding errors that would add up to more than 2 ulp.
#if defined(TIDEPOOL_SERIES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_SERIES_H
#undef TIDEPOOL_SERIES_H
#else
#define TIDEPOOL_SERIES_H
#endif

#include <array>
#include <concepts>
#include <numbers>

#include "src/base/double_double.h"

HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::op::HWY_NAMESPACE {

inline constexpr double kPi = std::numbers::pi;
/// What that lacks of the real one.
inline constexpr double kPiLow = 0x1.1a62633145c07p-53;
inline constexpr double kLargestSmallPower = 64;
/// ln 2 in two parts. The first has few enough bits that its multiples are exact.
inline constexpr double kLn2High = 0x1.62e42feep-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

/// The coefficients sign^i / (first + step * i)!, or with `factorial` off, sign^i / (first + step * i).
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

template <class On, class T>
struct Series {
  using Real = typename On::Real;
  using Wide = DoubleDouble<On, Real>;
  static constexpr bool kCarries = std::same_as<T, double>;

  static HWY_INLINE Real of(double value) { return On::of(value); }
  static HWY_INLINE Real size_of(Real x) { return On::copy_sign(x, of(1)); }

  template <std::size_t N>
  static HWY_INLINE Real polynomial(const std::array<double, N>& terms, Real x) {
    Real sum = of(terms[N - 1]);
    for (std::size_t i = N - 1; i-- > 0;) sum = sum * x + of(terms[i]);
    return sum;
  }

  /// Halves a whole number, rounding down, and says whether it was odd.
  static HWY_INLINE auto halve(Real& whole) {
    const Real before = whole;
    whole = On::floor(whole * of(0.5));
    return whole + whole < before;
  }

  // Angles.

  /// `quarters * pi / 2 + rest`, where the rest is within pi / 4 of 0.
  struct Angle {
    Real quarters;
    Wide rest;
  };

  static HWY_INLINE Angle reduce(Real x) {
    // pi / 2 in three parts. The first two have few enough bits that their multiples are exact.
    constexpr double kHigh = 0x1.921fb544p0;
    constexpr double kMiddle = 0x1.0b4611a6p-34;
    constexpr double kLow = 0x1.3198a2e037073p-69;
    const Real quarters = On::floor(x * of(2 / kPi) + of(0.5));
    const Real near = x - quarters * of(kHigh);
    if constexpr (!kCarries)
      return {quarters, {(near - quarters * of(kMiddle)) - quarters * of(kLow), of(0)}};
    const Wide nearer = Wide::sum(near, quarters * of(-kMiddle));
    return {quarters, Wide{nearer.high, nearer.low - quarters * of(kLow)}.normal()};
  }

  /// Whether reduce() had enough bits of pi for an angle of this size, and so near a multiple of pi / 2.
  static HWY_INLINE auto is_reduced(const Angle& angle) {
    const Real quarters = size_of(angle.quarters);
    return On::both(quarters <= of(0x1p20), quarters * of(0x1p-60) <= size_of(angle.rest.high));
  }

  static HWY_INLINE Wide small_sine(Wide x) {
    static constexpr auto kTerms = series<8>(3, 2, -1, true);
    const Real square = x.high * x.high;
    return {x.high, x.low - x.high * square * polynomial(kTerms, square)};
  }

  static HWY_INLINE Wide small_cosine(Wide x) {
    static constexpr auto kTerms = series<9>(2, 2, -1, true);
    const Real square = x.high * x.high;
    const Real drop = square * polynomial(kTerms, square);
    return {of(1), of(0) - (kCarries ? drop + x.high * x.low : drop)};
  }

  /// The sine of the angle that is this many quarter turns further on.
  static HWY_INLINE Real sine(const Angle& angle, double quarters) {
    Real quadrant = angle.quarters + of(quarters);
    const auto is_odd = halve(quadrant);
    Real value = angle.rest.high;
    if (!On::all(is_odd)) value = small_sine(angle.rest).rounded();
    if (On::any(is_odd)) value = On::select(is_odd, small_cosine(angle.rest).rounded(), value);
    return value * On::select(halve(quadrant), of(-1), of(1));
  }

  static HWY_INLINE Real tangent(Angle angle) {
    const auto is_odd = halve(angle.quarters);
    const Wide up = small_sine(angle.rest).normal();
    const Wide across = small_cosine(angle.rest).normal();
    const Wide ratio = Wide::select(is_odd, across, up).over(Wide::select(is_odd, up, across));
    return (kCarries ? ratio.rounded() : ratio.high) * On::select(is_odd, of(-1), of(1));
  }

  /// Of `small / large`, from 0 to 1. It turns the pair back by a slope of 0, 1/2 or 1, which loses no bits.
  static HWY_INLINE Wide arc_tangent(Real small, Real large) {
    static constexpr auto kTerms = series<15>(3, 2, -1, false);
    const auto is_low = small < large * of(0.3125);
    const auto is_high = large * of(0.6875) < small;
    const Real slope = On::select(is_high, of(1), of(0.5));
    const Real u =
        On::select(is_low, small, small - slope * large) / On::select(is_low, large, large + slope * small);
    const Wide turned = Wide::select(is_high, Wide::of(kPi / 4, kPiLow / 4),
                                     Wide::of(0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56));
    const Real drop = u * (u * u) * polynomial(kTerms, u * u);
    return Wide::select(is_low, {u, of(0) - drop}, {turned.high, u + (turned.low - drop)});
  }

  /// `tail` is a tiny addition to the angle of the sizes of `y` and `x`. A NaN in gives a NaN out.
  static HWY_INLINE Real angle_to(Real y, Real x, Real tail) {
    const auto is_flat = size_of(y) <= size_of(x);
    const Real large = size_of(On::select(is_flat, x, y));
    const Real small = size_of(On::select(is_flat, y, x));
    const Real scale =
        On::select(of(0x1p900) < large, of(0.25), On::select(large < of(0x1p-900), of(0x1p100), of(1)));
    const auto is_even = small == large;
    const Real even = On::select(small == of(0), small, of(1));
    Wide angle =
        arc_tangent(On::select(is_even, even, small * scale), On::select(is_even, of(1), large * scale));
    const auto from = [&](double part) {
      return Wide::of(kPi * part, kPiLow * part).plus({of(0) - angle.high, of(0) - angle.low});
    };
    if (!On::all(is_flat)) angle = Wide::select(is_flat, angle, from(0.5));
    angle.low = angle.low + tail;
    const auto is_behind = On::copy_sign(of(1), x) < of(0);
    if (On::any(is_behind)) angle = Wide::select(is_behind, from(1), angle);
    return On::copy_sign(angle.rounded(), y);
  }

  /// sqrt(1 - x * x), or a NaN.
  static HWY_INLINE Wide other_side(Real x) {
    const Wide square = Wide::of(1).plus(Wide::product(x, of(0) - x)).normal();
    const Real root = On::sqrt(square.high);
    const Wide back = Wide::product(root, root);
    const Real error = ((square.high - back.high) - back.low) + square.low;
    return {root, On::select(root == of(0), root, error / (root + root))};
  }

  static HWY_INLINE Real arc_sine(Real x) {
    const Wide across = other_side(x);
    return angle_to(x, across.high, of(0) - size_of(x) * across.low);
  }

  static HWY_INLINE Real arc_cosine(Real x) {
    const Wide up = other_side(x);
    return angle_to(up.high, x, size_of(x) * up.low);
  }

  // Logarithms, of finite and positive numbers, and powers.

  /// `x` is `2^twos` times one more than the result, which is exact and from -0.3 to 0.42.
  static HWY_INLINE Real excess_of(Real x, Real& twos) {
    const Real mantissa = On::split(x, twos);
    const auto is_low = mantissa < of(std::numbers::sqrt2 / 2);
    twos = On::select(is_low, twos - of(1), twos);
    return On::select(is_low, mantissa + mantissa, mantissa) - of(1);
  }

  /// ln(1 + f) is 2 (s + s^3 / 3 + ...) for s = f / (2 + f), and 2 s is f - s f.
  static HWY_INLINE Real small_logarithm(Real f) {
    static constexpr auto kTerms = series<11>(3, 2, 1, false);
    const Real s = f / (of(2) + f);
    return f - s * (f - (s + s) * s * polynomial(kTerms, s * s));
  }

  static HWY_INLINE Real logarithm(Real x) {
    Real twos = x;
    const Real rest = small_logarithm(excess_of(x, twos));
    return twos * of(kLn2High) + (rest + twos * of(kLn2Low));
  }

  /// A power multiplies its error by up to 1024.
  static HWY_INLINE Wide binary_logarithm(Real x) {
    Real twos = x;
    const Real f = excess_of(x, twos);
    if constexpr (!kCarries) return {twos + small_logarithm(f) * of(std::numbers::log2e), of(0)};
    static constexpr auto kTerms = series<11>(5, 2, 1, false);
    const Wide s = Wide{f, of(0)}.over(Wide::sum(of(2), f));
    const Wide square = s.times(s);
    const Wide later =
        Wide::of(1.0 / 3, 0x1.5555555555555p-56).plus({square.high * polynomial(kTerms, square.high), of(0)});
    const Wide half = s.plus(s.times(square).times(later));
    return Wide{twos, of(0)}.plus(half.times(Wide::of(2 * std::numbers::log2e, 0x1.777d0ffda0d24p-55)));
  }

  /// 2^twos * e^rest, for a whole `twos` and a `rest` within ln 2 / 2 of 0.
  static HWY_INLINE Real scaled_exponential(Real twos, Real rest) {
    static constexpr auto kTerms = series<15>(0, 1, 1, true);
    return On::scale(polynomial(kTerms, rest), twos);
  }

  /// For a finite number.
  static HWY_INLINE Real exponential(Real x) {
    const Real twos = On::floor(x * of(std::numbers::log2e) + of(0.5));
    return scaled_exponential(twos, (x - twos * of(kLn2High)) - twos * of(kLn2Low));
  }

  /// For a finite, positive base.
  static HWY_INLINE Real positive_power(Real base, Real exponent) {
    const Wide twos_of_base = binary_logarithm(base);
    const Wide twos =
        kCarries ? twos_of_base.times({exponent, of(0)}) : Wide{twos_of_base.high * exponent, of(0)};
    const Real whole = On::floor(twos.high + of(0.5));
    return scaled_exponential(whole, ((twos.high - whole) + twos.low) * of(std::numbers::ln2));
  }

  /// For a whole exponent up to kLargestSmallPower. By squaring, so that a result that a double can hold is
  /// exact.
  static HWY_INLINE Real small_power(Real base, Real exponent) {
    const auto times = [](Wide a, Wide b) { return kCarries ? a.times(b) : Wide{a.high * b.high, a.low}; };
    Wide result = Wide::of(1);
    Wide factor{base, of(0)};
    for (Real rest = size_of(exponent); On::any(of(0) < rest); factor = times(factor, factor))
      result = Wide::select(halve(rest), times(result, factor), result);
    const auto is_inverse = exponent < of(0);
    if (On::any(is_inverse)) result = Wide::select(is_inverse, Wide::of(1).over(result), result);
    return result.rounded();
  }

  /// Whether nothing overflowed or underflowed on the way to this result of small_power().
  static HWY_INLINE auto is_moderate(Real size) {
    return On::both(of(0x1p-900) <= size, size <= of(0x1p900));
  }
};

}  // namespace tidepool::detail::op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
