// How each part of the store is kept for a statement, and put back.
#include "storage/ephemeral/undo_log.h"

#include <algorithm>

#include "storage/ephemeral/guards.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {
namespace {

struct EndedEntity {
  std::uint32_t generation = 0;
  Scene scene;
};

template <class T>
std::size_t packed_size(const Buffer<T>& buffer) {
  return sizeof(std::size_t) + buffer.size() * sizeof(T);
}

template <class T>
void pack_buffer(const Buffer<T>& buffer, std::byte*& to) {
  store(to, buffer.size());
  if (!buffer.empty()) std::memcpy(to + sizeof(std::size_t), buffer.data(), buffer.size() * sizeof(T));
  to += packed_size(buffer);
}

// The buffer has only grown since.
template <class T>
void unpack_buffer(Buffer<T>& buffer, const std::byte*& from) {
  buffer.truncate(load<std::size_t>(from));
  if (!buffer.empty()) std::memcpy(buffer.data(), from + sizeof(std::size_t), buffer.size() * sizeof(T));
  from += packed_size(buffer);
}

}  // namespace

bool Domain::has_free_id(Shape shape) const {
  const ShapeEntry* entry = std::ranges::lower_bound(shape_directory_, shape, {}, &ShapeEntry::shape);
  if (entry == shape_directory_.end() || entry->shape != shape) return false;
  std::uint32_t block = shapes_[entry->position].first_open;
  while (block != 0 && blocks_[block].open == 0) block = blocks_[block].next;
  return block != 0;
}

std::size_t Domain::block_bytes() const {
  return packed_size(blocks_) + packed_size(shapes_) + packed_size(shape_directory_) + sizeof(frontier_);
}

void Domain::save_blocks(std::byte* to) const {
  pack_buffer(blocks_, to);
  pack_buffer(shapes_, to);
  pack_buffer(shape_directory_, to);
  store(to, frontier_);
}

void Domain::put_back_blocks(const std::byte* from) {
  unpack_buffer(blocks_, from);
  unpack_buffer(shapes_, from);
  unpack_buffer(shape_directory_, from);
  for (const auto frontier = load<std::uint32_t>(from); frontier_ > frontier;) {
    --frontier_;
    chunks_[frontier_ / kChunkWords]->owner[frontier_ % kChunkWords] = 0;
  }
  recent_shape_ = kNoShape;
}

void Domain::put_back(RawHandle entity, Scene scene) {
  EntityChunk& entities = *chunks_[chunk_of(entity.id)];
  entities.generations[index_of(entity.id)] = entity.generation;
  take_claimed(entities, entity.id);
  scenes_.place({entity.id, 1, bit_of(entity.id)}, scene);
}

void Table::put_back(std::uint32_t id, const std::byte* record, bool enabled) {
  if (info_.layout == Layout::packed) own_chunk(id).slots()[index_of(id)] = free_slots_.pop_back();
  mark_present(own_chunk(id), id);
  write(at(id), record);
  if (guards_ != nullptr) guards_->index_row(at(id));
  set_enabled(id, enabled);
}

template <class Visit>
void Changes::each_kind_of_mark(Visit visit) {
  visit(unannounced_);
  visit(unviewed_);
  std::for_each(fresh_.begin(), fresh_.end(), visit);
  for (Reader& reader : readers_) std::for_each(reader.marks.begin(), reader.marks.end(), visit);
}

std::size_t Changes::word_bytes() {
  std::size_t bytes = 0;
  each_kind_of_mark([&](const Buffer<MarkPage>& /*pages*/) { bytes += sizeof(std::uint64_t); });
  return bytes;
}

void Changes::save_word(std::uint32_t id, std::byte* to) {
  const std::uint32_t place = chunk_of(id) < places_.size() ? places_[chunk_of(id)] : 0;
  each_kind_of_mark([&](const Buffer<MarkPage>& pages) {
    store(to, place < pages.size() ? pages[place].words[word_of(id)] : std::uint64_t{0});
    to += sizeof(std::uint64_t);
  });
}

