// Scalars in the form in which indexes compare and hash them.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "tidepool/detail/layout.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::detail {

/// The kind that a scalar is stored as: an enum's is its underlying integer.
inline TypeKind stored_kind(const Catalog& catalog, const Type& type) {
  return type.kind == TypeKind::enumeration ? catalog.enums[type.target].underlying : type.kind;
}

inline bool is_float(TypeKind kind) { return kind == TypeKind::float32 || kind == TypeKind::float64; }
inline bool is_bytes(TypeKind kind) { return kind >= TypeKind::guid && kind <= TypeKind::binary; }
/// Whether a cell is a TextCell.
inline bool is_long_text(TypeKind kind) { return kind == TypeKind::string || kind == TypeKind::binary; }

/// A cell that holds a bool, an integer, a count or a time. A `ulong` comes as its bits.
inline std::int64_t load_integer(TypeKind kind, const std::byte* cell) {
  switch (kind) {
    case TypeKind::boolean: return load<std::uint8_t>(cell) != 0 ? 1 : 0;
    case TypeKind::int8: return load<std::int8_t>(cell);
    case TypeKind::uint8: return load<std::uint8_t>(cell);
    case TypeKind::int16: return load<std::int16_t>(cell);
    case TypeKind::uint16: return load<std::uint16_t>(cell);
    case TypeKind::int32:
    case TypeKind::fixed32: return load<std::int32_t>(cell);
    case TypeKind::uint32: return load<std::uint32_t>(cell);
    default: return load<std::int64_t>(cell);
  }
}

/// Returns false if the value does not fit, and the cell then holds nothing of use.
inline bool store_integer(TypeKind kind, std::byte* cell, std::int64_t value) {
  switch (kind) {
    case TypeKind::boolean:
    case TypeKind::int8:
    case TypeKind::uint8: store(cell, static_cast<std::uint8_t>(value)); break;
    case TypeKind::int16:
    case TypeKind::uint16: store(cell, static_cast<std::uint16_t>(value)); break;
    case TypeKind::int32:
    case TypeKind::uint32:
    case TypeKind::fixed32: store(cell, static_cast<std::uint32_t>(value)); break;
    default: store(cell, value); return kind != TypeKind::uint64 || value >= 0;
  }
  return load_integer(kind, cell) == value;
}

/// A scalar cell that is not null.
inline KeyPart load_part(TypeKind kind, const std::byte* cell) {
  switch (kind) {
    case TypeKind::uint64: return load<std::uint64_t>(cell);
    case TypeKind::float32: return double{load<float>(cell)};
    case TypeKind::float64: return load<double>(cell);
    case TypeKind::guid: return std::string_view(reinterpret_cast<const char*>(cell), 16);
    case TypeKind::inline_string: return load_inline_text(cell);
    case TypeKind::string:
    case TypeKind::binary: return load<TextCell>(cell).view();
    default: return load_integer(kind, cell);
  }
}

/// Spreads a number's bits over all 64.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return bits ^ bits >> 32;
}

std::uint64_t hash_bytes(std::string_view bytes);

/// Keys of one column compare member by member.
struct Key {
  bool present = false;
  /// A number's place among its type's values, or the first eight bytes of a text.
  std::uint64_t ordinal = 0;
  std::string_view text = {};
  /// -1 or 1 for a probe that lies just before or after `ordinal`, and so equals no stored key.
  int offset = 0;

  std::uint64_t hash() const { return text.size() > sizeof(ordinal) ? hash_bytes(text) : ordinal; }
};

inline int compare(const Key& a, const Key& b) {
  if (a.present != b.present) return a.present ? 1 : -1;
  if (a.ordinal != b.ordinal) return a.ordinal < b.ordinal ? -1 : 1;
  const int by_text = a.text.empty() && b.text.empty() ? 0 : a.text.compare(b.text);
  return by_text != 0 ? by_text : a.offset - b.offset;
}

/// How to read one column's cells.
struct CellFormat {
  CellFormat(const Catalog& catalog, const Type& type, const ColumnLayout& layout)
      : kind(stored_kind(catalog, type)),
        size(layout.size),
        record_offset(layout.record_offset),
        presence(type.nullable ? presence_offset(catalog, type) : kNeverNull) {}

  static constexpr std::uint32_t kNeverNull = ~std::uint32_t{0};

  bool is_null(const std::byte* cell) const {
    return presence != kNeverNull && cell[presence] == std::byte{0};
  }

  /// The rest are for scalars only.
  Key key(const std::byte* cell) const {
    if (is_null(cell)) return {};
    if (kind <= TypeKind::int64) return signed_key(load_integer(kind, cell));
    return key(load_part(kind, cell));
  }
  Key key(const KeyPart& part) const {
    const auto* number = part.as_signed();
    return number != nullptr && kind <= TypeKind::int64 ? signed_key(*number) : other_key(part);
  }

  TypeKind kind;
  std::uint32_t size;
  std::uint32_t record_offset;
  std::uint32_t presence;

 private:
  static Key signed_key(std::int64_t value) {
    return {true, static_cast<std::uint64_t>(value) ^ std::uint64_t{1} << 63};
  }
  Key other_key(const KeyPart& part) const;
  Key integer_key(double value) const;
};

}  // namespace tidepool::detail
