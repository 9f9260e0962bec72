// How each part of the store goes into an image and comes back. A restore frees nothing: a chunk that the
// image lacks is only emptied.
#include "storage/table/image.h"

#include <algorithm>
#include <bit>

#include "storage/ephemeral/guards.h"
#include "storage/table/btree.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {
namespace {

// The rows from the first used word to the last.
struct UsedRows {
  explicit UsedRows(std::uint64_t used)
      : first(used != 0 ? lowest_bit(used) * kWordRows : 0),
        count(static_cast<std::size_t>(std::bit_width(used)) * kWordRows - first) {}

  std::size_t first;
  std::size_t count;
};

constexpr std::size_t kBitmapBytes = offsetof(Chunk, generations);

}  // namespace

void SceneMap::transfer(Image& image) {
  image.buffer(places_);
  image.buffer(pages_);
  words_->transfer(image);
  image.values(word_count_);
}

void Domain::transfer(Image& image) {
  const std::uint32_t limit = image.number(chunk_limit());
  for (std::uint32_t number = 0; number < std::max(limit, image.is_loading() ? chunk_limit() : 0); ++number) {
    EntityChunk* entities = chunk(number);
    if (number >= limit || !image.number(entities != nullptr)) {
      if (image.is_loading() && entities != nullptr) empty_chunk(*entities, number);
      continue;
    }
    if (image.is_preparing()) image.need(ensure_chunk(number) != nullptr);
    const UsedRows rows(image.number(entities != nullptr ? entities->used : 0));
    image.align();
    image.bytes(entities, offsetof(EntityChunk, generations));
    image.bytes(entities != nullptr ? entities->generations + rows.first : nullptr,
                rows.count * sizeof(std::uint32_t));
  }
  image.buffer(blocks_);
  image.buffer(shapes_);
  image.buffer(shape_directory_);
  scenes_.transfer(image);
  if (image.is_loading()) recent_shape_ = kNoShape;
  image.values(frontier_, may_have_idle_block_, size_, first_generation_, highest_generation_);
  for (std::size_t i = 1; image.is_loading() && i < blocks_.size(); ++i)
    blocks_[i].chunk = chunks_[chunk_of(blocks_[i].first_id)];
}

void Table::transfer(Image& image) {
  const std::uint32_t rows = image.number(size_);
  if (info_.layout == Layout::external && rows != size_ && !image.is_spare) {
    image.fail({Code::refused, concat("the snapshot has ", rows, " rows of ", info_.name,
                                      ", whose memory the host lends; lend() as many first")});
  }
  // Empties the chunks that come before this one and were passed over.
  auto catch_up = [&, next = std::size_t{0}](std::uint32_t end) mutable {
    for (; image.is_loading() && next < chunks_.size() && chunks_[next]->number <= end; ++next) {
      if (chunks_[next]->number == end) continue;
      std::memset(chunks_[next]->block(), 0, kBitmapBytes);
      if (stamped_) std::fill_n(chunks_[next]->stamps(), kChunkRows, 0);
    }
  };

  const std::size_t count = image.number(chunks_.size());
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t number = image.number(image.is_saving() ? chunks_[i]->number : 0);
    catch_up(number);
    transfer_chunk(image, number);
  }
  catch_up(kMaxEntityId);

  const std::size_t pages = image.number(pages_.size());
  if (image.is_preparing()) image.need(pages_.reserve(pages));
  if (image.is_loading()) pages_.reclaim_all();
  for (std::size_t page = 0; page < pages; ++page)
    image.bytes(image.is_loading()  ? pages_.take()
                : image.is_saving() ? pages_.blocks()[page]
                                    : nullptr,
                layout_.block_size);
  image.buffer(free_slots_);
  image.values(size_, disabled_);
  if (image.is_loading()) stir();
  if (guards_ != nullptr) guards_->transfer(image, rows);
  if (changes_ != nullptr) changes_->transfer(image);
}

