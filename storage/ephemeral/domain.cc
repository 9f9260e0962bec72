// The slow paths of dealing ids: finding a shape's open block, growing, and explicit ids.
#include "tidepool/detail/domain.h"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <limits>
#include <new>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/set_bits.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {

Domain::Domain(Memory& memory, const DomainInfo& info, DomainIndex index)
    : memory_(memory),
      info_(info),
      index_(index),
      pool_(memory, sizeof(EntityChunk)),
      chunks_(memory),
      blocks_(memory),
      shapes_(memory),
      shape_directory_(memory) {}

std::size_t Domain::bytes() const {
  return pool_.bytes() + chunks_.bytes() + blocks_.bytes() + shapes_.bytes() + shape_directory_.bytes() +
         scenes_.bytes();
}

Shape Domain::add_table(Table& table) {
  if (table.info().dense_ids || table.info().layout == Layout::external) fixed_tables_.push_back(&table);
  has_plain_entities_ &= table.is_plain() && fixed_tables_.empty() && tables_.size() < kWordRows;
  tables_.push_back(&table);
  return bit_of(static_cast<std::uint32_t>(tables_.size() - 1));
}

IdWord Domain::leading_word(HandleList entities) const {
  IdWord ids{entities[0].id / kWordRows * kWordRows};
  const EntityChunk* const found = chunk(chunk_of(ids.first));
  if (found == nullptr) return ids;
  const std::uint32_t* const generations = found->generations + index_of(ids.first);
  std::uint64_t alive = found->alive[word_of(ids.first)];
  if (~alive == 0 && entities.count >= kWordRows && entities[kWordRows - 1].id == ids.first + kWordRows - 1) {
    std::uint32_t differences = 0;
    for (std::uint32_t lane = 0; lane < kWordRows; ++lane) {
      const std::byte* const handle = entities.address(lane);
      differences |= (load<std::uint32_t>(handle + offsetof(RawHandle, id)) ^ (ids.first + lane)) |
                     (load<std::uint32_t>(handle + offsetof(RawHandle, generation)) ^ generations[lane]);
    }
    if (differences == 0) return {ids.first, kWordRows, alive};
  }
  for (; ids.count < entities.count; ++ids.count) {
    const RawHandle entity = entities[ids.count];
    const std::uint32_t lane = entity.id - ids.first;
    if (lane >= kWordRows || (alive & bit_of(lane)) == 0 || generations[lane] != entity.generation) break;
    ids.bits |= bit_of(lane);
    alive &= ~std::uint64_t{1} << lane;
  }
  return ids;
}

bool Domain::find_open_block(Shape shape) {
  recent_shape_ = kNoShape;
  ShapeBlocks* owned = blocks_of(shape);
  if (owned == nullptr) return false;
  while (blocks_[owned->first_open].open == 0) {
    if (const std::uint32_t next = blocks_[owned->first_open].next; next != 0) {
      owned->first_open = next;
    } else if (!take_idle_block(*owned) && !add_block(*owned, owned->words)) {
      return false;
    }
  }
  recent_shape_ = shape;
  recent_block_ = owned->first_open;
  return true;
}

RawHandle Domain::create_slowly(Shape shape) {
  if (!find_open_block(shape)) return {};
  const RawHandle entity = take_open_id();
  return join_entered_scene(entity.id) ? entity : RawHandle{};
}

// Takes the new entity back if there is no memory for that.
bool Domain::join_entered_scene(std::uint32_t id) {
  if (entered_ == Scene()) return true;
  recent_shape_ = kNoShape;
  if (!scenes_.make_room(id)) return undo_create(id), false;
  scenes_.place({id, 1, bit_of(id)}, entered_);
  return true;
}

IdWord Domain::create_many(Shape shape, std::size_t most) {
  const RawHandle first = create(shape);
  if (!first) return {};
  Block& block = blocks_[recent_block_];
  const std::uint32_t word = word_of(first.id);
  std::uint64_t more = ~block.chunk->taken[word];
  auto count = static_cast<std::uint32_t>(std::popcount(more));
  if (count >= most) {
    std::uint64_t unwanted = more;
    for (count = 0; count + 1 < most; ++count) unwanted &= unwanted - 1;
    more ^= unwanted;
  }
  block.chunk->alive[word] |= more;
  if (~(block.chunk->taken[word] |= more) == 0) block.open &= ~bit_of(word);
  size_ += count;
  if (entered_ != Scene()) scenes_.place({first.id, count, more}, entered_);
  return {first.id / kWordRows * kWordRows, count + 1, more | bit_of(first.id)};
}

