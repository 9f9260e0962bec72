// How each part of the store gives back the memory that it does not use. None of it can fail: a part that
// cannot be moved to a smaller block stays as it is.
#include <algorithm>

#include "storage/ephemeral/guards.h"
#include "storage/ephemeral/undo_log.h"
#include "storage/table/btree.h"
#include "tidepool/detail/ephemeral_store.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {
namespace {

bool is_clear(const std::uint64_t (&bitmap)[kChunkWords]) {
  return std::ranges::all_of(bitmap, [](std::uint64_t word) { return word == 0; });
}

template <class Visit>
void each_present_id(const Table& table, Visit visit) {
  for (const Chunk* chunk : table.chunks())
    each_index(chunk->present, chunk->used, [&](std::uint32_t index) { visit(chunk->first_id() + index); });
}

}  // namespace

void SceneMap::trim() {
  Buffer<Page> pages(memory_);
  auto words = make_owned<BTree>(memory_, BTree::Ordinals::any);
  const auto is_used = [](const Page& page) { return !is_clear(page.placed); };
  if (!pages.reserve(static_cast<std::size_t>(std::ranges::count_if(pages_, is_used))) ||
      !words->reserve(word_count_))
    return;
  for (std::uint32_t& place : places_) {
    const bool stays = place != 0 && is_used(pages_[place - 1]);
    if (stays) pages.push_reserved(pages_[place - 1]);
    place = stays ? static_cast<std::uint32_t>(pages.size()) : 0;
  }
  pages_.swap(pages);
  while (!places_.empty() && places_.back() == 0) places_.pop_back();
  places_.trim();
  for (BTree::Position entry = words_->after(words_->seek(0)); entry;
       entry = words_->after({entry.leaf, entry.index + 1}))
    words->insert(words->end(), words_->ordinal(entry), words_->row(entry));
  if (words->bytes() < words_->bytes()) words_ = std::move(words);
}

void Domain::trim() {
  // Only a restore leaves a chunk like this.
  const auto is_blank = [](const EntityChunk* entities) {
    return entities != nullptr && entities->used == 0 && entities->owner[0] == 0;
  };
  std::ranges::replace_if(chunks_, is_blank, nullptr);
  pool_.trim([&](std::size_t position) {
    return is_blank(reinterpret_cast<const EntityChunk*>(pool_.blocks()[position]));
  });
  while (!chunks_.empty() && chunks_.back() == nullptr) chunks_.pop_back();
  chunks_.trim();
  blocks_.trim();
  scenes_.trim();
}

void Table::trim() {
  const auto is_empty = [](const Chunk* chunk) { return is_clear(chunk->present); };
  for (const Chunk* chunk : chunks_) {
    if (is_empty(chunk)) directory_[chunk->number] = {};
  }
  chunks_.truncate(
      static_cast<std::size_t>(std::remove_if(chunks_.begin(), chunks_.end(), is_empty) - chunks_.begin()));
  chunk_pool_.trim([&](std::size_t position) {
    return is_empty(reinterpret_cast<const Chunk*>(chunk_pool_.blocks()[position]));
  });
  directory_.truncate(chunks_.empty() ? 0 : chunks_.back()->number + 1);
  directory_.trim();
  chunks_.trim();
  if (info_.layout == Layout::packed) trim_pages();
  reserved_rows_ = 0;
  scratch_pool_ = {};
}

// The pages that stay get new numbers, so slots change, but no row moves.
void Table::trim_pages() {
  std::vector<bool> is_used(pages_.size());
  each_present_id(*this,
                  [&](std::uint32_t id) { is_used[own_chunk(id).slots()[index_of(id)] / kPageRows] = true; });
  std::vector<std::uint32_t> first_slots(pages_.size());
  for (std::size_t page = 1; page < pages_.size(); ++page)
    first_slots[page] = first_slots[page - 1] + (is_used[page - 1] ? kPageRows : 0);
  const auto renumbered = [&](std::uint32_t slot) {
    return first_slots[slot / kPageRows] + slot % kPageRows;
  };
  for (const Chunk* chunk : chunks_) {
    for (const std::uint32_t word : SetBits(chunk->used)) {
      // A loop may read through the slot of a row that is gone, so that must still lead to a page.
      for (std::uint32_t index = word * kWordRows; index < (word + 1) * kWordRows; ++index)
        chunk->slots()[index] = test_bit(chunk->present, index) ? renumbered(chunk->slots()[index]) : 0;
    }
  }
  std::size_t free = 0;
  for (const std::uint32_t slot : free_slots_) {
    if (is_used[slot / kPageRows]) free_slots_[free++] = renumbered(slot);
  }
  free_slots_.truncate(free);
  pages_.trim([&](std::size_t page) { return !is_used[page]; });
  free_slots_.trim(pages_.size() * kPageRows);
}

void Guards::trim() {
  // The next search builds a grid again.
  grids_.clear();
  for (const GridInfo& grid : table_.info().grids)
    grids_.emplace_back(memory_, static_cast<const GridRows&>(*this), grid);
  const std::size_t rows = table_.size_including_disabled();
  subtree_.clear();
  subtree_.trim(rows);
  spliced_key_.trim();
  Buffer<std::uint32_t> ids(memory_);
  if (indexes_.empty() || !ids.reserve(rows)) return;
  for (std::uint32_t position = 0; position < indexes_.size(); ++position) {
    ids.clear();
    each_present_id(table_, [&](std::uint32_t id) {
      if (is_in_index(position, id)) ids.push_reserved(id);
    });
    std::unique_ptr<Index> fresh = make_index(position);
    // A store may bring any row into a partial index, and must find room there.
    const auto has_room = [&](std::uint32_t id) { return fresh->make_room(id, rows); };
    bool is_built = fresh->link_all(ids);
    if (filters_[position] != nullptr)
      each_present_id(table_, [&](std::uint32_t id) { is_built &= has_room(id); });
    if (is_built && fresh->bytes() < indexes_[position]->bytes()) indexes_[position] = std::move(fresh);
  }
}

void EventLog::trim(std::size_t spare) {
  outgrown_.clear();
  records_.trim((count_ + spare) * stride_);
}

void UndoLog::trim() {
  expired_promises_.clear();
  expired_promises_.trim();
  steps_.trim();
  values_.trim();
}

// What needs no memory goes first, which makes room for the rest under a tight limit.
void EphemeralStore::trim() {
  commands_.trim();
  undo_.trim();
  undo_log_->trim();
  copied_row_.trim();
  std::vector<std::size_t> removable(slots_.size());
  for (const Slot& slot : slots_) {
    if (slot.table == nullptr) continue;
    slot.table->trim();
    if (const std::optional<TableIndex> removals = slot.table->info().removals)
      removable[*removals] = slot.table->size_including_disabled();
  }
  for (const Owned<Domain>& domain : domains_) domain->trim();
  for (TableIndex index = 0; index < slots_.size(); ++index) {
    const Slot& slot = slots_[index];
    if (slot.events != nullptr) slot.events->trim(removable[index]);
    if (slot.table != nullptr && slot.table->guards() != nullptr) slot.table->guards()->trim();
  }
  compact_text();
  std::size_t cascading_rows = 0;
  for (const Table* table : cascading_tables_) cascading_rows += table->size_including_disabled();
  losses_.trim(cascading_rows);
}

}  // namespace tidepool::detail
