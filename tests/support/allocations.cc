// Replaces the global allocation functions with ones that count. The array forms call these.
#include "tests/support/allocations.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::uint64_t> count = 0;

// Windows has no aligned_alloc(), so each block is preceded by the address that malloc() gave.
void* allocate(std::size_t size, std::align_val_t wanted = std::align_val_t{alignof(std::max_align_t)}) {
  const std::size_t alignment = std::max(static_cast<std::size_t>(wanted), alignof(std::max_align_t));
  count.fetch_add(1, std::memory_order_relaxed);
  auto* start = static_cast<std::byte*>(size < SIZE_MAX / 2 ? std::malloc(size + alignment) : nullptr);
  if (start == nullptr) return nullptr;
  void* block = start + (alignment - reinterpret_cast<std::uintptr_t>(start) % alignment);
  static_cast<void**>(block)[-1] = start;
  return block;
}

void release(void* block) {
  if (block != nullptr) std::free(static_cast<void**>(block)[-1]);
}

void* or_throw(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

std::uint64_t tidepool::testing::allocations() { return count.load(std::memory_order_relaxed); }

void* operator new(std::size_t size) { return or_throw(allocate(size)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return or_throw(allocate(size, alignment));
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return allocate(size); }
void* operator new(std::size_t size, std::align_val_t alignment, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(size, alignment);
}

void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { release(block); }
void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  release(block);
}
