// Parallel arrays that stay contiguous, for loops to read, and yet never grow all at once.
#pragma once

#include <span>
#include <vector>

#include "tidepool/detail/memory.h"

namespace tidepool::detail {

/// A large block on its way back to the allocator. Unmapping megabytes takes milliseconds, so its pages go
/// first, a few at a time.
class RetiredBlock {
 public:
  explicit RetiredBlock(Memory& memory) : memory_(memory) {}
  RetiredBlock(const RetiredBlock&) = delete;
  RetiredBlock& operator=(const RetiredBlock&) = delete;
  ~RetiredBlock() { memory_.release(block_.data(), block_.size()); }

  std::size_t bytes() const { return block_.size(); }
  /// Any earlier block goes at once.
  void take(std::span<std::byte> block);
  /// Returns whether there was anything left to do.
  bool step();

 private:
  Memory& memory_;
  std::span<std::byte> block_;
  std::size_t discarded_ = 0;
};

/// When a large one is nearly full, it starts copying itself to one of twice the size, a little for each slot
/// that is added. Readers see only the old array until the copy is whole. The arrays take turns.
class SlotArrays {
 public:
  SlotArrays(Memory& memory, std::span<const std::size_t> element_sizes);
  SlotArrays(const SlotArrays&) = delete;
  SlotArrays& operator=(const SlotArrays&) = delete;
  ~SlotArrays();

  std::size_t size() const { return size_; }
  std::size_t bytes() const;
  /// The list never moves. The arrays in it may, at each reserve() and extend().
  std::byte* const* starts() const { return starts_.data(); }
  template <class T>
  T* array(std::size_t position) const {
    return reinterpret_cast<T*>(starts_[position]);
  }

  /// Grows at once.
  [[nodiscard]] bool reserve(std::size_t slots);
  /// Adds uninitialised slots, or changes nothing that shows.
  [[nodiscard]] bool extend(std::size_t count) {
    if (size_ + count > quiet_size_ && !prepare_for(size_ + count)) return false;
    size_ += count;
    return true;
  }
  /// Call it after writing to a slot, before the next extend().
  void note_written(std::size_t slot) {
    if (slot < copied_) copy(slot, slot + 1);
  }

 private:
  struct Array {
    std::size_t element_size = 0;
    std::size_t capacity = 0;
  };

  bool prepare_for(std::size_t slots);
  void keep_pace(std::size_t added);
  bool start_copy(std::size_t position, std::size_t capacity);
  void copy(std::size_t first, std::size_t end);
  void finish_copy();
  void plan();

  Memory& memory_;
  std::vector<Array> arrays_;
  std::vector<std::byte*> starts_;
  std::size_t size_ = 0;
  /// The least of the arrays' capacities, and the size up to which there is no copying to do.
  std::size_t capacity_ = 0;
  std::size_t quiet_size_ = 0;

  /// The array that is being copied, where to, and how far that has got.
  std::size_t moving_ = 0;
  std::span<std::byte> target_;
  std::size_t copied_ = 0;
  /// The slots that the pace calls for, and that have not been copied yet.
  std::size_t owed_ = 0;
  RetiredBlock retired_;
};

}  // namespace tidepool::detail
