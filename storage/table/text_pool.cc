// Hands out and takes back the bytes of texts.
#include "storage/table/text_pool.h"

#include <algorithm>

namespace tidepool::detail {

TextPool::~TextPool() {
  for (const std::span<char> slab : slabs_) memory_.release(slab.data(), slab.size());
}

const char* TextPool::copy(std::string_view text) {
  char* bytes = take(text.size());
  if (bytes != nullptr) std::memcpy(bytes, text.data(), text.size());
  return bytes;
}

char* TextPool::take(std::size_t size) {
  if (size > kLongestShort) {
    auto* block = static_cast<char*>(memory_.allocate(size));
    if (block != nullptr) long_bytes_ += size;
    return block;
  }
  const std::size_t steps = steps_for(size);
  if (char* reused = released_[steps]) {
    std::memcpy(&released_[steps], reused, sizeof(char*));
    return reused;
  }
  if (unused_.size() < steps * kStep && !add_slab()) return nullptr;
  return std::exchange(unused_, unused_.subspan(steps * kStep)).data();
}

bool TextPool::add_slab() {
  constexpr std::size_t kSmallest = 1 << 10;
  constexpr std::size_t kLargest = 1 << 20;
  const std::size_t size = std::clamp(slab_bytes_, kSmallest, kLargest);
  if (!slabs_.reserve(slabs_.size() + 1)) return false;
  auto* slab = static_cast<char*>(memory_.allocate(size));
  if (slab == nullptr) return false;
  unused_ = {slab, size};
  slabs_.push_reserved(unused_);
  slab_bytes_ += size;
  return true;
}

void TextPool::release(std::string_view text) {
  if (text.empty()) return;
  char* bytes = const_cast<char*>(text.data());
  if (text.size() > kLongestShort) {
    long_bytes_ -= text.size();
    return memory_.release(bytes, text.size());
  }
  char*& first = released_[steps_for(text.size())];
  std::memcpy(bytes, &first, sizeof(char*));
  first = bytes;
}

}  // namespace tidepool::detail
