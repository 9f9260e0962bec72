// Numbers of twice a double's precision, as unevaluated sums, for one number or a vector of them. The
// products need no fused multiply-add, so every processor gives the same bits. Highway includes this for each
// target.
#if defined(TIDEPOOL_DOUBLE_DOUBLE_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DOUBLE_DOUBLE_H
#undef TIDEPOOL_DOUBLE_DOUBLE_H
#else
#define TIDEPOOL_DOUBLE_DOUBLE_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::op::HWY_NAMESPACE {

/// `On::of` makes a `Real` of a double.
template <class On, class Real>
struct DoubleDouble {
  Real high;
  Real low;

  static HWY_INLINE DoubleDouble of(double high, double low = 0) { return {On::of(high), On::of(low)}; }
  static HWY_INLINE DoubleDouble select(auto holds, DoubleDouble a, DoubleDouble b) {
    return {On::select(holds, a.high, b.high), On::select(holds, a.low, b.low)};
  }

  /// These two are exact. A product's operands must be below 2^996.
  static HWY_INLINE DoubleDouble sum(Real a, Real b) {
    const Real high = a + b;
    const Real from_b = high - a;
    return {high, (a - (high - from_b)) + (b - from_b)};
  }
  static HWY_INLINE DoubleDouble product(Real a, Real b) {
    const DoubleDouble left = halves(a);
    const DoubleDouble right = halves(b);
    const Real high = a * b;
    return {high, ((left.high * right.high - high) + left.high * right.low + left.low * right.high) +
                      left.low * right.low};
  }

  HWY_INLINE Real rounded() const { return high + low; }
  /// The same number, with as much as fits in `high`.
  HWY_INLINE DoubleDouble normal() const { return {high + low, low - ((high + low) - high)}; }
  HWY_INLINE DoubleDouble plus(DoubleDouble other) const {
    const DoubleDouble highs = sum(high, other.high);
    return {highs.high, highs.low + (low + other.low)};
  }
  HWY_INLINE DoubleDouble times(DoubleDouble other) const {
    const DoubleDouble highs = product(high, other.high);
    return {highs.high, highs.low + (high * other.low + low * other.high)};
  }
  HWY_INLINE DoubleDouble over(DoubleDouble other) const {
    const Real quotient = high / other.high;
    const DoubleDouble back = product(quotient, other.high);
    return {quotient, ((((high - back.high) - back.low) + low) - quotient * other.low) / other.high};
  }

 private:
  // Each has at most 26 bits, so their products are exact.
  static HWY_INLINE DoubleDouble halves(Real whole) {
    const Real spread = whole * On::of(0x1p27 + 1);
    const Real upper = spread - (spread - whole);
    return {upper, whole - upper};
  }
};

}  // namespace tidepool::detail::op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
