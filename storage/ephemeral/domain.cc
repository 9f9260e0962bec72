// The slow paths of dealing ids: finding a shape's open block, growing, and explicit ids.
#include "tidepool/detail/domain.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <new>

#include "tidepool/detail/concat.h"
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
  return pool_.bytes() + chunks_.bytes() + blocks_.bytes() + shapes_.bytes() + shape_directory_.bytes();
}

Shape Domain::add_table(Table& table) {
  if (table.info().dense_ids || table.info().layout == Layout::external) fixed_tables_.push_back(&table);
  tables_.push_back(&table);
  return bit_of(static_cast<std::uint32_t>(tables_.size() - 1));
}

bool Domain::find_open_block(Shape shape) {
  recent_shape_ = kNoShape;
  ShapeBlocks* owned = blocks_of(shape);
  if (owned == nullptr) return false;
  while (blocks_[owned->first_open].open == 0) {
    if (owned->first_open == owned->last && !add_block(*owned)) return false;
    owned->first_open = owned->first_open == 0 ? owned->last : blocks_[owned->first_open].next;
  }
  recent_shape_ = shape;
  recent_block_ = owned->first_open;
  return true;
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

bool Domain::add_block(ShapeBlocks& shape) {
  if (has_dealt_every_id() || !blocks_.reserve(blocks_.size() + 1)) return false;
  const std::uint32_t number = frontier_ / kChunkWords;
  EntityChunk* entities = ensure_chunk(number);
  if (entities == nullptr) return false;

  const std::uint32_t first = frontier_ % kChunkWords;
  const std::uint32_t words = std::clamp(shape.words, 1U, kChunkWords - first);
  const auto position = static_cast<std::uint32_t>(blocks_.size());
  Block block{.chunk = entities,
              .first_id = number << kChunkShift,
              .shape = static_cast<std::uint32_t>(&shape - shapes_.data())};
  for (std::uint32_t word = first; word < first + words; ++word) {
    entities->owner[word] = position;
    // Explicit ids may have filled the word already.
    if (~entities->taken[word] != 0) block.open |= bit_of(word);
  }
  blocks_.push_reserved(block);
  if (shape.last != 0) blocks_[shape.last].next = position;
  shape.last = position;
  shape.words += words;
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
  std::memset(block, 0, offsetof(EntityChunk, generations));
  if (number == 0) entities->taken[0] = bit_of(0);
  return chunks_[number] = entities;
}

void Domain::start_word(EntityChunk& entities, std::uint32_t word) const {
  std::fill_n(entities.generations + word * kWordRows, kWordRows, first_generation_);
  entities.used |= bit_of(word);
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
  const RawHandle entity = take(*entities, id);
  if (~entities->taken[word] == 0 && entities->owner[word] != 0)
    blocks_[entities->owner[word]].open &= ~bit_of(word);
  return entity;
}

void Domain::retire(EntityChunk& entities, std::uint32_t id) {
  entities.alive[word_of(id)] &= ~bit_of(id);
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
  recent_shape_ = kNoShape;
  frontier_ = size_ = 0;
  // With half the generations gone, starting again from 1 is safer than retiring every id soon after.
  const bool worn = highest_generation_ > std::numeric_limits<std::uint32_t>::max() / 2;
  first_generation_ = highest_generation_ = worn ? 1 : highest_generation_ + 1;
}

}  // namespace tidepool::detail
