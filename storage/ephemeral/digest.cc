// One checksum over all frame state. It sees values and not their storage, so padding, dead slots, the bytes
// under a null, a NaN's sign and the table's layout make no difference.
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {
namespace {

// Hashes a stream block by block, each seeded with the hash of those before.
class Hasher {
 public:
  void add_bytes(const void* bytes, std::size_t size) {
    for (const auto* next = static_cast<const std::byte*>(bytes); size != 0;) {
      const std::size_t taken = std::min(size, block_.size() - filled_);
      std::memcpy(block_.data() + filled_, next, taken);
      next += taken;
      size -= taken;
      if ((filled_ += taken) == block_.size()) finish();
    }
  }

  template <class T>
  void add(T value) {
    add_bytes(&value, sizeof(T));
  }

  std::uint64_t finish() {
    return hash_ = XXH3_64bits_withSeed(block_.data(), std::exchange(filled_, 0), hash_);
  }

 private:
  std::array<std::byte, 4096> block_{};
  std::size_t filled_ = 0;
  std::uint64_t hash_ = 0;
};

struct DigestedLeaf {
  Leaf leaf;
  /// For a list.
  std::uint32_t stride = 0;
  std::vector<DigestedLeaf> element = {};
};

void add_leaves(const Catalog& catalog, const Type& type, std::uint32_t offset,
                std::vector<DigestedLeaf>& leaves) {
  for (Leaf& leaf : leaves_of(catalog, type)) {
    leaf.offset += offset;
    DigestedLeaf& added = leaves.emplace_back(DigestedLeaf{std::move(leaf)});
    if (!added.leaf.type.is_list()) continue;
    added.stride = extent_of(catalog, *type.element).size;
    add_leaves(catalog, *type.element, 0, added.element);
  }
}

// Every scalar of the table's record, with its offset there.
std::vector<DigestedLeaf> record_leaves(const Catalog& catalog, const TableInfo& table) {
  const TableLayout layout = lay_out_table(catalog, table);
  std::vector<DigestedLeaf> leaves;
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    if (column != table.id_column)
      add_leaves(catalog, table.columns[column].type, layout.columns[column].record_offset, leaves);
  }
  return leaves;
}

class Digester {
 public:
  explicit Digester(const EphemeralStore& store) : store_(store) {}

  std::uint64_t run() {
    const Catalog& catalog = store_.catalog();
    for (DomainIndex index = 0; index < catalog.domains.size(); ++index) add_entities(store_.domain(index));
    for (TableIndex index = 0; index < catalog.tables.size(); ++index) {
      if (catalog.tables[index].kind != TableKind::persistent)
        leaves_ = record_leaves(catalog, catalog.tables[index]);
      switch (catalog.tables[index].kind) {
        case TableKind::ephemeral: add_rows(store_.table(index)); break;
        case TableKind::event: add_events(store_.events(index)); break;
        case TableKind::singleton: add_record(store_.singleton(index)); break;
        case TableKind::persistent: break;
      }
    }
    return hasher_.finish();
  }

 private:
  void add_entities(const Domain& domain) {
    hasher_.add(domain.size());
    for (std::uint32_t number = 0; number < domain.chunk_limit(); ++number) {
      const EntityChunk* entities = domain.chunk(number);
      if (entities == nullptr) continue;
      each_index(entities->alive, entities->used, [&](std::uint32_t index) {
        const std::uint32_t id = (number << kChunkShift) + index;
        add_handle(domain, domain.find(id));
        // The 0 is no id, so this is never taken for the next entity.
        if (const Scene scene = domain.scenes().scene_of(id); scene != Scene())
          hasher_.add(std::array<std::uint32_t, 2>{0, scene.number});
      });
    }
  }

  void add_rows(const Table& table) {
    hasher_.add(table.size_including_disabled());
    std::vector<std::byte> record(table.layout().record.size);
    for (const Chunk* chunk : table.chunks()) {
      each_index(chunk->present, chunk->used, [&](std::uint32_t index) {
        hasher_.add(chunk->first_id() + index);
        hasher_.add(test_bit(chunk->visible, index));
        table.read(table.row(*chunk, index), record.data());
        add_record(record.data());
      });
    }
  }

  void add_events(const EventLog& log) {
    for (const EventRange& range : {log.pending(), log.unpublished()}) {
      hasher_.add(std::uint64_t{range.count});
      for (std::size_t i = 0; i < range.count; ++i) add_record(range[i]);
    }
    log.each_backlog([&](ReaderId reader, std::uint64_t unread, const Lag& lag) {
      if (unread == 0 && lag.missed == 0) return;
      hasher_.add(reader);
      hasher_.add(unread);
      if (lag.frames != 0 || lag.missed != 0) hasher_.add(lag);
    });
  }

  void add_record(const std::byte* record) { add_value(record, leaves_); }

  void add_text(const DigestedLeaf& about, std::string_view bytes) {
    hasher_.add(std::uint64_t{bytes.size()});
    if (about.stride == 0) return hasher_.add_bytes(bytes.data(), bytes.size());
    for (std::size_t start = 0; start < bytes.size(); start += about.stride)
      add_value(reinterpret_cast<const std::byte*>(&bytes[start]), about.element);
  }

  void add_value(const std::byte* record, const std::vector<DigestedLeaf>& leaves) {
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      const Leaf& leaf = leaves[i].leaf;
      const std::byte* cell = record + leaf.offset;
      switch (leaf.type.kind) {
        case TypeKind::boolean:
          hasher_.add(*cell != std::byte{0});
          if (*cell == std::byte{0}) i += leaf.guards;
          break;
        case TypeKind::float32: add_float(load<float>(cell)); break;
        case TypeKind::float64: add_float(load<double>(cell)); break;
        case TypeKind::inline_string:
          hasher_.add_bytes(cell, sizeof(std::uint16_t) + load_inline_text(cell).size());
          break;
        case TypeKind::handle: add_handle(store_.domain(leaf.type.target), load<RawHandle>(cell)); break;
        case TypeKind::string:
        case TypeKind::binary:
        case TypeKind::list: add_text(leaves[i], load<TextCell>(cell).view()); break;
        default: hasher_.add_bytes(cell, leaf.size);
      }
    }
  }

  template <class Float>
  void add_float(Float value) {
    hasher_.add(std::isnan(value) ? std::numeric_limits<Float>::quiet_NaN() : value);
  }

  // Generations count from the last reset, so a second match digests as the first did.
  void add_handle(const Domain& domain, RawHandle handle) {
    hasher_.add(handle.id);
    if (handle) hasher_.add(handle.generation - domain.first_generation());
  }

  const EphemeralStore& store_;
  Hasher hasher_;
  std::vector<DigestedLeaf> leaves_;
};

}  // namespace

std::uint64_t EphemeralStore::digest() const { return Digester(*this).run(); }

}  // namespace tidepool::detail
