// Makes primitives of the vector forms in detail/lanes.h. Highway compiles this file again for each target.
#include "src/compiler/interpret/kernels.h"

#include "src/compiler/interpret/signatures.h"
#include "tidepool/detail/set_bits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/compiler/interpret/kernels.cc"
#include "tidepool/detail/each_target.h"
// The order matters.
#include "tidepool/detail/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace tidepool::interpret::HWY_NAMESPACE {
namespace {

#if TIDEPOOL_HAS_LANES
namespace hn = hwy::HWY_NAMESPACE;
using detail::kWordRows;
using detail::SetBits;
using detail::HWY_NAMESPACE::Lanes;
using loop::Kind;
using loop::Op;

template <class L, class T>
HWY_INLINE auto load_lanes(const Values<T>& values, std::uint32_t word, std::size_t lane) {
  return hn::LoadU(typename L::template Tag<T>(),
                   reinterpret_cast<const T*>(values.place_of(word * kWordRows)) + lane);
}

template <class T, class V>
HWY_INLINE void store_lanes(V lanes, const Results<T>& results, std::uint32_t word, std::size_t lane) {
  hn::StoreU(lanes, hn::DFromV<V>(),
             reinterpret_cast<hn::TFromV<V>*>(results.place_of(word * kWordRows)) + lane);
}

template <class D>
HWY_INLINE auto mask_from(D tag, std::uint64_t bits) {
  return hn::LoadMaskBits(tag, reinterpret_cast<const std::uint8_t*>(&bits));
}

template <class D>
HWY_INLINE std::uint64_t bits_from(D tag, hn::Mask<D> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(tag, mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

// Functions and conversions.

template <class F>
struct VectorForm;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define TIDEPOOL_VECTOR_FORM(name, operands, kinds)                              \
  template <>                                                                    \
  struct VectorForm<Function<Op::name>> {                                        \
    template <class L, class From, class... Vs>                                  \
    static HWY_INLINE auto apply(Vs... values) -> decltype(L::name(values...)) { \
      return L::name(values...);                                                 \
    }                                                                            \
  };
// NOLINTEND(bugprone-macro-parentheses)
TIDEPOOL_LOOP_FUNCTIONS(TIDEPOOL_VECTOR_FORM)
#undef TIDEPOOL_VECTOR_FORM

template <class To>
struct VectorForm<Conversion<To>> {
  template <class L, class From, class V>
  static HWY_INLINE auto apply(V value) {
    return L::template convert<To, From>(value);
  }
};

// Whether it is worth asking Lanes for the function: see the limits that it lists for arithmetic.
template <class F, class Value, class T>
constexpr bool may_have_lanes() {
  if (!std::is_arithmetic_v<T> || !std::is_arithmetic_v<Value> || sizeof(T) < 4) return false;
  if (std::is_same_v<F, Function<Op::multiply>>) return std::is_floating_point_v<T> || sizeof(T) == 4;
  if (std::is_same_v<F, Function<Op::divide>>)
    return std::is_floating_point_v<T> || std::is_same_v<T, std::int32_t>;
  if (std::is_same_v<F, Function<Op::remainder>>) return std::is_same_v<T, std::int32_t>;
  if (!std::is_same_v<F, Conversion<Value>>) return true;
  return !std::is_same_v<Value, bool> && !std::is_same_v<Value, T> &&
         (sizeof(Value) >= 4 || std::is_integral_v<T>);
}

template <class F, class Positions, class T, class... Ts>
struct OnLanes;

template <class F, std::size_t... kPositions, class T, class... Ts>
struct OnLanes<F, std::index_sequence<kPositions...>, T, Ts...> {
  using Value = ResultOf<F, Ts...>;
  using L = Lanes<std::max({kLaneBytes<Value>, sizeof(Ts)...})>;

  static HWY_INLINE void compute(const Step& step, const Values<Ts>... operands) {
    const Results<Value> results(*step.result);
    for (const std::uint32_t word : SetBits(step.guard->words)) {
      HWY_UNROLL(4)
      for (std::size_t lane = 0; lane < kWordRows; lane += L::kCount)
        store_lanes(VectorForm<F>::template apply<L, T>(load_lanes<L>(operands, word, lane)...), results,
                    word, lane);
    }
  }

  static HWY_INLINE void test(const Step& step, const Values<Ts>... operands) {
    const std::uint64_t* guard = step.guard->mask();
    std::uint64_t* result = step.result->mask();
    std::uint64_t words = 0;
    for (const std::uint32_t word : SetBits(step.guard->words)) {
      std::uint64_t bits = 0;
      HWY_UNROLL(8)
      for (std::size_t lane = 0; lane < kWordRows; lane += L::kCount) {
        bits |= bits_from(typename L::Widest(),
                          VectorForm<F>::template apply<L, T>(load_lanes<L>(operands, word, lane)...))
                << lane;
      }
      result[word] = bits &= guard[word];
      words |= std::uint64_t{bits != 0} << word;
    }
    step.result->words = words;
  }

  static bool run(const Step& step, Batch& batch) {
    if constexpr (std::is_same_v<Value, bool>) {
      if (step.guard->words != low_bits(batch.words)) batch.clear(*step.result);
      test(step, Values<Ts>(*step.operands[kPositions])...);
    } else {
      compute(step, Values<Ts>(*step.operands[kPositions])...);
    }
    return true;
  }

  static Primitive primitive() {
    if constexpr (requires(typename L::template Vector<Ts>... lanes) {
                    VectorForm<F>::template apply<L, T>(lanes...);
                  }) {
      return run;
    } else {
      return nullptr;
    }
  }
};

// A double holds any uint32, and the quotient of two rounds down to theirs.
template <bool kGivesRemainder>
bool divide_unsigned(const Step& step, Batch& /*batch*/) {
  using L = Lanes<8>;
  const Values<std::int32_t> dividends(*step.operands[0]);
  const Values<std::int32_t> divisors(*step.operands[1]);
  const Results<std::int32_t> results(*step.result);
  const auto top_bit = L::splat(INT32_MIN);
  const auto half = L::splat(0x1p31);
  for (const std::uint32_t word : SetBits(step.guard->words)) {
    for (std::size_t lane = 0; lane < kWordRows; lane += L::kCount) {
      const auto a = hn::Add(
          hn::PromoteTo(L::Tag<double>(), hn::Xor(load_lanes<L>(dividends, word, lane), top_bit)), half);
      const auto b = hn::Add(
          hn::PromoteTo(L::Tag<double>(), hn::Xor(load_lanes<L>(divisors, word, lane), top_bit)), half);
      const auto quotient = hn::Floor(hn::Div(a, b));
      const auto answer = hn::IfThenZeroElse(hn::Eq(b, L::splat(0.0)),
                                             kGivesRemainder ? hn::Sub(a, hn::Mul(quotient, b)) : quotient);
      store_lanes(hn::Xor(hn::DemoteTo(L::Tag<std::int32_t>(), hn::Sub(answer, half)), top_bit), results,
                  word, lane);
    }
  }
  return true;
}

struct FindVectorForm {
  template <class F, class T, class... Others>
  Primitive operator()(F /*function*/, Operands<T, Others...> /*operands*/) const {
    if constexpr (may_have_lanes<F, ResultOf<F, T, Others...>, T>()) {
      return OnLanes<F, std::index_sequence_for<T, Others...>, T, T, Others...>::primitive();
    } else {
      return nullptr;
    }
  }
};

// A divisor that is the same in every lane becomes a multiplication.
template <class T, Op kOp>
bool divide_words(const Step& step, Batch& batch) {
  using L = Lanes<4>;
  const T divisor = Values<T>(*step.operands[1])[0];
  if (step.operands[1]->lane_filter != 0 || divisor < 2) {
    if constexpr (std::is_signed_v<T>)
      return OnLanes<Function<kOp>, std::index_sequence<0, 1>, T, T, T>::run(step, batch);
    else
      return divide_unsigned<kOp == Op::remainder>(step, batch);
  }
  const detail::HWY_NAMESPACE::Reciprocal reciprocal(static_cast<std::uint32_t>(divisor));
  const Values<T> dividends(*step.operands[0]);
  const Results<T> results(*step.result);
  for (const std::uint32_t word : SetBits(step.guard->words)) {
    for (std::size_t lane = 0; lane < kWordRows; lane += L::kCount) {
      const auto a = load_lanes<L>(dividends, word, lane);
      auto quotient = a;
      if constexpr (std::is_signed_v<T>) {
        const auto sign = hn::BroadcastSignBit(a);
        const auto size = L::divide_by(hn::BitCast(L::Widest(), hn::Abs(a)), reciprocal);
        quotient = hn::Sub(hn::Xor(hn::BitCast(L::Tag<T>(), size), sign), sign);
      } else {
        quotient = L::divide_by(a, reciprocal);
      }
      store_lanes(kOp == Op::divide ? quotient : hn::Sub(a, hn::Mul(quotient, L::splat(divisor))), results,
                  word, lane);
    }
  }
  return true;
}

Primitive find_function(Op op, Kind from, Kind to) {
  if (from == Kind::uint32 && op == Op::divide) return divide_words<std::uint32_t, Op::divide>;
  if (from == Kind::uint32 && op == Op::remainder) return divide_words<std::uint32_t, Op::remainder>;
  if (from == Kind::int32 && op == Op::divide) return divide_words<std::int32_t, Op::divide>;
  if (from == Kind::int32 && op == Op::remainder) return divide_words<std::int32_t, Op::remainder>;
  return with_function<Primitive>(op, from, to, FindVectorForm());
}

template <class T>
bool select_lanes(const Step& step, Batch& /*batch*/) {
  using L = Lanes<sizeof(T)>;
  const std::uint64_t* condition = step.operands[0]->mask();
  const Values<T> then(*step.operands[1]);
  const Values<T> otherwise(*step.operands[2]);
  const Results<T> results(*step.result);
  for (const std::uint32_t word : SetBits(step.guard->words)) {
    const std::uint64_t bits = condition[word];
    HWY_UNROLL(4)
    for (std::size_t lane = 0; lane < kWordRows; lane += L::kCount) {
      store_lanes(hn::IfThenElse(mask_from(typename L::Widest(), bits >> lane),
                                 load_lanes<L>(then, word, lane), load_lanes<L>(otherwise, word, lane)),
                  results, word, lane);
    }
  }
  return true;
}

bool give_keys(const Step& step, Batch& batch) {
  using L = Lanes<4>;
  const Results<std::uint32_t> results(*step.result);
  if (batch.keys != nullptr) {
    step.result->data = reinterpret_cast<std::byte*>(const_cast<std::uint32_t*>(batch.keys));
    return true;
  }
  const auto first = hn::Add(hn::Iota(L::Widest(), 0), L::splat(batch.first));
  for (const std::uint32_t word : SetBits(step.guard->words)) {
    for (std::uint32_t lane = 0; lane < kWordRows; lane += L::kCount)
      store_lanes(hn::Add(first, L::splat(word * kWordRows + lane)), results, word, lane);
  }
  return true;
}

// Cells.

template <class T, std::uint32_t kStride = sizeof(T), std::uint32_t kOffset = 0>
struct Moving {
  using L = Lanes<sizeof(LaneOf<T>)>;
  using Cell = detail::Cell<T, 0, kOffset, kStride>;

  static void load(const Step& step, std::byte* cells) {
    const Results<T> results(*step.result);
    for (const std::uint32_t word : SetBits(step.guard->words)) {
      for (std::size_t lane = 0; lane < kWordRows; lane += L::kCount)
        store_lanes(L::template get<Cell>({cells, word * kWordRows + lane, 0}), results, word, lane);
    }
  }

  static void store(const Step& step, std::byte* cells) {
    const Values<LaneOf<T>> values(*step.operands[0]);
    const std::uint64_t* guard = step.guard->mask();
    for (const std::uint32_t word : SetBits(step.guard->words)) {
      const std::size_t first = std::size_t{word} * kWordRows;
      L::each(0, guard[word], [&](std::size_t lane, auto live) HWY_ATTR {
        L::template set<Cell>({cells, first + lane, 0}, load_lanes<L>(values, word, lane), live);
      });
    }
  }
};

template <bool kStores, class M>
constexpr Mover kMover = kStores ? M::store : M::load;

// A field of a struct of two to four words, such as a position.
template <bool kStores, std::uint32_t kStride, std::uint32_t kOffset = 0>
Mover field_mover(std::uint32_t offset) {
  if constexpr (kOffset == kStride) {
    return nullptr;
  } else {
    return offset == kOffset ? kMover<kStores, Moving<std::uint32_t, kStride, kOffset>>
                             : field_mover<kStores, kStride, kOffset + 4>(offset);
  }
}

template <bool kStores>
Mover find_mover(Kind kind, std::uint32_t stride, std::uint32_t offset) {
  const std::uint32_t size = loop::size_of(kind);
  if (size == 4 && stride == 8) return field_mover<kStores, 8>(offset);
  if (size == 4 && stride == 12) return field_mover<kStores, 12>(offset);
  if (size == 4 && stride == 16) return field_mover<kStores, 16>(offset);
  if (stride != size) return nullptr;
  switch (size) {
    case 1:
      return kind == Kind::int8 ? kMover<kStores, Moving<std::int8_t>>
                                : kMover<kStores, Moving<std::uint8_t>>;
    case 2:
      return kind == Kind::int16 ? kMover<kStores, Moving<std::int16_t>>
                                 : kMover<kStores, Moving<std::uint16_t>>;
    case 4: return kMover<kStores, Moving<std::uint32_t>>;
    case 8: return kMover<kStores, Moving<std::uint64_t>>;
    default: return nullptr;
  }
}

// Masks.

enum class Logic : std::uint8_t { both, either, first_only };

// It reads and writes whole vectors of words.
template <Logic kLogic>
std::uint64_t combine(const std::uint64_t* first, const std::uint64_t* second, std::uint64_t* result,
                      std::uint32_t words) {
  const Lanes<8>::Widest tag;
  std::uint64_t empty = 0;
  for (std::size_t word = 0; word < words; word += Lanes<8>::kCount) {
    const auto a = hn::LoadU(tag, first + word);
    const auto b = hn::LoadU(tag, second + word);
    const auto bits = kLogic == Logic::both     ? hn::And(a, b)
                      : kLogic == Logic::either ? hn::Or(a, b)
                                                : hn::AndNot(b, a);
    hn::StoreU(bits, tag, result + word);
    empty |= bits_from(tag, hn::Eq(bits, hn::Zero(tag))) << word;
  }
  return ~empty & low_bits(words);
}

template <Logic kLogic>
bool combine_masks(const Step& step, Batch& batch) {
  step.result->words =
      combine<kLogic>(step.operands[0]->mask(), step.operands[1]->mask(), step.result->mask(), batch.words);
  return true;
}

std::uint32_t count_lanes(const Vector& mask) {
  std::size_t count = 0;
  for (const std::uint32_t word : SetBits(mask.words)) count += hwy::PopCount(mask.mask()[word]);
  return static_cast<std::uint32_t>(count);
}

// For each byte, the positions of its bits.
constexpr auto kBitsOfByte = [] {
  std::array<std::array<std::uint32_t, 8>, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::size_t count = 0;
    for (std::uint32_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte][count++] = bit;
    }
  }
  return table;
}();

// Which lanes are set is seldom predictable, so this has no branch on them. Only the widest vectors have an
// instruction that compresses, and Highway's stand-in for the others is several times as slow as a table.
std::uint32_t list_lanes(const Vector& mask, std::uint32_t* lanes) {
  using L = Lanes<4>;
  const L::Widest tag;
  const std::uint64_t* bitmap = mask.mask();
  std::size_t count = 0;
  for (const std::uint32_t word : SetBits(mask.words)) {
    const std::uint64_t bits = bitmap[word];
    for (std::uint32_t lane = 0; lane < kWordRows; lane += L::kCount) {
      const std::uint64_t some = bits >> lane & low_bits(L::kCount);
      const auto places = L::kCount > 8 ? hn::Compress(hn::Iota(tag, 0), mask_from(tag, some))
                                        : hn::LoadU(tag, kBitsOfByte[some].data());
      hn::StoreU(hn::Add(places, L::splat(word * kWordRows + lane)), tag, lanes + count);
      count += hwy::PopCount(some);
    }
  }
  return static_cast<std::uint32_t>(count);
}

template <class T>
std::uint64_t sum_lanes(const Vector& vector, const Vector& mask) {
  using L = Lanes<sizeof(T)>;
  const typename L::Widest tag;
  const Values<T> values(vector);
  auto sum = hn::Zero(tag);
  for (const std::uint32_t word : SetBits(mask.words)) {
    const std::uint64_t bits = mask.mask()[word];
    for (std::size_t lane = 0; lane < kWordRows; lane += L::kCount)
      sum = hn::Add(sum, hn::IfThenElseZero(mask_from(tag, bits >> lane), load_lanes<L>(values, word, lane)));
  }
  return hn::GetLane(hn::SumOfLanes(tag, sum));
}

constexpr Kernels kKernels = {.function = find_function,
                              .loader = find_mover<false>,
                              .storer = find_mover<true>,
                              .select_narrow = select_lanes<std::uint32_t>,
                              .select_wide = select_lanes<std::uint64_t>,
                              .both = combine_masks<Logic::both>,
                              .either = combine_masks<Logic::either>,
                              .first_only = combine_masks<Logic::first_only>,
                              .keys = give_keys,
                              .intersect = combine<Logic::both>,
                              .count = count_lanes,
                              .list = list_lanes,
                              .sum_narrow = sum_lanes<std::uint32_t>,
                              .sum_wide = sum_lanes<std::uint64_t>};

const Kernels* target_kernels() { return &kKernels; }
#else
const Kernels* target_kernels() { return nullptr; }
#endif

}  // namespace
}  // namespace tidepool::interpret::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidepool::interpret {

HWY_EXPORT(target_kernels);

const Kernels* best_kernels() { return HWY_DYNAMIC_DISPATCH(target_kernels)(); }

}  // namespace tidepool::interpret
#endif