void Changes::put_back_word(std::uint32_t id, const std::byte* from) {
  const std::uint32_t place = chunk_of(id) < places_.size() ? places_[chunk_of(id)] : 0;
  each_kind_of_mark([&](Buffer<MarkPage>& pages) {
    const auto bits = load<std::uint64_t>(std::exchange(from, from + sizeof(std::uint64_t)));
    if (place == 0 || place >= pages.size()) return;
    pages[place].words[word_of(id)] = 0;
    pages[place].summary &= ~bit_of(word_of(id));
    if (bits != 0) pages[place].set(word_of(id), bits);
  });
}

UndoLog::UndoLog(EphemeralStore& store)
    : store_(store),
      steps_(store.memory()),
      values_(store.memory()),
      kept_of_tables_(store.catalog().tables.size()),
      kept_of_domains_(store.catalog().domains.size()),
      event_counts_(std::ranges::count(store.catalog().tables, TableKind::event, &TableInfo::kind)),
      expired_promises_(store.memory()) {}

void UndoLog::open() {
  is_open_ = true;
  ++statement_;
  std::ranges::transform(store_.event_logs(), event_counts_.begin(), &EventLog::count);
  notices_ = store_.journal().position();
  store_.text().open_statement();
  store_.commands().start_tentative_epoch(expired_promises_);
}

bool UndoLog::push(Kind kind, std::uint32_t subject, std::uint32_t id, std::size_t size) {
  has_failed_ =
      has_failed_ || !steps_.reserve(steps_.size() + 1) || (size != 0 && values_.extend(size) == nullptr);
  if (has_failed_) return false;
  steps_.push_reserved({.kind = kind,
                        .subject = static_cast<std::uint16_t>(subject),
                        .id = id,
                        .size = static_cast<std::uint32_t>(size)});
  return true;
}

bool UndoLog::keep_singleton(TableIndex table) {
  const Kept now{statement_};
  if (std::exchange(kept_of_tables_[table], now) == now) return !has_failed_;
  if (!push(Kind::singleton, table, 0, store_.singleton_size(table))) return false;
  std::memcpy(newest_value(), store_.singleton(table), store_.singleton_size(table));
  return true;
}

// This comes before the row's own step, and so is put back after it, which wipes out the marks that undoing
// the row leaves.
bool UndoLog::keep_marks(const Table& table, std::uint32_t id) {
  const Kept now{statement_, id / kWordRows};
  if (!table.info().removals || std::exchange(kept_of_tables_[table.index()], now) == now)
    return !has_failed_;
  if (!push(Kind::marks, table.index(), id, table.changes().word_bytes())) return false;
  table.changes().save_word(id, newest_value());
  return true;
}

bool UndoLog::keep_all_marks(const Table& table) {
  for (const Chunk* chunk : table.chunks()) {
    for (const std::uint32_t word : SetBits(chunk->used)) {
      if (!keep_marks(table, chunk->first_id() + word * kWordRows)) return false;
    }
  }
  return true;
}

bool UndoLog::keep_cell(const Table& table, std::uint32_t id, ColumnIndex column) {
  // A struct is stored field by field.
  if (const Entry* last = steps_.empty() ? nullptr : &steps_.back();
      last != nullptr && last->kind == Kind::cell && last->subject == table.index() && last->id == id &&
      last->column == column)
    return !has_failed_;
  const std::uint32_t size = table.layout().columns[column].size;
  if (!keep_marks(table, id) || !push(Kind::cell, table.index(), id, size)) return false;
  steps_.back().column = column;
  std::memcpy(newest_value(), table.cell(table.at(id), column), size);
  return true;
}

bool UndoLog::keep_cells(const Table& table, std::uint32_t id) {
  for (ColumnIndex column = 0; column < table.layout().columns.size(); ++column) {
    if (table.layout().columns[column].size != 0 && !keep_cell(table, id, column)) return false;
  }
  return keep_marks(table, id);
}

bool UndoLog::keep_enabled(const Table& table, std::uint32_t id) {
  if (!keep_marks(table, id) || !push(Kind::enabled, table.index(), id)) return false;
  steps_.back().was_enabled = static_cast<bool>(table.find(id));
  return true;
}

bool UndoLog::keep_row(const Table& table, std::uint32_t id) {
  if (!keep_marks(table, id) || !push(Kind::row, table.index(), id, table.layout().record.size)) return false;
  steps_.back().was_enabled = static_cast<bool>(table.find(id));
  table.read(table.at(id), newest_value());
  return true;
}

