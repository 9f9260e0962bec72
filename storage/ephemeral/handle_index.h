// Finds the rows whose struct or array holds a handle, for `@on_delete`.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "storage/table/index.h"
#include "tidepool/detail/layout.h"

namespace tidepool::detail {

/// The handle at this place of a cell. One that is inside a null is `none`.
inline RawHandle handle_at(const std::byte* cell, const HandlePlace& place) {
  const auto is_null = [cell](std::uint32_t flag) { return cell[flag] == std::byte{0}; };
  return std::ranges::any_of(place.flags, is_null) ? RawHandle{} : load<RawHandle>(cell + place.offset);
}

/// An index on one column that has an entry for each of these places, unless it holds `none`. It is probed by
/// index_key(), and gives a row once for each place that matches. The arguments must outlive it.
std::unique_ptr<Index> make_handle_index(Memory& memory, const IndexInfo& info, const IndexedRows& rows,
                                         std::span<const HandlePlace> places);

}  // namespace tidepool::detail
