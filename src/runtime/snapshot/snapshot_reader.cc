// Decodes frame state. The bytes may be anything, so rows go in by the store's checked calls.
#include <xxhash.h>

#include <algorithm>
#include <map>

#include "src/runtime/snapshot/record_conversion.h"
#include "storage/ephemeral/guards.h"
#include "storage/ephemeral/link_order.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {

class SnapshotReader {
 public:
  SnapshotReader(EphemeralStore& store, const Schedule& schedule, std::span<const std::uint8_t> bytes,
                 std::vector<MigrationReport::Loss>& losses)
      : store_(store), catalog_(store.catalog()), schedule_(schedule), rest_(bytes), losses_(losses) {
    for (const TableInfo& table : catalog_.tables) {
      if (table.kind == TableKind::persistent || table.renamed_from.empty()) continue;
      // A name that is in use, as that of a domain or of a table's removals may be, keeps its meaning.
      const std::optional<TableIndex> namesake = catalog_.find_table(table.renamed_from);
      if (namesake && catalog_.tables[*namesake].kind != TableKind::persistent) continue;
      new_tables_[table.renamed_from] = table.name;
      if (table.kind != TableKind::ephemeral || !catalog_.domains[table.domain].implicit ||
          find_domain(table.renamed_from))
        continue;
      new_domains_[table.renamed_from] = table.name;
      new_types_[concat("handle(", table.renamed_from, ")")] = concat("handle(", table.name, ")");
    }
  }

  Result<FrameProgress> read() {
    TIDEPOOL_TRY(read_envelope());
    const FrameProgress progress{{take<double>(), take<std::int64_t>(), take<std::int64_t>()}, take_flag()};
    const Clock::Position& clock = progress.clock;
    constexpr std::int64_t kMostFrames = std::int64_t{1} << 62;
    expect(clock.carried >= 0 && clock.carried < 1 && std::min(clock.frames, clock.ticks) >= 0 &&
           std::max(clock.frames, clock.ticks) < kMostFrames);
    for (std::uint32_t domains = take_count(); domains != 0 && is_sound_; --domains)
      TIDEPOOL_TRY(read_domain());
    while (!rest_.empty() && is_sound_) TIDEPOOL_TRY(read_table());
    if (!is_sound_) return damaged();
    TIDEPOOL_TRY(finish_tables());
    return progress;
  }

 private:
  using Renames = std::map<std::string, std::string>;

  /// A row that a cascade deletes, or its whole entity, once every table that may refer to it is read.
  struct Doomed {
    Table* table = nullptr;
    RawHandle entity;
    bool is_whole = false;
  };

  static Status damaged() { return {Code::corrupt, "the snapshot is damaged or cut short; use another"}; }

  // After a failure these give zeros, and the caller stops at its next test.
  bool expect(bool holds) { return is_sound_ = is_sound_ && holds; }
  const std::byte* take_bytes(std::size_t size) {
    if (!expect(size <= rest_.size())) return nullptr;
    return reinterpret_cast<const std::byte*>(std::exchange(rest_, rest_.subspan(size)).data());
  }
  template <class Value>
  Value take() {
    const std::byte* bytes = take_bytes(sizeof(Value));
    return bytes != nullptr ? load<Value>(bytes) : Value{};
  }
  bool take_flag() { return take<std::uint8_t>() != 0; }
  std::uint32_t take_count() { return take<std::uint32_t>(); }
  std::string take_text() {
    const std::uint32_t size = take_count();
    const std::byte* bytes = take_bytes(size);
    return bytes != nullptr ? std::string(reinterpret_cast<const char*>(bytes), size) : "";
  }

  std::optional<DomainIndex> find_domain(std::string_view name) const {
    const auto found = std::ranges::find(catalog_.domains, name, &DomainInfo::name);
    if (found == catalog_.domains.end()) return std::nullopt;
    return static_cast<DomainIndex>(found - catalog_.domains.begin());
  }

  static std::string new_name(const Renames& renames, const std::string& name) {
    const auto found = renames.find(name);
    return found != renames.end() ? found->second : name;
  }
  std::string take_name(const Renames& renames) { return new_name(renames, take_text()); }

