// The undo log that makes a run of additions all or nothing.
#include <algorithm>

#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {

Batch::~Batch() {
  using Kind = EphemeralStore::Undo::Kind;
  while (!store_.undo_.empty()) {
    EphemeralStore::Undo step = store_.undo_.back();
    if (--store_.undo_.back().count == 0) store_.undo_.pop_back();
    step.id += step.count - 1;
    switch (step.kind) {
      case Kind::entity: store_.undo_spawn(store_.domain(step.subject), step.id); break;
      case Kind::row:
        store_.journal_.set_undoing(true);
        // A source that threw leaves rows that had room made for them, and were never added.
        if (store_.table(step.subject).contains(step.id)) store_.table(step.subject).remove(step.id);
        store_.journal_.set_undoing(false);
        break;
      case Kind::event: store_.events(step.subject).truncate(store_.events(step.subject).count() - 1); break;
    }
  }
}

Status Batch::reserve_step() {
  return store_.undo_.reserve(store_.undo_.size() + 1) ? Status()
                                                       : store_.memory_.exhausted("a batch of rows");
}

// Ids mostly come in runs, so the log of a million spawns is a few steps long.
void Batch::note(EphemeralStore::Undo step) {
  if (!store_.undo_.empty()) {
    EphemeralStore::Undo& last = store_.undo_.back();
    const bool follows = step.kind == EphemeralStore::Undo::Kind::event || step.id == last.id + last.count;
    if (last.kind == step.kind && last.subject == step.subject && follows) {
      last.count += step.count;
      return;
    }
  }
  store_.undo_.push_reserved(step);
}

// At worst every other id is a run of its own.
bool Batch::reserve_word() { return store_.undo_.reserve(store_.undo_.size() + kWordRows / 2); }

void Batch::note_word(EphemeralStore::Undo::Kind kind, std::uint32_t subject, IdWord ids) {
  for (std::uint64_t bits = ids.bits; bits != 0; bits &= (bits | (bits - 1)) + 1) {
    const auto count = static_cast<std::uint32_t>(std::countr_one(bits >> lowest_bit(bits)));
    note({kind, subject, ids.first + lowest_bit(bits), count});
  }
}

Result<RawHandle> Batch::spawn(std::span<const NewRow> rows) {
  TIDEPOOL_TRY(reserve_step());
  Result<RawHandle> entity = store_.spawn(rows);
  if (entity) note({EphemeralStore::Undo::Kind::entity, rows.front().table->domain().index(), entity->id});
  return entity;
}

Result<RawHandle> Batch::insert(Table& table, const std::byte* record, std::uint32_t id) {
  using Kind = EphemeralStore::Undo::Kind;
  TIDEPOOL_TRY(reserve_step());
  const bool attaches = static_cast<bool>(table.domain().find(id));
  Result<RawHandle> entity = store_.insert(table, record, id);
  if (!entity) return entity;
  note({attaches ? Kind::row : Kind::entity, attaches ? table.index() : table.domain().index(), entity->id});
  return entity;
}

Result<RawHandle> Batch::create(Domain& domain, Shape shape) {
  TIDEPOOL_TRY(reserve_step());
  const RawHandle entity = domain.create(shape);
  if (!entity) return store_.cannot_create(domain);
  note({EphemeralStore::Undo::Kind::entity, domain.index(), entity.id});
  return entity;
}

IdWord Batch::create_many(std::span<Table* const> tables, std::size_t most) {
  if (!reserve_word()) return {};
  Shape shape = 0;
  for (const Table* table : tables) shape |= table->shape();
  Domain& domain = tables.front()->domain();
  const IdWord ids = domain.create_many(shape, most);
  if (ids.count == 0) return {};
  if (!std::all_of(tables.begin(), tables.end(), [&](Table* table) { return table->make_room(ids); })) {
    domain.undo_create(ids);
    return {};
  }
  note_word(EphemeralStore::Undo::Kind::entity, domain.index(), ids);
  return ids;
}

bool Batch::prepare_attach(Table& table, IdWord ids) {
  const bool has_some = (table.chunk(chunk_of(ids.first)).present[word_of(ids.first)] & ids.bits) != 0;
  if (has_some || !reserve_word() || !table.make_room(ids)) return false;
  note_word(EphemeralStore::Undo::Kind::row, table.index(), ids);
  return true;
}

Status Batch::attach(RawHandle entity, const NewRow& row) {
  TIDEPOOL_TRY(reserve_step());
  TIDEPOOL_TRY(store_.attach(*row.table, entity, row.record));
  row.table->set_enabled(entity.id, row.enabled);
  note({EphemeralStore::Undo::Kind::row, row.table->index(), entity.id});
  return {};
}

Status Batch::append(TableIndex events, const std::byte* record) {
  TIDEPOOL_TRY(reserve_step());
  TIDEPOOL_TRY(store_.events(events).send(record));
  note({EphemeralStore::Undo::Kind::event, events});
  return {};
}

}  // namespace tidepool::detail