void Domain::destroy_many(IdWord ids) {
  assert((chunks_[chunk_of(ids.first)]->alive[word_of(ids.first)] & ids.bits) == ids.bits);
  EntityChunk& entities = *chunks_[chunk_of(ids.first)];
  std::uint32_t* const generations = entities.generations + index_of(ids.first);
  std::uint32_t highest = 0;
  const auto advance = [&](std::uint32_t lane) { highest = std::max(highest, generations[lane]++); };
  if (ids.count == kWordRows) {
    for (std::uint32_t lane = 0; lane < kWordRows; ++lane) advance(lane);
  } else {
    for (const std::uint32_t lane : SetBits(ids.bits)) advance(lane);
  }
  if (highest == std::numeric_limits<std::uint32_t>::max()) [[unlikely]] {
    for (const std::uint32_t lane : SetBits(ids.bits)) --generations[lane], destroy(ids.first + lane);
    return;
  }
  highest_generation_ = std::max(highest_generation_, highest + 1);
  undo_create(ids);
}

// For a word that was full, or has become empty.
void Domain::reopen(const EntityChunk& entities, std::uint32_t word) {
  const std::uint32_t owner = entities.owner[word];
  if (owner == 0) return;
  may_have_idle_block_ |= entities.taken[word] == 0;
  blocks_[owner].open |= bit_of(word);
  ShapeBlocks& shape = shapes_[blocks_[owner].shape];
  if (owner < shape.first_open) {
    shape.first_open = owner;
    recent_shape_ = kNoShape;
  }
}

// A shape keeps its first block, so that one which comes and goes does not scatter the others.
bool Domain::take_idle_block(ShapeBlocks& shape) {
  for (std::uint32_t position = 1; may_have_idle_block_ && position < blocks_.size(); ++position) {
    const Block& block = blocks_[position];
    ShapeBlocks& owner = shapes_[block.shape];
    if (block.open != block.owned || owner.first == position) continue;
    std::uint64_t taken = 0;
    for (const std::uint32_t word : SetBits(block.owned)) taken |= block.chunk->taken[word];
    if (taken != 0) continue;
    std::uint32_t before = owner.first;
    while (blocks_[before].next != position) before = blocks_[before].next;
    blocks_[before].next = block.next;
    if (owner.first_open == position) owner.first_open = before;
    owner.words -= static_cast<std::uint32_t>(std::popcount(block.owned));
    link(shape, position);
    return true;
  }
  may_have_idle_block_ = false;
  return false;
}

// The shape's other blocks are full.
void Domain::link(ShapeBlocks& shape, std::uint32_t position) {
  std::uint32_t* next =
      shape.first_open != 0 && shape.first_open < position ? &blocks_[shape.first_open].next : &shape.first;
  while (*next != 0 && *next < position) next = &blocks_[*next].next;
  blocks_[position].next = std::exchange(*next, position);
  blocks_[position].shape = static_cast<std::uint32_t>(&shape - shapes_.data());
  shape.first_open = position;
  shape.words += static_cast<std::uint32_t>(std::popcount(blocks_[position].owned));
}

Domain::ShapeBlocks* Domain::blocks_of(Shape shape) {
  const ShapeEntry* entry =
      std::partition_point(shape_directory_.begin(), shape_directory_.end(),
                           [&](const ShapeEntry& other) { return other.shape < shape; });
  if (entry != shape_directory_.end() && entry->shape == shape) return &shapes_[entry->position];

  const auto place = static_cast<std::size_t>(entry - shape_directory_.begin());
  const auto position = static_cast<std::uint32_t>(shapes_.size());
  if (blocks_.empty() && !blocks_.push_back({})) return nullptr;
  if (!shape_directory_.reserve(position + 1) || !shapes_.push_back({})) return nullptr;
  shape_directory_.insert_reserved(place, {shape, position});
  return &shapes_.back();
}

