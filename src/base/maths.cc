// The scalar and vector forms of the maths functions: their special cases, around the series. Highway
// compiles this file again for each vector target.
#include "tidepool/detail/maths.h"

#include "src/base/quarter_turns.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/base/maths.cc"
#include "tidepool/detail/each_target.h"
// The order matters.
#include "src/base/series.h"

HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::op::HWY_NAMESPACE {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLargestExponent = 0x1p900;

// What the series need besides operators.
struct OnNumbers {
  using Real = double;

  static double of(double value) { return value; }
  static bool any(bool holds) { return holds; }
  static bool all(bool holds) { return holds; }
  static bool both(bool a, bool b) { return a && b; }
  static double sqrt(double x) { return TIDEPOOL_SQRT(x); }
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
  static HWY_INLINE Mask both(Mask a, Mask b) { return hn::And(a, b); }
  static HWY_INLINE Real sqrt(Real x) { return hn::Sqrt(x); }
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

// Whatever is out of the ordinary gives a NaN here, and that lane is then worked out by itself.
template <class T>
struct VectorForms : OnVectors {
  using Terms = Series<OnVectors, T>;

  static HWY_INLINE Real pow(Real base, Real exponent) {
    const Mask is_small = hn::And(floor(exponent) == exponent, hn::Abs(exponent) <= of(kLargestSmallPower));
    Real result = of(kNan);
    if (!all(is_small)) {
      const Mask is_ordinary = hn::And(is_normal(base), hn::Abs(exponent) <= of(kLargestExponent));
      result = Terms::positive_power(base, exponent);
      if (any(exponent == of(0.5))) result = select(exponent == of(0.5), hn::Sqrt(base), result);
      result = only_where(is_ordinary, result);
    }
    if (!any(is_small)) return result;
    const Real small = Terms::small_power(base, select(is_small, exponent, of(0)));
    return select(is_small, only_where(Terms::is_moderate(hn::Abs(small)), small), result);
  }

  static HWY_INLINE Real sin(Real x) {
    const auto angle = Terms::reduce(x);
    return only_where(Terms::is_reduced(angle), select(x == of(0), x, Terms::sine(angle, 0)));
  }
  static HWY_INLINE Real cos(Real x) {
    const auto angle = Terms::reduce(x);
    return only_where(Terms::is_reduced(angle), Terms::sine(angle, 1));
  }
  static HWY_INLINE Real tan(Real x) {
    const auto angle = Terms::reduce(x);
    return only_where(Terms::is_reduced(angle), select(x == of(0), x, Terms::tangent(angle)));
  }
  static HWY_INLINE Real asin(Real x) { return Terms::arc_sine(x); }
  static HWY_INLINE Real acos(Real x) { return Terms::arc_cosine(x); }
  static HWY_INLINE Real atan(Real x) { return Terms::angle_to(x, of(1), of(0)); }
  static HWY_INLINE Real atan2(Real y, Real x) { return Terms::angle_to(y, x, of(0)); }
  static HWY_INLINE Real exp(Real x) { return Terms::exponential(x); }
  static HWY_INLINE Real log(Real x) { return only_where(is_normal(x), Terms::logarithm(x)); }
  static HWY_INLINE Real log2(Real x) {
    return only_where(is_normal(x), Terms::binary_logarithm(x).rounded());
  }

  static HWY_INLINE Real apply(Function function, Real first, Real second) {
#define TIDEPOOL_CASE(name, operands, kinds) \
  case Function::name: return name(TIDEPOOL_OPERANDS_##operands);
    switch (function) { TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_CASE) }
#undef TIDEPOOL_CASE
    return first;
  }
};

#endif

template <class T>
void apply_to_all(Function function, const T* first, const T* second, T* results, std::size_t count) {
  std::size_t done = 0;
#if TIDEPOOL_HAS_LANES
  for (const std::size_t lanes = hn::Lanes(OnVectors::Tag()); done + lanes <= count; done += lanes) {
    const OnVectors::Real value =
        VectorForms<T>::apply(function, OnVectors::load(first + done), OnVectors::load(second + done));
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

template <class T>
struct ScalarForms {
  using Terms = Series<OnNumbers, T>;

  static typename Terms::Angle reduce(double x) {
    const typename Terms::Angle angle = Terms::reduce(x);
    if (Terms::is_reduced(angle)) return angle;
    const QuarterTurns turns = quarter_turns_in(x);
    const typename Terms::Wide share{turns.high, turns.low};
    return {turns.whole, share.times(Terms::Wide::of(kPi / 2, kPiLow / 2)).normal()};
  }

  static double sin(double x) { return x == 0 ? x : std::isfinite(x) ? Terms::sine(reduce(x), 0) : kNan; }
  static double cos(double x) { return std::isfinite(x) ? Terms::sine(reduce(x), 1) : kNan; }
  static double tan(double x) { return x == 0 ? x : std::isfinite(x) ? Terms::tangent(reduce(x)) : kNan; }
  static double asin(double x) { return std::fabs(x) <= 1 ? Terms::arc_sine(x) : kNan; }
  static double acos(double x) { return std::fabs(x) <= 1 ? Terms::arc_cosine(x) : kNan; }
  static double atan(double x) { return atan2(x, 1); }
  static double atan2(double y, double x) {
    return std::isnan(x) || std::isnan(y) ? kNan : Terms::angle_to(y, x, 0);
  }

  static double exp(double x) {
    if (std::isnan(x)) return kNan;
    return std::isinf(x) ? (x > 0 ? kInfinity : 0) : Terms::exponential(x);
  }

  static bool has_logarithm(double x) { return x > 0 && x < kInfinity; }
  static double edge_logarithm(double x) { return x == 0 ? -kInfinity : x > 0 ? x : kNan; }
  static double log(double x) { return has_logarithm(x) ? Terms::logarithm(x) : edge_logarithm(x); }
  static double log2(double x) {
    return has_logarithm(x) ? Terms::binary_logarithm(x).rounded() : edge_logarithm(x);
  }

  static double pow(double base, double exponent) {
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
    if (exponent == 0.5) return TIDEPOOL_SQRT(size);
    if (whole && std::fabs(exponent) <= kLargestSmallPower) {
      const double result = Terms::small_power(size, exponent);
      if (Terms::is_moderate(result)) return sign * result;
    }
    return sign * Terms::positive_power(size, exponent);
  }
};

}  // namespace

#define TIDEPOOL_PARAMETERS_1(T) T first
#define TIDEPOOL_PARAMETERS_2(T) T first, T second
#define TIDEPOOL_DEFINE(name, operands, kinds)                                         \
  double name(TIDEPOOL_PARAMETERS_##operands(double)) {                                \
    return ScalarForms<double>::name(TIDEPOOL_OPERANDS_##operands);                    \
  }                                                                                    \
  float name(TIDEPOOL_PARAMETERS_##operands(float)) {                                  \
    return static_cast<float>(ScalarForms<float>::name(TIDEPOOL_OPERANDS_##operands)); \
  }
TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_DEFINE)
#undef TIDEPOOL_DEFINE

double round_to(double value, std::int64_t places) {
  const double scale = pow(10.0, std::fabs(static_cast<double>(places)));
  const double scaled = places < 0 ? value / scale : value * scale;
  if (!(std::fabs(scaled) < 0x1p52)) return value;
  const double whole = round(scaled);
  return whole == 0 ? whole : places < 0 ? whole * scale : whole / scale;
}

void apply(Function function, const float* first, const float* second, float* results, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(apply_to_floats)(function, first, second, results, count);
}

void apply(Function function, const double* first, const double* second, double* results, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(apply_to_doubles)(function, first, second, results, count);
}

}  // namespace tidepool::detail::op
#endif  // HWY_ONCE
