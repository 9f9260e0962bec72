// Reads and writes one scalar of a loop program in each form that it is stored in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "tidepool/detail/cells.h"
#include "tidepool/handle.h"

namespace tidepool::detail {

/// A `string(N)`, and the 16 bytes of a guid. A program holds both as text.
template <std::uint32_t kCapacity>
struct InlineText;
struct GuidText;
/// A std::span of elements of this size, which a program holds as the text of their bytes.
template <std::size_t kStride>
struct ListView;

template <class Stored>
struct Codec {
  using Value = Stored;
  static Value read(const std::byte* cell) { return load<Value>(cell); }
  static void write(std::byte* cell, Value value) { store(cell, value); }
};

template <std::uint32_t kCapacity>
struct Codec<InlineText<kCapacity>> {
  using Value = std::string_view;
  static Value read(const std::byte* cell) { return load_inline_text(cell); }
  static void write(std::byte* cell, Value value) { store_inline_text(cell, kCapacity, value); }
};

template <>
struct Codec<GuidText> {
  using Value = std::string_view;
  static constexpr std::size_t kSize = 16;
  static Value read(const std::byte* cell) { return {reinterpret_cast<const char*>(cell), kSize}; }
  static void write(std::byte* cell, Value value) { std::memmove(cell, value.data(), kSize); }
};

template <>
struct Codec<TextCell> {
  using Value = std::string_view;
  static Value read(const std::byte* cell) { return load<TextCell>(cell).view(); }
  static void write(std::byte* cell, Value value) { store(cell, TextCell::of(value)); }
};

template <std::size_t kStride>
struct Codec<ListView<kStride>> {
  using Value = std::string_view;
  static Value read(const std::byte* cell) {
    const auto elements = load<std::span<const char>>(cell);
    return {elements.data(), elements.size() * kStride};
  }
  static void write(std::byte* cell, Value value) {
    store(cell, std::span<const char>(value.data(), value.size() / kStride));
  }
};

/// A program holds a handle as its index_key().
constexpr RawHandle handle_from(std::uint64_t key) {
  return {static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(key >> 32)};
}

}  // namespace tidepool::detail
