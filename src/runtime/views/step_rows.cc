// Folds a row's puts and removals into one net change.
#include "src/runtime/views/step_rows.h"

#include <algorithm>

namespace tidepool::detail {
namespace {

TableInfo private_info(const std::vector<Type>& columns, std::vector<IndexInfo> indexes) {
  TableInfo info{.id_column = static_cast<ColumnIndex>(columns.size()), .indexes = std::move(indexes)};
  for (const Type& type : columns) info.columns.push_back({.type = type});
  info.columns.push_back({.type = {TypeKind::int64}});
  return info;
}

}  // namespace

PrivateTable::PrivateTable(Memory& memory, const Catalog& catalog, const std::vector<Type>& columns,
                           std::vector<IndexInfo> indexes)
    : info_(private_info(columns, std::move(indexes))),
      shape(catalog, info_),
      rows(memory, shape, view_, ResidentRows::Scanned::no) {}

StepRows::StepRows(Memory& memory, const TableShape& shape, ResidentRows& rows)
    : shape_(shape),
      rows_(rows),
      changes_(memory),
      touches_(memory),
      record_(shape.record_size),
      covered_(shape.info.indexes.size(), true) {
  if (shape.id_column != 0)
    value_bytes_ = shape.cells[shape.id_column - 1].record_offset + shape.cells[shape.id_column - 1].size;
}

// The resident rows may outlive this, so they get back the slots that it holds.
StepRows::~StepRows() {
  if (!is_settled_) settle();
  forget();
}

bool StepRows::read_keys(std::uint32_t slot, std::span<const ColumnIndex> columns,
                         std::vector<Key>& keys) const {
  keys.resize(columns.size());
  bool is_whole = true;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    keys[i] = key(slot, columns[i]);
    is_whole &= keys[i].present;
  }
  return is_whole;
}

// A function leaves zeros under nulls and in padding, so bytes compare as values do.
template <class Row>
bool StepRows::holds(std::uint32_t slot, Row values) const {
  const RowRef row = rows_.view().at(slot);
  for (ColumnIndex column = 0; column < shape_.id_column; ++column) {
    const CellFormat& format = shape_.cells[column];
    const std::byte* const own = shape_.cell(row, column);
    const std::byte* const other = shape_.cell(values, column);
    const bool is_same = is_unbounded(format.kind)
                             ? format.is_null(own) == format.is_null(other) &&
                                   shape_.text(row, column) == shape_.text(values, column)
                             : same_cell(own, other, format.size);
    if (!is_same) return false;
  }
  return true;
}

// A `grouped_sorted` index serves a `min` or a `max`, which pass over nulls.
std::uint32_t StepRows::stage(std::int64_t id, const std::byte* values) {
  std::copy_n(values, value_bytes_, record_.data());
  store(shape_.cell(record_.data(), shape_.id_column), id);
  for (std::size_t position = 0; position < covered_.size(); ++position) {
    const IndexInfo& index = shape_.info.indexes[position];
    if (index.kind == IndexKind::grouped_sorted)
      covered_[position] =
          !shape_.cells[index.columns.back()].is_null(shape_.cell(values, index.columns.back()));
  }
  const std::uint32_t slot = rows_.stage(record_.data(), covered_);
  if (slot == kNoSlot || slot < touches_.size() || (changes_.reserve(slot + 1) && touches_.resize(slot + 1)))
    return slot;
  rows_.discard(slot);
  return kNoSlot;
}

StepRows::Change& StepRows::touch(std::uint32_t slot) {
  if (touches_[slot].change == kNoSlot) {
    touches_[slot].change = static_cast<std::uint32_t>(changes_.size());
    changes_.push_reserved({slot, slot});
  }
  return changes_[touches_[slot].change];
}

bool StepRows::put(std::int64_t id, const std::byte* values) {
  const std::uint32_t slot = slot_of(id);
  if (slot != kNoSlot) {
    touches_[slot].is_doomed = false;
    if (holds(slot, values)) return true;
  }
  const std::uint32_t staged = stage(id, values);
  if (staged == kNoSlot) return false;
  if (slot == kNoSlot) {
    rows_.link(staged);
    touch(staged).before = kNoSlot;
    return true;
  }
  rows_.exchange(slot, staged);
  if (Change& change = touch(slot); change.before == slot) {
    change.before = staged;
  } else {
    rows_.discard(staged);
    was_put_twice_ = true;
  }
  return true;
}

void StepRows::remove(std::int64_t id) {
  const std::uint32_t slot = slot_of(id);
  if (slot == kNoSlot) return;
  touch(slot);
  touches_[slot].is_doomed = true;
}

void StepRows::remove_all() {
  for (std::uint32_t slot = 0; slot < rows_.slot_limit(); ++slot) {
    if (rows_.is_linked(slot)) remove(id_at(slot));
  }
}

void StepRows::settle() {
  std::size_t kept = 0;
  for (Change change : changes_) {
    const std::uint32_t home = change.after;
    const bool is_doomed = std::exchange(touches_[home], {}).is_doomed;
    const bool was_rewritten = change.before != kNoSlot && change.before != home;
    if (was_rewritten && (is_doomed || (was_put_twice_ && holds(home, rows_.view().at(change.before))))) {
      rows_.exchange(home, change.before);
      rows_.discard(std::exchange(change.before, home));
    }
    if (is_doomed) {
      rows_.unlink(home);
      change.after = kNoSlot;
      if (change.before == kNoSlot) rows_.discard(home);
    }
    if (change.before != change.after) changes_[kept++] = change;
  }
  changes_.truncate(kept);
  was_put_twice_ = false;
  is_settled_ = true;
}

void StepRows::forget() {
  for (const Change& change : changes_) {
    if (change.before != kNoSlot) rows_.discard(change.before);
  }
  changes_.clear();
  is_settled_ = false;
}

}  // namespace tidepool::detail
