// The bytes of a resident table's `string` and `binary` cells.
#pragma once

#include <array>
#include <span>

#include "tidepool/detail/memory.h"

namespace tidepool::detail {

/// Short texts are cut from slabs and reused by size, and long ones have a block each. No text ever moves.
/// The owner releases the long ones before the pool is destroyed.
class TextPool {
 public:
  explicit TextPool(Memory& memory) : memory_(memory), slabs_(memory) {}
  TextPool(const TextPool&) = delete;
  TextPool& operator=(const TextPool&) = delete;
  ~TextPool();

  /// Null when out of memory. `text` is not empty.
  [[nodiscard]] const char* copy(std::string_view text);
  /// Takes a text that copy() made, or an empty one.
  void release(std::string_view text);

  bool has_long_texts() const { return long_bytes_ != 0; }
  std::size_t bytes() const { return slab_bytes_ + long_bytes_ + slabs_.bytes(); }

 private:
  static constexpr std::size_t kStep = 8;
  static constexpr std::size_t kLongestShort = 256;

  static std::size_t steps_for(std::size_t size) { return (size + kStep - 1) / kStep; }
  char* take(std::size_t size);
  bool add_slab();

  Memory& memory_;
  Buffer<std::span<char>> slabs_;
  std::span<char> unused_;
  /// For each size, a list through the first bytes of the released texts.
  std::array<char*, kLongestShort / kStep + 1> released_{};
  std::size_t slab_bytes_ = 0;
  std::size_t long_bytes_ = 0;
};

}  // namespace tidepool::detail
