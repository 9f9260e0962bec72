// Keeps entities' scenes, moves trees between scenes, and unloads a scene a word at a time.
#include <bit>
#include <set>

#include "storage/ephemeral/guards.h"
#include "storage/table/btree.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/ephemeral_store.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {
namespace {

IdWord id_word(std::uint32_t first, std::uint64_t bits) {
  return {first, static_cast<std::uint32_t>(std::popcount(bits)), bits};
}

std::uint64_t scene_word_key(Scene scene, std::uint32_t id) {
  return std::uint64_t{scene.number} << 32 | id / kWordRows;
}

// `visit` may end any entities.
template <class Visit>
void each_word_alive(const Domain& domain, Visit visit) {
  for (std::uint32_t number = 0; number < domain.chunk_limit(); ++number) {
    const EntityChunk* entities = domain.chunk(number);
    for (const std::uint32_t word : SetBits(entities != nullptr ? entities->used : 0))
      visit(id_word(number * kChunkRows + word * kWordRows, entities->alive[word]));
  }
}

// The entity and all that hang from it, in any of its domain's hierarchies.
std::set<std::uint32_t> family_of(const Domain& domain, std::uint32_t root) {
  std::set<std::uint32_t> family = {root};
  for (std::vector<std::uint32_t> waiting = {root}; !waiting.empty();) {
    const RawHandle parent = domain.find(waiting.back());
    waiting.pop_back();
    for (const Table* table : domain.tables()) {
      if (!table->info().hierarchy) continue;
      for (const std::uint32_t child : table->guards()->children_of(parent)) {
        if (family.insert(child).second) waiting.push_back(child);
      }
    }
  }
  return family;
}

Status check_self_contained(const Domain& domain, const std::set<std::uint32_t>& family) {
  for (const Table* table : domain.tables()) {
    if (!table->info().hierarchy) continue;
    for (const std::uint32_t id : family) {
      const RawHandle parent = table->contains(id) ? table->guards()->parent_of(id) : RawHandle{};
      if (!parent || family.contains(parent.id)) continue;
      return {Code::constraint, concat(table->info().name, " ", id, " must stay in the scene of its parent ",
                                       parent.id, "; move the root, or set the parent to none first")};
    }
  }
  return {};
}

}  // namespace

SceneMap::SceneMap(Memory& memory)
    : memory_(memory),
      places_(memory),
      pages_(memory),
      words_(make_owned<BTree>(memory, BTree::Ordinals::any)) {}

SceneMap::~SceneMap() = default;

std::size_t SceneMap::bytes() const { return places_.bytes() + pages_.bytes() + words_->bytes(); }

SceneMap::Page* SceneMap::page_of(std::uint32_t id) const {
  const std::uint32_t place = chunk_of(id) < places_.size() ? places_[chunk_of(id)] : 0;
  return place != 0 ? &pages_[place - 1] : nullptr;
}

std::uint64_t SceneMap::placed(std::uint32_t first) const {
  const Page* page = page_of(first);
  return page != nullptr ? page->placed[word_of(first)] : 0;
}

Scene SceneMap::scene_of(std::uint32_t id) const {
  const Page* page = page_of(id);
  return {page != nullptr && test_bit(page->placed, id) ? page->scenes[index_of(id)] : 0};
}

IdWord SceneMap::select(IdWord ids, Scene scene) const {
  if (scene == Scene()) return id_word(ids.first, ids.bits & ~placed(ids.first));
  const std::uint64_t candidates = ids.bits & placed(ids.first);
  if (candidates == 0) return {ids.first};
  const std::uint32_t* const scenes = page_of(ids.first)->scenes + index_of(ids.first);
  std::uint64_t matches = 0;
  for (std::uint32_t lane = 0; lane < kWordRows; ++lane)
    matches |= static_cast<std::uint64_t>(scenes[lane] == scene.number) << lane;
  return id_word(ids.first, candidates & matches);
}

IdWord SceneMap::next_word(Scene scene, std::uint32_t id) const {
  const BTree::Position entry = words_->after(words_->seek(scene_word_key(scene, id)));
  if (!entry || words_->ordinal(entry) >> 32 != scene.number) return {};
  return select({words_->row(entry), kWordRows, ~std::uint64_t{0}}, scene);
}

