// Encodes frame state.
#include <xxhash.h>

#include <bit>

#include "src/runtime/snapshot/snapshot_format.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {

static_assert(std::endian::native == std::endian::little, "values are written as they lie in memory");

namespace {

// For each of leaves_of(type), its enum or null.
void collect_enums(const Catalog& catalog, const Type& type, std::vector<const EnumInfo*>& enums) {
  if (type.nullable) enums.push_back(nullptr);
  if (type.kind == TypeKind::structure) {
    for (const StructInfo::Field& field : catalog.structs[type.target].fields)
      collect_enums(catalog, field.type, enums);
  } else if (type.kind == TypeKind::array) {
    for (std::uint32_t i = 0; i < type.length; ++i) collect_enums(catalog, *type.element, enums);
  } else {
    enums.push_back(type.kind == TypeKind::enumeration ? &catalog.enums[type.target] : nullptr);
  }
}

}  // namespace

std::vector<NamedLeaf> named_leaves(const Catalog& catalog, const TableInfo& table) {
  const TableLayout layout = lay_out_table(catalog, table);
  std::vector<NamedLeaf> leaves;
  std::vector<const EnumInfo*> enums;
  for (ColumnIndex column = 0; column < table.columns.size() && table.layout != Layout::external; ++column) {
    if (column == table.id_column) continue;
    const ColumnInfo& info = table.columns[column];
    collect_enums(catalog, info.type, enums);
    const bool follows_deletes =
        info.on_delete != OnDelete::nothing || (table.hierarchy && table.hierarchy->parent == column);
    for (Leaf& leaf : leaves_of(catalog, info.type)) {
      leaf.offset += layout.columns[column].record_offset;
      const Type type = leaf.type;
      leaves.push_back({info.name, info.renamed_from, std::move(leaf), catalog.spell(type),
                        extent_of(catalog, type).size, enums[leaves.size()], follows_deletes});
    }
  }
  return leaves;
}

class SnapshotWriter {
 public:
  SnapshotWriter(EphemeralStore& store, const Schedule& schedule)
      : store_(store), catalog_(store.catalog()), schedule_(schedule) {}

  std::vector<std::uint8_t> write(const FrameProgress& progress) && {
    put_bytes(kSnapshotMagic.data(), kSnapshotMagic.size());
    put(kSnapshotVersion, progress.clock.carried, progress.clock.frames, progress.clock.ticks,
        progress.has_started);
    put_count(catalog_.domains.size());
    for (DomainIndex domain = 0; domain < catalog_.domains.size(); ++domain)
      write_domain(store_.domain(domain));
    for (const EnumInfo& info : catalog_.enums) write_enum(info);
    for (TableIndex table = 0; table < catalog_.tables.size(); ++table) {
      if (catalog_.tables[table].kind != TableKind::persistent) write_table(table);
    }
    put(std::uint64_t{XXH3_64bits(bytes_.data(), bytes_.size())});
    return std::move(bytes_);
  }

 private:
  void put_bytes(const void* bytes, std::size_t size) {
    bytes_.insert(bytes_.end(), static_cast<const std::uint8_t*>(bytes),
                  static_cast<const std::uint8_t*>(bytes) + size);
  }
  template <class... Values>
  void put(Values... values) {
    (put_bytes(&values, sizeof(values)), ...);
  }
  void put_count(std::size_t count) { put(static_cast<std::uint32_t>(count)); }
  void put_text(std::string_view text) {
    put_count(text.size());
    put_bytes(text.data(), text.size());
  }

  void write_domain(const Domain& domain) {
    put_text(domain.info().name);
    put(domain.first_generation_, domain.highest_generation_, domain.may_have_idle_block_);
    std::size_t words = 0;
    for (const EntityChunk* entities : domain.chunks_)
      words += entities != nullptr ? std::popcount(entities->used) : 0;
    put_count(words);
    for (std::uint32_t number = 0; number < domain.chunk_limit(); ++number) {
      const EntityChunk* entities = domain.chunk(number);
      for (const std::uint32_t word : SetBits(entities != nullptr ? entities->used : 0)) {
        put(number * kChunkWords + word, entities->alive[word], entities->taken[word]);
        put_bytes(entities->generations + word * kWordRows, kWordRows * sizeof(std::uint32_t));
        const std::uint32_t first = number * kChunkRows + word * kWordRows;
        put(domain.scenes().placed(first));
        for (const std::uint32_t id : SetBits(domain.scenes().placed(first), first))
          put(domain.scenes().scene_of(id).number);
      }
    }
    std::vector<Shape> shapes(domain.shapes_.size());
    for (const Domain::ShapeEntry& entry : domain.shape_directory_) shapes[entry.position] = entry.shape;
    put_count(domain.blocks_.empty() ? 0 : domain.blocks_.size() - 1);
    for (std::size_t block = 1; block < domain.blocks_.size(); ++block)
      put(shapes[domain.blocks_[block].shape],
          static_cast<std::uint8_t>(std::popcount(domain.blocks_[block].owned)));
  }

