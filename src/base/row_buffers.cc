// The slow paths of scratch buffers.
#include "tidepool/detail/row_buffers.h"

#include <bit>
#include <cstring>
#include <utility>

namespace tidepool::detail {
namespace {

constexpr std::size_t kFirstBuckets = 64;
// Integers from this on are hashed, so that one large member cannot make a large bitmap.
constexpr std::uint64_t kFirstFarMember = std::uint64_t{1} << 22;

}  // namespace

bool RowHashTable::grow_table() {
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

void RowHashTable::make_dense(std::uint32_t places) {
  if (!heads_.reserve(places)) return;
  heads_.truncate(places);
  std::memset(heads_.data(), 0xFF, places * sizeof(std::uint32_t));
}

bool RowList::append_range(const RowList& other, std::uint32_t first, std::uint32_t end) {
  const std::uint32_t count = end - first;
  if (count == 0) return true;
  std::byte* rows = count < kEnd - 1 - count_ ? rows_.extend(count * stride_) : nullptr;
  if (rows == nullptr) return false;
  std::memcpy(rows, other.at(first), count * stride_);
  count_ += count;
  return true;
}

std::byte* IntegerSet::add_far_member(std::uint64_t value) {
  if (value < kFirstFarMember) {
    const std::size_t words = std::bit_ceil(static_cast<std::size_t>(value) / kWordRows + 1);
    return words_.resize(words) ? add_member(static_cast<std::int64_t>(value)) : nullptr;
  }
  if (has_far_member(value)) return reinterpret_cast<std::byte*>(this);
  std::byte* row = far_.append(op::hash_mix(0, value));
  if (row != nullptr) store(row, value);
  return row;
}

bool RowsById::add_chunk(std::uint32_t number) {
  if (number >= heads_.size() && !heads_.resize(number + 1, kNoChunk)) return false;
  if (rows_.extend(kChunkRows * stride_) == nullptr) return false;
  heads_[number] = std::exchange(count_, count_ + kChunkRows);
  return true;
}

}  // namespace tidepool::detail
