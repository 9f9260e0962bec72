// Scratch memory for one run of a query, command or system: the sorters, heaps and hash tables of both
// back ends. It is kept between runs, so a warm run allocates nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tidepool/detail/chunk.h"
#include "tidepool/detail/memory.h"
#include "tidepool/detail/operations.h"
#include "tidepool/detail/pointers.h"

namespace tidepool::detail {

class World;
struct Run;

/// One field of a buffer's rows, as part of their order.
struct SortField {
  /// Text is a std::string_view or a TextCell. A bool is an unsigned byte.
  enum class Form : std::uint8_t { signed_integer, unsigned_integer, text_view, text_cell };
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  Form form = Form::signed_integer;
  bool descending = false;
};

/// Rows of one size. Between two resets it is used in one way: as a list, a hash table, a set of integers,
/// the best rows so far, or a map by id. A call that adds a row may move the others, and returns null when
/// out of memory.
class RowBuffer {
 public:
  static constexpr std::uint32_t kEnd = 0xFFFFFFFF;

  explicit RowBuffer(Memory& memory)
      : rows_(memory),
        order_(memory),
        links_(memory),
        heads_(memory),
        buckets_(memory),
        spare_buckets_(memory),
        words_(memory) {}

  /// `keep` is how many rows admit() may hold.
  void reset(std::size_t row_size, std::int64_t keep = 0) {
    stride_ = row_size == 0 ? 1 : row_size;
    keep_ = static_cast<std::uint64_t>(keep);
    count_ = 0;
    tags_ = 0;
    is_ordered_ = keep != 0;
    rows_.clear();
    order_.clear();
    links_.clear();
    heads_.clear();
    buckets_.clear();
    words_.clear();
  }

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

  /// A radix sort. Rows with equal fields stay as they were added. Returns false when out of memory.
  [[nodiscard]] bool sort(std::span<const SortField> fields);

  // A hash table. Rows of one hash come newest first, whatever the table's size.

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

  // A hash table with a dense array in front of it, for the keys that have a place there.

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
  std::size_t row_size() const { return stride_; }
  [[nodiscard]] std::byte* append_at(std::uint64_t place) {
    heads_[place] = count_;
    return append();
  }

  // A set of integers: a bitmap for the small ones, and a hash table for the rest.

  /// The row that it returns means nothing.
  [[nodiscard]] std::byte* add_member(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    if (bits / kWordRows >= words_.size()) [[unlikely]]
      return add_far_member(bits);
    words_[bits / kWordRows] |= std::uint64_t{1} << bits % kWordRows;
    return reinterpret_cast<std::byte*>(this);
  }
  /// A bit for each integer from 0, and whether there are members beyond those.
  std::span<const std::uint64_t> bitmap() const { return {words_.data(), words_.size()}; }
  bool has_far_members() const { return tags_ != 0; }
  bool has_member(std::int64_t value) const {
    const auto bits = static_cast<std::uint64_t>(value);
    if (bits / kWordRows >= words_.size()) [[unlikely]]
      return tags_ != 0 && has_far_member(bits);
    return (words_[bits / kWordRows] >> bits % kWordRows & 1) != 0;
  }

  // The best rows so far, in a heap with the worst on top.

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

  // A map by entity id, a chunk of ids at a time.

  [[nodiscard]] std::byte* append_for(std::uint32_t id) {
    const bool has_chunk = chunk_of(id) < heads_.size() && heads_[chunk_of(id)] != kEnd;
    return has_chunk || add_chunk(chunk_of(id)) ? row_for(id) : nullptr;
  }
  /// Id 0, which no entity has, gives null. Any other must have been added.
  std::byte* row_for(std::uint32_t id) const {
    return id == 0 ? nullptr : at(heads_[chunk_of(id)] + index_of(id));
  }

  /// A list of ids, for a search to fill.
  Buffer<std::uint32_t>& ids() { return order_; }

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
  template <class Row, class Before>
  auto by_position(Before& before) const {
    return [&before, rows = rows_.data(), stride = stride_](std::uint32_t a, std::uint32_t b) {
      return before(reinterpret_cast<Row*>(rows + a * stride), reinterpret_cast<Row*>(rows + b * stride));
    };
  }
  std::byte* add_far_member(std::uint64_t value);
  // Inline, since even a call that is never made pushes a loop's totals out of their registers.
  bool has_far_member(std::uint64_t value) const {
    const auto is_it = [value](const std::uint64_t* row) { return *row == value; };
    return find<std::uint64_t>(op::hash_mix(0, value), is_it) != nullptr;
  }
  bool grow_table();
  bool add_chunk(std::uint32_t number);

  Buffer<std::byte> rows_;
  Buffer<std::uint32_t> order_;
  /// For each hashed row, the one before it in its bucket.
  Buffer<std::uint32_t> links_;
  /// The row at each place of the dense array, or the first row of each chunk of ids.
  Buffer<std::uint32_t> heads_;
  Buffer<Bucket> buckets_;
  Buffer<Bucket> spare_buckets_;
  /// The bitmap of a set, or the keys of a sort.
  Buffer<std::uint64_t> words_;
  /// The buckets in use.
  std::uint32_t tags_ = 0;
  std::size_t stride_ = 1;
  std::uint64_t keep_ = 0;
  std::uint32_t count_ = 0;
  std::uint32_t spare_ = 0;
  std::uint32_t shift_ = 0;
  bool is_ordered_ = false;
};

enum class TextCase : std::uint8_t { unchanged, lower, upper };

/// Held for one run. Runs may nest, and each gets scratch of its own.
class Workspace {
 public:
  Workspace(World& world, std::size_t buffers);
  /// For a system, which may be on a worker's thread.
  Workspace(const Run& run, std::size_t buffers);
  /// With scratch of the caller's own, which starts null and must not outlive `memory`.
  Workspace(Shared<void>& pool, Memory& memory, std::size_t buffers);
  /// For code that runs with no database.
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  RowBuffer& buffer(std::size_t position) const { return buffers_[position]; }

  /// Sets `text` to `first` and then `second`. It lasts until release_text() or the end of the run.
  Status make_text(std::string_view& text, std::string_view first, std::string_view second, TextCase letters);
  void release_text();

  /// The failure to report when a buffer could not grow.
  Status out_of_memory() const;

 private:
  struct Frame;
  struct Pool;

  Shared<Pool> own_pool_;
  Pool* pool_;
  Frame* frame_ = nullptr;
  RowBuffer* buffers_ = nullptr;
};

}  // namespace tidepool::detail
