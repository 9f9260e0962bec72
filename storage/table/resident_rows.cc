// Manages a resident table's slots, and the list of them in id order.
#include "storage/table/resident_rows.h"

#include <algorithm>
#include <cassert>

namespace tidepool::detail {

namespace {

void swap_cells(std::byte* a, std::byte* b, std::size_t size) {
  std::size_t done = 0;
  for (; done + sizeof(std::uint32_t) <= size; done += sizeof(std::uint32_t)) {
    const auto word = load<std::uint32_t>(a + done);
    store(a + done, load<std::uint32_t>(b + done));
    store(b + done, word);
  }
  std::swap_ranges(a + done, a + size, b + done);
}

}  // namespace

ResidentRows::ResidentRows(Memory& memory, const TableShape& shape, SavedView& view)
    : shape_(shape),
      view_(view),
      column_starts_(shape.cells.size()),
      text_(memory),
      ids_(memory, view),
      states_(memory),
      free_slots_(memory),
      order_(memory),
      misplaced_(memory) {
  view_.columns = column_starts_.data();
  for (std::size_t i = 0; i < shape.cells.size(); ++i) columns_.emplace_back(memory);
  for (const IndexInfo& index : shape.info.indexes) indexes_.emplace_back(memory, shape, index, view);
  moved_indexes_.reserve(indexes_.size());
}

ResidentRows::~ResidentRows() {
  for (std::uint32_t slot = 0; slot < states_.size() && text_.has_long_texts(); ++slot) {
    if (states_[slot].linked) discard(slot);
  }
}

bool ResidentRows::reserve(std::size_t slots) {
  if (slots >= kNoSlot) return false;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const std::size_t size = shape_.cells[column].size;
    columns_[column].truncate(states_.size() * size);
    if (size != 0 && slots > SIZE_MAX / size) return false;
    if (!columns_[column].reserve(std::max<std::size_t>(slots * size, 1))) return false;
    column_starts_[column] = columns_[column].data();
  }
  for (ResidentIndex& index : indexes_) {
    if (!index.reserve(slots)) return false;
  }
  if (!states_.reserve(slots) || !free_slots_.reserve(slots) || !order_.reserve(slots) ||
      !misplaced_.reserve(slots)) {
    return false;
  }
  capacity_ = slots;
  return true;
}

std::uint32_t ResidentRows::take_slot() {
  constexpr std::size_t kFewestSlots = 16;
  if (!free_slots_.empty()) return free_slots_.pop_back();
  if (states_.size() == capacity_ && !reserve(std::max(kFewestSlots, 2 * capacity_))) return kNoSlot;
  states_.push_reserved({});
  return static_cast<std::uint32_t>(states_.size() - 1);
}

// After a failure, the cells that were not copied are empty.
bool ResidentRows::copy_text(RowRef row) {
  bool copied = true;
  for (const ColumnIndex column : shape_.text_columns) {
    const std::string_view text = shape_.text(row, column);
    const char* bytes = copied && !text.empty() ? text_.copy(text) : nullptr;
    copied = copied && (bytes != nullptr || text.empty());
    store(shape_.cell(row, column), bytes != nullptr ? TextCell{text.size(), bytes} : TextCell());
  }
  return copied;
}

std::uint32_t ResidentRows::stage(const std::byte* record, const std::vector<bool>& covered) {
  const std::int64_t id = shape_.id(record);
  const std::uint32_t slot = take_slot();
  if (slot == kNoSlot) return kNoSlot;
  const RowRef row = view_.at(slot);
  for (ColumnIndex column = 0; column < columns_.size(); ++column)
    copy_cell(shape_.cell(row, column), shape_.cell(record, column), shape_.cells[column].size);
  for (std::size_t i = 0; i < indexes_.size(); ++i) indexes_[i].covers(slot) = covered[i];
  if (copy_text(row) && ids_.reserve(id, capacity_)) return slot;
  discard(slot);
  return kNoSlot;
}

