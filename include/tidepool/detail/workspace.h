// Scratch memory for one run of a query, command or system: the sorters, heaps and hash tables of both
// back ends. It is kept between runs, so a warm run allocates nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "tidepool/detail/chunk.h"
#include "tidepool/detail/memory.h"

namespace tidepool::detail {

class World;
struct Run;

/// Rows of one size. Between two resets it is used in one way: as a list, a hash table, the best rows so
/// far, or a map by id. A call that adds a row may move the others, and returns null when out of memory.
class RowBuffer {
 public:
  static constexpr std::uint32_t kEnd = 0xFFFFFFFF;

  explicit RowBuffer(Memory& memory) : rows_(memory), order_(memory), links_(memory), heads_(memory) {}

  /// `keep` is how many rows admit() may hold.
  void reset(std::size_t row_size, std::int64_t keep = 0) {
    stride_ = row_size == 0 ? 1 : row_size;
    keep_ = static_cast<std::uint64_t>(keep);
    count_ = 0;
    is_ordered_ = keep != 0;
    rows_.clear();
    order_.clear();
    links_.clear();
    heads_.clear();
  }

  std::uint32_t size() const { return is_ordered_ ? static_cast<std::uint32_t>(order_.size()) : count_; }
  /// In sorted order after sort(), and otherwise as added.
  std::byte* operator[](std::uint32_t rank) const { return at(is_ordered_ ? order_[rank] : rank); }
  /// As added.
  std::byte* at(std::uint32_t position) const { return rows_.data() + position * stride_; }

  [[nodiscard]] std::byte* append() {
    std::byte* row = count_ + 1 < kEnd ? rows_.extend(stride_) : nullptr;
    count_ += row != nullptr ? 1 : 0;
    return row;
  }

  /// `before(a, b)` takes pointers to two rows. Returns false when out of memory.
  template <class Row, class Before>
  [[nodiscard]] bool sort(Before before) {
    if (!is_ordered_ && !start_order()) return false;
    std::sort(order_.begin(), order_.end(), by_position<Row>(before));
    return true;
  }

  // A hash table. Rows of one hash come newest first, whatever the table's size.

  [[nodiscard]] std::byte* append(std::uint64_t hash) {
    if (2 * std::size_t{count_} >= heads_.size() && !grow_table()) [[unlikely]]
      return nullptr;
    std::byte* row = append();
    if (row == nullptr) [[unlikely]]
      return nullptr;
    links_.push_reserved({tag_of(hash), std::exchange(heads_[tag_of(hash) >> shift_], count_ - 1)});
    return row;
  }
  /// A position for at(), or kEnd.
  std::uint32_t first(std::uint64_t hash) const {
    return count_ == 0 ? kEnd : skip_others(heads_[tag_of(hash) >> shift_], tag_of(hash));
  }
  std::uint32_t next(std::uint32_t position) const {
    return skip_others(links_[position].next, links_[position].tag);
  }
  template <class Row, class Matches>
  Row* find(std::uint64_t hash, Matches matches) const {
    for (std::uint32_t position = first(hash); position != kEnd; position = next(position)) {
      auto* row = reinterpret_cast<Row*>(at(position));
      if (matches(row)) return row;
    }
    return nullptr;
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
  struct Link {
    std::uint32_t tag;
    std::uint32_t next;
  };

  static std::uint32_t tag_of(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 32); }
  std::uint32_t skip_others(std::uint32_t position, std::uint32_t tag) const {
    while (position != kEnd && links_[position].tag != tag) position = links_[position].next;
    return position;
  }
  template <class Row, class Before>
  auto by_position(Before& before) const {
    return [&before, rows = rows_.data(), stride = stride_](std::uint32_t a, std::uint32_t b) {
      return before(reinterpret_cast<Row*>(rows + a * stride), reinterpret_cast<Row*>(rows + b * stride));
    };
  }
  bool start_order();
  bool grow_table();
  bool add_chunk(std::uint32_t number);

  Buffer<std::byte> rows_;
  Buffer<std::uint32_t> order_;
  Buffer<Link> links_;
  /// The newest row of each hash bucket, or the first row of each chunk of ids.
  Buffer<std::uint32_t> heads_;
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

  Workspace(std::shared_ptr<void>& pool, Memory& memory, std::size_t buffers);

  std::shared_ptr<Pool> own_pool_;
  Pool* pool_;
  Frame* frame_ = nullptr;
  RowBuffer* buffers_ = nullptr;
};

}  // namespace tidepool::detail
