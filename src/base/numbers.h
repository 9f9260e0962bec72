// Reads and writes a cell as the number that stores it, whatever its type.
#pragma once

#include <cassert>
#include <cstdint>

#include "tidepool/catalog.h"
#include "tidepool/detail/cells.h"

namespace tidepool::detail {

/// The kind that a scalar is stored as: an enum's is its underlying integer.
inline TypeKind stored_kind(const Catalog& catalog, const Type& type) {
  return type.kind == TypeKind::enumeration ? catalog.enums[type.target].underlying : type.kind;
}

/// Calls `use` with a value of the C++ integer that stores `kind`. A bool's is a byte.
template <class Use>
auto with_integer(TypeKind kind, Use use) {
  assert(is_whole(kind_info(kind).stored_as));
  switch (kind_info(kind).stored_as) {
    case TypeKind::int8: return use(std::int8_t{});
    case TypeKind::boolean:
    case TypeKind::uint8: return use(std::uint8_t{});
    case TypeKind::int16: return use(std::int16_t{});
    case TypeKind::uint16: return use(std::uint16_t{});
    case TypeKind::int32: return use(std::int32_t{});
    case TypeKind::uint32: return use(std::uint32_t{});
    case TypeKind::uint64: return use(std::uint64_t{});
    default: return use(std::int64_t{});
  }
}

/// The same, for floats too.
template <class Use>
auto with_number(TypeKind kind, Use use) {
  if (kind == TypeKind::float32) return use(float{});
  return kind == TypeKind::float64 ? use(double{}) : with_integer(kind, use);
}

/// A cell that holds a bool, an integer, a count or a time. A `ulong` or a handle comes as its bits.
inline std::int64_t load_integer(TypeKind kind, const std::byte* cell) {
  if (kind == TypeKind::boolean) return load<std::uint8_t>(cell) != 0 ? 1 : 0;
  return with_integer(kind, [cell]<class T>(T) { return static_cast<std::int64_t>(load<T>(cell)); });
}

/// Returns false if the value does not fit, and the cell then holds its low bits.
inline bool store_integer(TypeKind kind, std::byte* cell, std::int64_t value) {
  with_integer(kind, [&]<class T>(T) { store(cell, static_cast<T>(value)); });
  return load_integer(kind, cell) == value && (kind != TypeKind::uint64 || value >= 0);
}

}  // namespace tidepool::detail
