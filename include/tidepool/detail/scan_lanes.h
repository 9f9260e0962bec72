// What scans add to lanes.h: totals that are kept in lanes, lookups, and the rows of persistent tables. Its
// guard toggles too.
#if defined(TIDEPOOL_DETAIL_SCAN_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DETAIL_SCAN_LANES_H
#undef TIDEPOOL_DETAIL_SCAN_LANES_H
#else
#define TIDEPOOL_DETAIL_SCAN_LANES_H
#endif

#include <hwy/cache_control.h>

#include "tidepool/detail/compaction.h"
#include "tidepool/detail/id_windows.h"
#include "tidepool/detail/mixed_lanes.h"
#include "tidepool/detail/slot_scan.h"
#include "tidepool/detail/small_lanes.h"

#if TIDEPOOL_HAS_LANES
HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {

/// The lanes whose int32 or int64 is in the set.
template <class L, class V>
HWY_INLINE typename L::Mask members(const IntegerSet& set, V values) {
  using Signed = hn::TFromV<V>;
  using Word = std::make_unsigned_t<Signed>;
  constexpr Word kBits = 8 * sizeof(Word);
  if (HWY_UNLIKELY(set.has_far_members() || set.bitmap().empty()))
    return L::not_equal(
        L::template by_lane<std::int32_t>([&set](Signed value) { return set.has_member(value); }, values),
        L::splat(0));
  const hn::RebindToUnsigned<hn::DFromV<V>> tag;
  const auto places = hn::BitCast(tag, values);
  const auto is_near = hn::Lt(places, hn::Set(tag, static_cast<Word>(set.bitmap().size() * kWordRows)));
  const auto indexes = hn::ShiftRight<std::countr_zero(kBits)>(hn::IfThenElseZero(is_near, places));
  const auto words = hn::GatherIndex(tag, reinterpret_cast<const Word*>(set.bitmap().data()),
                                     hn::BitCast(hn::DFromV<V>(), indexes));
  const auto bits = hn::And(hn::Shr(words, hn::And(places, hn::Set(tag, kBits - 1))), hn::Set(tag, 1));
  return L::not_equal(hn::IfThenElseZero(is_near, bits), hn::Zero(tag));
}

/// The lanes of `live` for which `find(lane, key)` holds.
template <class L, class V, class Find>
HWY_INLINE typename L::Mask find_each(V keys, typename L::Mask live, const Find& find) {
  std::array<hn::TFromV<V>, L::kCount> ids;
  hn::StoreU(keys, hn::DFromV<V>(), ids.data());
  std::uint64_t found = 0;
  for (const std::uint32_t lane : SetBits(L::bits(live)))
    found |= std::uint64_t{find(lane, ids[lane])} << lane;
  return L::mask(found);
}

/// The row in a vector's first lane, of a table that has an array for each column.
struct ColumnLanes {
  std::byte* const* columns;
  std::size_t slot;

  HWY_INLINE LaneRow column(ColumnIndex index) const { return {columns[index], slot, 0}; }
  HWY_INLINE LaneRow in(std::byte* array) const { return {array, slot, 0}; }
  /// For the ids of an external table.
  HWY_INLINE operator LaneRow() const { return {nullptr, slot, static_cast<std::uint32_t>(slot + 1)}; }
};

inline constexpr std::size_t kReadAheadRows = 32;

/// Asks early for these cells of a table, since the processor cannot guess where a Backwards loop's next
/// chunk is.
template <class... Cells>
class ReadAhead {
 public:
  ReadAhead(const TableView<Layout::aligned>& view, std::uint32_t number)
      : own_(view.chunk(number).block()), next_(own_) {
    if (number != 0 && view.chunk(number - 1).used != 0) next_ = view.chunk(number - 1).block();
    for (std::size_t word = 0; word < kChunkWords; word += kBlockAlignment / sizeof(std::uint64_t))
      hwy::Prefetch(&reinterpret_cast<const Chunk*>(next_)->visible[word]);
  }

  HWY_INLINE void fetch([[maybe_unused]] std::size_t index, [[maybe_unused]] bool is_in_next) const {
    (fetch_cells<Cells>((is_in_next ? next_ : own_) + Cells::kOffset + index * Cells::kStride), ...);
  }

 private:
  template <class Cell>
  static HWY_INLINE void fetch_cells(const std::byte* first) {
    for (std::size_t offset = 0; offset < kReadAheadRows * Cell::kStride;
         offset += std::max<std::size_t>(kBlockAlignment, Cell::kStride))
      hwy::Prefetch(first + offset);
  }

  const std::byte* own_;
  const std::byte* next_;
};

template <class L>
struct Totals {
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

  /// Whether a chunk has all of its rows, where `rows(word)` gives those of each word.
  template <class Rows>
  static HWY_INLINE bool is_full(const Rows& rows) {
    std::uint64_t all = ~std::uint64_t{0};
    for (std::size_t word = 0; word < kChunkWords; ++word) all &= rows(word);
    return all == ~std::uint64_t{0};
  }
  /// Calls `body(index, live)` for each vector of a full chunk, while it reads ahead into the chunk before
  /// it.
  template <class Body, class... Tables>
  static HWY_INLINE void each(const Body& body, const Tables&... ahead) {
    constexpr std::size_t kLead = 256;
    const auto run = [&](std::size_t first, std::size_t later, bool is_in_next) HWY_ATTR {
      (ahead.fetch(later, is_in_next), ...);
      for (std::size_t lane = 0; lane < kReadAheadRows; lane += L::kCount) body(first + lane, AllLanes());
    };
    for (std::size_t first = 0; first < kChunkRows - kLead; first += kReadAheadRows)
      run(first, first + kLead, false);
    for (std::size_t later = 0; later < kLead; later += kReadAheadRows)
      run(kChunkRows - kLead + later, later, true);
  }

  /// Combines `total` with each lane.
  template <class T, class V>
  static HWY_INLINE T fold(T total, V lanes, T (*combine)(T, T)) {
    std::array<hn::TFromV<V>, hn::MaxLanes(hn::DFromV<V>())> values;
    hn::StoreU(lanes, hn::DFromV<V>(), values.data());
    for (const auto value : values) total = combine(total, static_cast<T>(value));
    return total;
  }
  template <class T>
  static HWY_INLINE T fold(T total, Halves<T> lanes, T (*combine)(T, T)) {
    return fold(fold(total, lanes.low, combine), lanes.high, combine);
  }
};

}  // namespace tidepool::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif  // TIDEPOOL_HAS_LANES

#endif  // TIDEPOOL_DETAIL_SCAN_LANES_H
