// Deletes rows and entities, and then whatever `@parent` and `@on_delete` say of the rows that referred to
// them.
#include <algorithm>

#include "storage/ephemeral/guards.h"
#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/ephemeral_store.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {
namespace {

// Visits the tables that may have rows in an id's word.
template <class Visit>
void each_table_near(const Domain& domain, std::uint32_t id, Visit visit) {
  const std::span<Table* const> tables = domain.tables();
  for (Shape bits = domain.chunk(chunk_of(id))->tables[word_of(id)]; bits != 0; bits &= bits - 1) {
    for (std::size_t position = lowest_bit(bits); position < tables.size(); position += kWordRows)
      visit(*tables[position]);
  }
}

template <class Visit>
void each_living_word(const Domain& domain, HandleList entities, Visit visit) {
  while (entities.count != 0) {
    const IdWord ids = domain.leading_word(entities);
    if (ids.count != 0) visit(ids);
    entities = entities.from(std::max(ids.count, 1U));
  }
}

inline void remove_rows(const Domain& domain, std::uint32_t id) {
  each_table_near(domain, id, [id](Table& table) {
    if (table.contains(id)) table.remove(id);
  });
}

}  // namespace

void BulkDeleter::delete_word(Domain& domain, IdWord ids) {
  if (ids.count == 0) return;
  each_table_near(domain, ids.first, [ids](Table& table) { table.remove_many(ids); });
  domain.destroy_many(ids);
}

bool EphemeralStore::ends_plainly(const Domain& domain) const {
  return domain.fixed_tables().empty() && referrers_[domain.index()].empty() && observers_.empty();
}

Status EphemeralStore::destroy(Domain& domain, RawHandle entity) {
  EntityChunk* entities = domain.chunk(chunk_of(entity.id));
  if (entities == nullptr || !entities->has(entity)) return {};
  if (!domain.has_plain_entities() || !observers_.empty()) [[unlikely]]
    return destroy_with_care(domain, entity);
  Table* const* tables = domain.tables().data();
  for (const std::uint32_t position : SetBits(entities->tables[word_of(entity.id)])) {
    const Chunk& chunk = tables[position]->chunk(chunk_of(entity.id));
    if (test_bit(chunk.present, entity.id)) tables[position]->remove_plainly(chunk, entity.id);
  }
  domain.destroy(*entities, entity.id);
  return {};
}

TIDEPOOL_NO_INLINE Status EphemeralStore::destroy_with_care(Domain& domain, RawHandle entity) {
  TIDEPOOL_TRY(check_destroyable(domain, entity.id));
  delete_entity(domain, entity);
  return {};
}

Status EphemeralStore::destroy_many(Domain& domain, HandleList entities) {
  if (ends_plainly(domain)) {
    each_living_word(domain, entities, [&](IdWord ids) { BulkDeleter::delete_word(domain, ids); });
    return {};
  }
  for (std::size_t i = 0; i < entities.count; ++i) {
    if (domain.is_alive(entities[i])) TIDEPOOL_TRY(check_destroyable(domain, entities[i].id));
  }
  for (std::size_t i = 0; i < entities.count; ++i) TIDEPOOL_TRY(destroy(domain, entities[i]));
  return {};
}

Status EphemeralStore::detach_many(Table& table, HandleList entities) {
  TIDEPOOL_TRY(check_deletable(table));
  if (table.domain().tables().size() == 1) return destroy_many(table.domain(), entities);
  if (table.is_plain()) {
    each_living_word(table.domain(), entities, [&](IdWord ids) { table.remove_many(ids); });
    return {};
  }
  for (std::size_t i = 0; i < entities.count; ++i) {
    if (table.find_including_disabled(entities[i])) delete_row(table, entities[i]);
  }
  return {};
}

void EphemeralStore::find_referrers(Table& table) {
  if (table.guards() == nullptr) return;
  const std::span<const Reference> references = table.guards()->references();
  for (std::uint32_t i = 0; i < references.size(); ++i) {
    referrers_[references[i].domain].push_back({&table, i});
    domain(references[i].domain).note_referrer();
  }
  if (std::any_of(references.begin(), references.end(),
                  [](const Reference& reference) { return reference.cascades(); })) {
    cascading_tables_.push_back(&table);
  }
}

