// The operations of a loop program on Highway vectors, each with the same bits as its scalar form. Generated
// code includes this once for each target, so the guard toggles as Highway's own do.
#if defined(TIDEPOOL_DETAIL_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DETAIL_LANES_H
#undef TIDEPOOL_DETAIL_LANES_H
#else
#define TIDEPOOL_DETAIL_LANES_H
#endif

#include <hwy/highway.h>

#include "tidepool/detail/generated.h"

#if TIDEPOOL_HAS_LANES
HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Stands for a mask with every lane set, at no cost.
struct AllLanes {};

/// Divides by a number from 2 up, with Granlund and Montgomery's method. The factor has a 33rd bit, which is
/// added by itself.
struct Reciprocal {
  constexpr explicit Reciprocal(std::uint32_t divisor)
      : shift(static_cast<int>(std::bit_width(divisor - 1)) - 1),
        factor(static_cast<std::uint32_t>((((std::uint64_t{2} << shift) - divisor) << 32) / divisor + 1)) {}

  int shift;
  std::uint32_t factor;
};

/// Vectors with as many lanes as fit values of `kBytes`, the widest in the loop. A bool is a Mask, and an
/// integer narrower than 32 bits has an int32 lane.
template <std::size_t kBytes>
struct Lanes {
  using Widest = hn::CappedTag<hwy::UnsignedFromSize<kBytes>, 64 / kBytes>;
  using Mask = hn::Mask<Widest>;
  static constexpr std::uint32_t kCount = hn::MaxLanes(Widest());

  template <class T>
  using Lane = std::conditional_t<(sizeof(T) < 4), std::int32_t, T>;
  template <class T>
  using Tag = hn::Rebind<T, Widest>;
  template <class T>
  using Vector = hn::Vec<Tag<Lane<T>>>;

  // Loops over the rows of one bitmap word.

  /// Whether the word has no more rows than vectors, so that they are quicker one by one.
  static HWY_INLINE bool is_sparse(std::uint64_t rows) {
    return HWY_UNLIKELY(rows != ~std::uint64_t{0}) && hwy::PopCount(rows) <= kWordRows / kCount;
  }

  /// The same for rows that would be compacted, and not run one by one.
  static HWY_INLINE bool is_worth_compacting(std::uint64_t rows) {
    return hwy::PopCount(rows) <= kWordRows / 4;
  }

  /// Calls `body(index, live)` for each vector of the word whose first row is `first`. `live` is AllLanes
  /// only if `others` too has every bit.
  template <class Body>
  static HWY_INLINE void each(std::size_t first, std::uint64_t rows, const Body& body,
                              std::uint64_t others = ~std::uint64_t{0}) {
    if (HWY_LIKELY((rows & others) == ~std::uint64_t{0})) {
      // Unrolled further, each load would stride too far for the processor to fetch ahead of it.
      HWY_UNROLL(2)
      for (std::size_t lane = 0; lane < kWordRows; lane += kCount) body(first + lane, AllLanes());
    } else {
      each_masked(first, rows, body);
    }
  }
  template <class Body>
  static HWY_INLINE void each_masked(std::size_t first, std::uint64_t rows, const Body& body) {
    const auto end = static_cast<std::size_t>(std::bit_width(rows));
    HWY_UNROLL(1)
    for (std::size_t lane = 0; lane < end; lane += kCount) body(first + lane, mask(rows >> lane));
  }

  /// The rows of the word for which `test(index)` gives a set lane.
  template <class Test>
  static HWY_INLINE std::uint64_t passing(std::size_t first, const Test& test) {
    std::uint64_t rows = 0;
    HWY_UNROLL(4)
    for (std::size_t lane = 0; lane < kWordRows; lane += kCount) rows |= bits(test(first + lane)) << lane;
    return rows;
  }

  /// The same for a test that few rows may pass. While words have at most one each, which `is_rare` carries
  /// from call to call, it first asks whether any row passes, as that is far quicker than saying which.
  template <class Test>
  static HWY_INLINE std::uint64_t passing(std::size_t first, bool& is_rare, const Test& test) {
    if (is_rare) {
      Mask some = test(first);
      HWY_UNROLL(4)
      for (std::size_t lane = kCount; lane < kWordRows; lane += kCount)
        some = hn::Or(some, test(first + lane));
      if (HWY_LIKELY(!any(some))) return 0;
    }
    const std::uint64_t rows = passing(first, test);
    is_rare = (rows & (rows - 1)) == 0;
    return rows;
  }

