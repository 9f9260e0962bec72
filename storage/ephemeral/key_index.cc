// The hash table, the segments and the lazy tidying of a KeyIndex.
#include "storage/ephemeral/key_index.h"

#include <algorithm>
#include <array>
#include <bit>

#include "src/base/numbers.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

std::uint64_t load_key(TypeKind kind, const std::byte* cell) {
  return static_cast<std::uint64_t>(load_integer(kind, cell));
}

KeyIndex::KeyIndex(Memory& memory, const Catalog& catalog, const Table& table, const IndexInfo& info)
    : memory_(memory),
      table_(table),
      info_(info),
      column_(info.columns.front()),
      key_kind_(stored_kind(catalog, table.info().columns[column_].type)),
      buckets_(memory),
      ids_(memory) {}

bool KeyIndex::reserve_rows(std::size_t rows) {
  if (is_bucketed() && !buckets_.resize(info_.buckets)) return false;
  // A rebuild fills 1.25 entries a row. The rest is the slack that pays for the next one.
  return ids_.reserve(rows * 4 + buckets_.size());
}

bool KeyIndex::reserve_keys(std::size_t keys) {
  if (is_bucketed() || keys * 2 <= buckets_.size()) return true;
  constexpr std::size_t kSmallestTable = 8;
  Buffer<Bucket> old(memory_);
  if (!old.resize(std::bit_ceil(std::max(keys * 2, kSmallestTable)))) return false;
  buckets_.swap(old);
  for (const Bucket& bucket : old) {
    if (bucket.key != 0) place_of(bucket.key) = bucket;
  }
  return true;
}

Status KeyIndex::admit(std::uint64_t key) {
  if (!is_bucketed()) return key == 0 || reserve_keys(hashed_keys_ + 1) ? Status() : table_.out_of_memory();
  if (key < info_.buckets) return {};
  const std::string value =
      key_kind_ == TypeKind::uint64 ? concat(key) : concat(static_cast<std::int64_t>(key));
  return {Code::constraint,
          concat(table_.info().name, ".", table_.info().columns[column_].name, " cannot be ", value,
                 ": its index has the buckets 0 to ", info_.buckets - 1)};
}

std::size_t KeyIndex::home_of(std::uint64_t key) const {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return static_cast<std::size_t>((key * kGoldenRatio) >> (64 - std::countr_zero(buckets_.size())));
}

KeyIndex::Bucket& KeyIndex::place_of(std::uint64_t key) {
  if (key == 0) return zero_;
  if (is_bucketed()) return buckets_[key];
  std::size_t place = home_of(key);
  while (buckets_[place].key != key && buckets_[place].key != 0) place = (place + 1) & (buckets_.size() - 1);
  return buckets_[place];
}

// Closes the gap by shifting back each later bucket whose search would pass through it.
void KeyIndex::erase(Bucket& bucket) {
  const std::size_t mask = buckets_.size() - 1;
  auto gap = static_cast<std::size_t>(&bucket - buckets_.data());
  for (std::size_t next = (gap + 1) & mask; buckets_[next].key != 0; next = (next + 1) & mask) {
    if (((next - home_of(buckets_[next].key)) & mask) < ((next - gap) & mask)) continue;
    buckets_[gap] = buckets_[next];
    gap = next;
  }
  buckets_[gap] = {};
  --hashed_keys_;
}

void KeyIndex::add(std::uint64_t key, std::uint32_t id) {
  ++revision_;
  is_tidy_ = false;
  Bucket& bucket = place_of(key);
  if (bucket.rows++ == 0 && key != 0 && !is_bucketed()) {
    bucket.key = key;
    ++hashed_keys_;
  }
  needs_rebuild_ = needs_rebuild_ || (bucket.size == bucket.capacity && !widen(bucket));
  if (needs_rebuild_) return;
  std::uint32_t* ids = ids_.data() + bucket.offset;
  if (bucket.sorted == bucket.size && (bucket.size == 0 || ids[bucket.size - 1] < id)) ++bucket.sorted;
  ids[bucket.size++] = id;
}

