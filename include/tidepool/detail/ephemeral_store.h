// All frame state of one database, and the structural changes that keep entities, rows and references in
// step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tidepool/detail/command_buffer.h"
#include "tidepool/detail/domain.h"
#include "tidepool/detail/event_log.h"
#include "tidepool/detail/journal.h"
#include "tidepool/detail/pointers.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {

class UndoLog;
struct IndexFilterCode;

/// One row of an entity to be made.
struct NewRow {
  Table* table = nullptr;
  const std::byte* record = nullptr;
  bool enabled = true;
};

/// Told when entities end. It must change nothing in the store. It has no virtual functions, because a host
/// with RTTI would look for type information that the library does not have.
struct EntityObserver {
  void* context = nullptr;
  void (*on_destroyed)(void* context, DomainIndex domain, std::uint32_t id) = nullptr;
  void (*on_reset)(void* context) = nullptr;
  /// Any entity may have ended, with no call of `on_destroyed`.
  void (*on_restored)(void* context) = nullptr;
  /// The store is going away, and has forgotten this observer.
  void (*on_closed)(void* context) = nullptr;
};

/// Changes here happen at once, and do not ask whether a loop is running: World::may_restructure() does.
/// One that fails has changed nothing. Deleting never allocates, so it works at the memory limit, except
/// under an open UndoLog.
class EphemeralStore {
 public:
  /// All three must outlive the store. Call initialize() next.
  EphemeralStore(Memory& memory, const Catalog& catalog, std::span<const IndexFilterCode> filters);
  ~EphemeralStore();
  Status initialize();

  Memory& memory() const { return memory_; }
  const Catalog& catalog() const { return catalog_; }

  /// The index must be that of a table of the right kind. Addresses last as long as the store.
  Table& table(TableIndex index) const { return *slots_[index].table; }
  EventLog& events(TableIndex index) const { return *slots_[index].events; }
  std::byte* singleton(TableIndex index) const { return slots_[index].singleton.data(); }
  std::size_t singleton_size(TableIndex index) const { return slots_[index].singleton.size() / 2; }
  /// A copy of the singleton that is no part of the state, to hand to code that may not touch it.
  std::byte* singleton_copy(TableIndex index) const;
  /// These three write a singleton that has text, and copy that. The last two are for a text column.
  Status assign_singleton(TableIndex table, const std::byte* record);
  Status store_singleton(TableIndex table, ColumnIndex column, const std::byte* value);
  Status splice_singleton(TableIndex table, ColumnIndex column, const Splice& change);
  TextHeap& text() const { return *text_; }
  Domain& domain(DomainIndex index) const { return *domains_[index]; }
  CommandBuffer& commands() { return commands_; }
  Journal& journal() { return journal_; }
  UndoLog& undo_log() const { return *undo_log_; }
  const std::vector<EventLog*>& event_logs() const { return event_logs_; }

  /// A new entity with these rows: at least one, of different tables of one domain.
  Result<RawHandle> spawn(std::span<const NewRow> rows);
  /// Attaches a row to the entity with this id, or makes that entity. Id 0 asks for any new entity.
  Result<RawHandle> insert(Table& table, const std::byte* record, std::uint32_t id = 0);
  /// Fails if the entity is gone or has the row already.
  Status attach(Table& table, RawHandle entity, const std::byte* record);
  /// These three fail if the entity is gone or lacks the row. In a one-table domain, detach() destroys it.
  Status detach(Table& table, RawHandle entity);
  Status replace(Table& table, RawHandle entity, const std::byte* record);
  Status set_enabled(Table& table, RawHandle entity, bool enabled);
  /// Every row of the entity. Fails if it is gone.
  Status set_enabled(Domain& domain, RawHandle entity, bool enabled);
  /// As Database::clone. The copy takes its id among the entities that also have the tables in `later`.
  Result<RawHandle> clone(Domain& domain, const Cloning& cloning, Shape later = 0);
  /// Does nothing if the entity is gone.
  Status destroy(Domain& domain, RawHandle entity);
  /// These two are all or none, and pass over what is gone already.
  Status destroy_many(Domain& domain, HandleList entities);
  Status detach_many(Table& table, HandleList entities);
  /// Gives an external table the rows 1 to `rows`, over one host array for each column.
  Status lend(Table& table, std::span<void* const> columns, std::size_t rows);
  Status reserve(Table& table, std::size_t rows);

