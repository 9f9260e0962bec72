// Lanes for a loop in which few values are 8 bytes wide. Each of those takes two vectors, so that the rest
// fill theirs. Its guard toggles, as that of lanes.h does.
#if defined(TIDEPOOL_DETAIL_MIXED_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DETAIL_MIXED_LANES_H
#undef TIDEPOOL_DETAIL_MIXED_LANES_H
#else
#define TIDEPOOL_DETAIL_MIXED_LANES_H
#endif

#include "tidepool/detail/lanes.h"

#if TIDEPOOL_HAS_LANES
HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {

template <class T>
struct Halves {
  Lanes<8>::Vector<T> low;
  Lanes<8>::Vector<T> high;
};

template <class V>
inline constexpr bool kIsHalves = false;
template <class T>
inline constexpr bool kIsHalves<Halves<T>> = true;

struct MixedLanes : Lanes<4> {
  using Narrow = Lanes<4>;
  using Wide = Lanes<8>;

  template <class T>
  static HWY_INLINE auto splat(T value) {
    if constexpr (sizeof(T) == 8)
      return Halves<T>{Wide::splat(value), Wide::splat(value)};
    else
      return Narrow::splat(value);
  }

  template <class Cell>
  static HWY_INLINE auto get(LaneRow row) {
    if constexpr (sizeof(typename Cell::Value) == 8)
      return join(Wide::get<Cell>(row), Wide::get<Cell>(later(row)));
    else
      return Narrow::get<Cell>(row);
  }
  template <class Cell, class V, class Live>
  static HWY_INLINE void set(LaneRow row, V value, Live live) {
    if constexpr (kIsHalves<V>) {
      Wide::set<Cell>(row, value.low, low(live));
      Wide::set<Cell>(later(row), value.high, high(live));
    } else {
      Narrow::set<Cell>(row, value, live);
    }
  }
  template <class T, class V>
  static HWY_INLINE void put(Gathered<T>& cells, std::size_t index, V value) {
    Wide::put(cells, index, low(value));
    Wide::put(cells, index + Wide::kCount, high(value));
  }

  template <class Where, class V>
  static HWY_INLINE V select(Where where, V a, V b) {
    if constexpr (kIsHalves<V>)
      return {Wide::select(low(where), a.low, b.low), Wide::select(high(where), a.high, b.high)};
    else
      return Narrow::select(where, a, b);
  }

  // NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define TIDEPOOL_ON_HALVES(name, ...)                                                        \
  template <class V>                                                                         \
  static HWY_INLINE auto name(V first, auto... rest) {                                       \
    if constexpr (kIsHalves<V>)                                                              \
      return join(Wide::name(first.low, rest.low...), Wide::name(first.high, rest.high...)); \
    else                                                                                     \
      return Narrow::name(first, rest...);                                                   \
  }
  TIDEPOOL_ON_HALVES(equal, )
  TIDEPOOL_ON_HALVES(not_equal, )
  TIDEPOOL_ON_HALVES(less, )
  TIDEPOOL_ON_HALVES(less_equal, )
  TIDEPOOL_ON_HALVES(greater, )
  TIDEPOOL_ON_HALVES(greater_equal, )
  TIDEPOOL_ON_HALVES(add, )
  TIDEPOOL_ON_HALVES(subtract, )
  TIDEPOOL_ON_HALVES(multiply, )
  TIDEPOOL_ON_HALVES(divide, )
  TIDEPOOL_ON_HALVES(negate, )
  TIDEPOOL_ON_HALVES(absolute, )
  TIDEPOOL_ON_HALVES(lesser, )
  TIDEPOOL_ON_HALVES(greater_of, )
  TIDEPOOL_ON_HALVES(floor, )
  TIDEPOOL_ON_HALVES(ceil, )
  TIDEPOOL_ON_HALVES(round, )
  TIDEPOOL_ON_HALVES(sqrt, )
  TIDEPOOL_ON_HALVES(bit_and, )
  TIDEPOOL_ON_HALVES(bit_or, )
  TIDEPOOL_ON_HALVES(bit_xor, )
  TIDEPOOL_ON_HALVES(bit_not, )
  TIDEPOOL_ON_HALVES(shift_left, )
  TIDEPOOL_ON_HALVES(shift_right, )
  TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_ON_HALVES)
#undef TIDEPOOL_ON_HALVES
  // NOLINTEND(bugprone-macro-parentheses)

  template <auto kDivisor, class V>
  static HWY_INLINE V divide_by(V a) {
    if constexpr (kIsHalves<V>)
      return {Wide::divide_by<kDivisor>(a.low), Wide::divide_by<kDivisor>(a.high)};
    else
      return Narrow::divide_by<kDivisor>(a);
  }
  template <auto kDivisor, class V>
  static HWY_INLINE V remainder_by(V a) {
    if constexpr (kIsHalves<V>)
      return {Wide::remainder_by<kDivisor>(a.low), Wide::remainder_by<kDivisor>(a.high)};
    else
      return Narrow::remainder_by<kDivisor>(a);
  }

  template <auto kDivisor, class V>
  static HWY_INLINE Mask is_multiple_of(V a) {
    if constexpr (kIsHalves<V>)
      return join(Wide::is_multiple_of<kDivisor>(a.low), Wide::is_multiple_of<kDivisor>(a.high));
    else
      return Narrow::is_multiple_of<kDivisor>(a);
  }

  template <class To, class From, class V>
  static HWY_INLINE auto convert(V value) {
    if constexpr (sizeof(To) == 8 || sizeof(From) == 8)
      return join(Wide::convert<To, From>(low(value)), Wide::convert<To, From>(high(value)));
    else
      return Narrow::convert<To, From>(value);
  }

  template <class Result, class Function, class... Vs>
  static HWY_INLINE auto by_lane(Function function, Vs... values) {
    return join(Wide::by_lane<Result>(function, low(values)...),
                Wide::by_lane<Result>(function, high(values)...));
  }

 private:
  static HWY_INLINE LaneRow later(LaneRow row) {
    return {row.block, row.index + Wide::kCount, row.id + Wide::kCount};
  }

  // The first and the second half of the lanes of a vector or a mask, as Wide has them.
  static HWY_INLINE auto low(auto lanes) { return half<false>(lanes); }
  static HWY_INLINE auto high(auto lanes) { return half<true>(lanes); }
  template <bool kIsHigh, class V>
  static HWY_INLINE auto half(V lanes) {
    if constexpr (std::is_same_v<V, AllLanes>) {
      return lanes;
    } else if constexpr (kIsHalves<V>) {
      return kIsHigh ? lanes.high : lanes.low;
    } else if constexpr (BitMask<V>) {
      return mask_from<Wide::Mask>(lanes.raw >> (kIsHigh ? Wide::kCount : 0));
    } else if constexpr (std::is_same_v<V, Mask>) {
      const auto ones = half<kIsHigh>(hn::BitCast(Tag<std::int32_t>(), hn::VecFromMask(Widest(), lanes)));
      return hn::MaskFromVec(hn::BitCast(Wide::Widest(), hn::PromoteTo(Wide::Tag<std::int64_t>(), ones)));
    } else if constexpr (kIsHigh) {
      return hn::UpperHalf(hn::Half<hn::DFromV<V>>(), lanes);
    } else {
      return hn::LowerHalf(hn::Half<hn::DFromV<V>>(), lanes);
    }
  }

  template <class V>
  static HWY_INLINE auto join(V first, V second) {
    if constexpr (BitMask<V>) {
      return mask_from<Mask>(first.raw | second.raw << Wide::kCount);
    } else if constexpr (std::is_same_v<V, Wide::Mask>) {
      const auto ones = [](V lanes) HWY_ATTR {
        return hn::BitCast(Widest(), hn::VecFromMask(Wide::Widest(), lanes));
      };
      return hn::MaskFromVec(hn::ConcatEven(Widest(), ones(second), ones(first)));
    } else if constexpr (sizeof(hn::TFromV<V>) == 8) {
      return Halves<hn::TFromV<V>>{first, second};
    } else {
      return hn::Combine(Tag<hn::TFromV<V>>(), second, first);
    }
  }
};

}  // namespace tidepool::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif  // TIDEPOOL_HAS_LANES

#endif  // TIDEPOOL_DETAIL_MIXED_LANES_H
