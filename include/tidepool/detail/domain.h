// A domain's entities: which ids are alive, their generations, and which id the next one gets.
//
// Ids are dealt in blocks of 64-id words, each owned by one spawn shape, so that entities with the same
// tables are neighbours. A shape's blocks double until each is a whole chunk. A shape that has filled its own
// takes over another's empty block before it deals new ids.
#pragma once

#include <cstdint>
#include <vector>

#include "tidepool/detail/chunk.h"
#include "tidepool/detail/memory.h"
#include "tidepool/detail/scene_map.h"

namespace tidepool::detail {

class Image;
class Table;

/// The tables that an entity starts with: bit `p % 64` for the table at position p of its domain.
using Shape = std::uint64_t;

/// An array of handles, of whichever type.
struct HandleList {
  const void* handles = nullptr;
  std::size_t count = 0;

  RawHandle operator[](std::size_t position) const { return load<RawHandle>(address(position)); }
  HandleList from(std::size_t position) const { return {address(position), count - position}; }
  const std::byte* address(std::size_t position) const {
    return static_cast<const std::byte*>(handles) + position * sizeof(RawHandle);
  }
};

struct EntityChunk {
  std::uint64_t alive[kChunkWords];
  /// Alive, or retired after the last generation.
  std::uint64_t taken[kChunkWords];
  /// The tables that have had a row in each word, so that destroying an entity asks no others.
  Shape tables[kChunkWords];
  /// The block that owns each word, or 0.
  std::uint32_t owner[kChunkWords];
  /// Bit w is set once word w of `generations` is initialised.
  std::uint64_t used;
  /// For a free id, the generation of its next entity.
  alignas(kBlockAlignment) std::uint32_t generations[kChunkRows];

  /// For a handle whose id is in this chunk.
  bool has(RawHandle entity) const {
    return test_bit(alive, entity.id) && generations[index_of(entity.id)] == entity.generation;
  }
};

/// For a chunk that a table really has.
inline const EntityChunk& entities_of(const Chunk& chunk) {
  return *reinterpret_cast<const EntityChunk*>(reinterpret_cast<const std::byte*>(chunk.generations) -
                                               offsetof(EntityChunk, generations));
}

class Domain {
 public:
  Domain(Memory& memory, const DomainInfo& info, DomainIndex index);

  const DomainInfo& info() const { return info_; }
  DomainIndex index() const { return index_; }
  const std::vector<Table*>& tables() const { return tables_; }
  /// Those whose rows cannot be deleted: dense and external tables.
  const std::vector<Table*>& fixed_tables() const { return fixed_tables_; }
  /// The living entities.
  std::uint32_t size() const { return size_; }
  std::size_t bytes() const;
  bool has_dealt_every_id() const { return frontier_ > kMaxEntityId / kWordRows; }

  /// The living entity with this id, or `none`.
  RawHandle find(std::uint32_t id) const {
    const EntityChunk* entities = chunk(chunk_of(id));
    if (entities == nullptr || !test_bit(entities->alive, id)) return {};
    return {id, entities->generations[index_of(id)]};
  }
  bool is_alive(RawHandle entity) const {
    const EntityChunk* entities = chunk(chunk_of(entity.id));
    return entities != nullptr && entities->has(entity);
  }
  /// The first of `entities`, which is not empty, for as long as they are alive, ascending and in one word.
  IdWord leading_word(HandleList entities) const;

  /// Null where no id has been dealt.
  EntityChunk* chunk(std::uint32_t number) const {
    return number < chunks_.size() ? chunks_[number] : nullptr;
  }
  std::uint32_t chunk_limit() const { return static_cast<std::uint32_t>(chunks_.size()); }
  /// The generation of an id's first entity. Each reset raises it above all that came before.
  std::uint32_t first_generation() const { return first_generation_; }
  const SceneMap& scenes() const { return scenes_; }

  // The rest is for EphemeralStore, which keeps rows and entities in step.

