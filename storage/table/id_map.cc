// Grows the id array and keeps the hash table beside it, which probes linearly.
#include "storage/table/id_map.h"

#include <algorithm>
#include <array>
#include <cassert>

namespace tidepool::detail {
namespace {

using HashedId = SavedView::HashedId;

constexpr std::size_t kIdStep = 1024;

std::span<HashedId> entries_of(const SavedView& table) {
  return {const_cast<HashedId*>(table.hashed), table.hashed != nullptr ? table.hashed_mask + 1 : 0};
}

void put_id(const SavedView& table, HashedId entry) { entries_of(table)[table.place_of(entry.id)] = entry; }

// Each later entry of the run moves into the gap, unless that would put it before its home.
template <class OnMoved>
void erase_id(const SavedView& table, std::int64_t id, const OnMoved& on_moved) {
  const std::span<HashedId> entries = entries_of(table);
  const std::size_t mask = table.hashed_mask;
  std::size_t gap = table.place_of(id);
  if (entries[gap].slot == kNoSlot) return;
  for (std::size_t at = (gap + 1) & mask; entries[at].slot != kNoSlot; at = (at + 1) & mask) {
    if (((at - table.home_of(entries[at].id)) & mask) < ((at - gap) & mask)) continue;
    on_moved(entries[gap] = entries[at]);
    gap = at;
  }
  entries[gap] = {};
}

}  // namespace

IdMap::IdMap(Memory& memory, SavedView& view)
    : memory_(memory), view_(view), direct_(memory, std::array{sizeof(std::uint32_t)}), retired_(memory) {}

IdMap::~IdMap() {
  for (const std::span<Entry> entries : {entries_of(view_), entries_of(next_)})
    memory_.release(entries.data(), entries.size_bytes());
}

std::size_t IdMap::bytes() const {
  return direct_.bytes() + entries_of(view_).size_bytes() + entries_of(next_).size_bytes() + retired_.bytes();
}

bool IdMap::reserve(std::size_t ids) {
  const bool has_room = direct_.reserve(ids + kIdStep);
  view_.direct = direct_.array<std::uint32_t>(0);
  return has_room;
}

bool IdMap::grow_for(std::int64_t id, std::size_t rows) {
  constexpr std::size_t kIdsPerRow = 8;
  constexpr std::size_t kMostSteps = 16;
  constexpr std::size_t kSmallTable = 1024;
  // An id that is far ahead waits in the hash table, while the array takes a step towards it.
  const bool belongs_in_array = static_cast<std::uint64_t>(id) < rows * kIdsPerRow + kIdStep;
  for (std::size_t step = 0;
       belongs_in_array && !is_direct(id) && step < (hashed_count_ == 0 ? kMostSteps : 1); ++step) {
    if (!extend_direct(kIdStep)) return false;
  }
  if (is_direct(id)) return true;

  const std::size_t places = entries_of(view_).size();
  if (2 * (hashed_count_ + 1) > places) {
    if (!start_rehash()) return false;
    rehash(SIZE_MAX);
    retired_.take({});
  } else if (!retired_.step() && places > kSmallTable && 16 * hashed_count_ > 7 * places && start_rehash()) {
    rehash(1);
  }
  return true;
}

bool IdMap::extend_direct(std::size_t count) {
  const std::size_t first = direct_.size();
  const bool has_room = direct_.extend(count);
  view_.direct = direct_.array<std::uint32_t>(0);
  if (!has_room) return false;
  std::fill_n(direct_.array<std::uint32_t>(0) + first, count, kNoSlot);
  for (auto id = static_cast<std::int64_t>(first); hashed_count_ != 0 && id < std::ssize(direct_); ++id) {
    const std::uint32_t slot = view_.slot_of(id);
    if (slot == kNoSlot) continue;
    remove_hashed(id);
    set_direct(id, slot);
  }
  view_.direct_size = direct_.size();
  return true;
}

bool IdMap::start_rehash() {
  constexpr std::size_t kSmallestTable = 16;
  if (next_.hashed != nullptr) return true;
  const std::size_t places = std::max(kSmallestTable, 2 * entries_of(view_).size());
  next_.hashed = static_cast<Entry*>(memory_.allocate(places * sizeof(Entry)));
  next_.hashed_mask = places - 1;
  return next_.hashed != nullptr;
}

// Steps of these sizes finish before a table that started at seven sixteenths is half full.
void IdMap::rehash(std::size_t steps) {
  constexpr std::size_t kEmptiedInStep = 256;
  constexpr std::size_t kMovedInStep = 32;
  const std::span<Entry> from = entries_of(view_);
  const std::span<Entry> to = entries_of(next_);
  for (; steps != 0 && emptied_ < to.size(); --steps) {
    const std::size_t count = std::min(kEmptiedInStep, to.size() - emptied_);
    std::uninitialized_fill_n(&to[std::exchange(emptied_, emptied_ + count)], count, Entry());
  }
  for (; steps != 0 && rehashed_ < from.size(); --steps) {
    for (const std::size_t end = std::min(from.size(), rehashed_ + kMovedInStep); rehashed_ < end;
         ++rehashed_) {
      if (from[rehashed_].slot != kNoSlot) put_id(next_, from[rehashed_]);
    }
  }
  if (emptied_ < to.size() || rehashed_ < from.size()) return;
  retired_.take(std::as_writable_bytes(from));
  view_.hashed = std::exchange(next_.hashed, nullptr);
  view_.hashed_mask = next_.hashed_mask;
  emptied_ = rehashed_ = 0;
}

void IdMap::set_direct(std::int64_t id, std::uint32_t slot) {
  direct_.array<std::uint32_t>(0)[id] = slot;
  direct_.note_written(static_cast<std::size_t>(id));
}

void IdMap::add(std::int64_t id, std::uint32_t slot) {
  assert(!view_.find(id));
  if (is_direct(id)) return set_direct(id, slot);
  put_id(view_, {id, slot});
  if (rehashed_ != 0) put_id(next_, {id, slot});
  ++hashed_count_;
}

void IdMap::remove(std::int64_t id) {
  assert(view_.find(id));
  is_direct(id) ? set_direct(id, kNoSlot) : remove_hashed(id);
}

// An entry may move back into the part that has been rehashed, so each that moves is copied now.
void IdMap::remove_hashed(std::int64_t id) {
  erase_id(view_, id, [&](const Entry& moved) {
    if (rehashed_ != 0) put_id(next_, moved);
  });
  if (rehashed_ != 0) erase_id(next_, id, [](const Entry& /*moved*/) {});
  --hashed_count_;
}

}  // namespace tidepool::detail