bool UndoLog::keep_no_row(const Table& table, std::uint32_t id) {
  return keep_marks(table, id) && push(Kind::no_row, table.index(), id);
}

bool UndoLog::keep_counters(const Domain& domain) {
  const Kept now{statement_};
  if (std::exchange(kept_of_domains_[domain.index()], now) == now) return !has_failed_;
  if (!push(Kind::counters, domain.index(), 0, sizeof(Domain::Counters))) return false;
  store(newest_value(), domain.counters());
  return true;
}

bool UndoLog::keep_entity(const Domain& domain, std::uint32_t id) {
  if (!keep_counters(domain) || !push(Kind::entity, domain.index(), id, sizeof(EndedEntity))) return false;
  store(newest_value(), EndedEntity{domain.find(id).generation, domain.scenes().scene_of(id)});
  return true;
}

bool UndoLog::keep_no_entity(const Domain& domain, std::uint32_t id) {
  return keep_counters(domain) && push(Kind::no_entity, domain.index(), id);
}

// The list has an entry for every few thousand entities, and is copied as seldom.
bool UndoLog::keep_blocks(const Domain& domain, Shape shape) {
  if (!keep_counters(domain)) return false;
  if (domain.has_free_id(shape)) return true;
  if (!push(Kind::blocks, domain.index(), 0, domain.block_bytes())) return false;
  domain.save_blocks(newest_value());
  return true;
}

void UndoLog::undo(const Entry& step, const std::byte* value) {
  const auto table = [&]() -> Table& { return store_.table(step.subject); };
  const auto domain = [&]() -> Domain& { return store_.domain(step.subject); };
  switch (step.kind) {
    case Kind::singleton: std::memcpy(store_.singleton(step.subject), value, step.size); break;
    case Kind::cell:
      if (Guards* const guards = table().guards()) {
        guards->write_indexed(table().at(step.id), step.column, value);
      } else {
        std::memcpy(table().cell(table().at(step.id), step.column), value, step.size);
      }
      break;
    case Kind::marks: table().changes().put_back_word(step.id, value); break;
    case Kind::enabled: table().set_enabled(step.id, step.was_enabled); break;
    case Kind::row: table().put_back(step.id, value, step.was_enabled); break;
    case Kind::no_row:
      if (table().contains(step.id)) table().remove(step.id);
      break;
    case Kind::entity:
      domain().put_back({step.id, load<EndedEntity>(value).generation}, load<EndedEntity>(value).scene);
      break;
    case Kind::no_entity:
      if (domain().find(step.id)) domain().undo_create(step.id);
      break;
    case Kind::blocks: domain().put_back_blocks(value); break;
    case Kind::counters: domain().put_back(load<Domain::Counters>(value)); break;
  }
}

void UndoLog::roll_back() {
  store_.journal().start_rewinding();
  store_.text().start_rewinding();
  while (!steps_.empty()) {
    const std::byte* const value = newest_value();
    const Entry step = steps_.pop_back();
    undo(step, value);
    values_.truncate(values_.size() - step.size);
  }
  store_.journal().rewind(notices_);
  for (std::size_t i = 0; i < event_counts_.size(); ++i) store_.event_logs()[i]->rewind(event_counts_[i]);
  store_.text().roll_back();
  store_.commands().take_back_epoch(expired_promises_);
  forget();
}

Status UndoLog::check_unique_keys() const {
  for (const Entry& step : steps_) {
    if (step.kind != Kind::cell && step.kind != Kind::no_row) continue;
    const Table& table = store_.table(step.subject);
    if (table.guards() != nullptr && table.contains(step.id))
      TIDEPOOL_TRY(table.guards()->check_no_twin(step.id));
  }
  return {};
}

void UndoLog::commit() {
  store_.text().commit();
  for (const Entry& step : steps_) {
    if (step.kind == Kind::entity) store_.announce_end(step.subject, step.id);
  }
  store_.commands().keep_epoch(expired_promises_);
  forget();
}

void UndoLog::forget() {
  constexpr std::size_t kMostBytesKept = 1 << 20;
  if (has_failed_ || bytes() > kMostBytesKept) {
    steps_ = Buffer<Entry>(store_.memory());
    values_ = Buffer<std::byte>(store_.memory());
  }
  steps_.clear();
  values_.clear();
  has_failed_ = false;
}

}  // namespace tidepool::detail
