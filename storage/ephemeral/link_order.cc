// Climbs from each link's row until it meets one that it has seen.
#include "storage/ephemeral/link_order.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "storage/ephemeral/guards.h"

namespace tidepool::detail {

std::vector<std::size_t> ancestors_first(const Table& table, std::span<const ParentLink> links) {
  std::unordered_map<std::uint32_t, std::size_t> positions(links.size());
  for (std::size_t position = 0; position < links.size(); ++position)
    positions[links[position].child] = position;
  std::unordered_set<std::uint32_t> seen(links.size());
  std::vector<std::size_t> order;
  for (const ParentLink& link : links) {
    const std::ptrdiff_t first = std::ssize(order);
    for (std::uint32_t id = link.child; table.contains(id) && seen.insert(id).second;) {
      const auto found = positions.find(id);
      if (found != positions.end()) order.push_back(found->second);
      id = found != positions.end() ? links[found->second].parent : table.guards()->parent_of(id).id;
    }
    std::reverse(order.begin() + first, order.end());
  }
  return order;
}

}  // namespace tidepool::detail
