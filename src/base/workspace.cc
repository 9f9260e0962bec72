// The slow paths of scratch buffers, and the pool that keeps them warm.
#include "tidepool/detail/workspace.h"

#include <deque>

#include "tidepool/detail/concat.h"

#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

constexpr std::size_t kFirstBuckets = 64;
// Integers from this on are hashed, so that one large member cannot make a large bitmap.
constexpr std::uint64_t kFirstFarMember = std::uint64_t{1} << 22;
constexpr std::size_t kTextPageBytes = 4096;
constexpr std::size_t kMostValueBytes = std::size_t{64} << 20;

char with_case(char letter, TextCase letters) {
  if (letters == TextCase::lower && letter >= 'A' && letter <= 'Z')
    return static_cast<char>(letter + 'a' - 'A');
  if (letters == TextCase::upper && letter >= 'a' && letter <= 'z')
    return static_cast<char>(letter + 'A' - 'a');
  return letter;
}

}  // namespace

bool RowBuffer::grow_table() {
  if (!links_.reserve(std::size_t{count_} + 1)) return false;
  if (kBucketsForEachTag * tags_ < buckets_.size()) return true;
  // The buckets in use are set aside and then put back, so that a warm table stays in the one larger array.
  const std::size_t size = std::max(kFirstBuckets, 4 * buckets_.size());
  if (size > kEnd || !spare_buckets_.reserve(std::size_t{tags_} + 1) || !buckets_.reserve(size)) return false;
  Bucket* end = spare_buckets_.data();
  for (const Bucket& bucket : buckets_) {
    *end = bucket;
    end += bucket.newest != kEnd ? 1 : 0;
  }
  buckets_.truncate(size);
  std::memset(buckets_.data(), 0xFF, size * sizeof(Bucket));
  shift_ = 32 - static_cast<std::uint32_t>(std::countr_zero(size));
  for (const Bucket& bucket : std::span(spare_buckets_.data(), end)) bucket_for(bucket.tag) = bucket;
  return true;
}

void RowBuffer::make_dense(std::uint32_t places) {
  if (!heads_.reserve(places)) return;
  heads_.truncate(places);
  std::memset(heads_.data(), 0xFF, places * sizeof(std::uint32_t));
}

std::byte* RowBuffer::add_far_member(std::uint64_t value) {
  if (value < kFirstFarMember) {
    const std::size_t words = std::bit_ceil(static_cast<std::size_t>(value) / kWordRows + 1);
    return words_.resize(words) ? add_member(static_cast<std::int64_t>(value)) : nullptr;
  }
  if (has_far_member(value)) return reinterpret_cast<std::byte*>(this);
  stride_ = sizeof(value);
  std::byte* row = append(op::hash_mix(0, value));
  if (row != nullptr) store(row, value);
  return row;
}

bool RowBuffer::add_chunk(std::uint32_t number) {
  if (number >= heads_.size() && !heads_.resize(number + 1, kEnd)) return false;
  if (rows_.extend(kChunkRows * stride_) == nullptr) return false;
  heads_[number] = std::exchange(count_, count_ + kChunkRows);
  return true;
}

struct Workspace::Frame {
  std::vector<RowBuffer> buffers;
  /// Pages never grow once text is in them, so that text stays where it is.
  std::vector<Buffer<char>> pages;
  std::size_t page = 0;
};

struct Workspace::Pool {
  explicit Pool(Memory* shared) : memory(shared != nullptr ? *shared : own_memory) {}

  Frame* take() {
    if (depth == frames.size()) frames.emplace_back();
    return &frames[depth++];
  }

  Memory own_memory;
  Memory& memory;
  std::deque<Frame> frames;
  std::size_t depth = 0;
};

Workspace::Workspace(World& world, std::size_t buffers)
    : Workspace(world.scratch_pool(), world.memory(), buffers) {}

Workspace::Workspace(const Run& run, std::size_t buffers)
    : Workspace(run.scratch_pool != nullptr ? *run.scratch_pool : run.world.scratch_pool(),
                run.world.memory(), buffers) {}

Workspace::Workspace(Shared<void>& pool, Memory& memory, std::size_t buffers) {
  if (!pool) pool = share<Pool>(&memory);
  pool_ = static_cast<Pool*>(pool.get());
  frame_ = pool_->take();
  while (frame_->buffers.size() < buffers) frame_->buffers.emplace_back(pool_->memory);
  buffers_ = frame_->buffers.data();
}

Workspace::Workspace() : own_pool_(share<Pool>(nullptr)), pool_(own_pool_.get()), frame_(pool_->take()) {}

Workspace::~Workspace() {
  release_text();
  --pool_->depth;
}

Status Workspace::make_text(std::string_view& text, std::string_view first, std::string_view second,
                            TextCase letters) {
  const std::size_t size = first.size() + second.size();
  text = {};
  if (size == 0) return {};
  if (size > kMostValueBytes) {
    return {Code::overflow, concat("a text of ", size, " bytes is past the limit of 64 MiB in one value")};
  }
  for (;; ++frame_->page) {
    if (frame_->page == frame_->pages.size()) frame_->pages.emplace_back(pool_->memory);
    Buffer<char>& page = frame_->pages[frame_->page];
    if (page.empty() && !page.reserve(std::max(size, kTextPageBytes))) return out_of_memory();
    if (page.capacity() - page.size() >= size) break;
  }
  char* start = frame_->pages[frame_->page].extend(size);
  const auto convert = [letters](char letter) { return with_case(letter, letters); };
  std::transform(second.begin(), second.end(), std::transform(first.begin(), first.end(), start, convert),
                 convert);
  text = {start, size};
  return {};
}

void Workspace::release_text() {
  for (std::size_t i = 0; i <= frame_->page && i < frame_->pages.size(); ++i) frame_->pages[i].clear();
  frame_->page = 0;
}

Status Workspace::out_of_memory() const { return pool_->memory.exhausted("a query's working rows"); }

}  // namespace tidepool::detail
