// Searches, changes and bulk-builds the trees of an index.
#include "storage/table/resident_index.h"

#include <algorithm>
#include <array>

namespace tidepool::detail {
namespace {

// A parent's is above its children's. Being unrelated to the keys, it keeps the depth logarithmic.
std::uint64_t priority(std::uint32_t slot) { return scramble(std::uint64_t{slot} + 1); }

// A stable radix sort by `rank`, which passes over the digits that all entries share.
template <class Entry>
void sort_by_rank(Buffer<Entry>& entries, Buffer<Entry>& spare) {
  constexpr int kDigitBits = 11;
  constexpr std::uint64_t kDigitMask = (1 << kDigitBits) - 1;
  std::uint64_t varying = 0;
  for (const Entry& entry : entries) varying |= entry.rank ^ entries[0].rank;
  while (varying != 0) {
    const int shift = std::countr_zero(varying);
    varying &= ~(kDigitMask << shift);
    std::array<std::uint32_t, kDigitMask + 1> starts{};
    for (const Entry& entry : entries) ++starts[entry.rank >> shift & kDigitMask];
    std::uint32_t total = 0;
    for (std::uint32_t& start : starts) total += std::exchange(start, total);
    for (const Entry& entry : entries) spare[starts[entry.rank >> shift & kDigitMask]++] = entry;
    entries.swap(spare);
  }
}

}  // namespace

struct ResidentIndex::SortEntry {
  /// The bucket, or in a sorted index the first column's ordinal.
  std::uint64_t rank;
  std::uint32_t slot;
};

ResidentIndex::ResidentIndex(Memory& memory, const TableShape& shape, const IndexInfo& info,
                             const SavedView& rows)
    : memory_(memory),
      shape_(shape),
      info_(info),
      rows_(rows),
      nodes_(memory),
      covered_(memory),
      chains_{Buffer<std::uint32_t>(memory), Buffer<std::uint32_t>(memory)},
      roots_(memory) {}

bool ResidentIndex::has_plain_key(TypeKind kind) const {
  const CellFormat& first = shape_.cells[info_.columns[0]];
  return first.kind == kind && first.presence == CellFormat::kNeverNull && info_.columns.size() == 1;
}

std::int32_t ResidentIndex::small_key(std::uint32_t slot) const {
  return has_plain_key(TypeKind::int32) ? load<std::int32_t>(shape_.cell(rows_.at(slot), info_.columns[0]))
                                        : 0;
}

int ResidentIndex::compare_keys(std::uint32_t a, std::uint32_t b, std::size_t columns) const {
  for (std::size_t i = 0; i < columns; ++i) {
    const ColumnIndex column = info_.columns[i];
    const CellFormat& format = shape_.cells[column];
    if (format.kind == TypeKind::int32 && format.presence == CellFormat::kNeverNull) {
      const auto first = load<std::int32_t>(shape_.cell(rows_.at(a), column));
      const auto second = load<std::int32_t>(shape_.cell(rows_.at(b), column));
      if (first != second) return first < second ? -1 : 1;
    } else if (const int order = compare(key(a, i), key(b, i))) {
      return order;
    }
  }
  return 0;
}

int ResidentIndex::compare_to(std::uint32_t slot, std::span<const KeyPart> equal,
                              const KeyPart* bound) const {
  const auto compare_column = [&](std::size_t i, const KeyPart& part) {
    return compare(key(slot, i), shape_.cells[info_.columns[i]].key(part));
  };
  for (std::size_t i = 0; i < equal.size(); ++i) {
    if (const int order = compare_column(i, equal[i])) return order;
  }
  return bound != nullptr ? compare_column(equal.size(), *bound) : 0;
}

bool ResidentIndex::precedes(std::uint32_t a, std::uint32_t b) const {
  const int order = compare_keys(a, b, info_.columns.size());
  return order != 0 ? order < 0 : shape_.id(rows_.at(a)) < shape_.id(rows_.at(b));
}

template <class KeyAt>
std::size_t ResidentIndex::bucket_of(std::size_t buckets, KeyAt key_at) const {
  if (buckets == 1) return 0;
  std::uint64_t hash = 0;
  const std::size_t hashed = info_.columns.size() - (info_.kind == IndexKind::bucketed ? 1 : 0);
  for (std::size_t i = 0; i < hashed; ++i) hash = scramble(hash + key_at(i).hash());
  return static_cast<std::size_t>(hash) & (buckets - 1);
}

std::uint32_t& ResidentIndex::root_of(std::uint32_t slot) const {
  return roots_[bucket_of(roots_.size(), [&](std::size_t i) { return key(slot, i); })];
}

// `reached` is false for some first slots in the given direction, and true for the rest.
template <class Reached>
std::uint32_t ResidentIndex::first_where(std::uint32_t root, bool descending, Reached reached) const {
  std::uint32_t found = kNoSlot;
  for (std::uint32_t at = root; at != kNoSlot;) {
    const bool is_reached = reached(at);
    if (is_reached) found = at;
    at = nodes_[at].children[is_reached == descending];
  }
  return found;
}

template <class AboveLower, class BelowUpper>
ResidentIndex::Ends ResidentIndex::ends_of(std::uint32_t root, const KeyRange& range, AboveLower above_lower,
                                           BelowUpper below_upper) const {
  if (range.equal.empty() && (range.descending ? range.lower : range.upper).value == nullptr)
    return {range.descending ? first_where(root, true, below_upper) : first_where(root, false, above_lower)};
  const std::uint32_t lowest = first_where(root, false, above_lower);
  if (lowest == kNoSlot || !below_upper(lowest)) return {};
  const std::uint32_t highest =
      info_.kind == IndexKind::unique ? lowest : first_where(root, true, below_upper);
  return range.descending ? Ends{highest, lowest} : Ends{lowest, highest};
}

// For the most common key, one integer that is never null. Gives nothing unless the range is in integers too.
template <class KeyAt>
std::optional<ResidentIndex::Ends> ResidentIndex::find_integers(std::uint32_t root, const KeyRange& range,
                                                                KeyAt key_at) const {
  const KeyRange::Bound lower = range.equal.empty() ? range.lower : KeyRange::Bound{range.equal.data()};
  const KeyRange::Bound upper = range.equal.empty() ? range.upper : lower;
  const auto* low = lower.value != nullptr ? lower.value->as_signed() : nullptr;
  const auto* high = upper.value != nullptr ? upper.value->as_signed() : nullptr;
  if ((lower.value != nullptr && low == nullptr) || (upper.value != nullptr && high == nullptr))
    return std::nullopt;
  const bool skips_low = low != nullptr && !lower.inclusive;
  const bool skips_high = high != nullptr && !upper.inclusive;
  if ((skips_low && *low == INT64_MAX) || (skips_high && *high == INT64_MIN)) return Ends();
  const std::int64_t least = low != nullptr ? *low + (skips_low ? 1 : 0) : INT64_MIN;
  const std::int64_t greatest = high != nullptr ? *high - (skips_high ? 1 : 0) : INT64_MAX;
  return ends_of(
      root, range, [&](std::uint32_t slot) { return key_at(slot) >= least; },
      [&](std::uint32_t slot) { return key_at(slot) <= greatest; });
}

ResidentIndex::Ends ResidentIndex::find(const KeyRange& range) const {
  const std::uint32_t root = roots_[bucket_of(
      roots_.size(), [&](std::size_t i) { return shape_.cells[info_.columns[i]].key(range.equal[i]); })];
  std::optional<Ends> ends;
  if (has_plain_key(TypeKind::int32)) {
    ends = find_integers(root, range, [this](std::uint32_t slot) { return nodes_[slot].small_key; });
  } else if (has_plain_key(TypeKind::int64)) {
    ends = find_integers(root, range, [keys = rows_.columns[info_.columns[0]]](std::size_t slot) {
      return load<std::int64_t>(keys + slot * sizeof(std::int64_t));
    });
  }
  if (ends) return *ends;
  const auto is_within = [&](const KeyRange::Bound& bound, int inward, std::uint32_t slot) {
    const int order = compare_to(slot, range.equal, bound.value);
    return order != 0 ? (order > 0) == (inward > 0) : bound.inclusive || bound.value == nullptr;
  };
  return ends_of(
      root, range, [&](std::uint32_t slot) { return is_within(range.lower, 1, slot); },
      [&](std::uint32_t slot) { return is_within(range.upper, -1, slot); });
}

std::uint32_t ResidentIndex::find_end(std::span<const Key> keys, bool last) const {
  std::uint32_t found = kNoSlot;
  for (std::uint32_t at = roots_[bucket_of(roots_.size(), [&](std::size_t i) { return keys[i]; })];
       at != kNoSlot;) {
    int order = 0;
    for (std::size_t i = 0; order == 0 && i < keys.size(); ++i) order = compare(key(at, i), keys[i]);
    if (order == 0) found = at;
    at = nodes_[at].children[order == 0 ? last : order < 0];
  }
  return found;
}

std::uint32_t ResidentIndex::next_group(std::uint32_t slot, std::uint32_t last, std::size_t columns,
                                        bool descending) const {
  if (last != kNoSlot && compare_keys(slot, last, columns) == 0) return kNoSlot;
  return first_where(root_of(slot), descending, [&](std::uint32_t at) {
    const int order = compare_keys(at, slot, columns);
    return descending ? order < 0 : order > 0;
  });
}

std::uint32_t ResidentIndex::find_repeated_key() const {
  const auto has_null = [&](std::uint32_t slot) {
    for (std::size_t i = 0; i < info_.columns.size(); ++i) {
      if (!key(slot, i).present) return true;
    }
    return false;
  };
  for (const std::uint32_t root : roots_) {
    std::uint32_t slot = first_where(root, false, [](std::uint32_t) { return true; });
    while (slot != kNoSlot) {
      const std::uint32_t following = chain(false)[slot];
      if (following != kNoSlot && same_key(slot, following) && !has_null(slot)) return slot;
      slot = following;
    }
  }
  return kNoSlot;
}

void ResidentIndex::join(std::uint32_t earlier, std::uint32_t later) {
  if (earlier != kNoSlot) chains_[1][earlier] = later;
  if (later != kNoSlot) chains_[0][later] = earlier;
}

// The place that points at a linked slot.
std::uint32_t& ResidentIndex::link_to(std::uint32_t slot, std::uint32_t& root) {
  if (nodes_[slot].parent == kNoSlot) return root;
  Node& parent = nodes_[nodes_[slot].parent];
  return parent.children[parent.children[1] == slot];
}

void ResidentIndex::rotate_up(std::uint32_t slot, std::uint32_t& root) {
  const std::uint32_t parent = nodes_[slot].parent;
  const bool side = nodes_[parent].children[1] == slot;
  link_to(parent, root) = slot;
  const std::uint32_t inner = std::exchange(nodes_[slot].children[!side], parent);
  nodes_[parent].children[side] = inner;
  if (inner != kNoSlot) nodes_[inner].parent = parent;
  nodes_[slot].parent = std::exchange(nodes_[parent].parent, slot);
}

void ResidentIndex::link(std::uint32_t slot) {
  if (!covers(slot)) return;
  std::uint32_t& root = root_of(slot);
  Node& node = nodes_[slot] = {.small_key = small_key(slot)};
  std::uint32_t* place = &root;
  std::array<std::uint32_t, 2> neighbours = {kNoSlot, kNoSlot};
  while (*place != kNoSlot) {
    const bool goes_later = precedes(*place, slot);
    neighbours[goes_later ? 0 : 1] = node.parent = *place;
    place = &nodes_[*place].children[goes_later];
  }
  join(neighbours[0], slot);
  join(slot, neighbours[1]);
  *place = slot;
  while (node.parent != kNoSlot && priority(node.parent) < priority(slot)) rotate_up(slot, root);
}

void ResidentIndex::unlink(std::uint32_t slot) {
  if (!covers(slot)) return;
  std::uint32_t& root = root_of(slot);
  join(chains_[0][slot], chains_[1][slot]);
  const auto& children = nodes_[slot].children;
  while (children[0] != kNoSlot && children[1] != kNoSlot)
    rotate_up(children[priority(children[1]) > priority(children[0])], root);
  const std::uint32_t heir = children[children[0] == kNoSlot];
  link_to(slot, root) = heir;
  if (heir != kNoSlot) nodes_[heir].parent = nodes_[slot].parent;
}

// Links a slot that comes after all in its tree, of which `last` is the last.
void ResidentIndex::append(std::uint32_t slot, std::uint32_t last, std::uint32_t& root) {
  join(last, slot);
  join(slot, kNoSlot);
  std::uint32_t below = kNoSlot;
  while (last != kNoSlot && priority(last) < priority(slot)) below = std::exchange(last, nodes_[last].parent);
  nodes_[slot] = {.children = {below, kNoSlot}, .parent = last, .small_key = small_key(slot)};
  if (below != kNoSlot) nodes_[below].parent = slot;
  (last != kNoSlot ? nodes_[last].children[1] : root) = slot;
}

// Entries of one rank are in id order. Sorts those whose keys may differ.
void ResidentIndex::order_ties(std::span<SortEntry> entries) const {
  const CellFormat& first = shape_.cells[info_.columns[0]];
  const bool rank_is_key = is_sorted(info_) && info_.columns.size() == 1 && !is_bytes(first.kind) &&
                           first.presence == CellFormat::kNeverNull;
  if (rank_is_key) return;
  const auto in_order = [&](const SortEntry& a, const SortEntry& b) { return precedes(a.slot, b.slot); };
  for (auto begin = entries.begin(); begin != entries.end();) {
    const auto end =
        std::find_if(begin, entries.end(), [&](const SortEntry& entry) { return entry.rank != begin->rank; });
    if (!std::is_sorted(begin, end, in_order)) std::sort(begin, end, in_order);
    begin = end;
  }
}

bool ResidentIndex::rebuild(std::span<const std::uint32_t> slots) {
  const bool sorted = is_sorted(info_);
  const std::size_t buckets = sorted ? 1 : std::bit_ceil(slots.size() + slots.size() / 2 + 8);
  Buffer<std::uint32_t> roots(memory_);
  Buffer<SortEntry> entries(memory_);
  Buffer<SortEntry> spare(memory_);
  if (!roots.resize(buckets, kNoSlot) || !entries.reserve(slots.size()) || !spare.reserve(slots.size()))
    return false;
  for (const std::uint32_t slot : slots) {
    if (!covers(slot)) continue;
    const auto key_at = [&](std::size_t i) { return key(slot, i); };
    entries.push_reserved({sorted ? key_at(0).ordinal : bucket_of(buckets, key_at), slot});
  }
  spare.truncate(entries.size());
  sort_by_rank(entries, spare);
  order_ties(entries);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    std::uint32_t& root = roots[sorted ? 0 : static_cast<std::size_t>(entries[i].rank)];
    append(entries[i].slot, root != kNoSlot ? entries[i - 1].slot : kNoSlot, root);
  }
  roots_.swap(roots);
  return true;
}

}  // namespace tidepool::detail
