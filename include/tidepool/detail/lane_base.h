// What lanes of every width share: loops over a word's rows, masks, comparisons, and loads and stores.
// Generated code includes this once for each target, so the guard toggles as Highway's own do.
#if defined(TIDEPOOL_DETAIL_LANE_BASE_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DETAIL_LANE_BASE_H
#undef TIDEPOOL_DETAIL_LANE_BASE_H
#else
#define TIDEPOOL_DETAIL_LANE_BASE_H
#endif

#include <hwy/highway.h>

#include "tidepool/detail/generated.h"

#if TIDEPOOL_HAS_LANES
HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Stands for a mask with every lane set, at no cost.
struct AllLanes {};

/// A mask that is an integer, as AVX-512's are. The compiler simplifies the operators on one, where it leaves
/// each intrinsic as it is.
template <class M>
concept BitMask = std::is_integral_v<decltype(M::raw)>;

template <class M>
HWY_INLINE M mask_from(std::integral auto bits) {
  return M{static_cast<decltype(M::raw)>(bits)};
}

/// Vectors with as many lanes as fit values of `kBytes`. A bool is a Mask.
template <std::size_t kBytes>
struct LaneBase {
  using Widest = hn::CappedTag<hwy::UnsignedFromSize<kBytes>, 64 / kBytes>;
  using Mask = hn::Mask<Widest>;
  static constexpr std::uint32_t kCount = hn::MaxLanes(Widest());
  template <class T>
  using Tag = hn::Rebind<T, Widest>;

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

  // Masks.

  /// Of the lowest bits.
  static HWY_INLINE Mask mask(std::uint64_t rows) {
    if constexpr (BitMask<Mask>)
      return mask_from<Mask>(rows);
    else
      return hn::LoadMaskBits(Widest(), reinterpret_cast<const std::uint8_t*>(&rows));
  }
  /// The same for bits that were among the `others` of the each() that gave `live`.
  static HWY_INLINE Mask mask(std::uint64_t rows, Mask /*live*/) { return mask(rows); }
  static HWY_INLINE Mask mask(std::uint64_t /*rows*/, AllLanes /*live*/) { return all_or_none(true); }
  static HWY_INLINE Mask all_or_none(bool value) {
    if constexpr (BitMask<Mask>)
      return mask_from<Mask>(value ? ~std::uint64_t{0} : 0);
    else
      return hn::FirstN(Widest(), value ? kCount : 0);
  }
  static HWY_INLINE std::uint64_t bits(Mask lanes) {
    std::uint64_t rows = 0;
    hn::StoreMaskBits(Widest(), lanes, reinterpret_cast<std::uint8_t*>(&rows));
    return rows;
  }
  static HWY_INLINE bool any(Mask lanes) { return !hn::AllFalse(Widest(), lanes); }
  static HWY_INLINE Mask logical_and(AllLanes /*all*/, Mask b) { return b; }
  static HWY_INLINE Mask logical_and(Mask a, Mask b) {
    if constexpr (BitMask<Mask>)
      return mask_from<Mask>(a.raw & b.raw);
    else
      return hn::And(a, b);
  }
  static HWY_INLINE Mask logical_or(Mask a, Mask b) {
    if constexpr (BitMask<Mask>)
      return mask_from<Mask>(a.raw | b.raw);
    else
      return hn::Or(a, b);
  }
  static HWY_INLINE Mask logical_not(Mask a) {
    if constexpr (BitMask<Mask>)
      return mask_from<Mask>(~a.raw);
    else
      return hn::Not(a);
  }
  static HWY_INLINE Mask select(Mask where, Mask a, Mask b) {
    return logical_or(logical_and(where, a), logical_and(logical_not(where), b));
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
      return logical_not(less(b, a));
  }
  /// Highway's own is false for a NaN.
  template <class V>
  static HWY_INLINE Mask not_equal(V a, V b) {
    if constexpr (BitMask<Mask> && !kIsFloat<V>)
      return mask_as<Widest>(hn::DFromV<V>(), hn::Ne(a, b));
    else
      return logical_not(equal(a, b));
  }
  static HWY_INLINE Mask greater(auto a, auto b) { return less(b, a); }
  static HWY_INLINE Mask greater_equal(auto a, auto b) { return less_equal(b, a); }

  // Arithmetic that is the same at every width.

  static HWY_INLINE auto add(auto a, auto b) { return hn::Add(a, b); }
  static HWY_INLINE auto subtract(auto a, auto b) { return hn::Sub(a, b); }
  static HWY_INLINE auto bit_and(auto a, auto b) { return hn::And(a, b); }
  static HWY_INLINE auto bit_or(auto a, auto b) { return hn::Or(a, b); }
  static HWY_INLINE auto bit_xor(auto a, auto b) { return hn::Xor(a, b); }
  static HWY_INLINE auto bit_not(auto a) { return hn::Not(a); }
  /// These two give `a` for a NaN or for two zeros, as x86's instructions give their second operand.
  template <class V>
  static HWY_INLINE V lesser(V a, V b) {
    if constexpr (kHasExactExtremes<V>)
      return hn::Min(b, a);
    else
      return select(less(b, a), b, a);
  }
  template <class V>
  static HWY_INLINE V greater_of(V a, V b) {
    if constexpr (kHasExactExtremes<V>)
      return hn::Max(b, a);
    else
      return select(less(a, b), b, a);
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

 protected:
  template <class V>
  static constexpr bool kIsFloat = std::is_floating_point_v<hn::TFromV<V>>;
  template <class V>
  static constexpr bool kHasExactExtremes = !kIsFloat<V> || HWY_ARCH_X86;

  template <class V>
  static HWY_INLINE std::array<hn::TFromV<V>, kCount> to_array(V value) {
    std::array<hn::TFromV<V>, kCount> lanes;
    hn::StoreU(value, hn::DFromV<V>(), lanes.data());
    return lanes;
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

  template <class To, class From>
  static HWY_INLINE hn::Mask<To> mask_as(From from, hn::Mask<From> mask) {
    if constexpr (sizeof(hn::TFromD<From>) == sizeof(hn::TFromD<To>)) {
      return hn::RebindMask(To(), mask);
    } else if constexpr (BitMask<hn::Mask<To>>) {
      return mask_from<hn::Mask<To>>(mask.raw);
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

#endif  // TIDEPOOL_DETAIL_LANE_BASE_H