  void write_enum(const EnumInfo& info) {
    put_text(info.name);
    put(kSnapshotEnum, static_cast<std::uint8_t>(info.underlying));
    put_count(info.members.size());
    for (const EnumInfo::Member& member : info.members) {
      put_text(member.name);
      put(member.value);
    }
  }

  void write_table(TableIndex index) {
    const TableInfo& info = catalog_.tables[index];
    leaves_ = named_leaves(catalog_, info);
    put_text(info.name);
    put(static_cast<std::uint8_t>(info.kind));
    put_text(info.kind == TableKind::ephemeral ? catalog_.domains[info.domain].name : "");
    put_count(leaves_.size());
    for (const NamedLeaf& leaf : leaves_) {
      put_text(leaf.column);
      put_text(leaf.leaf.path);
      put_text(leaf.enumeration != nullptr ? leaf.enumeration->name : leaf.type);
      put(leaf.size, leaf.follows_deletes);
    }
    if (info.kind == TableKind::ephemeral) return write_rows(store_.table(index));
    if (info.kind == TableKind::event) return write_events(store_.events(index));
    put_count(0);
    put_count(1);
    write_record(store_.singleton(index));
  }

  // What lies under a null means nothing, and is written as zeros.
  void write_record(const std::byte* record) {
    std::size_t hidden = 0;
    for (const NamedLeaf& named : leaves_) {
      const std::byte* cell = record + named.leaf.offset;
      if (hidden != 0) {
        --hidden;
        bytes_.resize(bytes_.size() + named.size);
        continue;
      }
      put_bytes(cell, named.size);
      if (named.leaf.guards != 0 && *cell == std::byte{0}) hidden = named.leaf.guards;
    }
  }

  void write_rows(const Table& table) {
    std::vector<const Changes::Reader*> readers;
    Changes* const changes = table.info().removals ? &table.changes() : nullptr;
    if (changes != nullptr) changes->deal();
    for (std::size_t i = 0; changes != nullptr && i < changes->readers_.size(); ++i) {
      if (changes->readers_[i].has_run) readers.push_back(&changes->readers_[i]);
    }
    put_count(readers.size());
    for (const Changes::Reader* reader : readers) put_text(schedule_.info(reader->id).name);
    put_count(table.size_including_disabled());
    std::vector<std::byte> record(table.layout().record.size);
    for (const Chunk* chunk : table.chunks()) {
      each_index(chunk->present, chunk->used, [&](std::uint32_t index) {
        put(chunk->first_id() + index, test_bit(chunk->visible, index));
        for (const Changes::Reader* reader : readers) {
          for (const Buffer<MarkPage>& pages : reader->marks)
            put(test_bit(pages[changes->places_[chunk->number]].words.data(), index));
        }
        if (!leaves_.empty()) table.read(table.row(*chunk, index), record.data());
        write_record(record.data());
      });
    }
  }

  // Each event says whether it is readable, and whether each reader has had it.
  void write_events(const EventLog& log) {
    put_count(log.cursors_.size());
    for (const EventLog::Cursor& cursor : log.cursors_) {
      put_text(schedule_.info(cursor.reader).name);
      put(cursor.lag.frames, cursor.lag.backlog, cursor.lag.missed);
    }
    put_count(log.count_ - log.head_);
    for (std::size_t event = log.head_; event < log.count_; ++event) {
      put(event < log.published_);
      for (const EventLog::Cursor& cursor : log.cursors_) put(event < cursor.next);
      write_record(log.range(event, event + 1)[0]);
    }
  }

  EphemeralStore& store_;
  const Catalog& catalog_;
  const Schedule& schedule_;
  std::vector<NamedLeaf> leaves_;
  std::vector<std::uint8_t> bytes_;
};

std::vector<std::uint8_t> encode_state(EphemeralStore& store, const Schedule& schedule,
                                       const FrameProgress& progress) {
  return SnapshotWriter(store, schedule).write(progress);
}

}  // namespace tidepool::detail