  /// Rewrites the provisional handles of an event that was just sent from outside a system. The next
  /// boundary would too, but a snapshot may come first, and it does not hold what they stand for.
  void resolve_newest(EventLog& log) {
    log.each_newest_handle(
        [this](std::byte* cell) { store(cell, commands_.resolve(load<RawHandle>(cell))); });
  }

  /// Puts the entities that are made from now on in this scene. It is no part of the state.
  void enter_scene(Scene scene);
  Scene entered_scene() const { return entered_scene_; }
  /// Those that have entities, by number.
  std::vector<Scene> scenes() const;
  /// Its descendants go with it.
  Status move_to_scene(Domain& domain, RawHandle entity, Scene scene);
  void unload_scene(Scene scene);

  /// Empties every table and puts singletons back to their defaults. All handles become stale.
  void reset();
  /// Frees what the rows do not need, short of the room that deleting them does.
  void trim();
  /// Copies all of the state to or from an image, in whichever pass that is in.
  void transfer(Image& image);
  /// Tells the observers that an image was loaded.
  void announce_restore();
  /// The memory that one table holds besides its text, or 0 for a persistent one.
  std::size_t bytes_of(TableIndex index) const;
  /// A checksum of entities, rows, events and singletons.
  std::uint64_t digest() const;

  void add_observer(const EntityObserver& observer);
  void remove_observer(const void* context);
  void announce_end(DomainIndex domain, std::uint32_t id) const;

  // Steps of the above, for playback and batches. Their callers have checked the arguments.

  /// Dense and external tables refuse some changes.
  static Status check_insertable(const Table& table) {
    return table.info().layout == Layout::external ? refuse_change(table) : Status();
  }
  static Status check_deletable(const Table& table) {
    return table.info().dense_ids ? refuse_change(table) : check_insertable(table);
  }
  static Status check_destroyable(const Domain& domain, std::uint32_t id) {
    for (const Table* table : domain.fixed_tables()) {
      if (table->contains(id)) return refuse_change(*table);
    }
    return {};
  }
  /// The failure to report after Domain::create() gave `none`.
  Status cannot_create(const Domain& domain) const;
  Status add_row(Table& table, std::uint32_t id, const std::byte* record) {
    if (table.guards() != nullptr) [[unlikely]]
      TIDEPOOL_TRY(reserve_cascade(&table));
    return table.add(id, record);
  }
  /// These two apply `@parent` and `@on_delete` to what referred to the row or entity.
  void delete_row(Table& table, RawHandle entity);
  void delete_entity(Domain& domain, RawHandle entity);
  /// The same for an entity that ended before those rules were in the schema.
  void follow_delete(const Domain& domain, RawHandle entity) { settle({entity, domain.index()}); }
  /// The tables that a clone would get rows in. None if the original is gone.
  static Shape shape_of_clone(const Domain& domain, const Cloning& cloning);
  /// Whether the end of an entity can neither be refused nor concern anything but its own rows.
  bool ends_plainly(const Domain& domain) const;
  /// Takes back an entity whose handle was never given out, with its rows.
  void undo_spawn(Domain& domain, std::uint32_t id);

 private:
  friend class Batch;

  struct Slot {
    Owned<Table> table;
    Owned<EventLog> events;
    Buffer<std::byte> singleton;
    /// The singleton's.
    TableLayout layout;
  };

  /// A `@parent` or `@on_delete` column, by its position in Guards::references().
  struct Referrer {
    Table* table = nullptr;
    std::uint32_t position = 0;
  };

  /// A deleted entity, or just its row in `table`, whose referrers are still to be dealt with.
  struct Loss {
    RawHandle entity;
    DomainIndex domain = 0;
    const Table* table = nullptr;
  };

  /// One step of an open Batch.
  struct Undo {
    enum class Kind : std::uint8_t { entity, row, event };
    Kind kind = Kind::entity;
    /// A DomainIndex for an entity, otherwise a TableIndex.
    std::uint32_t subject = 0;
    /// The step covers this many consecutive ids, or events.
    std::uint32_t id = 0;
    std::uint32_t count = 1;
  };

  static Status refuse_change(const Table& table);
  Result<RawHandle> insert_at(Table& table, const std::byte* record, std::uint32_t id);
  Status destroy_with_care(Domain& domain, RawHandle entity);
  void find_referrers(Table& table);
  Status copy_row(Table& table, RawHandle original, RawHandle copy);
  void reset_singletons();
  template <class Visit>
  void each_text_cell(Visit visit);
  void repoint_text();
  void compact_text();
  Status reserve_cascade(const Table* growing);
  Loss remove_row(Table& table, RawHandle entity);
  Loss remove_entity(Domain& domain, RawHandle entity);
  Loss end_entity(Domain& domain, RawHandle entity);
  void settle(Loss first);
  void settle_referrer(const Referrer& referrer, const Loss& loss);

