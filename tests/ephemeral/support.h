// What the frame-side tests share: above all, an allocator that fails on request.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <new>
#include <string>
#include <string_view>

#include "tests/support/checks.h"
#include "tidepool/options.h"
#include "tidepool/status.h"

namespace tidepool::test {

using testing::status_of;

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Counts its blocks, and refuses the allocation that `countdown` reaches 0 on.
struct FlakyAllocator {
  long countdown = -1;
  long refusals = 0;
  std::size_t bytes = 0;

  Allocator hook() { return {allocate, deallocate, this}; }

  static void* allocate(void* context, std::size_t size, std::size_t alignment) {
    auto& self = *static_cast<FlakyAllocator*>(context);
    if (self.countdown-- == 0) return ++self.refusals, nullptr;
    self.bytes += size;
    return ::operator new (size, std::align_val_t{alignment});
  }
  static void deallocate(void* context, void* block, std::size_t size, std::size_t alignment) {
    static_cast<FlakyAllocator*>(context)->bytes -= size;
    ::operator delete (block, std::align_val_t{alignment});
  }
};

}  // namespace tidepool::test
