// The bytes may be anything, so rows go in by the store's checked calls.
#include "src/runtime/snapshot/store_filler.h"

#include <algorithm>

#include "src/runtime/snapshot/snapshot_reader.h"
#include "storage/ephemeral/link_order.h"

namespace tidepool::detail {
namespace {

/// Notes the handles that a Conversion comes upon and whose entities are gone.
class DeadHandles final : public HandleMap {
 public:
  explicit DeadHandles(const EphemeralStore& store) : store_(store) {}

  bool keeps(DomainIndex /*from*/, DomainIndex /*to*/) const override { return false; }
  std::optional<RawHandle> carry(DomainIndex from, RawHandle handle, DomainIndex /*to*/) const override {
    if (handle && !store_.domain(from).is_alive(handle)) found.emplace_back(from, handle);
    return handle;
  }

  mutable std::vector<std::pair<DomainIndex, RawHandle>> found;

 private:
  const EphemeralStore& store_;
};

class StoreFiller {
 public:
  StoreFiller(const StateMigration& migration, StagedState& staged)
      : migration_(migration), staged_(staged), store_(migration.store()), catalog_(store_.catalog()) {}

  Status fill() {
    for (TableIndex table = 0; table < catalog_.tables.size(); ++table) {
      if (const std::optional<std::vector<ColumnIndex>> columns = migration_.returning_columns(table)) {
        TIDEPOOL_TRY(fill_columns(table, *columns));
        continue;
      }
      const TableKind kind = catalog_.tables[table].kind;
      if (kind == TableKind::ephemeral) TIDEPOOL_TRY(fill_table(store_.table(table)));
      if (kind == TableKind::event) TIDEPOOL_TRY(fill_events(table));
      if (kind == TableKind::singleton) TIDEPOOL_TRY(fill_singleton(table));
    }
    return {};
  }

  /// Once every row is there: deletes those that cannot stay, and ends the entities that have none.
  Status settle(bool has_changed) {
    TIDEPOOL_TRY(reserve_removals());
    TIDEPOOL_TRY(delete_orphans());
    // A scene's handles to the rest of its world only look dead.
    if (migration_.stored().head().kind == WorldKind::world) follow_earlier_deletes();
    if (has_changed || staged_.is_used()) end_emptied_entities();
    TIDEPOOL_TRY(end_unsaved_entities());
    end_entities_without_only_row();
    return {};
  }

 private:
  /// A row that its dead parent's cascade deletes, or its whole entity, once every table is filled.
  struct Orphan {
    Table* table = nullptr;
    RawHandle entity;
    bool is_whole = false;
  };

  // Passes `visit` each row's origin and record, from the step's table if there is one.
  template <class Visit>
  Status each_row(TableIndex table, Visit visit) {
    if (!staged_.has(table)) {
      return migration_.each_row(table, [&](std::int64_t id, const std::byte* record) {
        const auto stored_id = static_cast<std::uint32_t>(id);
        const RowOrigin row{migration_.new_id(table, stored_id), stored_id};
        return row.id == 0 && migration_.is_return() ? Status() : visit(row, record);
      });
    }
    std::unordered_map<std::int64_t, std::uint32_t> stored_ids;
    if (const StoredRows* source = migration_.source(table))
      source->each_id([&](std::uint32_t id) { stored_ids[migration_.new_id(table, id)] = id; });
    return staged_.each_row(table, [&](std::int64_t id, const std::byte* record) -> Status {
      if (catalog_.tables[table].kind == TableKind::ephemeral)
        TIDEPOOL_TRY(staged_.entity(store_.table(table).domain(), id).status());
      const auto found = stored_ids.find(id);
      return visit(RowOrigin{static_cast<std::uint32_t>(id), found != stored_ids.end() ? found->second : 0},
                   record);
    });
  }

  // Most rows of a large world are in tables like this, which take a word of them at a time.
  Status fill_plain_table(Table& table) {
    return migration_.source(table.index())->each_word([&](const StoredRows::Word& word) -> Status {
      const EntityChunk* const entities = table.domain().chunk(chunk_of(word.ids.first));
      if (entities == nullptr || (word.ids.bits & ~entities->alive[word_of(word.ids.first)]) != 0)
        return migration_.stored().damage();
      if (!table.make_room(word.ids)) return table.out_of_memory();
      table.add_many(word.ids);
      table.write_many(word.ids, word.records.records, word.records.stride);
      for (const std::uint32_t id : SetBits(word.ids.bits & ~word.enabled, word.ids.first))
        table.set_enabled(id, false);
      return {};
    });
  }