void Table::transfer_chunk(Image& image, std::uint32_t number) {
  if (image.is_preparing() && chunk(number).generations == nullptr) image.need(add_chunk(number));
  const Chunk& own = chunk(number);
  const UsedRows rows(image.number(own.used));
  image.bytes(own.block(), kBitmapBytes);
  image.align();
  // A pass that copies nothing may have no chunk to point into.
  const auto copy = [&](std::size_t offset, std::size_t size) {
    own.generations != nullptr ? image.bytes(own.block() + offset, size) : image.skip(size);
  };
  if (info_.layout == Layout::packed)
    return copy(kChunkHeaderBytes + rows.first * sizeof(std::uint32_t), rows.count * sizeof(std::uint32_t));
  if (info_.layout == Layout::external) return;
  if (rows.count == kChunkRows) return copy(kChunkHeaderBytes, layout_.block_size - kChunkHeaderBytes);
  if (stamped_) copy(kChunkHeaderBytes, kChunkRows * sizeof(Stamp));
  for (const ColumnLayout& column : stored_) {
    // The columns of a `@@group` share the array that its first one starts.
    const auto is_earlier_in_array = [&](const ColumnLayout& other) {
      return other.offset < column.offset && column.offset < other.offset + other.stride;
    };
    if (column.size == column.stride || std::none_of(stored_.begin(), stored_.end(), is_earlier_in_array))
      copy(column.offset + rows.first * column.stride, rows.count * column.stride);
  }
}

void Guards::transfer(Image& image, std::size_t rows) {
  if (image.is_preparing() && hierarchy_ != nullptr) image.need(subtree_.reserve(rows));
  for (const std::unique_ptr<Index>& index : indexes_) index->transfer(image);
  image.values(late_parents_);
  for (Grid& grid : image.is_loading() ? grids() : std::span<Grid>()) grid.touch_all();
}

// Hand-written readers may have been added since the image was made. They start afresh.
void Changes::transfer(Image& image) {
  image.buffer(places_);
  const std::size_t pages = image.number(unannounced_.size());
  for (Buffer<MarkPage>* marks : {&unannounced_, &unviewed_}) {
    if (marks == &unviewed_ && !is_viewed_) continue;
    if (image.is_preparing()) image.need(marks->reserve(pages));
    if (!image.is_loading()) continue;
    marks->truncate(pages);
    std::fill(marks->begin(), marks->end(), MarkPage());
  }
  for (Buffer<MarkPage>& marks : fresh_) image.buffer(marks);
  const std::size_t count = image.number(readers_.size());
  for (std::size_t i = 0; i < count; ++i) {
    image.values(readers_[i].has_run);
    for (Buffer<MarkPage>& marks : readers_[i].marks) image.buffer(marks);
  }
  for (std::size_t i = count; image.is_loading() && i < readers_.size(); ++i) readers_[i].has_run = false;
}

void EventLog::transfer(Image& image) {
  image.buffer(records_);
  const std::size_t events = image.number(count_);
  if (image.is_preparing()) image.need(reserve(events + image.spare_events));
  if (image.is_loading()) count_ = events;
  image.values(head_, published_, settled_);
  const std::size_t count = image.number(cursors_.size());
  for (std::size_t i = 0; i < count; ++i)
    image.values(cursors_[i].position, cursors_[i].next, cursors_[i].lag);
  for (std::size_t i = count; image.is_loading() && i < cursors_.size(); ++i)
    cursors_[i] = {cursors_[i].reader, cursors_[i].listening, head_, head_};
}

void EphemeralStore::transfer(Image& image) {
  for (const Owned<Domain>& domain : domains_) domain->transfer(image);
  for (const Slot& slot : slots_) {
    if (slot.table != nullptr) slot.table->transfer(image);
    if (slot.events != nullptr) slot.events->transfer(image);
    image.bytes(slot.singleton.data(), slot.singleton.size() / 2);
  }
  image.buffer(losses_);
  text_->transfer(image);
  if (image.is_loading()) repoint_text();
}

}  // namespace tidepool::detail