  // Cells, from the row that is in the first lane.

  template <class Cell>
  static HWY_INLINE auto get(LaneRow row) {
    using T = typename Cell::Value;
    if constexpr (std::is_same_v<T, bool>) {
      return not_equal(widen(read<std::uint8_t, Cell>(row)), splat(0));
    } else {
      return widen(read<T, Cell>(row));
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
      write<Narrow, Cell>(row, hn::TruncateTo(Tag<Narrow>(), hn::BitCast(Tag<std::uint32_t>(),
                                                                         convert<std::int32_t, T>(value))));
    } else {
      write<T, Cell>(row, value);
    }
  }

  template <class T>
  static HWY_INLINE Vector<T> splat(T value) {
    return hn::Set(Tag<Lane<T>>(), value);
  }
  static HWY_INLINE Mask splat(bool value) { return hn::FirstN(Widest(), value ? kCount : 0); }
  static HWY_INLINE Vector<std::int32_t> ids(LaneRow row) {
    return hn::Add(hn::Iota(Tag<std::int32_t>(), 0), splat(static_cast<std::int32_t>(row.id)));
  }

  // Masks.

  /// Of the lowest bits.
  static HWY_INLINE Mask mask(std::uint64_t rows) {
    return hn::LoadMaskBits(Widest(), reinterpret_cast<const std::uint8_t*>(&rows));
  }
  /// The same for bits that were among the `others` of the each() that gave `live`.
  static HWY_INLINE Mask mask(std::uint64_t rows, Mask /*live*/) { return mask(rows); }
  static HWY_INLINE Mask mask(std::uint64_t /*rows*/, AllLanes /*live*/) { return splat(true); }
  static HWY_INLINE std::uint64_t bits(Mask lanes) {
    std::uint64_t rows = 0;
    hn::StoreMaskBits(Widest(), lanes, reinterpret_cast<std::uint8_t*>(&rows));
    return rows;
  }
  static HWY_INLINE bool any(Mask lanes) { return !hn::AllFalse(Widest(), lanes); }
  static HWY_INLINE Mask logical_and(Mask a, Mask b) { return hn::And(a, b); }
  static HWY_INLINE Mask logical_and(AllLanes /*all*/, Mask b) { return b; }
  static HWY_INLINE Mask logical_or(Mask a, Mask b) { return hn::Or(a, b); }
  static HWY_INLINE Mask logical_not(Mask a) { return hn::Not(a); }
  static HWY_INLINE Mask select(Mask where, Mask a, Mask b) {
    return hn::Or(hn::And(where, a), hn::AndNot(where, b));
  }
  template <class V>
  static HWY_INLINE V select(Mask where, V a, V b) {
    return hn::IfThenElse(mask_as<hn::DFromV<V>>(Widest(), where), a, b);
  }
  template <class V>
  static HWY_INLINE V select(AllLanes /*all*/, V a, V /*b*/) {
    return a;
  }

  // Comparisons.

  template <class V>
  static HWY_INLINE Mask equal(V a, V b) {
    return mask_as<Widest>(hn::DFromV<V>(), hn::Eq(a, b));
  }
  template <class V>
  static HWY_INLINE Mask less(V a, V b) {
    return mask_as<Widest>(hn::DFromV<V>(), hn::Lt(a, b));
  }
  template <class V>
  static HWY_INLINE Mask less_equal(V a, V b) {
    if constexpr (kIsFloat<V>)
      return mask_as<Widest>(hn::DFromV<V>(), hn::Le(a, b));
    else
      return hn::Not(less(b, a));
  }
  static HWY_INLINE Mask not_equal(auto a, auto b) { return hn::Not(equal(a, b)); }
  static HWY_INLINE Mask greater(auto a, auto b) { return less(b, a); }
  static HWY_INLINE Mask greater_equal(auto a, auto b) { return less_equal(b, a); }

  // Arithmetic. Division is for floats and int32, a remainder for int32, rounding and maths for floats, and
  // multiplication is not for 64-bit integers.