// Moves the bucket to a segment twice as long, if the array has the room.
bool KeyIndex::widen(Bucket& bucket) {
  const std::size_t capacity = std::size_t{bucket.size} * 2 + 1;
  if (capacity > ids_.capacity() - ids_.size() || capacity > kMaxEntityId) return false;
  const std::size_t offset = ids_.size();
  std::copy_n(ids_.data() + bucket.offset, bucket.size, ids_.extend(capacity));
  bucket.offset = offset;
  bucket.capacity = static_cast<std::uint32_t>(capacity);
  return true;
}

void KeyIndex::remove(std::uint64_t key) {
  ++revision_;
  is_tidy_ = false;
  Bucket& bucket = place_of(key);
  if (--bucket.rows != 0) return;
  bucket.size = bucket.sorted = 0;
  if (bucket.key != 0) erase(bucket);
}

void KeyIndex::clear() {
  ++revision_;
  zero_ = {};
  std::fill(buckets_.begin(), buckets_.end(), Bucket{});
  hashed_keys_ = 0;
  ids_.clear();
  needs_rebuild_ = false;
}

std::span<const std::uint32_t> KeyIndex::probe(std::uint64_t key) {
  if (key != 0 && (buckets_.empty() || (is_bucketed() && key >= buckets_.size()))) return {};
  Bucket& bucket = place_of(key);
  if (bucket.rows == 0) return {};
  tidy(bucket, key);
  return {ids_.data() + bucket.offset, bucket.size};
}

void KeyIndex::tidy() {
  if (std::exchange(is_tidy_, true)) return;
  if (zero_.rows != 0) tidy(zero_, 0);
  for (std::size_t place = 0; place < buckets_.size(); ++place) {
    if (buckets_[place].rows != 0) tidy(buckets_[place], is_bucketed() ? place : buckets_[place].key);
  }
}

void KeyIndex::tidy(Bucket& bucket, std::uint64_t key) {
  if (needs_rebuild_) rebuild();
  if (bucket.size != bucket.rows) drop_departed(bucket, key);
  if (bucket.sorted != bucket.size) sort(bucket);
}

void KeyIndex::drop_departed(Bucket& bucket, std::uint64_t key) {
  std::uint32_t* ids = ids_.data() + bucket.offset;
  std::uint32_t kept = 0;
  std::uint32_t sorted = 0;
  for (std::uint32_t i = 0; i < bucket.size; ++i) {
    const RowRef row = table_.find_including_disabled(ids[i]);
    if (!row || key_of(table_.cell(row, column_)) != key) continue;
    ids[kept++] = ids[i];
    if (i < bucket.sorted) sorted = kept;
  }
  bucket.size = kept;
  bucket.sorted = sorted;
}

void KeyIndex::sort(Bucket& bucket) {
  std::uint32_t* const ids = ids_.data() + bucket.offset;
  std::uint32_t* const end = ids + bucket.size;
  std::array<std::uint32_t, 256> tail;
  std::size_t left = bucket.size - bucket.sorted;
  if (left > tail.size()) {
    std::sort(ids, end);
  } else {
    // A few newcomers are merged in from the back, in one pass.
    std::uint32_t* head = ids + bucket.sorted;
    std::sort(tail.data(), std::copy(head, end, tail.data()));
    for (std::uint32_t* out = end; left != 0;)
      *--out = head != ids && head[-1] > tail[left - 1] ? *--head : tail[--left];
  }
  // A row that left and came back is there twice.
  if (bucket.size != bucket.rows) bucket.size = static_cast<std::uint32_t>(std::unique(ids, end) - ids);
  bucket.sorted = bucket.size;
}

void KeyIndex::rebuild() {
  ids_.clear();
  const auto lay_out = [&](Bucket& bucket) {
    bucket.offset = ids_.size();
    bucket.capacity = bucket.rows + bucket.rows / 4;
    bucket.size = 0;
    bucket.sorted = bucket.rows;
    if (bucket.rows != 0) static_cast<void>(ids_.extend(bucket.capacity));
  };
  lay_out(zero_);
  std::for_each(buckets_.begin(), buckets_.end(), lay_out);
  for (const Chunk* chunk : table_.chunks()) {
    each_index(chunk->present, chunk->used, [&](std::uint32_t index) {
      const RowRef row = table_.row(*chunk, index);
      Bucket& bucket = place_of(key_of(table_.cell(row, column_)));
      ids_[bucket.offset + bucket.size++] = row.id;
    });
  }
  needs_rebuild_ = false;
}

}  // namespace tidepool::detail
