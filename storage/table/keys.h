// Scalars in the form in which indexes compare and hash them.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "src/base/numbers.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::detail {

/// A scalar cell that is not null.
inline KeyPart load_part(TypeKind kind, const std::byte* cell) {
  switch (kind) {
    case TypeKind::uint64: return load<std::uint64_t>(cell);
    case TypeKind::float32: return double{load<float>(cell)};
    case TypeKind::float64: return load<double>(cell);
    case TypeKind::guid: return std::string_view(reinterpret_cast<const char*>(cell), 16);
    case TypeKind::inline_string: return load_inline_text(cell);
    case TypeKind::string:
    case TypeKind::binary:
    case TypeKind::list: return load<TextCell>(cell).view();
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
        presence(type.nullable ? presence_offset(catalog, type) : kNeverNull),
        fits_int64_(is_whole(kind) && kind != TypeKind::uint64) {}

  static constexpr std::uint32_t kNeverNull = ~std::uint32_t{0};

  bool is_null(const std::byte* cell) const {
    return presence != kNeverNull && cell[presence] == std::byte{0};
  }

  /// The rest are for scalars only.
  Key key(const std::byte* cell) const {
    if (is_null(cell)) return {};
    if (fits_int64_) return signed_key(load_integer(kind, cell));
    return key(load_part(kind, cell));
  }
  Key key(const KeyPart& part) const {
    const auto* number = part.as_signed();
    return number != nullptr && fits_int64_ ? signed_key(*number) : other_key(part);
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

  bool fits_int64_;
};

}  // namespace tidepool::detail