  // A parent may have a higher id than its child, so every row starts as a root.
  Status fill_table(Table& table) {
    const TableInfo& info = table.info();
    const bool takes_any_rows = table.is_plain() && !info.dense_ids && info.max_capacity == 0;
    if (takes_any_rows && !staged_.has(table.index()) && migration_.is_verbatim(table.index()))
      return fill_plain_table(table);
    const StoredRows* const source = migration_.source(table.index());
    std::vector<RowOrigin> origins;
    std::vector<ParentLink> links;
    std::vector<RawHandle> parents;
    std::vector<std::byte> root(table.layout().record.size);
    const auto add = [&](RowOrigin row, const std::byte* record) -> Status {
      if (!table.domain().find(row.id) || table.contains(row.id)) return migration_.stored().damage();
      if (info.hierarchy) {
        const std::uint32_t offset = table.layout().columns[info.hierarchy->parent].record_offset;
        if (const auto parent = load<RawHandle>(record + offset))
          links.push_back({row.id, parents.emplace_back(parent).id});
        std::copy_n(record, root.size(), root.data());
        store(&root[offset], RawHandle{});
        record = root.data();
      }
      if (info.removals) origins.push_back(row);
      TIDEPOOL_TRY(add_row(table, row.id, record));
      const bool is_enabled = row.stored_id != 0 ? source->flag(row.stored_id, 0)
                                                 : !migration_.domains().was_disabled(info.domain, row.id);
      if (!is_enabled) table.set_enabled(row.id, false);
      return {};
    };
    TIDEPOOL_TRY(each_row(table.index(), add));
    for (const std::size_t position : ancestors_first(table, links))
      TIDEPOOL_TRY(link(table, links[position].child, parents[position]));
    if (!info.removals || source == nullptr) return {};
    return SnapshotReader::read_marks(table, *source, migration_.readers(table.index()), origins);
  }

  Status fill_columns(TableIndex table, const std::vector<ColumnIndex>& columns) {
    const TableInfo& info = catalog_.tables[table];
    const TableLayout layout = lay_out_table(catalog_, info);
    return each_row(table, [&](RowOrigin row, const std::byte* record) {
      for (const ColumnIndex column : columns) {
        const std::uint32_t offset = layout.columns[column].record_offset;
        if (info.kind == TableKind::ephemeral) {
          if (store_.table(table).contains(row.id))
            TIDEPOOL_TRY(store_.table(table).store(row.id, column, record + offset));
        } else if (info.columns[column].type.is_unbounded()) {
          TIDEPOOL_TRY(store_.store_singleton(table, column, record + offset));
        } else {
          copy_cell(store_.singleton(table) + offset, record + offset, layout.columns[column].size);
        }
      }
      return Status();
    });
  }

  Status add_row(Table& table, std::uint32_t id, const std::byte* record) {
    const TableInfo& info = table.info();
    if ((info.dense_ids || info.layout == Layout::external) && id != table.size_including_disabled() + 1)
      return {Code::incompatible, concat("the ids of ", info.name, " have gaps, which it no longer allows")};
    return store_.add_row(table, id, record);
  }

  bool may_hold_dead_handles(const Table& table, ColumnIndex column) const {
    return staged_.has(table.index()) || !migration_.has_followed_deletes(table.index(), column);
  }

  Status link(Table& table, std::uint32_t id, RawHandle parent) {
    const ColumnIndex column = table.info().hierarchy->parent;
    if (table.find_including_disabled(parent) || !may_hold_dead_handles(table, column))
      return table.store(id, column, reinterpret_cast<const std::byte*>(&parent));
    const OnDelete action = table.info().columns[column].on_delete;
    if (action != OnDelete::clear)
      orphans_.push_back(
          {&table, table.handle_of(id), action == OnDelete::destroy || !table.domain().is_alive(parent)});
    return {};
  }

  Status fill_events(TableIndex table) {
    EventLog& log = store_.events(table);
    std::vector<RowOrigin> origins;
    TIDEPOOL_TRY(each_row(table, [&](RowOrigin row, const std::byte* record) {
      origins.push_back(row);
      return log.send(record);
    }));
    if (const StoredRows* source = migration_.source(table))
      SnapshotReader::read_cursors(log, *source, migration_.readers(table), origins);
    return {};
  }

  // With no row it keeps its defaults.
  Status fill_singleton(TableIndex table) {
    return each_row(table, [&](RowOrigin /*row*/, const std::byte* record) {
      return store_.assign_singleton(table, record);
    });
  }

  // Deleting must not allocate.
  Status reserve_removals() {
    for (TableIndex index = 0; index < catalog_.tables.size(); ++index) {
      const std::optional<TableIndex> removals = catalog_.tables[index].removals;
      if (!removals) continue;
      EventLog& log = store_.events(*removals);
      if (!log.reserve(log.count() + store_.table(index).size_including_disabled()))
        return store_.table(index).out_of_memory();
    }
    return {};
  }

