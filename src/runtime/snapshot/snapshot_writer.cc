// Encodes a store, or one of its scenes, as parts.
#include <algorithm>

#include "src/runtime/snapshot/table_writer.h"
#include "storage/persistent/catalog_text.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {
namespace {

// What a scene gives for the generation of every id but its own entities'. If loading it has to make
// entities, they then match no handle that left the scene.
constexpr std::uint32_t kForeignGeneration = 0xFFFFFF00;

IdWord word_with(std::uint32_t first, std::uint64_t bits) {
  return {first, static_cast<std::uint32_t>(std::popcount(bits)), bits};
}

// Each word that has been used, with its living entities.
std::vector<IdWord> used_words(const Domain& domain) {
  std::vector<IdWord> words;
  for (std::uint32_t number = 0; number < domain.chunk_limit(); ++number) {
    const EntityChunk* entities = domain.chunk(number);
    for (const std::uint32_t word : SetBits(entities != nullptr ? entities->used : 0))
      words.push_back(word_with(number * kChunkRows + word * kWordRows, entities->alive[word]));
  }
  return words;
}

// Those of a domain with fixed tables belong to no scene that could be unloaded, or loaded twice.
std::vector<IdWord> members_of(const Domain& domain, Scene scene) {
  std::vector<IdWord> words;
  if (!domain.fixed_tables().empty()) return words;
  if (scene == Scene()) {
    for (const IdWord alive : used_words(domain)) words.push_back(domain.scenes().select(alive, scene));
    std::erase_if(words, [](IdWord ids) { return ids.count == 0; });
    return words;
  }
  for (IdWord ids = domain.scenes().next_word(scene, 0); ids.count != 0;
       ids = domain.scenes().next_word(scene, ids.first + kWordRows))
    words.push_back(ids);
  return words;
}

bool is_saved(const TableInfo& table) { return table.backing != Backing::none; }

// The position and the bitmap of each word with entities whose rows are all in tables that are not saved.
std::string list_unsaved_entities(const Domain& domain) {
  std::string out;
  if (std::ranges::all_of(domain.tables(), [](const Table* table) { return is_saved(table->info()); }))
    return out;
  for (const IdWord ids : used_words(domain)) {
    std::uint64_t saved = 0;
    std::uint64_t unsaved = 0;
    for (const Table* table : domain.tables())
      (is_saved(table->info()) ? saved : unsaved) |=
          table->chunk(chunk_of(ids.first)).present[word_of(ids.first)];
    if ((unsaved & ~saved) != 0) put_values(out, ids.first / kWordRows, unsaved & ~saved);
  }
  return out;
}

void add_cells_of(const Table& table, IdWord ids, TableWriter& writer) {
  for (std::size_t position = 0; position < writer.columns().size(); ++position) {
    const ColumnIndex column = writer.columns()[position];
    const std::size_t stride = table.layout().columns[column].stride;
    for (std::uint64_t bits = ids.bits; bits != 0;) {
      const std::uint32_t lane = lowest_bit(bits);
      // Only an aligned table has neighbouring ids side by side.
      const bool is_run = table.info().layout == Layout::aligned;
      const std::size_t count = is_run ? static_cast<std::size_t>(std::countr_one(bits >> lane)) : 1;
      writer.add_cells(position, {table.cell(table.at(ids.first + lane), column), stride, count});
      bits &= is_run ? (bits | (bits - 1)) + 1 : bits - 1;
    }
  }
}

}  // namespace

class SnapshotWriter {
 public:
  SnapshotWriter(const EphemeralStore& store, std::span<const SystemInfo> systems, const PartSink& sink)
      : store_(store), catalog_(store.catalog()), systems_(systems), sink_(sink) {}