  /// Returns the table's bit in a Shape.
  Shape add_table(Table& table);
  /// Whether each table is plain, may lose rows and has a bit of its own in a Shape, and no column with
  /// `@on_delete` or `@parent` refers to the domain.
  bool has_plain_entities() const { return has_plain_entities_; }
  void note_referrer() { has_plain_entities_ = false; }
  SceneMap& scenes() { return scenes_; }
  /// Puts the entities that are made from now on in this scene, and returns the last one that was entered. A
  /// domain with fixed tables stays in the default scene.
  Scene enter(Scene scene) {
    recent_shape_ = kNoShape;
    return std::exchange(entered_, fixed_tables_.empty() ? scene : Scene());
  }

  /// A new entity at the shape's lowest free id, or `none` when memory or ids have run out.
  RawHandle create(Shape shape) {
    if (shape != recent_shape_ || blocks_[recent_block_].open == 0) [[unlikely]]
      return create_slowly(shape);
    return take_open_id();
  }

  /// What create() would give, or `none` if a scene is entered. take_next() then makes that entity.
  RawHandle next(Shape shape) {
    if (shape != recent_shape_ || blocks_[recent_block_].open == 0) [[unlikely]] {
      if (entered_ != Scene() || !find_open_block(shape)) return {};
    }
    return next_open_id();
  }
  void take_next(std::uint32_t id) {
    Block& block = blocks_[recent_block_];
    take(*block.chunk, id);
    if (~block.chunk->taken[word_of(id)] == 0) [[unlikely]]
      block.open &= ~bit_of(word_of(id));
  }

  /// As many calls of create() would, up to `most` (not 0) and within one word. It gives none on failure.
  IdWord create_many(Shape shape, std::size_t most);
  void destroy_many(IdWord ids);

  /// A new entity with this id, which is not alive.
  Result<RawHandle> claim(std::uint32_t id);

  /// Ends a living entity. After its last generation the id is never used again.
  void destroy(std::uint32_t id) { destroy(*chunks_[chunk_of(id)], id); }
  TIDEPOOL_FORCE_INLINE void destroy(EntityChunk& entities, std::uint32_t id) {
    const std::uint32_t next = ++entities.generations[index_of(id)];
    if (next > highest_generation_) highest_generation_ = next;
    if (next == 0) [[unlikely]]
      return retire(entities, id);
    free_ids(entities, {id, 1, bit_of(id)});
  }

  /// Frees the id of an entity whose handle was never given out, and keeps its generation.
  void undo_create(std::uint32_t id) { undo_create({id, 1, bit_of(id)}); }
  void undo_create(IdWord ids) { free_ids(*chunks_[chunk_of(ids.first)], ids); }

  /// Makes room for this many entities. Returns the number of chunks that they may span, or 0 on failure.
  std::size_t reserve(std::size_t entities);
  /// Ends every entity and starts dealing ids afresh. Keeps the memory.
  void reset();
  void transfer(Image& image);
  /// Comes after that of its tables. The generations of every id that has been used must stay.
  void trim();

  // These are for the UndoLog.

  struct Counters {
    std::uint32_t highest_generation = 0;
    bool may_have_idle_block = false;
  };
  Counters counters() const { return {highest_generation_, may_have_idle_block_}; }
  void put_back(Counters counters) {
    highest_generation_ = counters.highest_generation;
    may_have_idle_block_ = counters.may_have_idle_block;
  }
  /// Brings an entity that has ended back to life.
  void put_back(RawHandle entity, Scene scene);
  /// Whether create() would leave every block with the shape that has it.
  bool has_free_id(Shape shape) const;
  /// Which shape has each block, as bytes.
  std::size_t block_bytes() const;
  void save_blocks(std::byte* to) const;
  void put_back_blocks(const std::byte* from);

 private:
  friend class SnapshotReader;
  friend class SnapshotWriter;

  /// No entity starts with no table.
  static constexpr Shape kNoShape = 0;

