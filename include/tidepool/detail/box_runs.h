// Where in a grid a box's cells are. As with lanes.h, this is included once for each target.
#if defined(TIDEPOOL_DETAIL_BOX_RUNS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEPOOL_DETAIL_BOX_RUNS_H
#undef TIDEPOOL_DETAIL_BOX_RUNS_H
#else
#define TIDEPOOL_DETAIL_BOX_RUNS_H
#endif

#include <hwy/highway.h>

#include "tidepool/detail/grid.h"

HWY_BEFORE_NAMESPACE();
namespace tidepool::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The cell of each coordinate, held within the bounds. NaN goes to the lowest.
template <class Tag>
HWY_INLINE auto cells_of(Tag /*floats*/, hn::Vec<Tag> scaled, hn::Vec<Tag> lowest, hn::Vec<Tag> highest) {
  const auto bounded = hn::Min(hn::IfThenElse(hn::Gt(scaled, lowest), scaled, lowest), highest);
  return hn::ConvertTo(hn::RebindToSigned<Tag>(), hn::Floor(bounded));
}

struct EntryRun {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

/// The runs of GridContents::by_cell that hold a box's cells: one for each line along the first axis.
template <std::size_t kAxes>
class BoxRuns {
 public:
  HWY_INLINE BoxRuns(const GridContents& grid, const Box& box)
      : shape_(grid.shape), starts_(grid.starts.data()) {
    // Testing one entry on vectors is about this many times cheaper than starting a run.
    constexpr std::size_t kEntriesInRun = 16;
    const hn::CappedTag<float, 4> floats;
    const hn::RebindToSigned<decltype(floats)> ints;
    std::array<std::int32_t, kBoxFloats> sides;
    for (std::size_t i = 0; i < 2 * kAxes; i += hn::MaxLanes(floats)) {
      // Loading the box as a vector would wait for the stores that have just filled it.
      auto bounds = hn::Set(floats, box[i]);
#if HWY_TARGET != HWY_SCALAR
      bounds =
          hn::InsertLane(hn::InsertLane(hn::InsertLane(bounds, 1, box[i + 1]), 2, box[i + 2]), 3, box[i + 3]);
#endif
      const auto scaled = hn::Mul(bounds, hn::LoadU(floats, &shape_.side_scales[i]));
      hn::StoreU(cells_of(floats, scaled, hn::LoadU(floats, &shape_.lowest_sides[i]),
                          hn::LoadU(floats, &shape_.highest_sides[i])),
                 ints, &sides[i]);
    }
    std::uint64_t span = 1;
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const std::int32_t further = sides[2 * axis + 1] - sides[2 * axis];
      if (further < 0) [[unlikely]] {
        is_worthwhile_ = true;
        return;
      }
      const std::uint32_t pitch = axis == 0 ? 1 : shape_.pitch[axis];
      if (span > pitch && further != 0) [[unlikely]]
        is_worthwhile_ = false;
      cells_[axis] = static_cast<std::uint32_t>(further) + 1;
      bucket_ += static_cast<std::uint32_t>(sides[2 * axis] - shape_.first[axis]) * pitch;
      span += static_cast<std::uint64_t>(further) * pitch;
    }
    const std::uint64_t lines = std::uint64_t{cells_[1]} * cells_[2];
    if (is_worthwhile_ && span - 1 <= shape_.mask && lines <= grid.by_cell.size / kEntriesInRun) [[likely]] {
      lines_left_ = static_cast<std::uint32_t>(lines);
    } else {
      is_worthwhile_ = false;
      rest_ = grid.by_cell.size;
    }
  }

  /// False if testing every entry is better, or if two of the cells might share a bucket. One run then covers
  /// them all.
  explicit operator bool() const { return is_worthwhile_; }

  HWY_INLINE bool next(EntryRun& run) {
    if (lines_left_ == 0) {
      run = {0, rest_};
      rest_ = 0;
      return run.end != 0;
    }
    --lines_left_;
    const std::uint32_t first = bucket_ & shape_.mask;
    std::uint32_t end = first + cells_[0];
    if (end - 1 > shape_.mask) [[unlikely]] {
      rest_ = starts_[end & shape_.mask];
      end = shape_.mask + 1;
    }
    run = {starts_[first], starts_[end]};
    bucket_ += shape_.pitch[1];
    if (kAxes == kMostAxes && lines_left_ % cells_[1] == 0)
      bucket_ += shape_.pitch[2] - cells_[1] * shape_.pitch[1];
    return true;
  }

 private:
  const GridShape& shape_;
  const std::uint32_t* starts_;
  std::array<std::uint32_t, kMostAxes> cells_ = {1, 1, 1};
  /// Where the next line starts.
  std::uint32_t bucket_ = 0;
  std::uint32_t lines_left_ = 0;
  /// The end of a last run from the first entry. At most one line wraps around the last bucket.
  std::uint32_t rest_ = 0;
  bool is_worthwhile_ = true;
};

}  // namespace tidepool::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // TIDEPOOL_DETAIL_BOX_RUNS_H
