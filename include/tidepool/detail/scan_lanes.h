// What scans add to lanes.h: totals that are kept in lanes, and the rows of persistent tables. Its guard
// toggles too.
#if defined(TIDEPOOL_DETAIL_SCAN_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DETAIL_SCAN_LANES_H
#undef TIDEPOOL_DETAIL_SCAN_LANES_H
#else
#define TIDEPOOL_DETAIL_SCAN_LANES_H
#endif

#include "tidepool/detail/lanes.h"
#include "tidepool/detail/saved_words.h"

#if TIDEPOOL_HAS_LANES
HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {

/// Whether the word is full and its rows lie side by side, as they do until rows are erased.
HWY_INLINE bool is_run(SlotWord word) {
  if (word.size() != kWordRows) return false;
  const hn::CappedTag<std::uint32_t, 16> tag;
  auto expected = hn::Add(hn::Iota(tag, 0), hn::Set(tag, word[0]));
  auto differing = hn::Zero(tag);
  HWY_UNROLL(4)
  for (std::size_t index = 0; index < kWordRows; index += hn::Lanes(tag)) {
    differing = hn::Or(differing, hn::Xor(hn::LoadU(tag, &word[index]), expected));
    expected = hn::Add(expected, hn::Set(tag, static_cast<std::uint32_t>(hn::Lanes(tag))));
  }
  return hn::AllTrue(tag, hn::Eq(differing, hn::Zero(tag)));
}

/// The persistent row in a vector's first lane.
struct SavedLanes {
  std::byte* const* columns;
  std::size_t slot;

  HWY_INLINE LaneRow column(ColumnIndex index) const { return {columns[index], slot, 0}; }
};

template <std::size_t kBytes>
struct Totals {
  using L = Lanes<kBytes>;
  using Widest = typename L::Widest;
  /// Rows counted in each lane. No table has enough to overflow one.
  using Tally = hn::Vec<Widest>;

  static HWY_INLINE Tally no_rows() { return hn::Zero(Widest()); }
  static HWY_INLINE Tally count(Tally tally, typename L::Mask live) {
    return hn::Sub(tally, hn::VecFromMask(Widest(), live));
  }
  static HWY_INLINE Tally count(Tally tally, AllLanes /*all*/) {
    return hn::Add(tally, hn::Set(Widest(), 1));
  }

  /// Combines `total` with each lane.
  template <class T, class V>
  static HWY_INLINE T fold(T total, V lanes, T (*combine)(T, T)) {
    std::array<hn::TFromV<V>, L::kCount> values;
    hn::StoreU(lanes, hn::DFromV<V>(), values.data());
    for (const auto value : values) total = combine(total, static_cast<T>(value));
    return total;
  }
};

}  // namespace tidepool::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif  // TIDEPOOL_HAS_LANES

#endif  // TIDEPOOL_DETAIL_SCAN_LANES_H