  static HWY_INLINE auto add(auto a, auto b) { return hn::Add(a, b); }
  static HWY_INLINE auto subtract(auto a, auto b) { return hn::Sub(a, b); }
  static HWY_INLINE auto multiply(auto a, auto b) { return hn::Mul(a, b); }
  template <class V>
  static HWY_INLINE V divide(V a, V b) {
    if constexpr (kIsFloat<V>) {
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
        const auto size = divide_by<kSize>(hn::BitCast(Tag<Unsigned>(), hn::Abs(a)));
        return hn::Sub(hn::Xor(hn::BitCast(Tag<T>(), size), sign), sign);
      } else {
        constexpr Reciprocal kReciprocal(kSize);
        return divide_by(a, kReciprocal);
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
#define TIDEPOOL_ON_LANES(name, operands, kinds) \
  static HWY_INLINE auto name(auto... values) { return apply(op::Function::name, values...); }
  TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_ON_LANES)
#undef TIDEPOOL_ON_LANES
  static HWY_INLINE auto bit_and(auto a, auto b) { return hn::And(a, b); }
  static HWY_INLINE auto bit_or(auto a, auto b) { return hn::Or(a, b); }
  static HWY_INLINE auto bit_xor(auto a, auto b) { return hn::Xor(a, b); }
  static HWY_INLINE auto bit_not(auto a) { return hn::Not(a); }
  static HWY_INLINE auto shift_left(auto a, auto count) { return hn::Shl(a, shift_count(count)); }
  static HWY_INLINE auto shift_right(auto a, auto count) { return hn::Shr(a, shift_count(count)); }
  static HWY_INLINE auto lesser(auto a, auto b) { return select(less(b, a), b, a); }
  static HWY_INLINE auto greater_of(auto a, auto b) { return select(less(a, b), b, a); }
  // Where Highway emulates these two, as on SSE2, it loses the sign of a zero.
  static HWY_INLINE auto floor(auto a) { return hn::CopySign(hn::Floor(a), a); }
  static HWY_INLINE auto ceil(auto a) { return hn::CopySign(hn::Ceil(a), a); }
  static HWY_INLINE auto sqrt(auto a) { return hn::Sqrt(a); }
  template <class V>
  static HWY_INLINE V round(V a) {
    return hn::Trunc(hn::Add(a, hn::CopySign(splat(op::kUnderHalf<hn::TFromV<V>>), a)));
  }
  template <class V>
  static HWY_INLINE V negate(V a) {
    if constexpr (kIsFloat<V>)
      return hn::Neg(a);
    else
      return hn::Sub(hn::Zero(hn::DFromV<V>()), a);
  }
  template <class V>
  static HWY_INLINE V absolute(V a) {
    if constexpr (kIsFloat<V>)
      return hn::Abs(a);
    else
      return select(less(a, hn::Zero(hn::DFromV<V>())), negate(a), a);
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
      return wrap<To>(hn::BitCast(target, resize<sizeof(Lane<To>)>(value)));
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
    return map_arrays<Result>(function, to_array(values)...);
  }

 private:
  template <class V>
  static constexpr bool kIsFloat = std::is_floating_point_v<hn::TFromV<V>>;

  template <class Key>
  static HWY_INLINE Vector<std::uint32_t> generations(LaneRow row) {
    return get<detail::Cell<std::uint32_t, 0, Key::kOffset + sizeof(std::uint32_t), Key::kStride>>(row);
  }

  template <class V>
  static HWY_INLINE std::array<hn::TFromV<V>, kCount> to_array(V value) {
    std::array<hn::TFromV<V>, kCount> lanes;
    hn::StoreU(value, hn::DFromV<V>(), lanes.data());
    return lanes;
  }

  static HWY_INLINE auto apply(op::Function function, auto only) { return apply(function, only, only); }
  template <class V>
  static HWY_INLINE V apply(op::Function function, V first, V second) {
    std::array<hn::TFromV<V>, kCount> results;
    op::apply(function, to_array(first).data(), to_array(second).data(), results.data(), kCount);
    return hn::LoadU(hn::DFromV<V>(), results.data());
  }

  // What makes a shift of a negative number round towards zero.
  template <auto kPowerOfTwo, class V>
  static HWY_INLINE V rounding(V a) {
    return hn::And(hn::BroadcastSignBit(a), splat(kPowerOfTwo - 1));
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

  // Integer lanes of another width: extended by their own sign, or truncated.
  template <std::size_t kSize, class V>
  static HWY_INLINE auto resize(V value) {
    using T = hn::TFromV<V>;
    if constexpr (sizeof(T) == kSize) {
      return value;
    } else if constexpr (sizeof(T) < kSize) {
      return hn::PromoteTo(Tag<std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>(),
                           value);
    } else {
      return hn::TruncateTo(Tag<std::uint32_t>(), hn::BitCast(Tag<std::uint64_t>(), value));
    }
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

  template <class To, class From>
  static HWY_INLINE hn::Mask<To> mask_as(From from, hn::Mask<From> mask) {
    if constexpr (sizeof(hn::TFromD<From>) == sizeof(hn::TFromD<To>)) {
      return hn::RebindMask(To(), mask);
    } else {
      const auto lanes = hn::BitCast(hn::RebindToSigned<From>(), hn::VecFromMask(from, mask));
      return hn::MaskFromVec(hn::BitCast(To(), resize<sizeof(hn::TFromD<To>)>(lanes)));
    }
  }

  // A cell of a struct, a nullable or a `@@group` shares its array with others. Up to four values of one
  // size are split with shuffles, and anything else is copied lane by lane.
  template <class T, class Cell>
  struct Packing {
    static constexpr std::size_t kValues = Cell::kStride / sizeof(T);
    static constexpr bool kShuffles = Cell::kStride % sizeof(T) == 0 && kValues <= 4 && sizeof(T) >= 4;
    // Each array starts on a cache line.
    static constexpr std::size_t kPosition = Cell::kOffset % kBlockAlignment / sizeof(T);
    static T* cells(LaneRow row) { return reinterpret_cast<T*>(row.cell(Cell::kOffset, Cell::kStride)); }
  };

  template <class T, std::size_t kValues>
  static HWY_INLINE std::array<hn::Vec<Tag<T>>, kValues> split(const T* cells) {
    std::array<hn::Vec<Tag<T>>, kValues> parts;
    if constexpr (kValues == 2) hn::LoadInterleaved2(Tag<T>(), cells, parts[0], parts[1]);
    if constexpr (kValues == 3) hn::LoadInterleaved3(Tag<T>(), cells, parts[0], parts[1], parts[2]);
    if constexpr (kValues == 4) hn::LoadInterleaved4(Tag<T>(), cells, parts[0], parts[1], parts[2], parts[3]);
    return parts;
  }

  template <class T, class Cell>
  static HWY_INLINE hn::Vec<Tag<T>> read(LaneRow row) {
    using P = Packing<T, Cell>;
    if constexpr (Cell::kStride == sizeof(T)) {
      return hn::LoadU(Tag<T>(), P::cells(row));
    } else if constexpr (P::kShuffles) {
      return split<T, P::kValues>(P::cells(row) - P::kPosition)[P::kPosition];
    } else {
      std::array<T, kCount> lanes;
      for (std::uint32_t i = 0; i < kCount; ++i)
        lanes[i] = load<T>(row.cell(Cell::kOffset, Cell::kStride) + i * Cell::kStride);
      return hn::LoadU(Tag<T>(), lanes.data());
    }
  }

  template <class T, class Cell>
  static HWY_INLINE void write(LaneRow row, hn::Vec<Tag<T>> value) {
    using P = Packing<T, Cell>;
    if constexpr (Cell::kStride == sizeof(T)) {
      hn::StoreU(value, Tag<T>(), P::cells(row));
    } else if constexpr (P::kShuffles) {
      T* cells = P::cells(row) - P::kPosition;
      auto parts = split<T, P::kValues>(cells);
      parts[P::kPosition] = value;
      if constexpr (P::kValues == 2) hn::StoreInterleaved2(parts[0], parts[1], Tag<T>(), cells);
      if constexpr (P::kValues == 3) hn::StoreInterleaved3(parts[0], parts[1], parts[2], Tag<T>(), cells);
      if constexpr (P::kValues == 4)
        hn::StoreInterleaved4(parts[0], parts[1], parts[2], parts[3], Tag<T>(), cells);
    } else {
      const std::array<T, kCount> lanes = to_array(value);
      for (std::uint32_t i = 0; i < kCount; ++i)
        store(row.cell(Cell::kOffset, Cell::kStride) + i * Cell::kStride, lanes[i]);
    }
  }
};

}  // namespace tidepool::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif  // TIDEPOOL_HAS_LANES

#endif  // TIDEPOOL_DETAIL_LANES_H