  // `taken` has the stored name of each table, or each domain, that has been read.
  Status claim(Renames& taken, const std::string& name, const std::string& stored) {
    const auto [rival, is_free] = taken.emplace(name, stored);
    if (is_free || !expect(rival->second != stored)) return {};
    return {Code::incompatible,
            concat("cannot decode the snapshot: it has both ", rival->second, " and ", stored,
                   ", which would now be ", name, "; choose another name for that table")};
  }

  // A removed row has no defaults of its own, so a new column takes that of the table that it left.
  TableInfo with_defaults(TableIndex index) const {
    TableInfo table = catalog_.tables[index];
    const auto owner = std::ranges::find(catalog_.tables, std::optional(index), &TableInfo::removals);
    if (owner == catalog_.tables.end()) return table;
    for (ColumnInfo& column : table.columns) {
      if (const auto kept = owner->find_column(column.name))
        column.default_value = owner->columns[*kept].default_value;
    }
    return table;
  }

  Status read_envelope() {
    const std::span<const std::uint8_t> all = rest_;
    const std::byte* magic = take_bytes(kSnapshotMagic.size());
    if (magic == nullptr || std::memcmp(magic, kSnapshotMagic.data(), kSnapshotMagic.size()) != 0)
      return {Code::corrupt, "these bytes are not a snapshot; give what encode() returned"};
    version_ = take<std::uint32_t>();
    if (!expect(rest_.size() >= sizeof(std::uint64_t))) return damaged();
    const std::span<const std::uint8_t> covered = all.first(all.size() - sizeof(std::uint64_t));
    if (XXH3_64bits(covered.data(), covered.size()) !=
        load<std::uint64_t>(reinterpret_cast<const std::byte*>(covered.data() + covered.size())))
      return damaged();
    if (version_ == 0 || version_ > kSnapshotVersion) {
      return {Code::incompatible, concat("the snapshot has format ", version_, ", and this build reads 1 to ",
                                         kSnapshotVersion, "; use a newer build")};
    }
    rest_ = rest_.first(rest_.size() - sizeof(std::uint64_t));
    return {};
  }

  void lose(const std::string& subject, std::string reason) {
    if (losses_.empty() || losses_.back().subject != subject) losses_.push_back({subject, std::move(reason)});
  }

  // One that the schema no longer has is read into a stand-in.
  Status read_domain() {
    const std::string stored_name = take_text();
    const DomainInfo info{new_name(new_domains_, stored_name)};
    const std::optional<DomainIndex> found = find_domain(info.name);
    Domain stand_in(store_.memory(), info, 0);
    Domain& domain = found ? store_.domain(*found) : stand_in;
    TIDEPOOL_TRY(claim(domains_, info.name, stored_name));
    if (!is_sound_) return {};
    domain.first_generation_ = take_count();
    domain.highest_generation_ = take_count();
    const bool may_have_idle_block = take_flag();
    expect(domain.first_generation_ != 0);
    for (std::uint32_t words = take_count(); words != 0 && is_sound_; --words)
      TIDEPOOL_TRY(read_entities(domain));
    for (std::uint32_t blocks = take_count(); blocks != 0 && is_sound_; --blocks) {
      const auto shape = take<Shape>();
      const std::uint32_t words = take<std::uint8_t>();
      if (!expect(shape != 0 && words != 0 && words <= kChunkWords - domain.frontier_ % kChunkWords)) break;
      Domain::ShapeBlocks* owner = domain.blocks_of(shape);
      if (owner == nullptr || !domain.add_block(*owner, words)) return store_.cannot_create(domain);
    }
    for (Domain::ShapeBlocks& shape : domain.shapes_) shape.first_open = shape.first;
    domain.may_have_idle_block_ = may_have_idle_block;
    return {};
  }