void ResidentRows::discard(std::uint32_t slot) {
  for (const ColumnIndex column : shape_.text_columns) text_.release(shape_.text(view_.at(slot), column));
  free_slots_.push_reserved(slot);
}

void ResidentRows::list(std::uint32_t slot) {
  assert(!states_[slot].linked);
  const std::int64_t id = id_at(slot);
  ids_.add(id, slot);
  ++linked_count_;
  SlotState& state = states_[slot];
  const bool in_place = !state.listed && (order_.empty() || id > highest_listed_);
  if (in_place && slot == straight_ && slot == order_.size()) ++straight_;
  if (!state.listed) order_.push_reserved(slot);
  state = {.linked = true, .listed = true, .misplaced = !in_place};
  if (in_place) highest_listed_ = id;
  is_ordered_ = is_ordered_ && in_place;
}

void ResidentRows::link(std::uint32_t slot) {
  list(slot);
  for (ResidentIndex& index : indexes_) {
    // Without the memory for more buckets, the index is only slower.
    if (!index.is_crowded(linked_count_) || !index.rebuild(slots())) index.link(slot);
  }
}

void ResidentRows::unlink(std::uint32_t slot) {
  assert(states_[slot].linked);
  for (ResidentIndex& index : indexes_) index.unlink(slot);
  ids_.remove(id_at(slot));
  --linked_count_;
  states_[slot].linked = false;
  is_ordered_ = false;
}

void ResidentRows::exchange(std::uint32_t slot, std::uint32_t staged) {
  assert(states_[slot].linked && !states_[staged].linked && id_at(slot) == id_at(staged));
  moved_indexes_.clear();
  for (ResidentIndex& index : indexes_) {
    if (index.covers(slot) == index.covers(staged) && index.same_key(slot, staged)) continue;
    index.unlink(slot);
    std::swap(index.covers(slot), index.covers(staged));
    moved_indexes_.push_back(&index);
  }
  for (ColumnIndex column = 0; column < columns_.size(); ++column) {
    if (column != shape_.id_column)
      swap_cells(shape_.cell(view_.at(slot), column), shape_.cell(view_.at(staged), column),
                 shape_.cells[column].size);
  }
  for (ResidentIndex* index : moved_indexes_) index->link(slot);
}

bool ResidentRows::build_indexes() {
  return std::all_of(indexes_.begin(), indexes_.end(),
                     [&](ResidentIndex& index) { return index.rebuild(slots()); });
}

// Drops the erased rows, then sorts the misplaced ones and merges them in from the back.
void ResidentRows::restore_order() {
  std::size_t kept = 0;
  misplaced_.clear();
  for (const std::uint32_t slot : order_) {
    const SlotState state = states_[slot];
    states_[slot] = {.linked = state.linked, .listed = state.linked};
    if (state.linked && state.misplaced) misplaced_.push_reserved(slot);
    if (state.linked && !state.misplaced) order_[kept++] = slot;
  }
  const auto precedes = [&](std::uint32_t a, std::uint32_t b) { return id_at(a) < id_at(b); };
  std::sort(misplaced_.begin(), misplaced_.end(), precedes);
  order_.truncate(linked_count_);
  for (std::size_t end = linked_count_; !misplaced_.empty();) {
    const bool takes_kept = kept != 0 && precedes(misplaced_.back(), order_[kept - 1]);
    order_[--end] = takes_kept ? order_[--kept] : misplaced_.pop_back();
  }
  for (straight_ = 0; straight_ < order_.size() && order_[straight_] == straight_;) ++straight_;
  if (!order_.empty()) highest_listed_ = id_at(order_.back());
  is_ordered_ = true;
}

std::size_t ResidentRows::bytes() const {
  std::size_t total = text_.bytes() + ids_.bytes() + states_.bytes() + free_slots_.bytes() + order_.bytes() +
                      misplaced_.bytes();
  for (const Buffer<std::byte>& column : columns_) total += column.bytes();
  for (const ResidentIndex& index : indexes_) total += index.bytes();
  return total;
}

}  // namespace tidepool::detail