bool SceneMap::make_room(std::uint32_t id, std::size_t count) {
  if (!words_->reserve(word_count_ + count)) return false;
  if (page_of(id) != nullptr) return true;
  if (chunk_of(id) >= places_.size() && !places_.resize(chunk_of(id) + 1)) return false;
  if (!pages_.resize(pages_.size() + 1)) return false;
  places_[chunk_of(id)] = static_cast<std::uint32_t>(pages_.size());
  return true;
}

void SceneMap::take_out(Page& page, IdWord ids) {
  std::uint64_t& placed = page.placed[word_of(ids.first)];
  while (const std::uint64_t leaving = placed & ids.bits) {
    const Scene scene{page.scenes[index_of(ids.first) + lowest_bit(leaving)]};
    const std::uint64_t members = select({ids.first, kWordRows, placed}, scene).bits;
    placed &= ~(members & leaving);
    if ((members & ~leaving) != 0) continue;
    words_->erase(words_->after(words_->seek(scene_word_key(scene, ids.first))));
    --word_count_;
  }
}

void SceneMap::place(IdWord ids, Scene scene) {
  Page* const page = page_of(ids.first);
  if (page == nullptr || ids.bits == 0) return;
  ids.first -= ids.first % kWordRows;
  take_out(*page, ids);
  if (scene == Scene()) return;
  if (select({ids.first, kWordRows, ~std::uint64_t{0}}, scene).bits == 0) {
    const std::uint64_t key = scene_word_key(scene, ids.first);
    words_->insert(words_->seek(key), key, ids.first);
    ++word_count_;
  }
  page->placed[word_of(ids.first)] |= ids.bits;
  for (const std::uint32_t index : SetBits(ids.bits, word_of(ids.first) * kWordRows))
    page->scenes[index] = scene.number;
}

void SceneMap::reset() {
  places_.clear();
  pages_.clear();
  words_->clear();
  word_count_ = 0;
}

void EphemeralStore::enter_scene(Scene scene) {
  entered_scene_ = scene;
  for (const Owned<Domain>& domain : domains_) domain->enter(scene);
}

std::vector<Scene> EphemeralStore::scenes() const {
  std::set<std::uint32_t> numbers;
  for (const Owned<Domain>& domain : domains_) {
    each_word_alive(*domain, [&](IdWord ids) {
      while (ids.bits != 0) {
        const Scene scene = domain->scenes().scene_of(ids.first + lowest_bit(ids.bits));
        numbers.insert(scene.number);
        ids.bits &= ~domain->scenes().select(ids, scene).bits;
      }
    });
  }
  std::vector<Scene> scenes;
  for (const std::uint32_t number : numbers) scenes.push_back({number});
  return scenes;
}

Status EphemeralStore::move_to_scene(Domain& domain, RawHandle entity, Scene scene) {
  if (!domain.is_alive(entity)) {
    return {Code::stale_handle,
            concat("cannot move entity ", entity.id, " of ", domain.info().name, ": it is gone")};
  }
  if (domain.scenes().scene_of(entity.id) == scene) return {};
  if (!domain.fixed_tables().empty()) {
    return {Code::constraint,
            concat("the entities of ", domain.info().name, " stay in the default scene, since the rows of ",
                   domain.fixed_tables().front()->info().name, " cannot be deleted")};
  }
  const std::set<std::uint32_t> family = family_of(domain, entity.id);
  TIDEPOOL_TRY(check_self_contained(domain, family));
  for (const std::uint32_t id : family) {
    if (scene != Scene() && !domain.scenes().make_room(id, family.size()))
      return memory_.exhausted("a scene");
  }
  for (const std::uint32_t id : family) domain.scenes().place({id, 1, bit_of(id)}, scene);
  return {};
}

void EphemeralStore::unload_scene(Scene scene) {
  for (const Owned<Domain>& domain : domains_) {
    if (!domain->fixed_tables().empty()) continue;
    const SceneMap& scenes = domain->scenes();
    const auto unload = [&](IdWord ids) {
      if (ends_plainly(*domain)) return BulkDeleter::delete_word(*domain, ids);
      for (const std::uint32_t id : SetBits(ids.bits, ids.first)) {
        // A cascade may have taken it.
        if (const RawHandle entity = domain->find(id)) delete_entity(*domain, entity);
      }
    };
    if (scene == Scene()) {
      each_word_alive(*domain, [&](IdWord alive) { unload(scenes.select(alive, scene)); });
      continue;
    }
    for (IdWord ids; (ids = scenes.next_word(scene, ids.first)).count != 0;) unload(ids);
  }
}

}  // namespace tidepool::detail