  Status read_entities(Domain& domain) {
    const std::uint32_t position = take_count();
    const auto alive = take<std::uint64_t>();
    const auto taken = take<std::uint64_t>();
    const std::byte* generations = take_bytes(kWordRows * sizeof(std::uint32_t));
    const bool spares_zero = position != 0 || (taken & ~alive & 1) != 0;
    if (!expect(position <= kMaxEntityId / kWordRows && (alive & ~taken) == 0 && spares_zero)) return {};
    EntityChunk* entities = domain.ensure_chunk(position / kChunkWords);
    if (entities == nullptr) return store_.cannot_create(domain);
    const std::uint32_t word = position % kChunkWords;
    if (!expect((entities->used & bit_of(word)) == 0)) return {};
    entities->used |= bit_of(word);
    entities->alive[word] = alive;
    entities->taken[word] = taken;
    domain.size_ += static_cast<std::uint32_t>(std::popcount(alive));
    std::memcpy(entities->generations + word * kWordRows, generations, kWordRows * sizeof(std::uint32_t));
    for (const std::uint32_t index : SetBits(alive | ~taken, word * kWordRows))
      expect(entities->generations[index] != 0);
    return read_scenes(domain, position * kWordRows, alive);
  }

  Status read_scenes(Domain& domain, std::uint32_t first, std::uint64_t alive) {
    const auto placed = take<std::uint64_t>();
    if (!expect((placed & ~alive) == 0)) return {};
    for (const std::uint32_t id : SetBits(placed, first)) {
      const Scene scene{take_count()};
      if (!domain.fixed_tables().empty()) {
        lose(domain.info().name,
             "its entities are in scenes, which a dense or external table does not allow");
        continue;
      }
      if (!domain.scenes().make_room(id)) return store_.memory().exhausted("a scene");
      domain.scenes().place({id, 1, bit_of(id)}, scene);
    }
    return {};
  }

  struct Heading {
    TableKind kind = TableKind::ephemeral;
    std::vector<NamedLeaf> leaves;
    std::size_t record_size = 0;
    /// kNoReader for a system that is gone.
    std::vector<ReaderId> readers;
    /// For each reader of an event table.
    std::vector<Lag> lags;
    std::uint32_t rows = 0;
  };

  Heading read_heading(TableKind kind) {
    Heading stored{kind};
    for (std::uint32_t leaves = take_count(); leaves != 0 && is_sound_; --leaves) {
      NamedLeaf& leaf = stored.leaves.emplace_back(NamedLeaf{take_text()});
      leaf.leaf.path = take_text();
      leaf.type = take_name(new_types_);
      leaf.size = take_count();
      leaf.follows_deletes = version_ >= 2 && take_flag();
      if (const auto found = enums_.find(leaf.type); found != enums_.end()) {
        leaf.enumeration = &found->second;
        leaf.type = catalog_.spell({found->second.underlying});
        expect(leaf.size == extent_of(catalog_, {found->second.underlying}).size);
      }
      leaf.leaf.offset = static_cast<std::uint32_t>(stored.record_size);
      expect((stored.record_size += leaf.size) <= kMaxEntityId);
    }
    for (std::uint32_t readers = take_count(); readers != 0 && is_sound_; --readers) {
      const std::string name = take_text();
      ReaderId& reader = stored.readers.emplace_back(kNoReader);
      for (SystemIndex system = 0; system < schedule_.size(); ++system)
        reader = schedule_.info(system).name == name ? system : reader;
      Lag& lag = stored.lags.emplace_back();
      if (kind == TableKind::event && version_ >= 2)
        lag = {take<std::uint64_t>(), take<std::uint64_t>(), take<std::uint64_t>()};
    }
    stored.rows = take_count();
    return stored;
  }

  void read_enum(const std::string& name) {
    const auto number = take<std::uint8_t>();
    if (!expect(number < std::size(kKinds))) return;
    const Type underlying{kKinds[number].kind};
    if (!expect(underlying.is_integer())) return;
    EnumInfo& info = enums_[name] = {name, underlying.kind};
    for (std::uint32_t members = take_count(); members != 0 && is_sound_; --members)
      info.members.push_back({take_text(), take<std::int64_t>()});
  }

