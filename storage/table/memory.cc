// Allocation through the host's hook, under the memory limit.
#include "tidepool/detail/memory.h"

#include <algorithm>
#include <cassert>
#include <limits>
#include <memory>
#include <mutex>
#include <new>

#include "src/base/platform/system.h"
#include "tidepool/detail/cells.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

struct Memory::Lock : std::mutex {};

Memory::Memory(Allocator allocator, std::size_t limit)
    : lock_(make_owned<Lock>()), allocator_(allocator), limit_(limit) {}

Memory::~Memory() = default;

void* Memory::allocate(std::size_t size, std::size_t alignment) {
  const std::lock_guard guard(*lock_);
  refused_by_limit_ = limit_ != 0 && size > limit_ - bytes_in_use_;
  if (refused_by_limit_) return nullptr;
  void* block = allocator_.allocate != nullptr
                    ? allocator_.allocate(allocator_.context, size, alignment)
                    : ::operator new (size, std::align_val_t{alignment}, std::nothrow);
  if (block == nullptr) return nullptr;
  bytes_in_use_ += size;
  peak_bytes_ = std::max(peak_bytes_, bytes_in_use_);
  ++allocations_;
  allocated_bytes_ += size;
  return block;
}

void Memory::release(void* block, std::size_t size, std::size_t alignment) {
  if (block == nullptr) return;
  const std::lock_guard guard(*lock_);
  bytes_in_use_ -= size;
  assert(bytes_in_use_ <= peak_bytes_);
  if (allocator_.deallocate != nullptr) {
    allocator_.deallocate(allocator_.context, block, size, alignment);
  } else {
    ::operator delete (block, std::align_val_t{alignment});
  }
}

void Memory::discard(void* bytes, std::size_t size) const {
  // A multiple of every page size in use.
  constexpr std::size_t kPage = std::size_t{64} << 10;
  if (allocator_.allocate == nullptr && std::align(kPage, kPage, bytes, size) != nullptr)
    discard_pages(bytes, size - size % kPage);
}

Status Memory::exhausted(std::string_view purpose) const {
  const std::lock_guard guard(*lock_);
  const std::string cause =
      refused_by_limit_ ? concat(" of a memory_limit of ", limit_, "; raise the limit or keep fewer rows")
                        : ", and the allocator gave no more";
  return {Code::out_of_memory,
          concat("out of memory for ", purpose, ": ", bytes_in_use_, " bytes are in use", cause)};
}

bool BufferBase::grow(std::size_t capacity, std::size_t element_size) {
  constexpr std::size_t kSmallestBytes = 64;
  if (capacity > std::numeric_limits<std::size_t>::max() / 4 / element_size) return false;
  return move_to(std::max({capacity, capacity_ * 2, kSmallestBytes / element_size}), element_size);
}

bool BufferBase::move_to(std::size_t capacity, std::size_t element_size) {
  void* moved = nullptr;
  if (capacity != 0) {
    moved = memory_->allocate(capacity * element_size);
    if (moved == nullptr) return false;
    if (size_ != 0) std::memcpy(moved, data_, size_ * element_size);
  }
  memory_->release(data_, capacity_ * element_size);
  data_ = moved;
  capacity_ = capacity;
  return true;
}

BlockPool::~BlockPool() {
  for (std::byte* block : blocks_) memory_.release(block, block_size_, kBlockAlignment);
}

void BlockPool::release_spares() {
  while (blocks_.size() > taken_) memory_.release(blocks_.pop_back(), block_size_, kBlockAlignment);
}

bool BlockPool::reserve(std::size_t count) {
  if (!blocks_.reserve(count)) return false;
  const std::size_t before = blocks_.size();
  while (blocks_.size() < count) {
    void* block = memory_.allocate(block_size_, kBlockAlignment);
    if (block == nullptr) {
      // A reservation that fails must not sit on what is left under the limit.
      while (blocks_.size() > before) memory_.release(blocks_.pop_back(), block_size_, kBlockAlignment);
      return false;
    }
    blocks_.push_reserved(static_cast<std::byte*>(block));
  }
  return true;
}

}  // namespace tidepool::detail
