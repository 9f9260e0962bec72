// Keeps the text cells of rows and singletons in step with the store's heap, and with the indexes on them.
#include <algorithm>

#include "storage/ephemeral/guards.h"
#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {
namespace {

// `row` is 0 for a singleton.
Status check_splice(const Catalog& catalog, const TableInfo& table, ColumnIndex column, std::uint32_t row,
                    std::size_t size, const Splice& change) {
  if (change.from <= size && change.count <= size - change.from) [[likely]]
    return check_text_size(table, column, row, size - change.count + change.bytes.size());
  const ColumnInfo& info = table.columns[column];
  const std::size_t stride = info.type.is_list() ? extent_of(catalog, *info.type.element).size : 1;
  return {Code::out_of_range,
          concat("the index ", std::max(change.from, size) / stride, " is outside ", table.name, ".",
                 info.name, row != 0 ? concat(" of row ", row) : "", ", whose length is ", size / stride)};
}

}  // namespace

Status Guards::admit_text(std::uint32_t id, ColumnIndex column, std::size_t size) {
  TIDEPOOL_TRY(check_text_size(table_.info(), column, id, size));
  for (const Reference& reference : references_) {
    if (reference.column == column && !list_index(reference).make_room_for_elements(size))
      return table_.out_of_memory();
  }
  return {};
}

const std::byte* Guards::with_own_text(std::span<const ColumnIndex> columns, const std::byte* record) {
  std::copy_n(record, with_own_text_.size(), with_own_text_.data());
  copied_offsets_.clear();
  for (const ColumnIndex column : columns) {
    if (is_text(column)) copied_offsets_.push_back(offset_of(column));
  }
  return text_.copy_all(with_own_text_.data(), copied_offsets_) ? with_own_text_.data() : nullptr;
}

void Guards::drop_text(RowRef row, bool is_kept) {
  for (const ColumnIndex column : table_.layout().text_columns) {
    std::byte* const cell = table_.cell(row, column);
    if (!is_kept) text_.release(load<TextCell>(cell));
    detail::store(cell, TextCell());
  }
}

Status Guards::splice(RowRef row, ColumnIndex column, const Splice& change) {
  const std::size_t size = load<TextCell>(table_.cell(row, column)).size;
  TIDEPOOL_TRY(check_splice(catalog_, table_.info(), column, row.id, size, change));
  if (is_key(column)) return splice_key(row, column, change);
  TIDEPOOL_TRY(admit_text(row.id, column, change.bytes.size()));
  return splice_in_place(row, column, change) ? Status() : table_.out_of_memory();
}

// A key is checked before it changes, so its new value is needed whole.
Status Guards::splice_key(RowRef row, ColumnIndex column, const Splice& change) {
  const std::string_view old = load<TextCell>(table_.cell(row, column)).view();
  if (!spliced_key_.reserve(old.size() + change.bytes.size())) return table_.out_of_memory();
  char* end = spliced_key_.data();
  for (const std::string_view part :
       {old.substr(0, change.from), change.bytes, old.substr(change.from + change.count)})
    end = std::ranges::copy(part, end).out;
  detail::store(stage(row, column, true), TextCell::of({spliced_key_.data(), end}));
  return store_staged(row);
}

// Only the handles that come or go are indexed again, so appending to a long list stays quick.
bool Guards::splice_in_place(RowRef row, ColumnIndex column, const Splice& change) {
  if (!begin_write(row, column)) return false;
  std::byte* const cell = table_.cell(row, column);
  auto text = load<TextCell>(cell);
  const auto each_index = [&](void (HandleIndex::*act)(std::uint32_t, std::string_view), std::size_t count) {
    for (const Reference& reference : references_) {
      if (reference.column != column) continue;
      // The change may be to part of an element.
      const std::size_t before = change.from % reference.stride;
      const std::size_t elements = (before + count + reference.stride - 1) / reference.stride;
      (list_index(reference).*act)(row.id,
                                   text.view().substr(change.from - before, elements * reference.stride));
    }
  };
  each_index(&HandleIndex::unlink_elements, change.count);
  const bool is_done = text_.splice(text, change);
  detail::store(cell, text);
  each_index(&HandleIndex::link_elements, is_done ? change.bytes.size() : change.count);
  return is_done;
}