  Status read_table() {
    const std::string stored_name = take_text();
    const auto tag = take<std::uint8_t>();
    if (tag == kSnapshotEnum) return read_enum(stored_name), Status();
    const auto kind = static_cast<TableKind>(tag);
    const std::string name = new_name(new_tables_, stored_name);
    const std::string domain = take_name(new_domains_);
    const Heading stored = read_heading(kind);
    const std::size_t readers = stored.readers.size();
    const std::size_t flags = kind == TableKind::ephemeral ? sizeof(std::uint32_t) + 1 + 2 * readers
                              : kind == TableKind::event   ? 1 + readers
                                                           : 0;
    const std::size_t stride = flags + stored.record_size;
    expect(kind == TableKind::ephemeral || kind == TableKind::event ||
           (kind == TableKind::singleton && stored.rows == 1));
    TIDEPOOL_TRY(claim(tables_, name, stored_name));
    if (!expect(stride == 0 || stored.rows <= rest_.size() / stride)) return {};
    const EventRange rows{take_bytes(stored.rows * stride), stored.rows, stride};
    const std::optional<TableIndex> index = catalog_.find_table(name);
    if (!index) return lose_table(name, stored, rows), Status();
    const TableInfo& info = catalog_.tables[*index];
    if (info.kind != kind || (kind == TableKind::ephemeral && catalog_.domains[info.domain].name != domain)) {
      return {Code::incompatible, concat("cannot decode the snapshot: ", name,
                                         " is now another kind of table, or in another domain; put it back, "
                                         "or rename it to start it empty")};
    }
    TIDEPOOL_TRY_VALUE(conversion, RecordConversion::plan(catalog_, with_defaults(*index), stored.leaves));
    lose_columns(name, stored, rows, conversion);
    if (kind == TableKind::ephemeral) return read_rows(store_.table(*index), stored, rows, conversion);
    if (kind == TableKind::event) lose_cursors(store_.events(*index), stored, rows);
    if (kind == TableKind::event) return read_events(store_.events(*index), stored, rows, conversion);
    TIDEPOOL_TRY_VALUE(record, conversion.apply(rows[0]));
    std::copy_n(record, lay_out_table(catalog_, info).record.size, store_.singleton(*index));
    return {};
  }

  // An event that every reading system has had is spent. With no such system it may be for the host, unless
  // it is a removal.
  static bool is_needed(std::string_view table, const Heading& stored, const std::byte* row) {
    if (stored.kind != TableKind::event) return true;
    if (stored.readers.empty()) return !table.starts_with("removed_");
    const std::span flags(row, 1 + stored.readers.size());
    return std::ranges::find(flags, std::byte{0}) != flags.end();
  }

