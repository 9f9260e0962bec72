// Hands out a resident table's slots, and keeps its ids and indexes in step with them.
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

std::vector<std::size_t> array_sizes_of(const TableShape& shape) {
  std::vector<std::size_t> sizes;
  sizes.reserve(shape.cells.size() + 2);
  for (const CellFormat& cell : shape.cells) sizes.push_back(cell.size);
  sizes.insert(sizes.end(), {sizeof(std::uint32_t), (1 + shape.info.indexes.size()) * sizeof(bool)});
  return sizes;
}

}  // namespace

ResidentRows::ResidentRows(Memory& memory, const TableShape& shape, SavedView& view, Scanned scanned)
    : memory_(memory),
      shape_(shape),
      view_(view),
      arrays_(memory, array_sizes_of(shape)),
      text_(memory),
      ids_(memory, view) {
  view_.columns = arrays_.starts();
  const GridRows& rows = *this;
  if (scanned == Scanned::yes) order_.emplace(memory, rows, arrays_, links_array());
  for (const IndexInfo& index : shape.info.indexes)
    index_list_.push_back(indexes_.emplace_back(Index::make(memory, index, rows)).get());
  for (const GridInfo& grid : shape.info.grids)
    grid_list_.push_back(grids_.emplace_back(std::make_unique<Grid>(memory, rows, grid)).get());
  view_.indexes = index_list_.data();
  view_.grids = grid_list_.data();
  moved_indexes_.reserve(indexes_.size());
}

bool ResidentRows::make_room_in_trees(std::size_t slots) {
  const auto has_room = [&](const std::unique_ptr<Index>& index) { return index->reserve(slots); };
  if (slots >= (grids_.empty() ? kNoSlot : GridEntries::kOutdated) || (order_ && !order_->reserve(slots)) ||
      !std::ranges::all_of(indexes_, has_room))
    return false;
  tree_rows_ = slots;
  return true;
}

bool ResidentRows::reserve(std::size_t slots) {
  return make_room_in_trees(slots) && arrays_.reserve(slots) && ids_.reserve(slots);
}

std::uint32_t ResidentRows::take_slot() {
  constexpr std::size_t kRowsAhead = 64;
  if (first_free_ != kNoSlot)
    return std::exchange(first_free_, arrays_.array<std::uint32_t>(links_array())[first_free_]);
  if (arrays_.size() >= tree_rows_ && !make_room_in_trees(arrays_.size() + kRowsAhead)) return kNoSlot;
  return arrays_.extend(1) ? slot_limit() - 1 : kNoSlot;
}

// After a failure, the cells that were not copied are empty.
bool ResidentRows::copy_text(RowRef row) {
  bool copied = true;
  for (const ColumnIndex column : shape_.text_columns) {
    TextCell text = TextCell::of(shape_.text(row, column));
    copied = copied && text_.copy(text);
    store(shape_.cell(row, column), copied ? text : TextCell());
  }
  return copied;
}

std::uint32_t ResidentRows::stage(const std::byte* record, const std::vector<bool>& covered) {
  const std::int64_t id = shape_.id(record);
  const std::uint32_t slot = take_slot();
  if (slot == kNoSlot) return kNoSlot;
  const RowRef row = view_.at(slot);
  for (ColumnIndex column = 0; column < shape_.cells.size(); ++column)
    copy_cell(shape_.cell(row, column), shape_.cell(record, column), shape_.cells[column].size);
  flags_of(slot)[0] = false;
  std::copy(covered.begin(), covered.end(), flags_of(slot) + 1);
  const bool has_text = copy_text(row);
  arrays_.note_written(slot);
  if (has_text && ids_.make_room(id, std::max(arrays_.size(), tree_rows_))) return slot;
  discard(slot);
  return kNoSlot;
}

void ResidentRows::discard(std::uint32_t slot) {
  for (const ColumnIndex column : shape_.text_columns)
    text_.release(load<TextCell>(shape_.cell(view_.at(slot), column)));
  arrays_.array<std::uint32_t>(links_array())[slot] = std::exchange(first_free_, slot);
  arrays_.note_written(slot);
}

