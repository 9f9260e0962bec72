// The vector steps of a sweep. As with lanes.h, generated code includes this once for each target.
#if defined(TIDEPOOL_DETAIL_SWEEP_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DETAIL_SWEEP_LANES_H
#undef TIDEPOOL_DETAIL_SWEEP_LANES_H
#else
#define TIDEPOOL_DETAIL_SWEEP_LANES_H
#endif

#include "tidepool/detail/box_runs.h"
#include "tidepool/detail/lanes.h"
#include "tidepool/detail/sweep.h"

#if TIDEPOOL_HAS_LANES
HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {

using SweepLanes = Lanes<4>;

template <class Lane>
HWY_INLINE SweepLanes::Vector<Lane> swept(const Lane* cells, std::size_t entry) {
  return hn::LoadU(SweepLanes::Tag<Lane>(), cells + entry);
}

/// Calls `body(entry, live)` for vectors that cover each row in the box once, and others. Returns how many
/// entries they held.
template <std::size_t kAxes, class Body>
HWY_INLINE std::size_t sweep_box(const Sweep& sweep, const Box& box, const Body& body) {
  using L = SweepLanes;
  // Most runs fit one step of this many entries, so that the end of the loop is seldom mispredicted.
  constexpr std::size_t kStep = 16;
  std::size_t entries = 0;
  BoxRuns<kAxes> runs(sweep.grid(), box);
  for (EntryRun run; runs.next(run);) {
    std::size_t begin = run.begin;
    const std::size_t end = run.end;
    entries += end - begin;
    const auto limit = L::splat(static_cast<std::int32_t>(end));
    auto positions = hn::Add(hn::Iota(L::Tag<std::int32_t>(), 0), L::splat(static_cast<std::int32_t>(begin)));
    do {
      HWY_UNROLL(4)
      for (std::size_t lane = 0; lane < kStep; lane += L::kCount) {
        body(begin + lane,
             hn::And(L::less(positions, limit), L::less(L::splat(-1), swept(sweep.ids(), begin + lane))));
        positions = hn::Add(positions, L::splat(static_cast<std::int32_t>(L::kCount)));
      }
      begin += kStep;
    } while (begin < end);
  }
  return entries;
}

class SweptCount {
 public:
  HWY_INLINE SweptCount() : negated_(SweepLanes::splat(0)) {}
  HWY_INLINE void add(SweepLanes::Mask live) {
    negated_ = hn::Add(negated_, hn::VecFromMask(Ints(), hn::RebindMask(Ints(), live)));
  }
  HWY_INLINE std::int64_t total() const { return -hn::GetLane(hn::SumOfLanes(Ints(), negated_)); }

 private:
  using Ints = SweepLanes::Tag<std::int32_t>;
  hn::Vec<Ints> negated_;
};

/// Adds floats or 32-bit integers as doubles, in no order. A double has 29 bits more than a float, so unless
/// the terms differ vastly in size no addition rounds, and every order gives the same bits.
template <class Lane>
class SweptSum {
 public:
  HWY_INLINE SweptSum()
      : sum_(hn::Zero(Doubles())), least_(SweepLanes::splat(~0U)), most_(hn::Zero(Words())) {}

  HWY_INLINE void add(SweepLanes::Vector<Lane> values, SweepLanes::Mask live) {
    const Terms terms;
    const hn::Half<Terms> half;
    values = hn::IfThenElseZero(hn::RebindMask(terms, live), values);
    sum_ = hn::Add(sum_, hn::Add(hn::PromoteTo(Doubles(), hn::LowerHalf(half, values)),
                                 hn::PromoteTo(Doubles(), hn::UpperHalf(half, values))));
    if constexpr (std::is_same_v<Lane, float>) {
      // Taking 1 away makes a zero the largest, since it has no digits to lose.
      const auto size = hn::BitCast(Words(), hn::Abs(values));
      least_ = hn::Min(least_, hn::Sub(size, SweepLanes::splat(1U)));
      most_ = hn::Max(most_, size);
    }
  }

  /// Whether nothing was rounded, given that there were at most this many terms.
  HWY_INLINE bool is_exact(std::size_t terms) const {
    constexpr int kFractionBits = 23;
    const int spare_bits = (std::is_same_v<Lane, float> ? 29 : 22) - static_cast<int>(std::bit_width(terms));
    if constexpr (!std::is_same_v<Lane, float>) return spare_bits >= 0;
    const SweepLanes::Tag<std::int32_t> ints;
    const auto lowest = hn::BitCast(ints, hn::ShiftRight<kFractionBits>(least_));
    const auto highest = hn::BitCast(ints, hn::ShiftRight<kFractionBits>(hn::MaxOfLanes(Words(), most_)));
    return hn::AllFalse(ints, hn::Gt(hn::Sub(highest, lowest), hn::Set(ints, spare_bits)));
  }

  HWY_INLINE double total() const { return hn::GetLane(hn::SumOfLanes(Doubles(), sum_)); }

 private:
  using Terms = SweepLanes::Tag<Lane>;
  using Words = SweepLanes::Tag<std::uint32_t>;
  using Doubles = hn::Repartition<double, Terms>;

  hn::Vec<Doubles> sum_;
  hn::Vec<Words> least_;
  hn::Vec<Words> most_;
};

}  // namespace tidepool::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif  // TIDEPOOL_HAS_LANES

#endif  // TIDEPOOL_DETAIL_SWEEP_LANES_H
