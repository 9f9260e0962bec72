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
inline constexpr std::uint32_t kChunkHeaderBytes = 1152;
/// The rows in one page of a packed table.
inline constexpr std::uint32_t kPageRows = 64;
/// Every block, and every column in it, starts on a cache line.
inline constexpr std::uint32_t kBlockAlignment = 64;

/// A row's generation in few bytes, so that more of them fit the cache. The last stamp stands for its own
/// generation and all later ones.
using Stamp = std::uint16_t;
inline constexpr std::uint32_t kLastStamp = 0xFFFF;

/// The most bytes in one `string`, `binary` or list.
inline constexpr std::size_t kMostValueBytes = std::size_t{64} << 20;
/// Wherever the engine keeps such a value, it starts on a multiple of this, as a list's elements need.
inline constexpr std::size_t kTextAlignment = 8;

/// A `string`, `binary` or list in a record or column. Here and in the stores, "text" stands for all three.
struct alignas(8) TextCell {
  std::uint32_t size = 0;
  /// In a table, where the TextHeap has its bytes. Anywhere else the cell is only a view.
  std::uint32_t place = 0;
  const char* data = nullptr;

  /// A size that does not fit stays past every limit.
  static TextCell of(std::string_view text) {
    return {static_cast<std::uint32_t>(text.size() < UINT32_MAX ? text.size() : UINT32_MAX), 0, text.data()};
  }
  std::string_view view() const { return {data, size}; }
};
static_assert(sizeof(TextCell) == 16);

/// A change to part of a text: `bytes` take the place of the `count` that start at `from`.
struct Splice {
  std::size_t from = 0;
  std::size_t count = 0;
  std::string_view bytes = {};
};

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
