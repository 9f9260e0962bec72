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

using BytesView = std::span<const std::uint8_t>;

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

template <>
struct Codec<BytesView> {
  using Value = std::string_view;
  static Value read(const std::byte* cell) {
    const auto bytes = load<BytesView>(cell);
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  static void write(std::byte* cell, Value value) {
    store(cell, BytesView(reinterpret_cast<const std::uint8_t*>(value.data()), value.size()));
  }
};

/// A program holds a handle as its index_key().
constexpr RawHandle handle_from(std::uint64_t key) {
  return {static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(key >> 32)};
}

}  // namespace tidepool::detail
