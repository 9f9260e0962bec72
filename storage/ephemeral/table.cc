// A table's memory: chunks and pages made on first use, and rows copied between records and columns.
#include "tidepool/detail/table.h"

#include <algorithm>
#include <cassert>
#include <limits>
#include <new>

#include "storage/ephemeral/guards.h"
#include "storage/table/table_shape.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/set_bits.h"
#include "tidepool/detail/sharing.h"

namespace tidepool::detail {
namespace {

std::size_t chunk_bytes(const TableInfo& info, const TableLayout& layout) {
  if (info.layout == Layout::aligned) return layout.block_size;
  return kChunkHeaderBytes + (info.layout == Layout::packed ? kChunkRows * sizeof(std::uint32_t) : 0);
}

std::uint32_t row_limit(const TableInfo& info) {
  return info.max_capacity == 0 || info.max_capacity > kMaxEntityId
             ? kMaxEntityId
             : static_cast<std::uint32_t>(info.max_capacity);
}

}  // namespace

std::span<const Chunk* const> Slice::narrow(std::span<const Chunk* const> all) const {
  const auto first = std::partition_point(
      all.begin(), all.end(), [&](const Chunk* chunk) { return chunk->number < chunk_of(begin); });
  return {first, std::partition_point(first, all.end(),
                                      [&](const Chunk* chunk) { return chunk->first_id() < end; })};
}

Table::Table(Memory& memory, TextHeap& text, const Catalog& catalog, TableIndex index, Domain& domain)
    : directory_(memory),
      index_(index),
      memory_(memory),
      info_(catalog.tables[index]),
      domain_(domain),
      layout_(lay_out_table(catalog, info_)),
      handles_(catalog, info_),
      own_handles_(catalog, info_, info_.domain),
      chunks_(memory),
      chunk_pool_(memory, chunk_bytes(info_, layout_)),
      pages_(memory, std::max<std::size_t>(layout_.block_size, kBlockAlignment)),
      free_slots_(memory) {
  stamped_ = has_stamps(info_);
  shares_domain_ = domain.info().tables.size() > 1;
  if (info_.layout == Layout::external) {
    external_columns_.resize(info_.columns.size());
  } else {
    std::copy_if(layout_.columns.begin(), layout_.columns.end(), std::back_inserter(stored_),
                 [](const ColumnLayout& column) { return column.size != 0; });
    std::stable_partition(stored_.begin(), stored_.end(),
                          [](const ColumnLayout& column) { return column.size == 4; });
  }
  if (info_.removals) changes_ = make_owned<Changes>(memory, *this);
  const auto follows_deletes = [](const ColumnInfo& column) { return column.on_delete != OnDelete::nothing; };
  if (!info_.indexes.empty() || !info_.grids.empty() || info_.removals || !layout_.text_columns.empty() ||
      std::ranges::any_of(info_.columns, follows_deletes))
    guards_ = make_owned<Guards>(memory, text, catalog, *this);
  if (info_.layout == Layout::aligned && guards_ == nullptr) plain_capacity_ = row_limit(info_);
  shape_ = domain.add_table(*this);
}

Table::~Table() = default;

std::size_t Table::bytes() const {
  return directory_.bytes() + chunks_.bytes() + chunk_pool_.bytes() + pages_.bytes() + free_slots_.bytes() +
         (guards_ != nullptr ? guards_->bytes() : 0) + (changes_ != nullptr ? changes_->bytes() : 0);
}

Status Table::out_of_memory() const { return memory_.exhausted(concat("rows of ", info_.name)); }

void Table::read(RowRef row, std::byte* record) const {
  for (ColumnIndex column = 0; column < layout_.columns.size(); ++column) {
    const ColumnLayout& place = layout_.columns[column];
    if (place.size != 0) copy_cell(record + place.record_offset, cell(row, column), place.size);
  }
}

void Table::write(RowRef row, const std::byte* record) const {
  // Cells of four bytes come first, so that the common case has a loop with no test of the size.
  const ColumnLayout* column = stored_.data();
  const ColumnLayout* const end = column + stored_.size();
  for (; column != end && column->size == 4; ++column) {
    std::memcpy(row.cell(column->offset, column->stride), record + column->record_offset, 4);
  }
  for (; column != end; ++column) {
    copy_cell(row.cell(column->offset, column->stride), record + column->record_offset, column->size);
  }
}

void Table::add_many(IdWord ids) {
  assert((chunk(chunk_of(ids.first)).present[word_of(ids.first)] & ids.bits) == 0);
  Chunk& target = own_chunk(ids.first);
  const std::uint32_t word = word_of(ids.first);
  for (const std::uint32_t id : SetBits(stamped_ ? ids.bits : 0, ids.first)) show(target, id);
  target.stir(ids.first);
  target.present[word] |= ids.bits;
  target.visible[word] |= ids.bits;
  target.summary |= bit_of(word);
  size_ += ids.count;
}

void Table::write_many(IdWord ids, const std::byte* records, std::size_t stride) const {
  const RowRef first{own_chunk(ids.first).block(), index_of(ids.first)};
  for (const ColumnLayout& column : stored_) {
    const auto copy = [&, cells = first.cell(column.offset, column.stride),
                       step = column.stride](std::uint32_t size) {
      const std::byte* value = records + column.record_offset;
      for (const std::uint32_t lane : SetBits(ids.bits)) {
        copy_cell(cells + std::size_t{lane} * step, value, size);
        value += stride;
      }
    };
    column.size == 4 ? copy(4) : copy(column.size);
  }
}

void Table::remove_many(IdWord ids) {
  const std::uint32_t word = word_of(ids.first);
  const std::uint64_t rows = chunk(chunk_of(ids.first)).present[word] & ids.bits;
  if (rows == 0) return;
  Chunk& target = own_chunk(ids.first);
  if (!is_plain() || stamped_ || rows != ids.bits || (rows & ~target.visible[word]) != 0) {
    for (const std::uint32_t id : SetBits(rows, ids.first)) remove(id);
    return;
  }
  target.present[word] &= ~rows;
  if ((target.visible[word] &= ~rows) == 0) target.summary &= ~bit_of(word);
  size_ -= ids.count;
}

Status Table::store(std::uint32_t id, ColumnIndex column, const std::byte* value) {
  assert(contains(id));
  own_chunk(id).stir(id);
  if (guards_ != nullptr) return guards_->store(at(id), column, value);
  std::memmove(cell(at(id), column), value, layout_.columns[column].size);
  return {};
}

std::byte* Table::stage(std::uint32_t id, ColumnIndex column, bool is_first) {
  assert(contains(id));
  return guards_->stage(at(id), column, is_first);
}

Status Table::store_staged(std::uint32_t id) { return guards_->store_staged(at(id)); }

Status Table::splice(std::uint32_t id, ColumnIndex column, const Splice& change) {
  assert(contains(id));
  return guards_->splice(at(id), column, change);
}

const Index& Table::key_index(std::uint32_t position) const { return guards_->index(position); }

std::size_t Table::count_in_index(const KeyRange& range) const { return key_index(range.index).count(range); }

bool Table::has_parents_first() const { return disabled_ == 0 && guards_->has_parents_first(); }

Grid& Table::grid(std::uint32_t position) const { return guards_->grids()[position]; }

void Table::touch(std::uint32_t id) const { guards_->touch(id); }

void Table::touch_rows_of(const Table& driver) const {
  for (Grid& grid : guards_->grids()) {
    if (grid.would_rebuild_for(driver.size())) {
      grid.touch_all();
      continue;
    }
    for (const Chunk* rows : driver.chunks())
      each_index(rows->visible, rows->summary,
                 [&](std::uint32_t index) { grid.touch(rows->first_id() + index); });
  }
}

void Table::stir() const {
  for (const Chunk* chunk : chunks()) std::fill_n(const_cast<Chunk*>(chunk)->quiet, kChunkWords, Quiet());
}

Status Table::add_checked(std::uint32_t id, const std::byte* record) {
  assert(!contains(id));
  if (size_ >= row_limit(info_)) {
    return {Code::constraint, concat(info_.name, " is full at its max_capacity of ", size_,
                                     " rows; delete some, or raise it in the schema")};
  }
  if (guards_ != nullptr) {
    if (!guards_->make_room(id, size_ + 1)) return out_of_memory();
    TIDEPOOL_TRY(guards_->admit(id, record));
  }
  if (!ensure_word(id) || (changes_ != nullptr && !changes_->make_room(id))) return out_of_memory();
  if (info_.layout == Layout::packed && free_slots_.empty() && !add_page()) return out_of_memory();
  if (!layout_.text_columns.empty() &&
      (record = guards_->with_own_text(layout_.text_columns, record)) == nullptr)
    return out_of_memory();
  if (info_.layout == Layout::packed) own_chunk(id).slots()[index_of(id)] = free_slots_.pop_back();
  mark_present(own_chunk(id), id);
  write(at(id), record);
  if (guards_ != nullptr) guards_->link(at(id));
  if (changes_ != nullptr) changes_->note_added(id);
  return {};
}

Status Table::replace(std::uint32_t id, const std::byte* record) {
  assert(contains(id));
  own_chunk(id).stir(id);
  const RowRef row = at(id);
  if (guards_ != nullptr) {
    TIDEPOOL_TRY(guards_->admit(id, record));
    TIDEPOOL_TRY(guards_->overwrite(row, record));
    if (changes_ != nullptr) changes_->note_replaced(id);
    return {};
  }
  for (ColumnIndex column = 0; column < layout_.columns.size(); ++column) {
    const ColumnLayout& place = layout_.columns[column];
    if (place.size != 0) copy_cell(cell(row, column), record + place.record_offset, place.size);
  }
  return {};
}

void Table::release_row(std::uint32_t id) {
  const bool is_kept = changes_ != nullptr && changes_->note_removed(at(id));
  if (guards_ != nullptr) guards_->unlink(at(id));
  if (!layout_.text_columns.empty()) guards_->drop_text(at(id), is_kept);
  if (info_.layout == Layout::packed) free_slots_.push_reserved(own_chunk(id).slots()[index_of(id)]);
}

// A word is zeroed only now, so that a small table leaves most of its chunk out of resident memory.
bool Table::ensure_word(std::uint32_t id) {
  // The empty chunk has an address in each shared library, but only it lacks generations.
  if (chunk(chunk_of(id)).generations == nullptr && !add_chunk(chunk_of(id))) return false;
  Chunk& target = own_chunk(id);
  const std::uint32_t word = word_of(id);
  if ((target.used & bit_of(word)) != 0) return true;

  const RowRef first{target.block(), word * kWordRows};
  if (info_.layout == Layout::packed) {
    std::fill_n(target.slots() + first.index, kWordRows, 0);
  } else {
    for (const ColumnLayout& column : stored_) {
      std::memset(first.cell(column.offset, column.stride), 0,
                  std::size_t{column.stride} * (kWordRows - 1) + column.size);
    }
  }
  target.used |= bit_of(word);
  domain_.chunk(target.number)->tables[word] |= shape_;
  return true;
}

bool Table::add_chunk(std::uint32_t number) {
  if (number >= directory_.size() && !directory_.resize(number + 1)) return false;
  std::byte* block = chunks_.reserve(chunks_.size() + 1) ? chunk_pool_.take() : nullptr;
  if (block == nullptr) return false;
  const Chunk* added = new (block) Chunk{.generations = domain_.chunk(number)->generations, .number = number};
  if (stamped_) std::fill_n(added->stamps(), kChunkRows, 0);
  directory_[number] = {added, added->generations};
  const auto place = std::partition_point(chunks_.begin(), chunks_.end(),
                                          [&](const Chunk* other) { return other->number < number; });
  chunks_.insert_reserved(static_cast<std::size_t>(place - chunks_.begin()), added);
  return true;
}

bool Table::add_page() {
  const auto first = static_cast<std::uint32_t>(pages_.size() * kPageRows);
  std::byte* page = free_slots_.reserve(first + kPageRows) ? pages_.take() : nullptr;
  if (page == nullptr) return false;
  std::memset(page, 0, layout_.block_size);
  for (std::uint32_t slot = first + kPageRows; slot != first;) free_slots_.push_reserved(--slot);
  return true;
}

void Table::set_enabled(std::uint32_t id, bool enabled) {
  assert(contains(id));
  Chunk& target = own_chunk(id);
  if (test_bit(target.visible, id) == enabled) return;
  if (changes_ != nullptr) changes_->note(enabled ? NoticeKind::enable : NoticeKind::disable, id);
  if (enabled) {
    show(target, id);
    --disabled_;
  } else {
    hide(target, id);
    ++disabled_;
  }
}

void Table::set_external_columns(std::span<void* const> columns) {
  std::transform(columns.begin(), columns.end(), external_columns_.begin(),
                 [](void* column) { return static_cast<std::byte*>(column); });
}

Status Table::reserve(std::size_t rows) {
  if (rows > row_limit(info_)) {
    return {Code::invalid_argument, concat("cannot reserve ", rows, " rows of ", info_.name,
                                           ", which holds at most ", row_limit(info_))};
  }
  rows = std::max(rows, reserved_rows_);
  // At worst, no entity has rows in two of the tables.
  std::size_t entities = rows - reserved_rows_;
  for (const Table* table : domain_.tables()) entities += table->reserved_rows_;

  const std::size_t chunks = rows / kChunkRows + 2;
  if (!chunk_pool_.reserve(chunks) || !chunks_.reserve(chunks)) return out_of_memory();
  const std::size_t pages = info_.layout == Layout::packed ? rows / kPageRows + 1 : 0;
  if (!pages_.reserve(pages) || !free_slots_.reserve(pages * kPageRows)) return out_of_memory();
  if (guards_ != nullptr && !guards_->reserve(rows)) return out_of_memory();
  const std::size_t domain_chunks = domain_.reserve(entities);
  if (domain_chunks == 0) return out_of_memory();
  for (Table* table : domain_.tables()) {
    if (!table->directory_.reserve(domain_chunks)) return out_of_memory();
  }
  reserved_rows_ = rows;
  return {};
}

void Table::reset() {
  directory_.clear();
  chunks_.clear();
  chunk_pool_.reclaim_all();
  pages_.reclaim_all();
  free_slots_.clear();
  size_ = disabled_ = 0;
  if (guards_ != nullptr) guards_->reset();
  if (changes_ != nullptr) changes_->reset();
}

}  // namespace tidepool::detail