// Outside a statement each of these changes works in place, and cannot fail.
void Guards::clear_in_list(RowRef row, const Reference& reference, RawHandle target) {
  const ColumnIndex column = reference.column;
  const bool takes_out = table_.info().columns[column].type.element->kind == TypeKind::handle;
  const RawHandle cleared;
  const Splice removal{
      0, sizeof(RawHandle), {reinterpret_cast<const char*>(&cleared), takes_out ? 0 : sizeof(cleared)}};
  const auto each_filtered = [&](void (Index::*act)(std::uint32_t)) {
    for (const std::uint32_t position : indexes_on_[column]) {
      if (filters_[position] != nullptr && is_in_index(position, row.id)) (*indexes_[position].*act)(row.id);
    }
  };
  each_filtered(&Index::unlink);
  const std::byte* const cell = table_.cell(row, column);
  for (std::size_t end = load<TextCell>(cell).size; end != 0; end -= reference.stride) {
    const std::size_t start = end - reference.stride;
    for (const HandlePlace& place : reference.places) {
      if (handle_at(reinterpret_cast<const std::byte*>(load<TextCell>(cell).data) + start, place) == target)
        splice_in_place(row, column, {start + place.offset, removal.count, removal.bytes});
    }
  }
  each_filtered(&Index::link);
}

Status EphemeralStore::splice_singleton(TableIndex table, ColumnIndex column, const Splice& change) {
  const TableInfo& info = catalog_.tables[table];
  std::byte* const cell = singleton(table) + slots_[table].layout.columns[column].record_offset;
  auto text = load<TextCell>(cell);
  TIDEPOOL_TRY(check_splice(catalog_, info, column, 0, text.size, change));
  if (!text_->splice(text, change)) return memory_.exhausted(concat("the singleton ", info.name));
  store(cell, text);
  return {};
}

Status EphemeralStore::store_singleton(TableIndex table, ColumnIndex column, const std::byte* value) {
  const ColumnLayout& place = slots_[table].layout.columns[column];
  std::byte* const cell = singleton(table) + place.record_offset;
  TIDEPOOL_TRY(splice_singleton(table, column, {0, load<TextCell>(cell).size, load<TextCell>(value).view()}));
  std::copy(value + sizeof(TextCell), value + place.size, cell + sizeof(TextCell));
  return {};
}

Status EphemeralStore::assign_singleton(TableIndex table, const std::byte* record) {
  const TableLayout& layout = slots_[table].layout;
  TIDEPOOL_TRY(check_text_sizes(catalog_.tables[table], layout, record));
  std::byte* const next = singleton_copy(table);
  std::copy_n(record, layout.record.size, next);
  if (!text_->copy_all(next, layout.text_offsets))
    return memory_.exhausted(concat("the singleton ", catalog_.tables[table].name));
  text_->release_all(singleton(table), layout.text_offsets);
  std::copy_n(next, layout.record.size, singleton(table));
  return {};
}

template <class Visit>
void EphemeralStore::each_text_cell(Visit visit) {
  const auto rewrite = [&](std::byte* cell) {
    auto text = load<TextCell>(cell);
    if (text.place == 0) return;
    visit(text);
    store(cell, text);
  };
  for (const Slot& slot : slots_) {
    if (slot.events != nullptr) slot.events->each_text_cell(rewrite);
    for (const std::uint32_t offset : slot.layout.text_offsets) rewrite(slot.singleton.data() + offset);
    if (slot.table == nullptr) continue;
    const Table& rows = *slot.table;
    for (const ColumnIndex column : rows.layout().text_columns) {
      for (const Chunk* chunk : rows.chunks())
        each_index(chunk->present, chunk->used,
                   [&](std::uint32_t index) { rewrite(rows.cell(rows.row(*chunk, index), column)); });
    }
  }
}

void EphemeralStore::repoint_text() {
  if (text_->has_moved()) each_text_cell([&](TextCell& text) { text_->repoint(text); });
  // A singleton's default is a view of the catalog, and the image may be from another database.
  for (TableIndex table = 0; table < slots_.size(); ++table) {
    for (const ColumnIndex column : slots_[table].layout.text_columns) {
      std::byte* const cell = singleton(table) + slots_[table].layout.columns[column].record_offset;
      const ColumnInfo& info = catalog_.tables[table].columns[column];
      if (const auto text = load<TextCell>(cell); text.place == 0 && text.size != 0)
        store_value(cell, info.type.without_null(), *info.default_value);
    }
  }
}

void EphemeralStore::compact_text() {
  TextHeap compact(memory_);
  Buffer<TextCell> copies(memory_);
  bool has_memory = true;
  each_text_cell(
      [&](TextCell text) { has_memory = has_memory && compact.copy(text) && copies.push_back(text); });
  if (!has_memory || compact.bytes() >= text_->bytes()) return;
  each_text_cell([copy = copies.begin()](TextCell& text) mutable { text = *copy++; });
  text_->swap(compact);
}

}  // namespace tidepool::detail
