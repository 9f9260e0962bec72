// Reads the commonest values of a prepared statement's rows inline, since a call would cost more than the
// row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tidepool/detail/cells.h"
#include "tidepool/detail/loose_value.h"

namespace tidepool::detail {

template <class T>
inline constexpr bool kIsReadPlainly =
    (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_same_v<T, std::string_view>;

/// Where each scalar of a record lies.
struct PlainCells {
  struct Cell {
    static constexpr std::uint32_t kNeverNull = ~std::uint32_t{0};

    std::uint32_t offset = 0;
    /// The offset of the bool that says whether it has a value.
    std::uint32_t presence = kNeverNull;
    /// What it is stored as, or `structure` if one bool cannot tell whether it has a value.
    TypeKind kind = TypeKind::structure;
  };

  /// False, with nothing read, unless there is a value and it needs no check to become a T.
  template <class T>
  bool read_plainly(std::size_t position, const std::byte* record, T& value) const {
    if (position >= cells.size()) return false;
    const Cell& cell = cells[position];
    if (cell.presence != Cell::kNeverNull && !load<bool>(record + cell.presence)) return false;
    constexpr TypeKind kKind = kind_of_value<T>();
    if constexpr (kKind == TypeKind::int64) {
      if (cell.kind == TypeKind::int32) {
        value = load<std::int32_t>(record + cell.offset);
        return true;
      }
    }
    if (cell.kind != kKind) return false;
    if constexpr (kKind == TypeKind::string) {
      value = load<TextCell>(record + cell.offset).view();
    } else {
      value = load<T>(record + cell.offset);
    }
    return true;
  }

  std::vector<Cell> cells;
};

}  // namespace tidepool::detail
