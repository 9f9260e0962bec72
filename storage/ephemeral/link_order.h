// The order in which to give many rows their parents.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tidepool/detail/table.h"

namespace tidepool::detail {

/// A row that is a root so far, and the id of the row that is to be its parent.
struct ParentLink {
  std::uint32_t child = 0;
  std::uint32_t parent = 0;
};

/// The positions of the links, each after those of its ancestors. Linking a row changes the depth of all that
/// hangs from it, and in this order that happens to each row once. Bad links and cycles are left for
/// Table::store to refuse.
std::vector<std::size_t> ancestors_first(const Table& table, std::span<const ParentLink> links);

}  // namespace tidepool::detail
