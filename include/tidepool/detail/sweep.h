// A grid's rows as arrays in cell order, so that counting and summing over a box is a few vector steps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tidepool/detail/grid.h"
#include "tidepool/detail/run.h"
#include "tidepool/detail/sharing.h"
#include "tidepool/detail/table.h"
#include "tidepool/detail/workspace.h"

namespace tidepool::detail {

class SavedTable;

/// Lasts for one run of a system that changes neither the grid nor the cells that are carried. It stays
/// closed where getting ready would cost more than the searches can win back, or memory is short.
class Sweep {
 public:
  struct Needs {
    std::uint32_t grid = 0;
    /// The cells to copy, besides those that the grid has.
    std::size_t carried = 0;
    bool including_disabled = false;
  };

  Sweep(const Run& run, const Table& table, Needs needs, std::size_t searches, RowList& scratch);
  Sweep(const Run& run, const SavedTable& table, Needs needs, std::size_t searches, RowList& scratch);

  explicit operator bool() const { return grid_ != nullptr; }

  /// Fills the array at `position` with a Cell of each row, widened to four bytes.
  template <class Cell, class View>
  void carry(std::size_t position, const View& rows) const {
    using Lane = std::conditional_t<sizeof(typename Cell::Value) < 4, std::int32_t, typename Cell::Value>;
    if (grid_ == nullptr) return;
    const std::uint32_t* ids = grid_->by_cell.ids.data();
    Lane* lanes = carried<Lane>(position);
    for (std::size_t i = 0, size = grid_->by_cell.size; i < size; ++i) lanes[i] = Cell::get(rows.at(ids[i]));
  }

  const GridContents& grid() const { return *grid_; }
  /// The entries that a run takes where its driver goes in cell order. Slices that share out the ids also
  /// share out these.
  Slice share_of(Slice ids) const;

  /// Fetches Cells of the row that is a little after this entry.
  template <class... Cells, class View>
  TIDEPOOL_FORCE_INLINE void look_ahead(const View& rows, std::size_t entry) const {
    constexpr std::size_t kAhead = 6;
    if (entry + kAhead >= grid_->by_cell.size) return;
    [[maybe_unused]] const RowRef row = rows.at(grid_->by_cell.ids[entry + kAhead]);
    (prefetch(row.cell(Cells::kOffset, Cells::kStride)), ...);
  }
  /// Negative for a row that is not to be seen.
  const std::int32_t* ids() const { return reinterpret_cast<const std::int32_t*>(ids_); }
  const float* axis(std::size_t position) const { return grid_->by_cell.axes[position].data(); }
  template <class Lane>
  Lane* carried(std::size_t position) const {
    return reinterpret_cast<Lane*>(carried_ + position * array_bytes_);
  }

 private:
  /// `hiding` is the table, if it has disabled rows that are not to be seen.
  void open(const Run& run, Grid& grid, std::size_t rows, const Table* hiding, std::size_t copied,
            std::size_t searches, RowList& scratch);

  const GridContents* grid_ = nullptr;
  const std::uint32_t* ids_ = nullptr;
  std::byte* carried_ = nullptr;
  std::size_t array_bytes_ = 0;
};

}  // namespace tidepool::detail
