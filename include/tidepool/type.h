// The types of the `.tide` language, as data.
#pragma once

#include <cstdint>

#include "tidepool/detail/pointers.h"

namespace tidepool {

enum class TypeKind : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  fixed32,        ///< An int32 count of 2^-16.
  fixed64,        ///< An int64 count of 2^-32.
  decimal,        ///< An int64 count of 1/10000.
  datetime,       ///< An int64 count of microseconds since 1970-01-01 UTC.
  timespan,       ///< An int64 count of microseconds.
  guid,           ///< 16 bytes, in the order of their text form.
  inline_string,  ///< `string(N)`: a uint16 size, then N bytes padded with zeros.
  string,
  binary,
  handle,  ///< A uint32 id, then a uint32 generation. All zero is `none`.
  enumeration,
  structure,
  array,
};

struct Type {
  TypeKind kind = TypeKind::int32;
  bool nullable = false;
  /// The position in Catalog::enums, Catalog::structs or (for a handle) Catalog::domains.
  std::uint32_t target = 0;
  /// The bytes of an inline string, or the elements of an array.
  std::uint32_t length = 0;
  /// Points to an array's element type.
  detail::Shared<const Type> element;

  static Type array_of(Type element_type, std::uint32_t count);

  Type with_null(bool allowed = true) const {
    Type copy = *this;
    copy.nullable = allowed;
    return copy;
  }
  Type without_null() const { return with_null(false); }

  bool is_integer() const { return kind >= TypeKind::int8 && kind <= TypeKind::uint64; }
  bool is_unsigned() const {
    return kind == TypeKind::uint8 || kind == TypeKind::uint16 || kind == TypeKind::uint32 ||
           kind == TypeKind::uint64;
  }
  bool is_float() const { return kind == TypeKind::float32 || kind == TypeKind::float64; }
  /// Fixed-point or decimal: an integer count of a fraction.
  bool is_scaled() const { return kind >= TypeKind::fixed32 && kind <= TypeKind::decimal; }
  bool is_number() const { return is_integer() || is_float() || is_scaled(); }
  bool is_text() const { return kind == TypeKind::inline_string || kind == TypeKind::string; }
  bool is_composite() const { return kind == TypeKind::structure || kind == TypeKind::array; }

  bool operator==(const Type& other) const;
};

}  // namespace tidepool
