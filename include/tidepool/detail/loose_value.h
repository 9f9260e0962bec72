// A scalar or a list whose type is known only at run time, on its way between C++ and a prepared statement.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tidepool/date_time.h"
#include "tidepool/guid.h"
#include "tidepool/handle.h"
#include "tidepool/nullable.h"
#include "tidepool/scaled.h"
#include "tidepool/type.h"

namespace tidepool::detail {

/// Conversions that keep a denormal, whatever the host's floating-point mode.
double widen_float(float value);
float narrow_float(double value);

struct LooseValue {
  TypeKind kind = TypeKind::int64;
  bool is_null = false;
  /// A bool, an integer's bits, a stored count, or a handle's index_key().
  std::int64_t integer = 0;
  double real = 0;
  /// Text, binary, a list's elements, or the bytes of a guid.
  std::string_view bytes = {};
  /// For a list: the size of an element, and its kind, which is `structure` for any that is no scalar.
  std::uint32_t stride = 0;
  TypeKind element = TypeKind::structure;
};

template <class T>
struct OptionalOf : std::false_type {
  using Value = T;
};
template <class T>
struct OptionalOf<std::optional<T>> : std::true_type {
  using Value = T;
};
template <class T>
struct OptionalOf<Nullable<T>> : OptionalOf<std::optional<T>> {};

template <class T>
inline constexpr bool kIsHandle = false;
template <class Domain>
inline constexpr bool kIsHandle<Handle<Domain>> = true;

template <class T>
inline constexpr bool kIsList = false;
template <class Element>
inline constexpr bool kIsList<std::vector<Element>> = true;
template <class Element, std::size_t kExtent>
inline constexpr bool kIsList<std::span<Element, kExtent>> = true;

template <class T>
inline constexpr bool kIsScalar =
    std::is_arithmetic_v<T> || std::is_enum_v<T> || kIsHandle<T> || std::is_same_v<T, Guid> ||
    std::is_same_v<T, DateTime> || std::is_same_v<T, TimeSpan> || std::is_same_v<T, Fixed32> ||
    std::is_same_v<T, Fixed64> || std::is_same_v<T, Decimal>;

constexpr TypeKind integer_kind(std::size_t size, bool is_signed) {
  const TypeFamily family = is_signed ? TypeFamily::signed_integer : TypeFamily::unsigned_integer;
  const KindInfo* info = kKinds;
  while (info->family != family || info->size != size) ++info;
  return info->kind;
}

/// The kind of a C++ type. An enum's is that of its underlying integer.
template <class T>
constexpr TypeKind kind_of_value() {
  if constexpr (std::is_enum_v<T>) {
    return kind_of_value<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return TypeKind::boolean;
  } else if constexpr (std::is_integral_v<T>) {
    return integer_kind(sizeof(T), std::is_signed_v<T>);
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? TypeKind::float32 : TypeKind::float64;
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return TypeKind::string;
  } else if constexpr (std::is_convertible_v<T, std::span<const std::uint8_t>>) {
    return TypeKind::binary;
  } else if constexpr (kIsList<T>) {
    return TypeKind::list;
  } else if constexpr (kIsHandle<T> || std::is_same_v<T, NoHandle>) {
    return TypeKind::handle;
  } else if constexpr (std::is_same_v<T, Guid>) {
    return TypeKind::guid;
  } else if constexpr (std::is_same_v<T, DateTime> || std::is_same_v<T, TimeSpan>) {
    return std::is_same_v<T, DateTime> ? TypeKind::datetime : TypeKind::timespan;
  } else {
    static_assert(std::is_same_v<T, Fixed32> || std::is_same_v<T, Fixed64> || std::is_same_v<T, Decimal>,
                  "this is no scalar; name each part of a struct or array, as in \"at.x\" or \"slots[2]\"");
    return std::is_same_v<T, Decimal> ? TypeKind::decimal
           : sizeof(T) == 4           ? TypeKind::fixed32
                                      : TypeKind::fixed64;
  }
}

/// A value of T's type that has nothing in it yet.
template <class T>
constexpr LooseValue loose_type() {
  LooseValue loose{kind_of_value<T>()};
  if constexpr (kind_of_value<T>() == TypeKind::list) {
    using Element = typename T::value_type;
    static_assert(std::is_trivially_copyable_v<Element>, "a list's elements have a fixed size");
    loose.stride = sizeof(Element);
    if constexpr (kIsScalar<Element>) loose.element = kind_of_value<Element>();
  }
  return loose;
}

inline LooseValue loosen(std::nullopt_t /*null*/) { return {.is_null = true}; }
inline LooseValue loosen(std::nullptr_t /*null*/) { return {.is_null = true}; }
inline LooseValue loosen(NoHandle /*none*/) { return {TypeKind::handle}; }

/// Its bytes point into `value`.
template <class T>
LooseValue loosen(const T& value) {
  if constexpr (OptionalOf<T>::value) {
    return value ? loosen(*value) : loosen(std::nullopt);
  } else {
    constexpr TypeKind kKind = kind_of_value<T>();
    LooseValue loose = loose_type<T>();
    if constexpr (is_whole(kKind)) {
      loose.integer = static_cast<std::int64_t>(value);
    } else if constexpr (kKind == TypeKind::float32) {
      loose.real = widen_float(value);
    } else if constexpr (kKind == TypeKind::float64) {
      loose.real = static_cast<double>(value);
    } else if constexpr (is_of(kKind, TypeFamily::scaled)) {
      loose.integer = value.raw();
    } else if constexpr (is_of(kKind, TypeFamily::time)) {
      loose.integer = value.microseconds;
    } else if constexpr (kKind == TypeKind::guid) {
      loose.bytes = {reinterpret_cast<const char*>(value.bytes.data()), value.bytes.size()};
    } else if constexpr (kKind == TypeKind::string) {
      if constexpr (std::is_pointer_v<T>) loose.is_null = value == nullptr;
      if (!loose.is_null) loose.bytes = value;
    } else if constexpr (kKind == TypeKind::binary) {
      const std::span<const std::uint8_t> bytes = value;
      loose.bytes = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    } else if constexpr (kKind == TypeKind::list) {
      loose.bytes = {reinterpret_cast<const char*>(value.data()), value.size() * loose.stride};
    } else {
      loose.integer = static_cast<std::int64_t>(index_key(value));
    }
    return loose;
  }
}

/// `loose` has the kind of T, and is not null.
template <class T>
T tighten(const LooseValue& loose) {
  constexpr TypeKind kKind = kind_of_value<T>();
  if constexpr (is_whole(kKind)) {
    return static_cast<T>(loose.integer);
  } else if constexpr (kKind == TypeKind::float32) {
    return narrow_float(loose.real);
  } else if constexpr (kKind == TypeKind::float64) {
    return static_cast<T>(loose.real);
  } else if constexpr (is_of(kKind, TypeFamily::scaled)) {
    return T::from_raw(static_cast<decltype(T().raw())>(loose.integer));
  } else if constexpr (is_of(kKind, TypeFamily::time)) {
    return T{loose.integer};
  } else if constexpr (kKind == TypeKind::guid) {
    Guid guid;
    loose.bytes.copy(reinterpret_cast<char*>(guid.bytes.data()), guid.bytes.size());
    return guid;
  } else if constexpr (kKind == TypeKind::string) {
    return T(loose.bytes);
  } else if constexpr (kKind == TypeKind::binary) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(loose.bytes.data());
    return T(bytes, bytes + loose.bytes.size());
  } else if constexpr (kKind == TypeKind::list) {
    static_assert(std::is_same_v<T, std::vector<typename T::value_type>>, "read a list as a std::vector");
    T elements(loose.bytes.size() / sizeof(typename T::value_type));
    loose.bytes.copy(reinterpret_cast<char*>(elements.data()), loose.bytes.size());
    return elements;
  } else {
    return {static_cast<std::uint32_t>(loose.integer), static_cast<std::uint32_t>(loose.integer >> 32)};
  }
}

}  // namespace tidepool::detail
