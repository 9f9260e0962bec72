// Groups systems greedily, first into passes and then into stages.
#include "src/runtime/scheduler/passes.h"

#include <algorithm>

#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

template <class Test>
bool any_pair(const Neighbour& first, const Neighbour& second, Test test) {
  return std::any_of(first.info->access.begin(), first.info->access.end(), [&](const Access& a) {
    return std::any_of(second.info->access.begin(), second.info->access.end(),
                       [&](const Access& b) { return a.table == b.table && test(a, b); });
  });
}

// A vector store to one column of a `@@group` rewrites the others.
bool share_memory(const TableInfo& table, ColumnIndex a, ColumnIndex b) {
  return a == b || std::any_of(table.groups.begin(), table.groups.end(), [&](const auto& group) {
           return std::count(group.begin(), group.end(), a) + std::count(group.begin(), group.end(), b) == 2;
         });
}

bool touch_one_cell(const TableInfo& table, const Access& a, const Access& b) {
  if (table.kind == TableKind::event) return table.lifetime == EventLifetime::frame && a.mode != b.mode;
  const bool writes = a.mode == AccessMode::write || b.mode == AccessMode::write;
  return writes && a.column && b.column && share_memory(table, *a.column, *b.column);
}

bool may_overlap(const Catalog& catalog, const Neighbour& first, const Neighbour& second) {
  // Once a fault has ended the frame, no later system may have run.
  if (first.sharing->can_fault) return false;
  if (first.sharing->threads == Sharing::Threads::owner || second.sharing->threads == Sharing::Threads::owner)
    return false;
  if (std::ranges::find_first_of(first.sharing->stirred, second.sharing->stirred) !=
      first.sharing->stirred.end())
    return false;
  return !any_pair(first, second, [&](const Access& a, const Access& b) {
    return touch_one_cell(catalog.tables[a.table], a, b);
  });
}

// Fusion pays by finding a column still in the cache, so the systems must have one in common. What one adds
// to a singleton or sends is not complete until the pass ends.
bool may_fuse(const Catalog& catalog, std::span<const Neighbour> pass, const Neighbour& next) {
  if (!pass.front().sharing->may_fuse || !next.sharing->may_fuse) return false;
  const auto with_any = [&](const auto& test) {
    return std::ranges::any_of(pass, [&](const Neighbour& member) { return any_pair(member, next, test); });
  };
  return with_any([&](const Access& a, const Access& b) {
           return catalog.tables[a.table].kind == TableKind::ephemeral && a.column && a.column == b.column;
         }) &&
         !with_any([&](const Access& a, const Access& b) {
           const TableInfo& table = catalog.tables[a.table];
           return table.kind != TableKind::ephemeral && touch_one_cell(table, a, b);
         });
}

template <class Test>
std::string names_where(std::span<const Neighbour> order, Test test) {
  std::string names;
  for (std::size_t other = 0; other < order.size(); ++other) {
    if (test(other)) names += concat(names.empty() ? "" : ", ", order[other].info->name);
  }
  return names;
}

}  // namespace

std::vector<Placement> place_systems(const Catalog& catalog, std::span<const Neighbour> order, bool fuse) {
  std::vector<Placement> places(order.size());
  std::size_t stage = 0;
  for (std::size_t pass = 0, end = 0; pass < order.size(); pass = end) {
    for (end = pass + 1; fuse && end < order.size() && end - pass < kMostTogether; ++end) {
      if (!may_fuse(catalog, order.subspan(pass, end - pass), order[end])) break;
    }
    bool joins = end - stage <= kMostTogether;
    for (std::size_t member = pass; member < end; ++member) {
      places[member].pass_end = end;
      for (std::size_t earlier = stage; joins && earlier < pass; ++earlier)
        joins = may_overlap(catalog, order[earlier], order[member]);
    }
    if (!joins) stage = pass;
    for (std::size_t member = stage; member < end; ++member) places[member].stage_end = end;
  }
  return places;
}

std::string describe_fusion(std::span<const Neighbour> order, std::span<const Placement> places,
                            std::size_t position) {
  const std::string others = names_where(order, [&](std::size_t other) {
    return other != position && places[other].pass_end == places[position].pass_end;
  });
  if (!others.empty()) return "fused with " + others;
  const Sharing& sharing = *order[position].sharing;
  return "not fused: " +
         (sharing.may_fuse ? "no fusable neighbour shares a column with it" : sharing.unfused);
}

std::string describe_overlap(std::span<const Neighbour> order, std::span<const Placement> places,
                             std::size_t position) {
  const std::string others = names_where(order, [&](std::size_t other) {
    return places[other].stage_end == places[position].stage_end &&
           places[other].pass_end != places[position].pass_end;
  });
  return others.empty() ? "" : "may overlap " + others;
}

}  // namespace tidepool::detail
