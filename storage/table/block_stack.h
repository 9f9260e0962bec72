// A stack of plain values that grows a block at a time, and so never copies itself.
#pragma once

#include "tidepool/detail/memory.h"

namespace tidepool::detail {

template <class T>
class BlockStack {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit BlockStack(Memory& memory) : blocks_(memory, kBlockValues * sizeof(T)) {}

  std::size_t size() const { return size_; }
  std::size_t bytes() const { return blocks_.bytes(); }
  T& operator[](std::size_t position) const {
    return reinterpret_cast<T*>(blocks_.blocks()[position / kBlockValues])[position % kBlockValues];
  }

  /// Room for one more.
  [[nodiscard]] bool make_room() {
    return size_ < blocks_.size() * kBlockValues || blocks_.take() != nullptr;
  }
  void push_reserved(const T& value) { (*this)[size_++] = value; }
  T pop_back() { return (*this)[--size_]; }
  void clear() { size_ = 0; }
  /// Also gives the memory back.
  void release() {
    clear();
    blocks_.reclaim_all();
    blocks_.release_spares();
  }

 private:
  static constexpr std::size_t kBlockValues = 64;

  BlockPool blocks_;
  std::size_t size_ = 0;
};

}  // namespace tidepool::detail
