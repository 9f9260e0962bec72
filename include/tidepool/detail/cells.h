// The smallest pieces of stored data: chunk geometry, and reads and writes of one cell.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tidepool::detail {

inline constexpr std::uint32_t kChunkShift = 12;
/// The ids that one chunk covers.
inline constexpr std::uint32_t kChunkRows = 1U << kChunkShift;
inline constexpr std::uint32_t kWordRows = 64;
inline constexpr std::uint32_t kChunkWords = kChunkRows / kWordRows;
/// Room for a chunk's bitmaps and counters. Its columns follow.
inline constexpr std::uint32_t kChunkHeaderBytes = 1088;
/// The rows in one page of a packed table.
inline constexpr std::uint32_t kPageRows = 64;
/// Every block, and every column in it, starts on a cache line.
inline constexpr std::uint32_t kBlockAlignment = 64;

/// A row's generation in few bytes, so that more of them fit the cache. The last stamp stands for its own
/// generation and all later ones.
using Stamp = std::uint16_t;
inline constexpr std::uint32_t kLastStamp = 0xFFFF;

/// A `string` or `binary` value in a record or column. It does not own its bytes.
struct alignas(8) TextCell {
  std::uint64_t size = 0;
  const char* data = nullptr;

  static TextCell of(std::string_view text) { return {text.size(), text.data()}; }
  std::string_view view() const { return {data, static_cast<std::size_t>(size)}; }
};
static_assert(sizeof(TextCell) == 16);

template <class T>
T load(const std::byte* cell) {
  T value;
  std::memcpy(static_cast<void*>(&value), cell, sizeof(T));
  return value;
}

template <class T>
void store(std::byte* cell, const T& value) {
  std::memcpy(cell, &value, sizeof(T));
}

/// The text of a `string(N)` cell.
inline std::string_view load_inline_text(const std::byte* cell) {
  return {reinterpret_cast<const char*>(cell + sizeof(std::uint16_t)), load<std::uint16_t>(cell)};
}

/// Fills a `string(capacity)` cell. The text must fit, and may overlap the cell.
inline void store_inline_text(std::byte* cell, std::uint32_t capacity, std::string_view text) {
  std::byte* bytes = cell + sizeof(std::uint16_t);
  if (!text.empty()) std::memmove(bytes, text.data(), text.size());
  std::memset(bytes + text.size(), 0, capacity - text.size());
  store(cell, static_cast<std::uint16_t>(text.size()));
}

}  // namespace tidepool::detail