  Status write_world(const StateHead& head, Unsaved unsaved) {
    TIDEPOOL_TRY(write_description(head));
    for (DomainIndex index = 0; index < catalog_.domains.size(); ++index) {
      const Domain& domain = store_.domain(index);
      TIDEPOOL_TRY(write_domain(domain));
      const std::string doomed = unsaved == Unsaved::left_out ? list_unsaved_entities(domain) : "";
      if (!doomed.empty()) TIDEPOOL_TRY(sink_(unsaved_part(domain.info().name), 0, doomed));
    }
    for (TableIndex index = 0; index < catalog_.tables.size(); ++index) {
      const TableInfo& table = catalog_.tables[index];
      if (unsaved == Unsaved::left_out && !is_saved(table)) continue;
      if (table.kind == TableKind::ephemeral) TIDEPOOL_TRY(write_rows(store_.table(index)));
      if (table.kind == TableKind::event) TIDEPOOL_TRY(write_events(index));
      if (table.kind == TableKind::singleton) TIDEPOOL_TRY(write_singleton(index));
    }
    TIDEPOOL_TRY(write_origins(head.progress.dormant.get()));
    return write_keys(head);
  }

  Status write_scene(const StateHead& head, Scene scene) {
    TIDEPOOL_TRY(write_description(head));
    for (DomainIndex index = 0; index < catalog_.domains.size(); ++index) {
      const Domain& domain = store_.domain(index);
      const std::vector<IdWord> members = members_of(domain, scene);
      TIDEPOOL_TRY(write_members(domain, members));
      for (const Table* table : domain.tables()) {
        if (members.empty() || !is_saved(table->info())) continue;
        TableWriter writer(catalog_, table->index(), {}, sink_, held_);
        for (const IdWord ids : members) add_rows(*table, ids, writer);
        TIDEPOOL_TRY(writer.finish());
      }
    }
    return write_keys(head);
  }

 private:
  Status write_keys(const StateHead& head) const {
    std::string text;
    for (const auto& [table, list] : head.content ? only_held(*head.content, held_) : ContentKeys())
      text += serialise_keys(list);
    return text.empty() ? Status() : sink_(kContentKeysPart, 0, text);
  }

