// Copies a decoded scene from its spare store into the running one, as new entities.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "src/runtime/snapshot/snapshot_format.h"
#include "storage/table/keys.h"
#include "storage/table/table_conversion.h"

namespace tidepool::detail {
namespace {

class SceneCopier final : public HandleMap {
 public:
  SceneCopier(const EphemeralStore& from, EphemeralStore& to, bool is_same_world)
      : from_(from),
        to_(to),
        is_same_world_(is_same_world),
        batch_(to),
        copies_(from.catalog().domains.size()) {}

  Status run() {
    for (DomainIndex domain = 0; domain < copies_.size(); ++domain)
      TIDEPOOL_TRY(make_entities(from_.domain(domain)));
    for (DomainIndex domain = 0; domain < copies_.size(); ++domain) {
      for (const Table* table : from_.domain(domain).tables()) TIDEPOOL_TRY(copy_rows(*table));
    }
    batch_.commit();
    return {};
  }

  bool keeps(DomainIndex /*from*/, DomainIndex /*to*/) const override { return false; }
  std::optional<RawHandle> carry(DomainIndex domain, RawHandle handle, DomainIndex /*same*/) const override {
    const Copies& copies = copies_[domain];
    if (from_.domain(domain).is_alive(handle)) {
      const auto found = copies.by_original.find(handle.id);
      return found != copies.by_original.end() ? found->second : RawHandle{};
    }
    const bool lives =
        is_same_world_ && to_.domain(domain).is_alive(handle) && !copies.ids.contains(handle.id);
    return lives ? handle : RawHandle{};
  }

 private:
  struct Copies {
    std::unordered_map<std::uint32_t, RawHandle> by_original;
    std::unordered_set<std::uint32_t> ids;
  };

  // An entity whose rows all had `persistence: none` is left out.
  Status make_entities(const Domain& domain) {
    std::vector<std::uint32_t> originals;
    for (std::uint32_t number = 0; number < domain.chunk_limit(); ++number) {
      if (const EntityChunk* entities = domain.chunk(number))
        each_index(entities->alive, entities->used,
                   [&](std::uint32_t index) { originals.push_back(number * kChunkRows + index); });
    }
    Copies& copies = copies_[domain.index()];
    for (const std::uint32_t id : originals) {
      Shape shape = 0;
      for (const Table* table : domain.tables()) shape |= table->contains(id) ? table->shape() : 0;
      if (shape == 0) continue;
      if (!domain.fixed_tables().empty()) {
        return {Code::incompatible, concat("it has entities of ", domain.info().name,
                                           ", which a dense or external table now keeps out of scenes")};
      }
      TIDEPOOL_TRY_VALUE(copy, batch_.create(to_.domain(domain.index()), shape));
      copies.by_original[id] = copy;
      copies.ids.insert(copy.id);
    }
    return {};
  }

  // Parents come before their children.
  static std::vector<std::uint32_t> ordered_rows(const Table& table) {
    std::vector<std::uint32_t> ids;
    for (const Chunk* chunk : table.chunks())
      each_index(chunk->present, chunk->used,
                 [&](std::uint32_t index) { ids.push_back(chunk->first_id() + index); });
    if (const std::optional<HierarchyInfo>& hierarchy = table.info().hierarchy) {
      const TypeKind kind = table.info().columns[hierarchy->depth].type.kind;
      std::ranges::stable_sort(ids, {}, [&](std::uint32_t id) {
        return load_integer(kind, table.cell(table.at(id), hierarchy->depth));
      });
    }
    return ids;
  }

  Status copy_rows(const Table& table) {
    if (table.size_including_disabled() == 0) return {};
    TableConversion remapping(from_.catalog(), table.info(), from_.catalog(), table.info(), this);
    std::vector<std::byte> original(table.layout().record.size);
    for (const std::uint32_t id : ordered_rows(table)) {
      table.read(table.at(id), original.data());
      TIDEPOOL_TRY_VALUE(record, remapping.convert(original.data(), id));
      const NewRow row{&to_.table(table.index()), record, static_cast<bool>(table.find(id))};
      TIDEPOOL_TRY(batch_.attach(copies_[table.info().domain].by_original[id], row));
    }
    return {};
  }

  const EphemeralStore& from_;
  EphemeralStore& to_;
  bool is_same_world_;
  Batch batch_;
  /// By domain.
  std::vector<Copies> copies_;
};

}  // namespace

Status add_scene(const EphemeralStore& from, EphemeralStore& to, Scene scene, bool is_same_world) {
  const SceneScope scope(to, scene);
  return SceneCopier(from, to, is_same_world).run();
}

}  // namespace tidepool::detail
