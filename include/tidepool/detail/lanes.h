// The operations of a loop program on Highway vectors, each with the same bits as its scalar form. Its guard
// toggles, as that of lane_base.h does.
#if defined(TIDEPOOL_DETAIL_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DETAIL_LANES_H
#undef TIDEPOOL_DETAIL_LANES_H
#else
#define TIDEPOOL_DETAIL_LANES_H
#endif

#include "tidepool/detail/lane_base.h"

#if TIDEPOOL_HAS_LANES
HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {

/// Divides by a number from 2 up, with Granlund and Montgomery's method. The factor has a 33rd bit, which is
/// added by itself.
struct Reciprocal {
  constexpr explicit Reciprocal(std::uint32_t divisor)
      : shift(static_cast<int>(std::bit_width(divisor - 1)) - 1),
        factor(static_cast<std::uint32_t>((((std::uint64_t{2} << shift) - divisor) << 32) / divisor + 1)) {}

  int shift;
  std::uint32_t factor;
};

/// The same for a constant whose factor needs no 33rd bit, as that of most does for numbers up to `highest`.
struct ShortReciprocal {
  constexpr ShortReciprocal(std::uint32_t divisor, std::uint32_t highest)
      : shift(static_cast<int>(std::bit_width(divisor)) - 1),
        factor(static_cast<std::uint32_t>((std::uint64_t{1} << (32 + shift)) / divisor + 1)),
        is_exact((std::uint64_t{factor} * divisor - (std::uint64_t{1} << (32 + shift))) * highest <
                 std::uint64_t{1} << (32 + shift)) {}

  int shift;
  std::uint32_t factor;
  bool is_exact;
};

/// What multiplies an odd number to 1 in 32 bits. Each of Newton's steps doubles the bits that are right.
constexpr std::uint32_t inverse_of(std::uint32_t odd) {
  std::uint32_t inverse = odd;
  for (int step = 0; step < 4; ++step) inverse *= 2 - odd * inverse;
  return inverse;
}

/// `kBytes` is the size of the widest value in the loop, from 4. A narrower integer has an int32 lane.
template <std::size_t kBytes>
struct Lanes : LaneBase<kBytes> {
  using Base = LaneBase<kBytes>;
  using Mask = typename Base::Mask;
  using Widest = typename Base::Widest;
  using Base::equal, Base::greater_equal, Base::greater_of, Base::kCount, Base::less, Base::lesser,
      Base::negate, Base::not_equal, Base::select;

  template <class T>
  using Tag = hn::Rebind<T, Widest>;
  template <class T>
  using Lane = std::conditional_t<(sizeof(T) < 4), std::int32_t, T>;
  template <class T>
  using Vector = hn::Vec<Tag<Lane<T>>>;

  // Cells, from the row that is in the first lane.

  template <class Cell>
  static HWY_INLINE auto get(LaneRow row) {
    using T = typename Cell::Value;
    if constexpr (std::is_same_v<T, bool>) {
      return not_equal(widen(Base::template read<std::uint8_t, Cell>(row)), splat(0));
    } else {
      return widen(Base::template read<T, Cell>(row));
    }
  }

  template <class T>
  static HWY_INLINE auto get(Gathered<T>& cells, std::size_t index) {
    return get<detail::Cell<T, 0, 0, sizeof(T)>>({bytes_of(cells), index % kWordRows, 0});
  }

  template <class T>
  static HWY_INLINE void put(Gathered<T>& cells, std::size_t index, Vector<T> value) {
    hn::StoreU(value, Tag<T>(), cells.values.data() + index % kWordRows);
  }

  /// Whether the handles in `Key` found the rows that gather() gave these stamps for, except where unsure().
  template <class Key>
  static HWY_INLINE Mask found(LaneRow row, Gathered<std::uint32_t>& stamps) {
    return hn::And(equal(generations<Key>(row), get(stamps, row.index)),
                   not_equal(generations<Key>(row), splat(0U)));
  }
  template <class Key>
  static HWY_INLINE Mask unsure(LaneRow row) {
    return greater_equal(generations<Key>(row), splat(kLastStamp));
  }

  template <class Cell, class V, class Live>
  static HWY_INLINE void set(LaneRow row, V value, Live live) {
    using T = typename Cell::Value;
    if constexpr (!std::is_same_v<Live, AllLanes>) value = select(live, value, get<Cell>(row));
    if constexpr (sizeof(T) < 4) {
      using Narrow = hwy::UnsignedFromSize<sizeof(T)>;
      Base::template write<Narrow, Cell>(
          row,
          hn::TruncateTo(Tag<Narrow>(), hn::BitCast(Tag<std::uint32_t>(), convert<std::int32_t, T>(value))));
    } else {
      Base::template write<T, Cell>(row, value);
    }
  }

  template <class T>
  static HWY_INLINE Vector<T> splat(T value) {
    return hn::Set(Tag<Lane<T>>(), value);
  }
  static HWY_INLINE Mask splat(bool value) { return Base::all_or_none(value); }
  static HWY_INLINE Vector<std::int32_t> ids(LaneRow row) {
    return hn::Add(hn::Iota(Tag<std::int32_t>(), 0), splat(static_cast<std::int32_t>(row.id)));
  }

  // Arithmetic. Division is for floats and int32, a remainder for int32, rounding and maths for floats, and
  // multiplication is not for 64-bit integers.

  static HWY_INLINE auto multiply(auto a, auto b) { return hn::Mul(a, b); }
  template <class V>
  static HWY_INLINE V divide(V a, V b) {
    if constexpr (Base::template kIsFloat<V>) {
      return hn::Div(a, b);
    } else {
      // A double's quotient of two int32s truncates to theirs. Only the lowest over -1 would not fit.
      const Mask is_zero = equal(b, splat(0));
      const Mask negates = equal(b, splat(-1));
      const V quotient = divide_as_doubles(a, select(hn::Or(is_zero, negates), splat(1), b));
      return select(is_zero, b, select(negates, negate(a), quotient));
    }
  }
  static HWY_INLINE Vector<std::int32_t> remainder(Vector<std::int32_t> a, Vector<std::int32_t> b) {
    return select(equal(b, splat(0)), b, hn::Sub(a, hn::Mul(divide(a, b), b)));
  }
  static HWY_INLINE Vector<std::uint32_t> divide_by(Vector<std::uint32_t> a, Reciprocal divisor) {
    const auto high = multiply_high(a, divisor.factor);
    return hn::ShiftRightSame(hn::Add(high, hn::ShiftRight<1>(hn::Sub(a, high))), divisor.shift);
  }
  /// By a constant, for any integer: a shift, or in 32 bits a multiplication.
  template <auto kDivisor, class V>
  static HWY_INLINE V divide_by(V a) {
    using T = hn::TFromV<V>;
    using Unsigned = std::make_unsigned_t<T>;
    constexpr auto kSize = static_cast<Unsigned>(kDivisor);
    if constexpr (kDivisor <= 0 || (sizeof(T) == 8 && !std::has_single_bit(kSize))) {
      return by_lane<T>([](T lane) { return op::divide(lane, kDivisor); }, a);
    } else if constexpr (!std::has_single_bit(kSize)) {
      if constexpr (std::is_signed_v<T>) {
        const V sign = hn::BroadcastSignBit(a);
        const auto size = divide_up_to<kSize, 1U << 31>(hn::BitCast(Tag<Unsigned>(), hn::Abs(a)));
        return hn::Sub(hn::Xor(hn::BitCast(Tag<T>(), size), sign), sign);
      } else {
        return divide_up_to<kSize, UINT32_MAX>(a);
      }
    } else if constexpr (std::is_signed_v<T>) {
      return hn::ShiftRight<std::countr_zero(kSize)>(hn::Add(a, rounding<kDivisor>(a)));
    } else {
      return hn::ShiftRight<std::countr_zero(kSize)>(a);
    }
  }
  template <auto kDivisor, class V>
  static HWY_INLINE V remainder_by(V a) {
    using T = hn::TFromV<V>;
    if constexpr (kDivisor > 0 && std::has_single_bit(static_cast<std::make_unsigned_t<T>>(kDivisor))) {
      if constexpr (std::is_signed_v<T>)
        return hn::Sub(hn::And(hn::Add(a, rounding<kDivisor>(a)), splat(kDivisor - 1)),
                       rounding<kDivisor>(a));
      else
        return hn::And(a, splat(kDivisor - 1));
    } else if constexpr (kDivisor > 0 && sizeof(T) == 4) {
      return hn::Sub(a, hn::Mul(divide_by<kDivisor>(a), splat(kDivisor)));
    } else {
      return by_lane<T>([](T lane) { return op::remainder(lane, kDivisor); }, a);
    }
  }
  /// Multiplying by the inverse of an odd divisor takes its multiples, and no others, to the lowest numbers.
  template <auto kDivisor, class V>
  static HWY_INLINE Mask is_multiple_of(V a) {
    using T = hn::TFromV<V>;
    constexpr auto kSize = static_cast<std::make_unsigned_t<T>>(kDivisor);
    if constexpr (kDivisor > 0 && std::has_single_bit(kSize)) {
      return equal(hn::And(a, splat(kDivisor - 1)), splat(T{0}));
    } else if constexpr (kDivisor > 0 && sizeof(T) == 4) {
      constexpr int kTwos = std::countr_zero(kSize);
      if constexpr (std::is_signed_v<T>) a = hn::Abs(a);
      const auto quotient = hn::RotateRight<kTwos>(
          hn::Mul(hn::BitCast(Tag<std::uint32_t>(), a), splat(inverse_of(kSize >> kTwos))));
      return equal(hn::Min(quotient, splat(UINT32_MAX / kSize)), quotient);
    } else {
      return equal(remainder_by<kDivisor>(a), splat(T{0}));
    }
  }
#define TIDEPOOL_ON_LANES(name, operands, kinds) \
  static HWY_INLINE auto name(auto... values) { return apply(op::Function::name, values...); }
  TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_ON_LANES)
#undef TIDEPOOL_ON_LANES
  static HWY_INLINE auto shift_left(auto a, auto count) { return hn::Shl(a, shift_count(count)); }
  static HWY_INLINE auto shift_right(auto a, auto count) { return hn::Shr(a, shift_count(count)); }
  // Where Highway emulates these two, as on SSE2, it loses the sign of a zero.
  static HWY_INLINE auto floor(auto a) { return hn::CopySign(hn::Floor(a), a); }
  static HWY_INLINE auto ceil(auto a) { return hn::CopySign(hn::Ceil(a), a); }
  static HWY_INLINE auto sqrt(auto a) { return hn::Sqrt(a); }
  template <class V>
  static HWY_INLINE V round(V a) {
    return hn::Trunc(hn::Add(a, hn::CopySign(splat(op::kUnderHalf<hn::TFromV<V>>), a)));
  }
  static HWY_INLINE Vector<std::uint32_t> next_random(Vector<std::uint32_t> state) {
    state = select(equal(state, splat(0U)), splat(1U), state);
    state = hn::Xor(state, hn::ShiftLeft<13>(state));
    state = hn::Xor(state, hn::ShiftRight<17>(state));
    return hn::Xor(state, hn::ShiftLeft<5>(state));
  }
  static HWY_INLINE Vector<float> random_float(Vector<std::uint32_t> drawn) {
    return hn::Mul(convert<float, std::int32_t>(hn::BitCast(Tag<std::int32_t>(), hn::ShiftRight<8>(drawn))),
                   splat(0x1p-24F));
  }

  template <class To, class From, class V>
  static HWY_INLINE Vector<To> convert(V value) {
    using Source = Lane<From>;
    const Tag<Lane<To>> target;
    if constexpr (std::is_same_v<From, bool>) {
      return select(value, splat(To{1}), splat(To{0}));
    } else if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
      return wrap<To>(hn::BitCast(target, Base::template resize<sizeof(Lane<To>)>(value)));
    } else if constexpr (std::is_same_v<Source, std::int32_t> && std::is_same_v<To, float>) {
      return hn::ConvertTo(target, value);
    } else if constexpr (std::is_same_v<To, double> &&
                         (std::is_same_v<Source, std::int32_t> || std::is_same_v<From, float>)) {
      return hn::PromoteTo(target, value);
    } else if constexpr (std::is_same_v<From, double> && std::is_same_v<To, float>) {
      return hn::DemoteTo(target, value);
    } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, std::int32_t>) {
      // Only lanes that fit are converted, since targets differ on the rest.
      const Mask fits = less(hn::Abs(value), splat(0x1p31F));
      const auto beyond = select(less(value, splat(0.0F)), splat(INT32_MIN),
                                 select(less(splat(0.0F), value), splat(INT32_MAX), splat(0)));
      return select(fits, hn::ConvertTo(target, select(fits, value, splat(0.0F))), beyond);
    } else if constexpr (std::is_same_v<From, double> && std::is_same_v<To, std::int32_t>) {
      const auto within = lesser(greater_of(value, splat(-0x1p31)), splat(0x1p31 - 1));
      return hn::DemoteTo(target, hn::IfThenElseZero(hn::Eq(value, value), within));
    } else if constexpr (std::is_same_v<From, std::uint32_t> && std::is_same_v<To, double>) {
      const auto lowered = hn::Xor(hn::BitCast(Tag<std::int32_t>(), value), splat(INT32_MIN));
      return hn::Add(hn::PromoteTo(target, lowered), splat(0x1p31));
    } else if constexpr (std::is_same_v<From, std::uint32_t> && std::is_same_v<To, float>) {
      // Each half is exact, so only their sum rounds.
      const auto half = [&](V bits) HWY_ATTR {
        return hn::ConvertTo(target, hn::BitCast(Tag<std::int32_t>(), bits));
      };
      return hn::Add(hn::Mul(half(hn::ShiftRight<16>(value)), splat(0x1p16F)),
                     half(hn::And(value, splat(0xFFFFU))));
    } else {
      return by_lane<To>([](Source lane) { return op::convert<To>(lane); }, value);
    }
  }

  /// Applies a scalar function to each lane, for what has no vector instruction.
  template <class Result, class Function, class... Vs>
  static HWY_INLINE Vector<Result> by_lane(Function function, Vs... values) {
    return map_arrays<Result>(function, Base::to_array(values)...);
  }

 private:
  template <class Key>
  static HWY_INLINE Vector<std::uint32_t> generations(LaneRow row) {
    return get<detail::Cell<std::uint32_t, 0, Key::kOffset + sizeof(std::uint32_t), Key::kStride>>(row);
  }

  static HWY_INLINE auto apply(op::Function function, auto only) { return apply(function, only, only); }
  template <class V>
  static HWY_INLINE V apply(op::Function function, V first, V second) {
    std::array<hn::TFromV<V>, kCount> results;
    op::apply(function, Base::to_array(first).data(), Base::to_array(second).data(), results.data(), kCount);
    return hn::LoadU(hn::DFromV<V>(), results.data());
  }

  // What makes a shift of a negative number round towards zero.
  template <auto kPowerOfTwo, class V>
  static HWY_INLINE V rounding(V a) {
    return hn::And(hn::BroadcastSignBit(a), splat(kPowerOfTwo - 1));
  }

  template <std::uint32_t kDivisor, std::uint32_t kHighest>
  static HWY_INLINE Vector<std::uint32_t> divide_up_to(Vector<std::uint32_t> a) {
    constexpr ShortReciprocal kShort(kDivisor, kHighest);
    constexpr Reciprocal kLong(kDivisor);
    if constexpr (kShort.is_exact)
      return hn::ShiftRight<kShort.shift>(multiply_high(a, kShort.factor));
    else
      return divide_by(a, kLong);
  }

  static HWY_INLINE Vector<std::uint32_t> multiply_high(Vector<std::uint32_t> a, std::uint32_t factor) {
    const Tag<std::uint32_t> narrow;
    const hn::Repartition<std::uint64_t, Tag<std::uint32_t>> wide;
    const auto even = hn::MulEven(a, splat(factor));
    const auto odd =
        hn::MulEven(hn::BitCast(narrow, hn::ShiftRight<32>(hn::BitCast(wide, a))), splat(factor));
    return hn::OddEven(hn::BitCast(narrow, odd), hn::BitCast(narrow, hn::ShiftRight<32>(even)));
  }

  template <class V>
  static HWY_INLINE V divide_as_doubles(V a, V b) {
    const hn::Half<hn::DFromV<V>> half;
    const hn::Rebind<double, decltype(half)> wide;
    const auto low =
        hn::Div(hn::PromoteTo(wide, hn::LowerHalf(half, a)), hn::PromoteTo(wide, hn::LowerHalf(half, b)));
    const auto high =
        hn::Div(hn::PromoteTo(wide, hn::UpperHalf(half, a)), hn::PromoteTo(wide, hn::UpperHalf(half, b)));
    return hn::Combine(hn::DFromV<V>(), hn::DemoteTo(half, high), hn::DemoteTo(half, low));
  }

  template <class Result, class Function, class... Arrays>
  static HWY_INLINE Vector<Result> map_arrays(Function function, const Arrays&... arrays) {
    std::array<Lane<Result>, kCount> lanes;
    for (std::uint32_t i = 0; i < kCount; ++i) lanes[i] = function(arrays[i]...);
    return hn::LoadU(Tag<Lane<Result>>(), lanes.data());
  }

  template <class V>
  static HWY_INLINE V shift_count(V count) {
    using T = hn::TFromV<V>;
    return hn::And(count, splat(static_cast<T>(8 * sizeof(T) - 1)));
  }

  template <class To>
  static HWY_INLINE Vector<To> wrap(Vector<To> value) {
    constexpr int kSpare = 32 - 8 * static_cast<int>(sizeof(To));
    if constexpr (kSpare <= 0)
      return value;
    else if constexpr (std::is_signed_v<To>)
      return hn::ShiftRight<kSpare>(hn::ShiftLeft<kSpare>(value));
    else
      return hn::And(value, splat(std::int32_t{static_cast<To>(-1)}));
  }

  template <class V>
  static HWY_INLINE auto widen(V value) {
    if constexpr (sizeof(hn::TFromV<V>) < 4) {
      auto wide = hn::PromoteTo(Tag<std::int32_t>(), value);
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
      // GCC 12 crashes if it merges a load of half a register, its widening and a later select into one
      // instruction. This emits nothing, and keeps the select apart.
      if constexpr (sizeof(hn::TFromV<V>) * kCount < 16) __asm__("" : "+v"(wide.raw));
#endif
      return wide;
    } else {
      return value;
    }
  }
};

}  // namespace tidepool::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif  // TIDEPOOL_HAS_LANES

#endif  // TIDEPOOL_DETAIL_LANES_H