  Status write_origins(const DormantState* dormant) const {
    if (!catalog_.origins.empty()) TIDEPOOL_TRY(sink_(kOriginsPart, 0, catalog_.origins));
    for (std::uint32_t i = 0; dormant != nullptr && i < dormant->worlds.size(); ++i) {
      const std::vector<std::uint8_t>& bytes = dormant->worlds[i];
      TIDEPOOL_TRY(sink_(kDormantPart, i, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
    }
    return {};
  }

  Status write_description(const StateHead& head) const {
    TIDEPOOL_TRY(sink_(kHeadPart, 0, encode_head(head)));
    return sink_(kCatalogPart, 0, serialise_frame_catalog(catalog_));
  }

  // `put_word` appends what follows a word's position.
  template <class PutWord>
  Status write_entities(const Domain& domain, std::span<const IdWord> words, PutWord put_word) const {
    const std::string name = entities_part(domain.info().name);
    std::string out;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::uint32_t number = chunk_of(words[i].first);
      put_values(out, words[i].first / kWordRows);
      put_word(out, *domain.chunk(number), words[i]);
      if (i + 1 != words.size() && chunk_of(words[i + 1].first) == number) continue;
      TIDEPOOL_TRY(sink_(name, number, out));
      out.clear();
    }
    return {};
  }

  Status write_domain(const Domain& domain) const {
    std::string ids;
    put_values(ids, domain.first_generation_, domain.highest_generation_, domain.may_have_idle_block_);
    std::vector<Shape> shapes(domain.shapes_.size());
    for (const Domain::ShapeEntry& entry : domain.shape_directory_) shapes[entry.position] = entry.shape;
    for (std::size_t block = 1; block < domain.blocks_.size(); ++block) {
      put_values(ids, shapes[domain.blocks_[block].shape],
                 static_cast<std::uint8_t>(std::popcount(domain.blocks_[block].owned)));
    }
    TIDEPOOL_TRY(sink_(ids_part(domain.info().name), 0, ids));
    return write_entities(
        domain, used_words(domain), [&](std::string& out, const EntityChunk& entities, IdWord alive) {
          const std::uint64_t placed = domain.scenes().placed(alive.first);
          put_values(out, alive.bits, entities.taken[word_of(alive.first)]);
          put_bytes(out, entities.generations + index_of(alive.first), kWordRows * sizeof(std::uint32_t));
          put_values(out, placed);
          for (const std::uint32_t id : SetBits(placed, alive.first))
            put_values(out, domain.scenes().scene_of(id).number);
        });
  }

  Status write_members(const Domain& domain, std::span<const IdWord> members) const {
    std::string ids;
    put_values(ids, kForeignGeneration, kForeignGeneration, false);
    TIDEPOOL_TRY(sink_(ids_part(domain.info().name), 0, ids));
    return write_entities(domain, members, [](std::string& out, const EntityChunk& entities, IdWord alive) {
      put_values(out, alive.bits, alive.bits | (alive.first == 0 ? 1 : 0));
      for (std::uint32_t lane = 0; lane < kWordRows; ++lane) {
        const bool is_member = (alive.bits & bit_of(lane)) != 0;
        put_values(out, is_member ? entities.generations[index_of(alive.first) + lane] : kForeignGeneration);
      }
      put_values(out, std::uint64_t{0});
    });
  }

  // Adds the rows that these entities have, and returns their flags, or none if there is no row.
  static std::span<std::uint64_t> add_rows(const Table& table, IdWord entities, TableWriter& writer) {
    const Chunk& chunk = table.chunk(chunk_of(entities.first));
    const IdWord ids = word_with(entities.first, entities.bits & chunk.present[word_of(entities.first)]);
    if (ids.count == 0) return {};
    const std::span<std::uint64_t> flags = writer.add_rows(ids);
    flags[0] = ids.bits & chunk.visible[word_of(ids.first)];
    add_cells_of(table, ids, writer);
    return flags;
  }

  Status write_rows(const Table& table) {
    std::vector<StoredReader> readers;
    std::vector<const Buffer<MarkPage>*> marks;
    Changes* const changes = table.info().removals ? &table.changes() : nullptr;
    if (changes != nullptr) changes->deal();
    for (std::size_t i = 0; changes != nullptr && i < changes->readers_.size(); ++i) {
      const Changes::Reader& reader = changes->readers_[i];
      if (!reader.has_run) continue;
      readers.push_back({systems_[reader.id].name});
      for (const Buffer<MarkPage>& pages : reader.marks) marks.push_back(&pages);
    }
    TableWriter writer(catalog_, table.index(), readers, sink_, held_);
    for (const Chunk* chunk : table.chunks()) {
      for (const std::uint32_t word : SetBits(chunk->used)) {
        const std::uint64_t present = chunk->present[word];
        const std::span<std::uint64_t> flags =
            add_rows(table, word_with(chunk->first_id() + word * kWordRows, present), writer);
        for (std::size_t mark = 0; mark + 1 < flags.size(); ++mark)
          flags[mark + 1] = present & (*marks[mark])[changes->places_[chunk->number]].words[word];
      }
    }
    return writer.finish();
  }

  Status write_events(TableIndex index) {
    const EventLog& log = store_.events(index);
    std::vector<StoredReader> readers;
    for (const EventLog::Cursor& cursor : log.cursors_)
      readers.push_back({systems_[cursor.reader].name, cursor.lag});
    TableWriter writer(catalog_, index, readers, sink_, held_);
    for (std::size_t event = log.head_; event < log.count_; ++event) {
      const auto id = static_cast<std::uint32_t>(event - log.head_ + 1);
      const std::span<std::uint64_t> flags = writer.add_rows({id, 1, bit_of(id)});
      flags[0] |= event < log.published_ ? bit_of(id) : 0;
      for (std::size_t i = 0; i < readers.size(); ++i)
        flags[1 + i] |= event < log.cursors_[i].next ? bit_of(id) : 0;
      writer.add_record(log.range(event, event + 1)[0]);
    }
    return writer.finish();
  }

  Status write_singleton(TableIndex index) {
    TableWriter writer(catalog_, index, {}, sink_, held_);
    writer.add_rows({1, 1, bit_of(1)});
    writer.add_record(store_.singleton(index));
    return writer.finish();
  }

  const EphemeralStore& store_;
  const Catalog& catalog_;
  std::span<const SystemInfo> systems_;
  const PartSink& sink_;
  HeldIds held_;
};

Status encode_world(const EphemeralStore& store, std::span<const SystemInfo> systems, const StateHead& head,
                    Unsaved unsaved, const PartSink& sink) {
  return SnapshotWriter(store, systems, sink).write_world(head, unsaved);
}

Status encode_scene(const EphemeralStore& store, Scene scene, const StateHead& head, const PartSink& sink) {
  return SnapshotWriter(store, {}, sink).write_scene(head, scene);
}

}  // namespace tidepool::detail
