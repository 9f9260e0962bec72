// Cells, buckets and box tests, a vector of entries at a time.
#include "storage/table/grid_kernels.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "storage/table/grid_kernels.cc"
#include "tidepool/detail/each_target.h"

// It must follow the header that includes this file again.
#include "tidepool/detail/box_runs.h"

HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
constexpr std::size_t kLanes = hn::MaxLanes(Floats());
static_assert(kLanes <= GridEntries::kPadding);

// Up to this many ids are sorted by counting the smaller ones, which takes no branch on their values.
constexpr std::size_t kMostRanked = 4 * kLanes;
// Testing one entry on vectors is about this many times cheaper than sorting an id.
constexpr std::size_t kEntriesInSorted = 128;

// Cells end here, so that the distance between two fits an integer.
constexpr float kFarthestCell = 1 << 29;

auto cells_at(const GridEntries& entries, const GridShape& shape, std::size_t axis, std::size_t position) {
  const Floats floats;
  const auto scaled =
      hn::Mul(hn::LoadU(floats, entries.axes[axis].data() + position), hn::Set(floats, shape.scale[axis]));
  return cells_of(floats, scaled, hn::Set(floats, -kFarthestCell), hn::Set(floats, kFarthestCell));
}

std::int32_t* as_signed(std::uint32_t* values) { return reinterpret_cast<std::int32_t*>(values); }

void cell_range(const GridEntries& entries, GridShape& shape) {
  const Ints ints;
  for (std::size_t axis = 0; axis < shape.dimensions; ++axis) {
    const auto some = hn::Set(ints, entries.size != 0 ? hn::GetLane(cells_at(entries, shape, axis, 0)) : 0);
    auto lowest = some;
    auto highest = some;
    for (std::size_t i = 0; i < entries.size; i += kLanes) {
      const auto cells = hn::IfThenElse(hn::FirstN(ints, std::min(kLanes, entries.size - i)),
                                        cells_at(entries, shape, axis, i), some);
      lowest = hn::Min(lowest, cells);
      highest = hn::Max(highest, cells);
    }
    shape.first[axis] = hn::GetLane(hn::MinOfLanes(ints, lowest));
    shape.last[axis] = hn::GetLane(hn::MaxOfLanes(ints, highest));
    for (const std::size_t side : {2 * axis, 2 * axis + 1}) {
      shape.side_scales[side] = shape.scale[axis];
      shape.lowest_sides[side] = static_cast<float>(shape.first[axis]);
      shape.highest_sides[side] = static_cast<float>(shape.last[axis]);
    }
  }
}

void bucket_entries(const GridEntries& entries, const GridShape& shape, std::uint32_t* buckets) {
  const hn::RebindToUnsigned<Floats> words;
  for (std::size_t i = 0; i < entries.size; i += kLanes) {
    auto bucket = hn::Zero(words);
    for (std::size_t axis = 0; axis < shape.dimensions; ++axis) {
      const auto cell = hn::Sub(cells_at(entries, shape, axis, i), hn::Set(Ints(), shape.first[axis]));
      bucket = hn::Add(bucket, hn::Mul(hn::BitCast(words, cell), hn::Set(words, shape.pitch[axis])));
    }
    hn::StoreU(hn::And(bucket, hn::Set(words, shape.mask)), words, buckets + i);
  }
}

template <std::size_t kAxes>
class Search {
 public:
  Search(const GridContents& grid, const Box& box, std::uint32_t* ids) : grid_(grid), box_(box), ids_(ids) {}

