// Decides whether a sweep pays, and gets its arrays ready.
#include "tidepool/detail/sweep.h"

#include <algorithm>
#include <cstring>

#include "tidepool/detail/program.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::detail {

Sweep::Sweep(const Run& run, const Table& table, Needs needs, std::size_t searches, RowList& scratch) {
  const std::size_t rows = table.size_including_disabled();
  const bool hides_rows = !needs.including_disabled && table.size() != rows;
  open(run, table.grid(needs.grid), rows, hides_rows ? &table : nullptr, needs.carried, searches, scratch);
}

Sweep::Sweep(const Run& run, const SavedTable& table, Needs needs, std::size_t searches, RowList& scratch) {
  open(run, table.grid(needs.grid), table.size(), nullptr, needs.carried, searches, scratch);
}

void Sweep::open(const Run& run, Grid& grid, std::size_t rows, const Table* hiding, std::size_t copied,
                 std::size_t searches, RowList& scratch) {
  // One search on vectors saves about as much as it costs to get this many rows ready.
  constexpr std::size_t kRowsForEachSearch = 32;
  const std::size_t arrays = copied + (hiding != nullptr ? 1 : 0);
  const bool is_slice = run.slice.begin != 0 || run.slice.end != Slice::kEnd;
  const bool may_prepare = !is_slice && searches * kRowsForEachSearch >= rows;
  if (searches == 0 || (arrays != 0 && !may_prepare)) return;
  // A worker finds the grid settled, so only the owner ever changes it.
  if (!(may_prepare ? grid.settle() : grid.refresh() && grid.is_settled())) return;

  const GridEntries& entries = grid.contents().by_cell;
  ids_ = entries.ids.data();
  array_bytes_ = (rows + GridEntries::kPadding) * sizeof(std::uint32_t);
  scratch.reset(arrays * array_bytes_);
  if (arrays != 0 && (carried_ = scratch.append()) == nullptr) return;
  for (std::size_t array = 0; array < arrays; ++array)
    std::memset(carried<std::uint32_t>(array) + rows, 0, GridEntries::kPadding * sizeof(std::uint32_t));
  if (hiding != nullptr) {
    auto* const shown = carried<std::uint32_t>(copied);
    for (std::size_t i = 0; i < rows; ++i)
      shown[i] =
          test_bit(hiding->chunk(chunk_of(ids_[i])).visible, ids_[i]) ? ids_[i] : GridEntries::kOutdated;
    ids_ = shown;
  }
  grid_ = &grid.contents();
}

Slice Sweep::share_of(Slice ids) const {
  const std::uint32_t* const all = grid_->by_id.ids.data();
  const auto rank = [&](std::uint32_t id) {
    return static_cast<std::uint32_t>(std::lower_bound(all, all + grid_->by_id.size, id) - all);
  };
  return {rank(ids.begin), rank(ids.end)};
}

}  // namespace tidepool::detail
