// The one source of a database's data memory, and a growable array on top of it. Neither throws.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tidepool/detail/pointers.h"
#include "tidepool/options.h"
#include "tidepool/status.h"

namespace tidepool::detail {

/// Applies the host's allocator and memory limit, and counts. It outlives every block that it hands out.
/// Workers may allocate and release at once.
class Memory {
 public:
  static constexpr std::size_t kDefaultAlignment = 16;

  explicit Memory(Allocator allocator = {}, std::size_t limit = 0);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  /// Uninitialised and untouched bytes, or null if the limit or the allocator refuses. `size` is not 0.
  [[nodiscard]] void* allocate(std::size_t size, std::size_t alignment = kDefaultAlignment);
  /// Takes the size and alignment that `block` was allocated with. Null is ignored.
  void release(void* block, std::size_t size, std::size_t alignment = kDefaultAlignment);
  /// Says that this part of a block will never be read again, so that releasing the block is quick. It only
  /// acts on the default allocator's.
  void discard(void* bytes, std::size_t size) const;

  /// The failure to return after a refusal. `purpose` completes "out of memory for ...".
  Status exhausted(std::string_view purpose) const;

  std::size_t limit() const { return limit_; }
  std::size_t bytes_in_use() const { return bytes_in_use_; }
  std::size_t peak_bytes() const { return peak_bytes_; }
  /// Running totals, which releasing does not lower.
  std::uint64_t allocations() const { return allocations_; }
  std::uint64_t allocated_bytes() const { return allocated_bytes_; }

 private:
  struct Lock;

  Owned<Lock> lock_;
  Allocator allocator_;
  std::size_t limit_;
  std::size_t bytes_in_use_ = 0;
  std::size_t peak_bytes_ = 0;
  std::uint64_t allocations_ = 0;
  std::uint64_t allocated_bytes_ = 0;
  bool refused_by_limit_ = false;
};

/// The part of Buffer that does not depend on the element type.
class BufferBase {
 public:
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  /// Both keep the capacity.
  void clear() { size_ = 0; }
  void truncate(std::size_t size) { size_ = size; }

 protected:
  explicit BufferBase(Memory& memory) : memory_(&memory) {}
  bool grow(std::size_t capacity, std::size_t element_size);
  bool move_to(std::size_t capacity, std::size_t element_size);

  Memory* memory_;
  void* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// A vector of plain values. A call that returns false or null ran out of memory and changed nothing.
template <class T>
class Buffer : public BufferBase {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= Memory::kDefaultAlignment);

 public:
  explicit Buffer(Memory& memory) : BufferBase(memory) {}
  Buffer(Buffer&& other) noexcept : BufferBase(*other.memory_) { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept { return swap(other), *this; }
  ~Buffer() { memory_->release(data_, bytes()); }

  T* data() const { return static_cast<T*>(data_); }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& operator[](std::size_t position) const { return data()[position]; }
  T& back() const { return data()[size_ - 1]; }
  /// The memory held.
  std::size_t bytes() const { return capacity_ * sizeof(T); }

  /// Growth at least doubles, so reserving one more each time is amortised.
  [[nodiscard]] bool reserve(std::size_t capacity) {
    return capacity <= capacity_ || grow(capacity, sizeof(T));
  }

  /// Gives back the room past its elements, or past `least` of them. Without memory to move them to, it keeps
  /// it.
  void trim(std::size_t least = 0) {
    if (const std::size_t wanted = size_ > least ? size_ : least; wanted < capacity_)
      move_to(wanted, sizeof(T));
  }

  /// Adds `count` (not 0) uninitialised elements and returns the first.
  [[nodiscard]] T* extend(std::size_t count) {
    if (!reserve(size_ + count)) [[unlikely]]
      return nullptr;
    return data() + std::exchange(size_, size_ + count);
  }

  [[nodiscard]] bool resize(std::size_t size, T fill = {}) {
    if (!reserve(size)) return false;
    for (std::size_t i = size_; i < size; ++i) data()[i] = fill;
    size_ = size;
    return true;
  }

  [[nodiscard]] bool push_back(T value) { return reserve(size_ + 1) && (push_reserved(value), true); }

  /// These two need room that was reserved before.
  void push_reserved(T value) {
    assert(size_ < capacity_);
    data()[size_++] = value;
  }
  void insert_reserved(std::size_t position, T value) {
    assert(size_ < capacity_ && position <= size_);
    std::memmove(data() + position + 1, data() + position, (size_++ - position) * sizeof(T));
    data()[position] = value;
  }

  T pop_back() {
    assert(size_ != 0);
    return data()[--size_];
  }

  void swap(Buffer& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }
};

/// Cache-aligned blocks of one size that never move. Blocks that are not in use wait here as spares.
class BlockPool {
 public:
  BlockPool(Memory& memory, std::size_t block_size)
      : memory_(memory), block_size_(block_size), blocks_(memory) {}
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool();

  /// Makes the blocks in use and the spares number at least `count`.
  [[nodiscard]] bool reserve(std::size_t count);
  /// An uninitialised block, or null.
  [[nodiscard]] std::byte* take() { return reserve(taken_ + 1) ? blocks_[taken_++] : nullptr; }
  /// Turns every block into a spare.
  void reclaim_all() { taken_ = 0; }
  void release_spares();
  /// Releases the spares, and the blocks for which `is_unused(position)`. The others keep their order.
  template <class IsUnused>
  void trim(IsUnused is_unused) {
    std::size_t kept = 0;
    for (std::size_t position = 0; position < taken_; ++position) {
      if (!is_unused(position)) std::swap(blocks_[kept++], blocks_[position]);
    }
    taken_ = kept;
    release_spares();
    blocks_.trim();
  }

  /// The blocks in use, in the order in which they were taken.
  std::byte* const* blocks() const { return blocks_.data(); }
  std::size_t size() const { return taken_; }
  std::size_t bytes() const { return blocks_.size() * block_size_ + blocks_.bytes(); }

 private:
  Memory& memory_;
  std::size_t block_size_;
  Buffer<std::byte*> blocks_;
  std::size_t taken_ = 0;
};

}  // namespace tidepool::detail