  void lose_table(const std::string& name, const Heading& stored, EventRange rows) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < rows.count; ++i) count += is_needed(name, stored, rows[i]) ? 1 : 0;
    if (count == 0) return;
    lose(name, concat("the schema has no such table, but it has ", count,
                      stored.kind == TableKind::event ? " unread event" : " row", count == 1 ? "" : "s",
                      "; if it was renamed, say so with `renamed_from`"));
  }

  void lose_columns(const std::string& name, const Heading& stored, EventRange rows,
                    const RecordConversion& conversion) {
    std::set<std::string> paths;
    for (std::size_t i = 0; i < rows.count; ++i) {
      if (is_needed(name, stored, rows[i]))
        conversion.find_losses(rows[i] + rows.stride - stored.record_size, paths);
    }
    for (const std::string& path : paths) {
      lose(concat(name, ".", path),
           path.find_first_of(".[") != std::string::npos
               ? "it has values, and the column's type no longer has a place for them"
               : "it has values, but the table has no such column; if it was renamed, say so with "
                 "`@renamed_from`");
    }
  }

  // A renamed system looks like one that is gone and one that is new, and a new one gets every event.
  void lose_cursors(const EventLog& log, const Heading& stored, EventRange rows) {
    bool had_some = false;
    for (std::size_t position = 0; position < stored.readers.size() && rows.count != 0; ++position)
      had_some |= stored.readers[position] == kNoReader && rows[0][1 + position] != std::byte{0};
    for (const EventLog::Cursor& cursor : log.cursors_) {
      if (!had_some || std::ranges::count(stored.readers, cursor.reader) != 0) continue;
      lose(log.info().name,
           concat("system `", schedule_.info(cursor.reader).name,
                  "` is new, and would get events that a system which is gone has had; if it "
                  "was renamed, give it its old name"));
    }
  }

  // A parent may have a higher id than its child, so every row starts as a root.
  Status read_rows(Table& table, const Heading& stored, EventRange rows, RecordConversion& conversion) {
    const std::optional<HierarchyInfo>& hierarchy = table.info().hierarchy;
    std::vector<ParentLink> links;
    std::vector<RawHandle> parents;
    for (std::size_t i = 0; i < rows.count; ++i) {
      const auto id = load<std::uint32_t>(rows[i]);
      if (!expect(table.domain().find(id) && !table.contains(id))) return {};
      if ((table.info().dense_ids || table.info().layout == Layout::external) && id != i + 1)
        return {Code::incompatible, concat("cannot decode the snapshot: the ids of ", table.info().name,
                                           " have gaps, which it no longer allows")};
      TIDEPOOL_TRY_VALUE(record, conversion.apply(rows[i] + rows.stride - stored.record_size));
      std::byte* const parent =
          hierarchy ? record + table.layout().columns[hierarchy->parent].record_offset : nullptr;
      if (parent != nullptr && load<RawHandle>(parent)) {
        links.push_back({id, parents.emplace_back(load<RawHandle>(parent)).id});
        store(parent, RawHandle{});
      }
      TIDEPOOL_TRY(store_.add_row(table, id, record));
      table.set_enabled(id, rows[i][sizeof(id)] != std::byte{0});
    }
    for (const std::size_t position : ancestors_first(table, links)) {
      const std::uint32_t id = links[position].child;
      const RawHandle parent = parents[position];
      const ColumnInfo& column = table.info().columns[hierarchy->parent];
      if (table.find_including_disabled(parent) || !conversion.may_hold_dead_handles(column.name)) {
        TIDEPOOL_TRY(table.store(id, hierarchy->parent, reinterpret_cast<const std::byte*>(&parent)));
      } else if (column.on_delete != OnDelete::clear) {
        doomed_.push_back({&table, table.handle_of(id),
                           column.on_delete == OnDelete::destroy || !table.domain().is_alive(parent)});
      }
    }
    TIDEPOOL_TRY(follow_earlier_deletes(table, rows, conversion));
    return table.info().removals ? read_marks(table, stored, rows) : Status();
  }

  // A column that has gained `@on_delete` acts on the entities that died before it did.
  Status follow_earlier_deletes(Table& table, EventRange rows, const RecordConversion& conversion) {
    if (table.guards() == nullptr) return {};
    for (const Reference& reference : table.guards()->references()) {
      if (!conversion.may_hold_dead_handles(table.info().columns[reference.column].name)) continue;
      for (std::size_t i = 0; i < rows.count; ++i)
        TIDEPOOL_TRY(follow_earlier_deletes(table, load<std::uint32_t>(rows[i]), reference));
    }
    return {};
  }

  Status follow_earlier_deletes(Table& table, std::uint32_t id, const Reference& reference) {
    for (const HandlePlace& place : reference.places) {
      const RawHandle target = handle_at(table.cell(table.at(id), reference.column), place);
      if (!target || store_.domain(reference.domain).is_alive(target)) continue;
      if (reference.cascades()) {
        doomed_.push_back({&table, table.handle_of(id), reference.ends_entity(true)});
      } else {
        store(table.stage(id, reference.column) + place.offset, RawHandle());
        TIDEPOOL_TRY(table.store_staged(id));
      }
    }
    return {};
  }

  static Status read_marks(Table& table, const Heading& stored, EventRange rows) {
    Changes& changes = table.changes();
    for (std::size_t position = 0; position < stored.readers.size(); ++position) {
      Changes::Reader* reader = changes.find_reader(stored.readers[position]);
      if (reader == nullptr) continue;
      if (!changes.start_run(reader->id)) return table.out_of_memory();
      // The stored marks replace those of a first run, on disabled rows too.
      changes.watch_disabled();
      changes.finish_run(reader->id);
      for (std::size_t i = 0; i < rows.count; ++i) {
        const auto id = load<std::uint32_t>(rows[i]);
        for (std::size_t mark = 0; mark < reader->marks.size(); ++mark) {
          if (rows[i][sizeof(id) + 1 + 2 * position + mark] != std::byte{0})
            reader->marks[mark][changes.places_[chunk_of(id)]].set(word_of(id), bit_of(id));
        }
      }
    }
    return {};
  }

  static Status read_events(EventLog& log, const Heading& stored, EventRange rows,
                            RecordConversion& conversion) {
    for (EventLog::Cursor& cursor : log.cursors_) {
      const auto found = std::ranges::find(stored.readers, cursor.reader);
      if (found != stored.readers.end()) cursor.lag = stored.lags[found - stored.readers.begin()];
    }
    for (std::size_t i = 0; i < rows.count; ++i) {
      TIDEPOOL_TRY_VALUE(record, conversion.apply(rows[i] + rows.stride - stored.record_size));
      std::byte* const event = log.append();
      if (event == nullptr) return log.out_of_memory();
      std::copy_n(record, log.record_size(), event);
      if (rows[i][0] == std::byte{0}) continue;
      log.settled_ = log.published_ = i + 1;
      for (std::size_t position = 0; position < stored.readers.size(); ++position) {
        for (EventLog::Cursor& cursor : log.cursors_) {
          if (cursor.reader == stored.readers[position] && rows[i][1 + position] != std::byte{0})
            cursor.position = cursor.next = i + 1;
        }
      }
    }
    return {};
  }

  // Deleting must not allocate. A domain that is down to one table has no entity without its row.
  Status finish_tables() {
    for (TableIndex index = 0; index < catalog_.tables.size(); ++index) {
      const std::optional<TableIndex> removals = catalog_.tables[index].removals;
      if (removals && !store_.events(*removals).reserve(store_.events(*removals).count() +
                                                        store_.table(index).size_including_disabled()))
        return store_.table(index).out_of_memory();
    }
    for (const auto& [table, entity, is_whole] : doomed_) {
      if (is_whole && EphemeralStore::check_destroyable(table->domain(), entity.id)) {
        TIDEPOOL_TRY(store_.destroy(table->domain(), entity));
      } else if (table->find_including_disabled(entity)) {
        TIDEPOOL_TRY(store_.detach(*table, entity));
      }
    }
    for (DomainIndex index = 0; index < catalog_.domains.size(); ++index) {
      Domain& domain = store_.domain(index);
      for (std::uint32_t number = 0; domain.tables().size() == 1 && number < domain.chunk_limit(); ++number) {
        const EntityChunk* entities = domain.chunk(number);
        if (entities == nullptr) continue;
        each_index(entities->alive, entities->used, [&](std::uint32_t place) {
          const RawHandle entity = domain.find(number * kChunkRows + place);
          if (entity && !domain.tables()[0]->contains(entity.id)) store_.delete_entity(domain, entity);
        });
      }
    }
    return {};
  }

  EphemeralStore& store_;
  const Catalog& catalog_;
  const Schedule& schedule_;
  std::span<const std::uint8_t> rest_;
  std::vector<MigrationReport::Loss>& losses_;
  /// By the old name.
  Renames new_tables_;
  Renames new_domains_;
  Renames new_types_;
  bool is_sound_ = true;
  std::uint32_t version_ = 0;
  std::vector<Doomed> doomed_;
  Renames domains_;
  Renames tables_;
  std::map<std::string, EnumInfo> enums_;
};

Result<FrameProgress> decode_state(EphemeralStore& store, const Schedule& schedule,
                                   std::span<const std::uint8_t> bytes,
                                   std::vector<MigrationReport::Loss>& losses) {
  return SnapshotReader(store, schedule, bytes, losses).read();
}

}  // namespace tidepool::detail