// Each loss but the first takes a row out of a cascading table, which bounds how many can wait at once.
Status EphemeralStore::reserve_cascade(const Table* growing) {
  if (cascading_tables_.empty()) return {};
  std::size_t rows = 0;
  for (const Table* table : cascading_tables_) {
    rows += std::max<std::size_t>(table->size_including_disabled() + (table == growing ? 1 : 0),
                                  table->reserved_rows());
  }
  return losses_.reserve(rows) ? Status() : memory_.exhausted("cascading deletes");
}

void EphemeralStore::undo_spawn(Domain& domain, std::uint32_t id) {
  journal_.set_undoing(true);
  remove_rows(domain, id);
  journal_.set_undoing(false);
  domain.undo_create(id);
}

void EphemeralStore::delete_row(Table& table, RawHandle entity) {
  const Loss loss = remove_row(table, entity);
  if (!referrers_[loss.domain].empty()) settle(loss);
}

void EphemeralStore::delete_entity(Domain& domain, RawHandle entity) {
  const Loss loss = remove_entity(domain, entity);
  if (!referrers_[loss.domain].empty()) settle(loss);
}

EphemeralStore::Loss EphemeralStore::remove_row(Table& table, RawHandle entity) {
  Domain& domain = table.domain();
  if (!undo_log_->is_open() || undo_log_->keep_row(table, entity.id)) table.remove(entity.id);
  return domain.tables().size() == 1 ? end_entity(domain, entity) : Loss{entity, domain.index(), &table};
}

EphemeralStore::Loss EphemeralStore::remove_entity(Domain& domain, RawHandle entity) {
  each_table_near(domain, entity.id, [&](Table& table) {
    if (table.contains(entity.id) && (!undo_log_->is_open() || undo_log_->keep_row(table, entity.id)))
      table.remove(entity.id);
  });
  return end_entity(domain, entity);
}

EphemeralStore::Loss EphemeralStore::end_entity(Domain& domain, RawHandle entity) {
  if (!undo_log_->is_open()) [[likely]] {
    domain.destroy(entity.id);
    announce_end(domain.index(), entity.id);
  } else if (undo_log_->keep_entity(domain, entity.id)) {
    domain.destroy(entity.id);
  }
  return {entity, domain.index()};
}

void EphemeralStore::announce_end(DomainIndex domain, std::uint32_t id) const {
  for (const EntityObserver& observer : observers_) observer.on_destroyed(observer.context, domain, id);
}

// A row is removed as soon as it is found, so a cycle of references ends by itself. Once the undo log has
// run out of memory no more are removed, so the cascade stops where it is, to be rolled back.
void EphemeralStore::settle(Loss first) {
  for (Loss loss = first;; loss = losses_.pop_back()) {
    for (const Referrer& referrer : referrers_[loss.domain]) settle_referrer(referrer, loss);
    if (losses_.empty()) return;
  }
}

void EphemeralStore::settle_referrer(const Referrer& referrer, const Loss& loss) {
  Table& table = *referrer.table;
  const Reference& reference = table.guards()->references()[referrer.position];
  // A handle refers to the entity, and only a child minds the loss of one row.
  const bool entity_died = loss.table == nullptr;
  if (!entity_died && !(reference.is_parent && loss.table == &table)) return;
  if (!reference.cascades()) return table.guards()->clear_references(reference, loss.entity);

  for (std::uint32_t id; (id = table.guards()->first_referrer(reference, loss.entity)) != kNoSlot;) {
    if (undo_log_->has_failed()) [[unlikely]]
      return;
    const RawHandle entity = table.handle_of(id);
    const bool whole = reference.ends_entity(entity_died) && check_destroyable(table.domain(), id).ok();
    losses_.push_reserved(whole ? remove_entity(table.domain(), entity) : remove_row(table, entity));
  }
}

}  // namespace tidepool::detail