  Status delete_orphans() {
    for (const auto& [table, entity, is_whole] : orphans_) {
      if (is_whole && EphemeralStore::check_destroyable(table->domain(), entity.id)) {
        TIDEPOOL_TRY(store_.destroy(table->domain(), entity));
      } else if (table->find_including_disabled(entity)) {
        TIDEPOOL_TRY(store_.detach(*table, entity));
      }
    }
    return {};
  }

  // A column that has gained `@on_delete` acts on the entities that died before it did.
  void follow_earlier_deletes() {
    const DeadHandles dead(store_);
    Conversion search(catalog_, catalog_, &dead);
    for (TableIndex index = 0; index < catalog_.tables.size(); ++index) {
      const TableInfo& info = catalog_.tables[index];
      for (ColumnIndex column = 0; column < info.columns.size() && info.kind == TableKind::ephemeral;
           ++column) {
        const Table& table = store_.table(index);
        const ColumnInfo& about = info.columns[column];
        if (about.on_delete == OnDelete::nothing || !may_hold_dead_handles(table, column)) continue;
        std::vector<std::byte> unused(table.layout().columns[column].size);
        for (const Chunk* chunk : table.chunks()) {
          each_index(chunk->present, chunk->used, [&](std::uint32_t row) {
            search.copy(about.type, table.cell(table.row(*chunk, row), column), about.type, unused.data());
            search.forget_lists();
          });
        }
      }
    }
    for (const auto& [domain, handle] : dead.found) store_.follow_delete(store_.domain(domain), handle);
  }

  void end_if_empty(Domain& domain, std::uint32_t id) {
    const RawHandle entity = domain.find(id);
    if (entity &&
        std::ranges::none_of(domain.tables(), [&](const Table* table) { return table->contains(id); }))
      store_.delete_entity(domain, entity);
  }

  // An entity whose rows have all been dropped or moved away would otherwise live for ever, out of all reach.
  void end_emptied_entities() {
    const StoredState& stored = migration_.stored();
    for (DomainIndex from = 0; from < stored.catalog().domains.size(); ++from) {
      std::vector<TableIndex> tables = stored.catalog().domains[from].tables;
      // Those whose rows lie dormant wait for them.
      std::erase_if(tables, [&](TableIndex table) { return migration_.is_absent(table); });
      for (const DomainIndex to : migration_.domains().destinations(from)) {
        for (const TableIndex table : tables) {
          stored.rows(table).each_id([&](std::uint32_t id) {
            end_if_empty(store_.domain(to), migration_.domains().new_id(from, id, to));
          });
        }
      }
    }
    for (const auto& [domain, entity] : staged_.made()) end_if_empty(*domain, entity.id);
  }

  Status end_unsaved_entities() {
    const StoredState& stored = migration_.stored();
    for (DomainIndex from = 0; from < stored.catalog().domains.size(); ++from) {
      const std::optional<DomainIndex> heir = migration_.domains().heir(from);
      ByteReader words(heir ? stored.parts().find(unsaved_part(stored.catalog().domains[from].name)) : "");
      while (words.has_more()) {
        const std::uint32_t first = words.take_count() * kWordRows;
        for (const std::uint32_t id : SetBits(words.take<std::uint64_t>(), first))
          end_if_empty(store_.domain(*heir), id);
      }
      if (!words.is_done()) return stored.damage();
    }
    return {};
  }

  // A domain of one table has no entity without its row, but for those whose rows lie dormant.
  void end_entities_without_only_row() {
    if (migration_.is_return() || !migration_.absent().empty() ||
        !migration_.stored().parts().all(kDormantPart).empty())
      return;
    for (DomainIndex index = 0; index < catalog_.domains.size(); ++index) {
      Domain& domain = store_.domain(index);
      if (domain.tables().size() != 1 || domain.size() == domain.tables()[0]->size_including_disabled())
        continue;
      for (std::uint32_t number = 0; number < domain.chunk_limit(); ++number) {
        const EntityChunk* entities = domain.chunk(number);
        if (entities == nullptr) continue;
        each_index(entities->alive, entities->used,
                   [&](std::uint32_t place) { end_if_empty(domain, number * kChunkRows + place); });
      }
    }
  }

  const StateMigration& migration_;
  StagedState& staged_;
  EphemeralStore& store_;
  const Catalog& catalog_;
  std::vector<Orphan> orphans_;
};

}  // namespace

Status fill_store(std::span<const Filling> fillings) {
  std::vector<StoreFiller> fillers;
  for (const Filling& filling : fillings)
    TIDEPOOL_TRY(fillers.emplace_back(filling.migration, filling.staged).fill());
  for (std::size_t i = 0; i < fillers.size(); ++i) TIDEPOOL_TRY(fillers[i].settle(fillings[i].has_changed));
  return {};
}

}  // namespace tidepool::detail
