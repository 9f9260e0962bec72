// The loops of a grid index that run on vectors. They give the same answers on every vector unit.
#pragma once

#include <cstdint>

#include "tidepool/detail/grid.h"

namespace tidepool::detail {

/// Sets the shape's `first` and `last` to span the entries.
void find_cell_range(const GridEntries& entries, GridShape& shape);
/// Gives each entry's bucket. `buckets` is padded as the entries are.
void find_buckets(const GridEntries& entries, const GridShape& shape, std::uint32_t* buckets);
/// Writes the ids of the entries in the box, and returns how many. `ids` has room for all, and their padding.
std::size_t search_grid(const GridContents& grid, const Box& box, bool in_id_order, std::uint32_t* ids);

}  // namespace tidepool::detail