bool Domain::add_block(ShapeBlocks& shape, std::uint32_t wanted_words) {
  if (has_dealt_every_id() || !blocks_.reserve(blocks_.size() + 1)) return false;
  const std::uint32_t number = frontier_ / kChunkWords;
  EntityChunk* entities = ensure_chunk(number);
  if (entities == nullptr) return false;

  const std::uint32_t first = frontier_ % kChunkWords;
  const std::uint32_t words = std::clamp(wanted_words, 1U, kChunkWords - first);
  const auto position = static_cast<std::uint32_t>(blocks_.size());
  Block block{.chunk = entities, .first_id = number << kChunkShift};
  for (std::uint32_t word = first; word < first + words; ++word) {
    entities->owner[word] = position;
    block.owned |= bit_of(word);
    // Explicit ids may have filled the word already.
    if (~entities->taken[word] != 0) block.open |= bit_of(word);
  }
  blocks_.push_reserved(block);
  link(shape, position);
  frontier_ += words;
  return true;
}

EntityChunk* Domain::ensure_chunk(std::uint32_t number) {
  if (number >= chunks_.size() && !chunks_.resize(number + 1)) return nullptr;
  if (chunks_[number] != nullptr) return chunks_[number];
  std::byte* block = pool_.take();
  if (block == nullptr) return nullptr;
  // The generations stay untouched, and so out of resident memory, until their words are used.
  auto* entities = new (block) EntityChunk;
  empty_chunk(*entities, number);
  return chunks_[number] = entities;
}

void Domain::empty_chunk(EntityChunk& entities, std::uint32_t number) {
  std::memset(&entities, 0, offsetof(EntityChunk, generations));
  if (number == 0) entities.taken[0] = bit_of(0);
}

void Domain::start_word(EntityChunk& entities, std::uint32_t word) const {
  std::fill_n(entities.generations + word * kWordRows, kWordRows, first_generation_);
  entities.used |= bit_of(word);
}

RawHandle Domain::take_claimed(EntityChunk& entities, std::uint32_t id) {
  const RawHandle entity = take(entities, id);
  const std::uint32_t word = word_of(id);
  if (~entities.taken[word] == 0 && entities.owner[word] != 0)
    blocks_[entities.owner[word]].open &= ~bit_of(word);
  return entity;
}

Result<RawHandle> Domain::claim(std::uint32_t id) {
  EntityChunk* entities = ensure_chunk(chunk_of(id));
  if (entities == nullptr) return memory_.exhausted(concat("entities of ", info_.name));
  if (test_bit(entities->taken, id)) {
    return Status(Code::constraint,
                  concat("id ", id, " of ", info_.name, " has used up its generations; choose another"));
  }
  const std::uint32_t word = word_of(id);
  if ((entities->used & bit_of(word)) == 0) start_word(*entities, word);
  const RawHandle entity = take_claimed(*entities, id);
  if (!join_entered_scene(id)) return memory_.exhausted("a scene");
  return entity;
}

void Domain::retire(EntityChunk& entities, std::uint32_t id) {
  entities.alive[word_of(id)] &= ~bit_of(id);
  scenes_.place({id, 1, bit_of(id)}, {});
  --size_;
}

std::size_t Domain::reserve(std::size_t entities) {
  // Id 0, and the unused ends of blocks, can spill into one more chunk.
  const std::size_t chunks = entities / kChunkRows + 2;
  const std::size_t shapes = std::max<std::size_t>(tables_.size() * 2, 8);
  constexpr std::size_t kDoublings = 8;
  const bool reserved = pool_.reserve(chunks) && chunks_.reserve(chunks) &&
                        blocks_.reserve(chunks + shapes * kDoublings) && shapes_.reserve(shapes) &&
                        shape_directory_.reserve(shapes);
  return reserved ? chunks : 0;
}

void Domain::reset() {
  pool_.reclaim_all();
  chunks_.clear();
  blocks_.clear();
  shapes_.clear();
  shape_directory_.clear();
  scenes_.reset();
  recent_shape_ = kNoShape;
  frontier_ = size_ = 0;
  // With half the generations gone, starting again from 1 is safer than retiring every id soon after.
  const bool worn = highest_generation_ > std::numeric_limits<std::uint32_t>::max() / 2;
  first_generation_ = highest_generation_ = worn ? 1 : highest_generation_ + 1;
}

}  // namespace tidepool::detail
