// The scratch buffers of both back ends: lists, hash tables, heaps, sets and maps of rows. Each keeps its
// memory when it is reset. A call that adds a row may move the others, and returns null when out of memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/detail/chunk.h"
#include "tidepool/detail/memory.h"
#include "tidepool/detail/operations.h"

namespace tidepool::detail {

/// One field of a buffer's rows, as part of their order.
struct SortField {
  /// Text is a std::string_view or a TextCell. A bool is an unsigned byte.
  enum class Form : std::uint8_t { signed_integer, unsigned_integer, text_view, text_cell };
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  Form form = Form::signed_integer;
  bool descending = false;
};

/// Rows of one size, which can be sorted.
class RowList {
 public:
  static constexpr std::uint32_t kEnd = 0xFFFFFFFF;

  explicit RowList(Memory& memory) : rows_(memory), order_(memory), words_(memory) {}

  void reset(std::size_t row_size) {
    stride_ = row_size == 0 ? 1 : row_size;
    count_ = 0;
    is_ordered_ = false;
    rows_.clear();
    order_.clear();
  }

  std::size_t row_size() const { return stride_; }
  std::uint32_t size() const { return is_ordered_ ? static_cast<std::uint32_t>(order_.size()) : count_; }
  /// In sorted order after sort(), and otherwise as added.
  std::byte* operator[](std::uint32_t rank) const { return at(is_ordered_ ? order_[rank] : rank); }
  /// As added.
  std::byte* at(std::uint32_t position) const { return rows_.data() + position * stride_; }

  /// The same, but null past the end.
  std::byte* row_at(std::int64_t position) const {
    return static_cast<std::uint64_t>(position) < count_ ? at(static_cast<std::uint32_t>(position)) : nullptr;
  }

  [[nodiscard]] std::byte* append() {
    std::byte* row = count_ + 1 < kEnd ? rows_.extend(stride_) : nullptr;
    count_ += row != nullptr ? 1 : 0;
    return row;
  }

  /// The rows of `other`, which are of this size, from position `first` to `end`. False when out of memory.
  [[nodiscard]] bool append_range(const RowList& other, std::uint32_t first, std::uint32_t end);

  /// A radix sort. Rows with equal fields stay as they were added. Returns false when out of memory.
  [[nodiscard]] bool sort(std::span<const SortField> fields);

  /// In place of rows: a list of ids, for a search to fill.
  Buffer<std::uint32_t>& ids() { return order_; }

 protected:
  Buffer<std::byte> rows_;
  /// The positions of the rows by rank, if `is_ordered_`.
  Buffer<std::uint32_t> order_;
  std::size_t stride_ = 1;
  std::uint32_t count_ = 0;
  bool is_ordered_ = false;

 private:
  /// The keys of a sort.
  Buffer<std::uint64_t> words_;
};

/// A list whose rows can be found by a hash. Rows of one hash come newest first, whatever the table's size.
class RowHashTable : public RowList {
 public:
  explicit RowHashTable(Memory& memory)
      : RowList(memory), links_(memory), heads_(memory), buckets_(memory), spare_buckets_(memory) {}

  void reset(std::size_t row_size) {
    RowList::reset(row_size);
    tags_ = 0;
    links_.clear();
    heads_.clear();
    buckets_.clear();
  }

  using RowList::append;
  [[nodiscard]] std::byte* append(std::uint64_t hash) {
    if ((kBucketsForEachTag * tags_ >= buckets_.size() || count_ >= links_.capacity()) && !grow_table())
        [[unlikely]]
      return nullptr;
    std::byte* row = append();
    if (row == nullptr) [[unlikely]]
      return nullptr;
    Bucket& bucket = bucket_for(tag_of(hash));
    tags_ += bucket.newest == kEnd ? 1 : 0;
    links_[count_ - 1] = bucket.newest;
    links_.truncate(count_);
    bucket = {tag_of(hash), count_ - 1};
    return row;
  }
  /// A position for at(), or kEnd.
  std::uint32_t first(std::uint64_t hash) const {
    return tags_ == 0 ? kEnd : bucket_for(tag_of(hash)).newest;
  }
  std::uint32_t next(std::uint32_t position) const { return links_[position]; }
  template <class Row, class Matches>
  Row* find(std::uint64_t hash, Matches matches) const {
    for (std::uint32_t position = first(hash); position != kEnd; position = next(position)) {
      Row* row = typed<Row>(position);
      if (matches(row)) return row;
    }
    return nullptr;
  }

  // A dense array in front of the table, for the keys that have a place there.

  /// After reset(). Without the memory for it, no key has a place.
  void make_dense(std::uint32_t places);
  /// Small enough to stay in registers, where the buffer's own members would be read again after every store.
  struct Dense {
    std::span<const std::uint32_t> heads;
    std::byte* rows = nullptr;

    bool has_place(std::uint64_t place) const { return place < heads.size(); }
    /// Null also for a key that has no place.
    template <class Row>
    Row* find_at(std::uint64_t place, std::size_t stride = sizeof(Row)) const {
      return has_place(place) && heads[place] != kEnd ? reinterpret_cast<Row*>(rows + heads[place] * stride)
                                                      : nullptr;
    }
  };
  /// Valid until a row is added.
  Dense dense() const { return {{heads_.data(), heads_.size()}, rows_.data()}; }
  [[nodiscard]] std::byte* append_at(std::uint64_t place) {
    heads_[place] = count_;
    return append();
  }

 private:
  /// Open addressing, with one bucket for all the rows that share the top half of a hash.
  struct Bucket {
    std::uint32_t tag;
    std::uint32_t newest;
  };
  static constexpr std::size_t kBucketsForEachTag = 3;

