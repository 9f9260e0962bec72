// Lanes for a loop whose values all fit a uint8 or an int16, as passes/lane_ranges.h has rewritten it. Its
// guard toggles, as that of lane_base.h does.
#if defined(TIDEPOOL_DETAIL_SMALL_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DETAIL_SMALL_LANES_H
#undef TIDEPOOL_DETAIL_SMALL_LANES_H
#else
#define TIDEPOOL_DETAIL_SMALL_LANES_H
#endif

#include "tidepool/detail/lane_base.h"

#if TIDEPOOL_HAS_LANES
HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {

/// A lane of `T` holds the low bits of an integer of any type.
template <class T>
struct SmallLanes : LaneBase<sizeof(T)> {
  using Base = LaneBase<sizeof(T)>;
  using Mask = typename Base::Mask;
  using Own = typename Base::template Tag<T>;
  using Vector = hn::Vec<Own>;

  static HWY_INLINE Vector splat(std::integral auto value) { return hn::Set(Own(), static_cast<T>(value)); }
  static HWY_INLINE Mask splat(bool value) { return Base::all_or_none(value); }

  template <class Cell>
  static HWY_INLINE auto get(LaneRow row) {
    if constexpr (std::is_same_v<typename Cell::Value, bool>)
      return Base::not_equal(read<std::uint8_t, Cell>(row), splat(0));
    else
      return read<typename Cell::Value, Cell>(row);
  }

  template <class Cell, class V, class Live>
  static HWY_INLINE void set(LaneRow row, V value, Live live) {
    using Bits = hwy::UnsignedFromSize<sizeof(typename Cell::Value)>;
    const Vector lanes = convert<T, typename Cell::Value>(Base::select(live, value, get<Cell>(row)));
    const auto bits = hn::BitCast(typename Base::Widest(), lanes);
    if constexpr (sizeof(Bits) < sizeof(T))
      Base::template write<Bits, Cell>(row, hn::TruncateTo(typename Base::template Tag<Bits>(), bits));
    else
      Base::template write<Bits, Cell>(row, bits);
  }

  /// It leaves the bits that `To` has no room for.
  template <class To, class From, class V>
  static HWY_INLINE Vector convert(V value) {
    if constexpr (std::is_same_v<From, bool>)
      return hn::IfThenElseZero(hn::RebindMask(Own(), value), splat(1));
    else
      return value;
  }

  // These are for int16 lanes. No dividend is negative, so a factor of 16 bits is exact.

  static HWY_INLINE Vector multiply(Vector a, Vector b) { return hn::Mul(a, b); }
  template <T kDivisor>
  static HWY_INLINE Vector divide_by(Vector a) {
    constexpr std::uint32_t kSize = kDivisor;
    constexpr int kShift = static_cast<int>(std::bit_width(kSize)) - 1;
    const typename Base::Widest tag;
    auto bits = hn::BitCast(tag, a);
    if constexpr (!std::has_single_bit(kSize))
      bits = hn::MulHigh(bits, hn::Set(tag, static_cast<std::uint16_t>((1U << (16 + kShift)) / kSize + 1)));
    return hn::BitCast(Own(), hn::ShiftRight<kShift>(bits));
  }
  template <T kDivisor>
  static HWY_INLINE Vector remainder_by(Vector a) {
    return hn::Sub(a, hn::Mul(divide_by<kDivisor>(a), splat(kDivisor)));
  }
  template <T kDivisor>
  static HWY_INLINE Mask is_multiple_of(Vector a) {
    return Base::equal(remainder_by<kDivisor>(a), splat(0));
  }

 private:
  template <class Value, class Cell>
  static HWY_INLINE Vector read(LaneRow row) {
    const auto cells = Base::template read<Value, Cell>(row);
    if constexpr (sizeof(Value) < sizeof(T))
      return hn::PromoteTo(Own(), cells);
    else
      return hn::BitCast(Own(), cells);
  }
};

}  // namespace tidepool::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif  // TIDEPOOL_HAS_LANES

#endif  // TIDEPOOL_DETAIL_SMALL_LANES_H