  Memory& memory_;
  const Catalog& catalog_;
  Owned<TextHeap> text_;
  std::vector<Owned<Domain>> domains_;
  std::vector<Slot> slots_;
  std::vector<EventLog*> event_logs_;
  CommandBuffer commands_;
  Journal journal_{memory_};
  /// For each domain, the columns that refer to it.
  std::vector<std::vector<Referrer>> referrers_;
  std::vector<const Table*> cascading_tables_;
  /// Has room for every row that a cascade could reach.
  Buffer<Loss> losses_;
  Buffer<Undo> undo_;
  /// Where a clone's row is put together.
  Buffer<std::byte> copied_row_{memory_};
  Owned<UndoLog> undo_log_;
  std::vector<EntityObserver> observers_;
  Scene entered_scene_;
};

/// Enters a scene for as long as it lasts.
class SceneScope {
 public:
  SceneScope(EphemeralStore& store, Scene scene) : store_(store), outer_(store.entered_scene()) {
    store.enter_scene(scene);
  }
  SceneScope(const SceneScope&) = delete;
  SceneScope& operator=(const SceneScope&) = delete;
  ~SceneScope() { store_.enter_scene(outer_); }

 private:
  EphemeralStore& store_;
  Scene outer_;
};

/// Ends entities a word at a time, in a domain where EphemeralStore::ends_plainly(). Each is gone by the time
/// of the destructor, and no other structural change may come before that.
class BulkDeleter {
 public:
  explicit BulkDeleter(Domain& domain) : domain_(domain) {}
  BulkDeleter(const BulkDeleter&) = delete;
  BulkDeleter& operator=(const BulkDeleter&) = delete;
  ~BulkDeleter() { delete_word(domain_, pending_); }

  /// Returns false if the entity is gone already.
  bool take(RawHandle entity) {
    if (entity.id - pending_.first >= kWordRows || generations_ == nullptr) {
      delete_word(domain_, pending_);
      pending_ = {entity.id / kWordRows * kWordRows};
      const EntityChunk* entities = domain_.chunk(chunk_of(entity.id));
      alive_ = entities != nullptr ? entities->alive[word_of(entity.id)] : 0;
      generations_ = entities != nullptr ? entities->generations : nullptr;
    }
    const std::uint64_t bit = bit_of(entity.id);
    if ((alive_ & ~pending_.bits & bit) == 0 || generations_[index_of(entity.id)] != entity.generation)
      return false;
    pending_.bits |= bit;
    ++pending_.count;
    return true;
  }

  /// Ends these living entities at once.
  static void delete_word(Domain& domain, IdWord ids);

 private:
  Domain& domain_;
  IdWord pending_;
  std::uint64_t alive_ = 0;
  const std::uint32_t* generations_ = nullptr;
};

/// Additions that are all or nothing: unless commit() is called, the destructor takes every one back. While
/// a batch is open, make no other structural change.
class Batch {
 public:
  explicit Batch(EphemeralStore& store) : store_(store) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  /// As in EphemeralStore.
  Result<RawHandle> spawn(std::span<const NewRow> rows);
  Result<RawHandle> insert(Table& table, const std::byte* record, std::uint32_t id = 0);
  /// An entity with no rows yet, among those of this shape, and a row for it.
  Result<RawHandle> create(Domain& domain, Shape shape);
  /// Up to `most` such entities within one word, with room made in each of these plain tables. It gives none
  /// if that takes more than the common case, and spawn() then has the answer.
  IdWord create_many(std::span<Table* const> tables, std::size_t most);
  Status attach(RawHandle entity, const NewRow& row);
  /// Makes room in a plain table for rows of these living entities, which the caller must then add. It
  /// refuses if that takes more than the common case.
  bool prepare_attach(Table& table, IdWord ids);
  Status append(TableIndex events, const std::byte* record);

  void commit() { store_.undo_.clear(); }

 private:
  Status reserve_step();
  void note(EphemeralStore::Undo step);
  bool reserve_word();
  void note_word(EphemeralStore::Undo::Kind kind, std::uint32_t subject, IdWord ids);

  EphemeralStore& store_;
};

}  // namespace tidepool::detail