  static std::uint32_t tag_of(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 32); }
  Bucket& bucket_for(std::uint32_t tag) const {
    std::size_t place = tag >> shift_;
    while (buckets_[place].tag != tag && buckets_[place].newest != kEnd)
      place = (place + 1) & (buckets_.size() - 1);
    return buckets_[place];
  }
  template <class Row>
  Row* typed(std::uint32_t position) const {
    if constexpr (std::is_same_v<Row, std::byte>) return at(position);
    return reinterpret_cast<Row*>(rows_.data()) + position;
  }
  bool grow_table();

  /// For each hashed row, the one before it in its bucket.
  Buffer<std::uint32_t> links_;
  /// The row at each place of the dense array.
  Buffer<std::uint32_t> heads_;
  Buffer<Bucket> buckets_;
  Buffer<Bucket> spare_buckets_;
  /// The buckets in use.
  std::uint32_t tags_ = 0;
  std::uint32_t shift_ = 0;
};

/// A list that keeps only the best rows so far, in a heap with the worst on top.
class BestRows : public RowList {
 public:
  using RowList::RowList;

  /// `keep`, which is positive, is how many rows it may hold.
  void reset(std::size_t row_size, std::int64_t keep) {
    RowList::reset(row_size);
    keep_ = static_cast<std::uint64_t>(keep);
    is_ordered_ = true;
  }

  /// Null until the buffer is full.
  std::byte* worst() const { return order_.size() == keep_ ? at(order_[0]) : nullptr; }
  /// A row to fill and then admit(). Once the buffer is full, it must come before worst().
  [[nodiscard]] std::byte* candidate() {
    if (count_ > keep_) return at(spare_);
    spare_ = count_;
    return order_.reserve(std::size_t{count_} + 1) ? append() : nullptr;
  }
  template <class Row, class Before>
  void admit(Before before) {
    if (order_.size() == keep_) {
      std::pop_heap(order_.begin(), order_.end(), by_position<Row>(before));
      std::swap(order_.back(), spare_);
    } else {
      order_.push_reserved(spare_);
    }
    std::push_heap(order_.begin(), order_.end(), by_position<Row>(before));
  }

 private:
  template <class Row, class Before>
  auto by_position(Before& before) const {
    return [&before, rows = rows_.data(), stride = stride_](std::uint32_t a, std::uint32_t b) {
      return before(reinterpret_cast<Row*>(rows + a * stride), reinterpret_cast<Row*>(rows + b * stride));
    };
  }

  std::uint64_t keep_ = 0;
  /// The position of the one row that is not in the heap.
  std::uint32_t spare_ = 0;
};

/// A bitmap for the small members, and a hash table for the rest.
class IntegerSet {
 public:
  explicit IntegerSet(Memory& memory) : words_(memory), far_(memory) {}

  void reset() {
    words_.clear();
    far_.reset(sizeof(std::uint64_t));
  }

  /// The row that it returns means nothing.
  [[nodiscard]] TIDEPOOL_FORCE_INLINE std::byte* add_member(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    if (bits / kWordRows >= words_.size()) [[unlikely]]
      return add_far_member(bits);
    words_[bits / kWordRows] |= std::uint64_t{1} << bits % kWordRows;
    return reinterpret_cast<std::byte*>(this);
  }
  /// A bit for each integer from 0, and whether there are members beyond those.
  std::span<const std::uint64_t> bitmap() const { return {words_.data(), words_.size()}; }
  bool has_far_members() const { return far_.size() != 0; }
  TIDEPOOL_FORCE_INLINE bool has_member(std::int64_t value) const {
    const auto bits = static_cast<std::uint64_t>(value);
    if (bits / kWordRows >= words_.size()) [[unlikely]]
      return has_far_members() && has_far_member(bits);
    return (words_[bits / kWordRows] >> bits % kWordRows & 1) != 0;
  }

 private:
  std::byte* add_far_member(std::uint64_t value);
  // Inline where the compiler can afford it, since even a call that is never made pushes a loop's totals out
  // of their registers.
  bool has_far_member(std::uint64_t value) const {
    const auto is_it = [value](const std::uint64_t* row) { return *row == value; };
    return far_.find<std::uint64_t>(op::hash_mix(0, value), is_it) != nullptr;
  }

  Buffer<std::uint64_t> words_;
  RowHashTable far_;
};

/// A map from entity ids to rows, which grows a chunk of ids at a time.
class RowsById {
 public:
  explicit RowsById(Memory& memory) : rows_(memory), heads_(memory) {}

  void reset(std::size_t row_size) {
    stride_ = row_size;
    count_ = 0;
    rows_.clear();
    heads_.clear();
  }

  std::size_t row_size() const { return stride_; }

  [[nodiscard]] std::byte* append_for(std::uint32_t id) {
    const bool has_chunk = chunk_of(id) < heads_.size() && heads_[chunk_of(id)] != kNoChunk;
    return has_chunk || add_chunk(chunk_of(id)) ? row_for(id) : nullptr;
  }
  /// Id 0, which no entity has, gives null. Any other must have been added.
  std::byte* row_for(std::uint32_t id) const {
    return id == 0 ? nullptr : rows_.data() + (heads_[chunk_of(id)] + index_of(id)) * stride_;
  }

 private:
  static constexpr std::uint32_t kNoChunk = 0xFFFFFFFF;

  bool add_chunk(std::uint32_t number);

  Buffer<std::byte> rows_;
  /// The first row of each chunk of ids.
  Buffer<std::uint32_t> heads_;
  std::size_t stride_ = 1;
  std::uint32_t count_ = 0;
};

}  // namespace tidepool::detail