  /// Words of one chunk that one shape owns. Position 0 is unused, and later blocks have higher ids.
  struct Block {
    EntityChunk* chunk = nullptr;
    /// The owned words that have a free id.
    std::uint64_t open = 0;
    std::uint64_t owned = 0;
    std::uint32_t first_id = 0;
    std::uint32_t shape = 0;
    /// The same shape's next block, or 0.
    std::uint32_t next = 0;
  };

  struct ShapeBlocks {
    std::uint32_t first = 0;
    /// No block before this one has a free id.
    std::uint32_t first_open = 0;
    std::uint32_t words = 0;
  };

  struct ShapeEntry {
    Shape shape = kNoShape;
    std::uint32_t position = 0;
  };

  RawHandle take(EntityChunk& entities, std::uint32_t id) {
    entities.alive[word_of(id)] |= bit_of(id);
    entities.taken[word_of(id)] |= bit_of(id);
    ++size_;
    return {id, entities.generations[index_of(id)]};
  }

  TIDEPOOL_FORCE_INLINE void free_ids(EntityChunk& entities, IdWord ids) {
    const std::uint32_t word = word_of(ids.first);
    const std::uint64_t taken = entities.taken[word];
    entities.alive[word] &= ~ids.bits;
    entities.taken[word] = taken & ~ids.bits;
    size_ -= ids.count;
    if (scenes_.is_in_use()) [[unlikely]]
      scenes_.place(ids, {});
    if (~taken == 0 || (taken & ~ids.bits) == 0) [[unlikely]]
      reopen(entities, word);
  }

  RawHandle next_open_id() {
    const Block& block = blocks_[recent_block_];
    const std::uint32_t word = lowest_bit(block.open);
    if ((block.chunk->used & bit_of(word)) == 0) [[unlikely]]
      start_word(*block.chunk, word);
    const std::uint32_t index = word * kWordRows + lowest_bit(~block.chunk->taken[word]);
    return {block.first_id + index, block.chunk->generations[index]};
  }
  RawHandle take_open_id() {
    const RawHandle entity = next_open_id();
    take_next(entity.id);
    return entity;
  }

  RawHandle take_claimed(EntityChunk& entities, std::uint32_t id);
  RawHandle create_slowly(Shape shape);
  bool join_entered_scene(std::uint32_t id);
  bool find_open_block(Shape shape);
  ShapeBlocks* blocks_of(Shape shape);
  void reopen(const EntityChunk& entities, std::uint32_t word);
  bool take_idle_block(ShapeBlocks& shape);
  void link(ShapeBlocks& shape, std::uint32_t position);
  bool add_block(ShapeBlocks& shape, std::uint32_t wanted_words);
  EntityChunk* ensure_chunk(std::uint32_t number);
  static void empty_chunk(EntityChunk& entities, std::uint32_t number);
  void start_word(EntityChunk& entities, std::uint32_t word) const;
  void retire(EntityChunk& entities, std::uint32_t id);

  Memory& memory_;
  const DomainInfo& info_;
  DomainIndex index_;
  std::vector<Table*> tables_;
  std::vector<Table*> fixed_tables_;
  BlockPool pool_;
  Buffer<EntityChunk*> chunks_;
  Buffer<Block> blocks_;
  Buffer<ShapeBlocks> shapes_;
  /// Sorted by shape.
  Buffer<ShapeEntry> shape_directory_;
  SceneMap scenes_{memory_};
  Scene entered_;
  /// The last shape asked for, and its lowest block that may be open. There is none while a scene is entered,
  /// so that the common case need not ask.
  Shape recent_shape_ = kNoShape;
  std::uint32_t recent_block_ = 0;
  /// The first word, counted across chunks, that no block owns.
  std::uint32_t frontier_ = 0;
  /// Whether a word has been emptied since the last search for an idle block that found none.
  bool may_have_idle_block_ = false;
  bool has_plain_entities_ = true;
  std::uint32_t size_ = 0;
  std::uint32_t first_generation_ = 1;
  std::uint32_t highest_generation_ = 1;
};

}  // namespace tidepool::detail
