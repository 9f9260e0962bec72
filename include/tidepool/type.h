// The types of the `.tide` language, as data.
#pragma once

#include <cstdint>
#include <string_view>

#include "tidepool/detail/pointers.h"

namespace tidepool {

/// Encoded snapshots store these numbers, so a new kind goes at the end.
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
  list,  ///< `T[]`: any number of values of one fixed size, side by side.
};

namespace detail {

/// The kinds of one family are computed with, compared and converted alike.
enum class TypeFamily : std::uint8_t {
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  scaled,
  time,
  guid,
  text,
  binary,
  handle,
  enumeration,
  composite,
  list
};

/// A row of the one table of types. What a kind cannot tell by itself is empty or 0.
struct KindInfo {
  TypeKind kind;
  TypeFamily family;
  /// In a schema, and in generated code.
  std::string_view name;
  std::string_view cpp_name;
  /// The bool, integer or float that holds a value, or else the kind itself.
  TypeKind stored_as;
  std::uint8_t size = 0;
  std::uint8_t alignment = 0;
  /// The stored count that stands for the number 1.
  std::int64_t one = 1;
};

// clang-format off
inline constexpr KindInfo kKinds[] = {
    {TypeKind::boolean, TypeFamily::boolean, "bool", "bool", TypeKind::boolean, 1, 1},
    {TypeKind::int8, TypeFamily::signed_integer, "sbyte", "std::int8_t", TypeKind::int8, 1, 1},
    {TypeKind::uint8, TypeFamily::unsigned_integer, "byte", "std::uint8_t", TypeKind::uint8, 1, 1},
    {TypeKind::int16, TypeFamily::signed_integer, "short", "std::int16_t", TypeKind::int16, 2, 2},
    {TypeKind::uint16, TypeFamily::unsigned_integer, "ushort", "std::uint16_t", TypeKind::uint16, 2, 2},
    {TypeKind::int32, TypeFamily::signed_integer, "int", "std::int32_t", TypeKind::int32, 4, 4},
    {TypeKind::uint32, TypeFamily::unsigned_integer, "uint", "std::uint32_t", TypeKind::uint32, 4, 4},
    {TypeKind::int64, TypeFamily::signed_integer, "long", "std::int64_t", TypeKind::int64, 8, 8},
    {TypeKind::uint64, TypeFamily::unsigned_integer, "ulong", "std::uint64_t", TypeKind::uint64, 8, 8},
    {TypeKind::float32, TypeFamily::floating, "float", "float", TypeKind::float32, 4, 4},
    {TypeKind::float64, TypeFamily::floating, "double", "double", TypeKind::float64, 8, 8},
    {TypeKind::fixed32, TypeFamily::scaled, "fixed32", "tidepool::Fixed32", TypeKind::int32, 4, 4, 1 << 16},
    {TypeKind::fixed64, TypeFamily::scaled, "fixed64", "tidepool::Fixed64", TypeKind::int64, 8, 8, 1LL << 32},
    {TypeKind::decimal, TypeFamily::scaled, "decimal", "tidepool::Decimal", TypeKind::int64, 8, 8, 10000},
    {TypeKind::datetime, TypeFamily::time, "datetime", "tidepool::DateTime", TypeKind::int64, 8, 8},
    {TypeKind::timespan, TypeFamily::time, "timespan", "tidepool::TimeSpan", TypeKind::int64, 8, 8},
    {TypeKind::guid, TypeFamily::guid, "guid", "tidepool::Guid", TypeKind::guid, 16, 1},
    {TypeKind::inline_string, TypeFamily::text, "", "", TypeKind::inline_string},
    {TypeKind::string, TypeFamily::text, "string", "std::string", TypeKind::string},
    {TypeKind::binary, TypeFamily::binary, "binary", "std::vector<std::uint8_t>", TypeKind::binary},
    {TypeKind::handle, TypeFamily::handle, "handle", "", TypeKind::uint64, 8, 4},
    {TypeKind::enumeration, TypeFamily::enumeration, "", "", TypeKind::enumeration},
    {TypeKind::structure, TypeFamily::composite, "", "", TypeKind::structure},
    {TypeKind::array, TypeFamily::composite, "", "", TypeKind::array},
    {TypeKind::list, TypeFamily::list, "", "", TypeKind::list},
};
// clang-format on

constexpr const KindInfo& kind_info(TypeKind kind) { return kKinds[static_cast<std::uint8_t>(kind)]; }

template <class... Families>
constexpr bool is_of(TypeKind kind, Families... families) {
  return ((kind_info(kind).family == families) || ...);
}

/// A bool or an integer.
constexpr bool is_whole(TypeKind kind) {
  return is_of(kind, TypeFamily::boolean, TypeFamily::signed_integer, TypeFamily::unsigned_integer);
}
constexpr bool is_float(TypeKind kind) { return is_of(kind, TypeFamily::floating); }
/// Whether values are held as strings of bytes.
constexpr bool is_bytes(TypeKind kind) {
  return is_of(kind, TypeFamily::guid, TypeFamily::text, TypeFamily::binary, TypeFamily::list);
}
/// Whether a value has no fixed size, so that its cell is a TextCell.
constexpr bool is_unbounded(TypeKind kind) {
  return kind == TypeKind::string || kind == TypeKind::binary || kind == TypeKind::list;
}

}  // namespace detail

/// A plain value. Its `target` has a meaning only in the Catalog that it came from.
struct Type {
  TypeKind kind = TypeKind::int32;
  bool nullable = false;
  /// The position in Catalog::enums, Catalog::structs or (for a handle) Catalog::domains.
  std::uint32_t target = 0;
  /// The bytes of an inline string, or the elements of an array.
  std::uint32_t length = 0;
  /// Points to the element type of an array or a list.
  detail::Shared<const Type> element;

  static Type array_of(Type element_type, std::uint32_t count);
  static Type list_of(Type element_type);

  Type with_null(bool allowed = true) const {
    Type copy = *this;
    copy.nullable = allowed;
    return copy;
  }
  Type without_null() const { return with_null(false); }

  bool is_integer() const { return detail::is_of(kind, detail::TypeFamily::signed_integer) || is_unsigned(); }
  bool is_unsigned() const { return detail::is_of(kind, detail::TypeFamily::unsigned_integer); }
  bool is_float() const { return detail::is_float(kind); }
  /// Fixed-point or decimal: an integer count of a fraction.
  bool is_scaled() const { return detail::is_of(kind, detail::TypeFamily::scaled); }
  bool is_number() const { return is_integer() || is_float() || is_scaled(); }
  bool is_text() const { return detail::is_of(kind, detail::TypeFamily::text); }
  /// A struct or an array.
  bool is_composite() const { return detail::is_of(kind, detail::TypeFamily::composite); }
  bool is_list() const { return kind == TypeKind::list; }
  /// Neither of those two.
  bool is_scalar() const { return !is_composite() && !is_list(); }
  /// `string`, `binary` or a list. No struct, array or list holds one.
  bool is_unbounded() const { return detail::is_unbounded(kind); }

  bool operator==(const Type& other) const;
};

}  // namespace tidepool
