// Hands out and takes back blocks, and copies the pages to and from an image.
#include "storage/table/text_heap.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <functional>

#include "storage/table/image.h"

namespace tidepool::detail {
namespace {

constexpr std::uint32_t kSmallestTextPage = 256;
constexpr std::uint32_t kFullTextPage = 64 << 10;
constexpr std::uint32_t kLargestKeptBlock = (1 << 20) - 1;

// `size` is not 0.
constexpr std::uint32_t size_class_of(std::size_t size) {
  if (size <= 64) return static_cast<std::uint32_t>((size - 1) / 8);
  const auto shift = static_cast<std::uint32_t>(std::bit_width(size - 1)) - 3;
  return 4 * (shift - 3) + static_cast<std::uint32_t>((size - 1) >> shift);
}

constexpr std::uint32_t block_size_of(std::uint32_t size_class) {
  return size_class < 8 ? 8 * (size_class + 1) : (size_class % 4 + 5) << (size_class / 4 + 2);
}

static_assert(block_size_of(size_class_of(64)) == 64 && block_size_of(size_class_of(65)) == 80 &&
              block_size_of(size_class_of(128)) == 128 && block_size_of(size_class_of(129)) == 160);

}  // namespace

TextHeap::~TextHeap() {
  for (Page& page : pages_) free_page(page);
}

bool TextHeap::copy(TextCell& cell) {
  TextCell copied;
  if (!splice(copied, {0, 0, cell.view()})) return false;
  cell = copied;
  return true;
}

bool TextHeap::copy_all(std::byte* record, std::span<const std::uint32_t> offsets) {
  for (std::size_t position = 0; position < offsets.size(); ++position) {
    auto cell = load<TextCell>(record + offsets[position]);
    if (!copy(cell)) {
      release_all(record, offsets.first(position));
      return false;
    }
    store(record + offsets[position], cell);
  }
  return true;
}

bool TextHeap::may_overwrite(const TextCell& cell, const Splice& change) const {
  if (cell.place == 0) return false;
  const std::size_t size = cell.size - change.count + change.bytes.size();
  const std::size_t room = block_size_of(page_of(cell.place).size_class);
  // A value that is replaced whole moves out of a block that is far too large.
  if (size > room || (change.count == cell.size && size < room / 4)) return false;
  const bool moves_tail = change.bytes.size() != change.count && change.from + change.count != cell.size;
  const bool is_own = !change.bytes.empty() && !std::less()(change.bytes.data(), cell.data) &&
                      std::less()(change.bytes.data(), cell.data + cell.size);
  if (moves_tail && is_own) return false;
  return mode_ == Mode::direct || change.from == cell.size ||
         (!taken_.empty() && taken_.back() == cell.place);
}

bool TextHeap::splice(TextCell& cell, const Splice& change) {
  assert(change.from + change.count <= cell.size);
  const std::string_view tail = cell.view().substr(change.from + change.count);
  const std::size_t size = change.from + change.bytes.size() + tail.size();
  if (size == 0) {
    release(std::exchange(cell, {}));
    return true;
  }
  const bool stays = may_overwrite(cell, change);
  // What grows bit by bit doubles, so that it is copied a bounded number of times.
  const std::size_t doubled = size > cell.size && change.count < cell.size ? 2 * std::size_t{cell.size} : 0;
  const std::uint32_t place = stays ? cell.place : take(std::max(size, std::min(doubled, kMostValueBytes)));
  if (place == 0) return false;
  char* const bytes = address_of(place);
  char* const new_tail = bytes + change.from + change.bytes.size();
  if (!stays) cell.view().copy(bytes, change.from);
  if (!tail.empty() && new_tail != tail.data()) std::memmove(new_tail, tail.data(), tail.size());
  if (!change.bytes.empty()) std::memmove(bytes + change.from, change.bytes.data(), change.bytes.size());
  if (!stays) release(cell);
  cell = {static_cast<std::uint32_t>(size), place, bytes};
  return true;
}

void TextHeap::release(TextCell cell) {
  if (cell.place == 0) return;
  if (mode_ == Mode::direct) [[likely]]
    return give_back(cell.place);
  if (mode_ == Mode::in_statement && !given_up_.push_back(cell.place)) has_failed_ = true;
}

std::uint32_t TextHeap::take(std::size_t size) {
  const std::uint32_t size_class = size_class_of(size);
  if (size_class >= kSizeClasses) return 0;
  if (mode_ == Mode::direct) [[likely]]
    return take_block(size_class);
  const std::uint32_t place = taken_.reserve(taken_.size() + 1) ? take_block(size_class) : 0;
  if (place != 0) taken_.push_reserved(place);
  has_failed_ |= place == 0;
  return place;
}

std::uint32_t TextHeap::take_block(std::uint32_t size_class) {
  SizeClass& blocks = classes_[size_class];
  if (const std::uint32_t place = blocks.released) {
    std::memcpy(&blocks.released, address_of(place), sizeof(place));
    return place;
  }
  if (blocks.open_page == 0 && !add_page(size_class)) return 0;
  Page& page = pages_[blocks.open_page - 1];
  const auto place = static_cast<std::uint32_t>(blocks.open_page << kOffsetBits | page.used / kTextAlignment);
  page.used += block_size_of(size_class);
  if (page.used == page.capacity) blocks.open_page = page.next;
  return place;
}

// A class's pages double up to a full one, so a table with little text takes little memory.
bool TextHeap::add_page(std::uint32_t size_class) {
  static_assert(kFullTextPage == kTextAlignment << kOffsetBits);
  SizeClass& blocks = classes_[size_class];
  const std::uint32_t size = block_size_of(size_class);
  const std::uint32_t capacity = std::max(std::max(blocks.page_bytes, kSmallestTextPage) / size, 1U) * size;
  if (vacant_page_ == 0) {
    if (pages_.size() == UINT32_MAX >> kOffsetBits || !pages_.push_back({})) return false;
    vacant_page_ = static_cast<std::uint32_t>(pages_.size());
  }
  auto* const bytes = static_cast<char*>(memory_.allocate(capacity));
  if (bytes == nullptr) return false;
  const std::uint32_t number = std::exchange(vacant_page_, pages_[vacant_page_ - 1].next);
  pages_[number - 1] = {bytes, capacity, 0, size_class, std::exchange(blocks.open_page, number)};
  blocks.page_bytes = std::min(blocks.page_bytes + capacity, kFullTextPage);
  page_bytes_ += capacity;
  return true;
}

void TextHeap::give_back(std::uint32_t place) {
  Page& page = page_of(place);
  if (page.capacity > kLargestKeptBlock) [[unlikely]] {
    free_page(page);
    page.next = std::exchange(vacant_page_, place >> kOffsetBits);
    return;
  }
  std::uint32_t& released = classes_[page.size_class].released;
  std::memcpy(address_of(place), &released, sizeof(place));
  released = place;
}

void TextHeap::free_page(Page& page) {
  memory_.release(page.bytes, page.capacity);
  page_bytes_ -= page.capacity;
  page = {};
}

void TextHeap::list_pages() {
  vacant_page_ = 0;
  for (SizeClass& blocks : classes_) blocks = {blocks.released};
  for (auto number = static_cast<std::uint32_t>(pages_.size()); number != 0; --number) {
    Page& page = pages_[number - 1];
    SizeClass& blocks = classes_[page.size_class];
    blocks.page_bytes = std::min(blocks.page_bytes + page.capacity, kFullTextPage);
    if (page.bytes == nullptr) page.next = std::exchange(vacant_page_, number);
    if (page.used < page.capacity) page.next = std::exchange(blocks.open_page, number);
  }
}

void TextHeap::clear() {
  classes_ = {};
  for (Page& page : pages_) {
    page.used = 0;
    if (page.capacity > kLargestKeptBlock) free_page(page);
  }
  list_pages();
}

void TextHeap::swap(TextHeap& other) {
  assert(mode_ == Mode::direct && other.mode_ == Mode::direct);
  pages_.swap(other.pages_);
  taken_.swap(other.taken_);
  given_up_.swap(other.given_up_);
  std::swap(classes_, other.classes_);
  std::swap(vacant_page_, other.vacant_page_);
  std::swap(page_bytes_, other.page_bytes_);
}

void TextHeap::commit() { end_statement(given_up_); }

void TextHeap::roll_back() { end_statement(taken_); }

void TextHeap::end_statement(const Buffer<std::uint32_t>& unused) {
  for (const std::uint32_t place : unused) give_back(place);
  taken_.clear();
  given_up_.clear();
  mode_ = Mode::direct;
  has_failed_ = false;
}

void TextHeap::transfer(Image& image) {
  const std::size_t count = image.number(pages_.size());
  if (image.is_preparing()) return prepare(image, count);
  if (image.is_loading()) return load_pages(image, count);
  for (std::size_t position = 0; image.is_saving() && position < count; ++position) {
    image.values(pages_[position]);
    image.bytes(pages_[position].bytes, pages_[position].used);
  }
  if (image.is_saving() && count != 0) image.values(classes_);
}

void TextHeap::prepare(Image& image, std::size_t count) {
  bool has_memory = pages_.resize(std::max(pages_.size(), count));
  for (std::size_t position = 0; has_memory && position < count; ++position) {
    const Page saved = image.number(Page());
    image.skip(saved.used);
    if (saved.capacity == pages_[position].capacity || saved.capacity == 0) continue;
    void* const bytes = incoming_.reserve(incoming_.size() + 1) ? memory_.allocate(saved.capacity) : nullptr;
    has_memory = bytes != nullptr;
    if (has_memory) incoming_.push_reserved({static_cast<char*>(bytes), saved.capacity});
  }
  if (has_memory && add_spare_pages(count, image.spare_texts)) return;
  while (!incoming_.empty()) {
    const std::span<char> block = incoming_.pop_back();
    memory_.release(block.data(), block.size());
  }
  image.need(false);
}

// Loading empties the pages from `first` on. This gives those room for values of these sizes.
bool TextHeap::add_spare_pages(std::size_t first, std::span<const std::uint32_t> sizes) {
  if (sizes.empty()) return true;
  std::array<std::size_t, kSizeClasses> room{};
  for (std::size_t position = first; position < pages_.size(); ++position)
    room[pages_[position].size_class] += pages_[position].capacity;
  for (const std::uint32_t size : sizes) {
    const std::uint32_t size_class = size_class_of(size);
    if (room[size_class] == 0) {
      // An earlier page that is vacant may be one that the image fills.
      vacant_page_ = 0;
      if (!add_page(size_class)) return false;
      room[size_class] = pages_.back().capacity;
    }
    room[size_class] -= block_size_of(size_class);
  }
  return true;
}

void TextHeap::load_pages(Image& image, std::size_t count) {
  has_moved_ = false;
  const std::span<char>* incoming = incoming_.data();
  for (std::size_t position = 0; position < count; ++position) {
    const Page saved = image.number(Page());
    Page& page = pages_[position];
    if (saved.capacity != page.capacity) {
      free_page(page);
      if (saved.capacity != 0) page.bytes = incoming++->data();
      page_bytes_ += saved.capacity;
    }
    has_moved_ |= page.bytes != saved.bytes;
    page = {page.bytes, saved.capacity, saved.used, saved.size_class};
    image.bytes(page.bytes, page.used);
  }
  incoming_.clear();
  for (std::size_t position = count; position < pages_.size(); ++position) pages_[position].used = 0;
  classes_ = {};
  if (count != 0) image.values(classes_);
  list_pages();
}

}  // namespace tidepool::detail
