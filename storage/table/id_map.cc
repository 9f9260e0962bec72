// Grows the id array and keeps the hash table beside it, which probes linearly.
#include "storage/table/id_map.h"

#include <algorithm>
#include <cassert>

namespace tidepool::detail {

bool IdMap::make_room(std::int64_t id, std::size_t rows) {
  constexpr std::size_t kIdsPerRow = 8;
  constexpr std::size_t kAlwaysDirect = 1024;
  constexpr std::size_t kSmallestTable = 16;
  if (static_cast<std::uint64_t>(id) < rows * kIdsPerRow + kAlwaysDirect)
    return rebuild(std::bit_ceil(std::max(static_cast<std::size_t>(id), rows) + 1), hashed_.size());
  return 2 * (hashed_count_ + 1) <= hashed_.size() ||
         rebuild(direct_.size(), std::max(kSmallestTable, 2 * hashed_.size()));
}

bool IdMap::rebuild(std::size_t direct_size, std::size_t hashed_size) {
  Buffer<SavedView::HashedId> entries(memory_);
  if (!entries.resize(hashed_size) || !direct_.resize(direct_size, kNoSlot)) return false;
  entries.swap(hashed_);
  view_.direct = direct_.data();
  view_.direct_size = direct_.size();
  view_.hashed = hashed_.data();
  view_.hashed_mask = hashed_.size() - 1;
  hashed_count_ = 0;
  for (const SavedView::HashedId& entry : entries) {
    if (entry.slot != kNoSlot) add(entry.id, entry.slot);
  }
  return true;
}

void IdMap::add(std::int64_t id, std::uint32_t slot) {
  assert(!view_.find(id));
  if (is_direct(id)) {
    direct_[static_cast<std::size_t>(id)] = slot;
  } else {
    hashed_[view_.place_of(id)] = {id, slot};
    ++hashed_count_;
  }
}

void IdMap::remove(std::int64_t id) {
  assert(view_.find(id));
  if (is_direct(id)) {
    direct_[static_cast<std::size_t>(id)] = kNoSlot;
    return;
  }
  // Each later entry of the run moves into the gap, unless that would put it before its home.
  const std::size_t mask = view_.hashed_mask;
  std::size_t gap = view_.place_of(id);
  for (std::size_t at = (gap + 1) & mask; hashed_[at].slot != kNoSlot; at = (at + 1) & mask) {
    if (((at - view_.home_of(hashed_[at].id)) & mask) < ((at - gap) & mask)) continue;
    hashed_[gap] = hashed_[at];
    gap = at;
  }
  hashed_[gap] = {};
  --hashed_count_;
}

}  // namespace tidepool::detail