void ResidentRows::set_linked(std::uint32_t slot, bool is_linked) {
  assert(flags_of(slot)[0] != is_linked);
  flags_of(slot)[0] = is_linked;
  arrays_.note_written(slot);
  is_linked ? ++linked_count_ : --linked_count_;
  for (Grid* grid : grid_list_) grid->touch(slot);
}

void ResidentRows::list(std::uint32_t slot) {
  set_linked(slot, true);
  ids_.add(id(slot), slot);
  if (order_) order_->add(slot);
}

void ResidentRows::link(std::uint32_t slot) {
  list(slot);
  for (std::size_t i = 0; i < indexes_.size(); ++i) {
    if (is_covered(slot, i)) indexes_[i]->link(slot);
  }
}

void ResidentRows::unlink(std::uint32_t slot) {
  for (std::size_t i = 0; i < indexes_.size(); ++i) {
    if (is_covered(slot, i)) indexes_[i]->unlink(slot);
  }
  if (order_) order_->remove(slot);
  ids_.remove(id(slot));
  set_linked(slot, false);
}

void ResidentRows::exchange(std::uint32_t slot, std::uint32_t staged) {
  assert(is_linked(slot) && !is_linked(staged) && id(slot) == id(staged));
  moved_indexes_.clear();
  for (std::size_t i = 0; i < indexes_.size(); ++i) {
    if (is_covered(slot, i) == is_covered(staged, i) && indexes_[i]->same_key(slot, staged)) continue;
    if (is_covered(slot, i)) indexes_[i]->unlink(slot);
    std::swap(flags_of(slot)[1 + i], flags_of(staged)[1 + i]);
    if (is_covered(slot, i)) moved_indexes_.push_back(indexes_[i].get());
  }
  const auto moves = [&](const GridInfo::Axis& axis) {
    return !same_cell(cell(slot, axis.column), cell(staged, axis.column), shape_.cells[axis.column].size);
  };
  for (std::size_t i = 0; i < grids_.size(); ++i) {
    if (std::ranges::any_of(shape_.info.grids[i].axes, moves)) grids_[i]->touch(slot);
  }
  for (ColumnIndex column = 0; column < shape_.cells.size(); ++column) {
    if (column != shape_.id_column)
      swap_cells(shape_.cell(view_.at(slot), column), shape_.cell(view_.at(staged), column),
                 shape_.cells[column].size);
  }
  arrays_.note_written(slot);
  arrays_.note_written(staged);
  for (Index* index : moved_indexes_) index->link(slot);
}

bool ResidentRows::build_indexes() {
  Buffer<std::uint32_t> covered(memory_);
  for (std::size_t i = 0; i < indexes_.size(); ++i) {
    covered.clear();
    if (!covered.reserve(slot_limit())) return false;
    for (std::uint32_t slot = 0; slot < slot_limit(); ++slot) {
      if (is_covered(slot, i)) covered.push_reserved(slot);
    }
    if (!indexes_[i]->link_all(covered)) return false;
  }
  return true;
}

void ResidentRows::each_word(VisitWord visit) const {
  for (std::uint32_t first = 0; first < slot_limit(); first += kWordRows) {
    std::uint64_t rows = 0;
    for (std::uint32_t slot = std::min(first + kWordRows, slot_limit()); slot-- > first;)
      rows = 2 * rows + (is_linked(slot) ? 1 : 0);
    visit(first, rows);
  }
}

// Until a freed slot is used again, they mostly are in order already.
void ResidentRows::order_by_id(std::span<std::uint32_t> slots) const {
  const auto id_of = [this](std::uint32_t slot) { return id(slot); };
  if (!std::ranges::is_sorted(slots, {}, id_of)) std::ranges::sort(slots, {}, id_of);
}

std::size_t ResidentRows::bytes() const {
  std::size_t total = arrays_.bytes() + text_.bytes() + ids_.bytes() + (order_ ? order_->bytes() : 0);
  for (const std::unique_ptr<Index>& index : indexes_) total += index->bytes();
  for (const Grid* grid : grid_list_) total += grid->bytes();
  return total;
}

}  // namespace tidepool::detail