  HWY_INLINE std::size_t run(bool in_id_order) {
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      if (!(box_[2 * axis] <= box_[2 * axis + 1])) return 0;
    }
    if (!take_cells() || (in_id_order && !sort_taken())) {
      count_ = 0;
      take(grid_.by_id, 0, grid_.by_id.size);
    }
    if (grid_.loose.entries().size != 0) take_loose(in_id_order);
    return count_;
  }

 private:
  // NaN passes, since an axis with no bounds must keep it.
  HWY_INLINE void take(const GridEntries& entries, std::size_t begin, std::size_t end) {
    const Floats floats;
    const Ints ints;
    std::size_t i = begin;
    do {
      const auto ids = hn::LoadU(ints, as_signed(entries.ids.data()) + i);
      auto inside = hn::RebindMask(
          floats, hn::And(hn::FirstN(ints, std::min(kLanes, end - i)), hn::Gt(ids, hn::Set(ints, -1))));
      for (std::size_t axis = 0; axis < kAxes; ++axis) {
        const auto values = hn::LoadU(floats, entries.axes[axis].data() + i);
        inside = hn::AndNot(hn::Or(hn::Lt(values, hn::Set(floats, box_[2 * axis])),
                                   hn::Gt(values, hn::Set(floats, box_[2 * axis + 1]))),
                            inside);
      }
      keep(ids, inside, entries.ids.data() + i);
      i += kLanes;
    } while (i < end);
  }

  // Where there is no instruction for it, Highway's Compress copies a table on every call.
  HWY_INLINE void keep(hn::Vec<Ints> ids, hn::Mask<Floats> inside, const std::uint32_t* from) {
    if constexpr (kLanes >= 16) {
      count_ += hn::CompressStore(ids, hn::RebindMask(Ints(), inside), Ints(), as_signed(ids_) + count_);
    } else {
      HWY_ALIGN std::array<std::int32_t, kLanes> marks;
      hn::Store(hn::VecFromMask(Ints(), hn::RebindMask(Ints(), inside)), Ints(), marks.data());
      std::uint32_t* next = ids_ + count_;
      HWY_UNROLL(8)
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        *next = from[lane];
        next -= marks[lane];
      }
      count_ = next - ids_;
    }
  }

  // False if testing every entry is better.
  HWY_INLINE bool take_cells() {
    BoxRuns<kAxes> runs(grid_, box_);
    if (!runs) return false;
    for (EntryRun run; runs.next(run);) {
      take(grid_.by_cell, run.begin, run.end);
      if (count_ > kMostRanked + grid_.by_cell.size / 8) return false;
    }
    return true;
  }

  template <std::size_t kVectors>
  HWY_INLINE void sort_by_rank() {
    const Ints ints;
    hn::StoreU(hn::Set(ints, std::numeric_limits<std::int32_t>::max()), ints, as_signed(ids_) + count_);
    HWY_ALIGN std::array<std::int32_t, kVectors * kLanes> unsorted;
    for (std::size_t i = 0; i < kVectors * kLanes; i += kLanes)
      hn::Store(hn::LoadU(ints, as_signed(ids_) + std::min(i, count_)), ints, unsorted.data() + i);
    for (std::size_t position = 0; position < count_; ++position) {
      const auto id = hn::Set(ints, unsorted[position]);
      std::size_t rank = 0;
      for (std::size_t i = 0; i < kVectors * kLanes; i += kLanes)
        rank += hn::CountTrue(ints, hn::Lt(hn::Load(ints, unsorted.data() + i), id));
      as_signed(ids_)[rank] = unsorted[position];
    }
  }

  // False if testing every entry, in id order, is better.
  HWY_INLINE bool sort_taken() {
    if (count_ <= kLanes) {
      sort_by_rank<1>();
    } else if (count_ <= 2 * kLanes) {
      sort_by_rank<2>();
    } else if (count_ <= kMostRanked) {
      sort_by_rank<kMostRanked / kLanes>();
    } else if (count_ * kEntriesInSorted <= grid_.by_id.size) {
      std::sort(ids_, ids_ + count_);
    } else {
      return false;
    }
    return true;
  }

  // The loose rows are merged in from the back, out of a copy that is past where the merge writes.
  void take_loose(bool in_id_order) {
    std::size_t sorted = count_;
    if (const std::uint32_t* end = grid_.loose.search(box_, ids_ + count_)) {
      count_ = end - ids_;
    } else {
      take(grid_.loose.entries(), 0, grid_.loose.entries().size);
    }
    if (!in_id_order) return;
    std::sort(ids_ + sorted, ids_ + count_);
    std::size_t loose = count_ - sorted;
    const std::uint32_t* copy = std::copy_n(ids_ + sorted, loose, ids_ + count_) - loose;
    while (loose != 0) {
      const std::size_t place = sorted + loose - 1;
      ids_[place] = sorted != 0 && ids_[sorted - 1] > copy[loose - 1] ? ids_[--sorted] : copy[--loose];
    }
  }

  const GridContents& grid_;
  const Box box_;
  std::uint32_t* ids_;
  std::size_t count_ = 0;
};

std::size_t search(const GridContents& grid, const Box& box, bool in_id_order, std::uint32_t* ids) {
  return grid.shape.dimensions == 2 ? Search<2>(grid, box, ids).run(in_id_order)
                                    : Search<3>(grid, box, ids).run(in_id_order);
}

}  // namespace
}  // namespace tidepool::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidepool::detail {

HWY_EXPORT(cell_range);
HWY_EXPORT(bucket_entries);
HWY_EXPORT(search);

void find_cell_range(const GridEntries& entries, GridShape& shape) {
  HWY_DYNAMIC_DISPATCH(cell_range)(entries, shape);
}

void find_buckets(const GridEntries& entries, const GridShape& shape, std::uint32_t* buckets) {
  HWY_DYNAMIC_DISPATCH(bucket_entries)(entries, shape, buckets);
}

std::size_t search_grid(const GridContents& grid, const Box& box, bool in_id_order, std::uint32_t* ids) {
  return HWY_DYNAMIC_DISPATCH(search)(grid, box, in_id_order, ids);
}

}  // namespace tidepool::detail
#endif
