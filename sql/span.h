// A stretch of source text.
#pragma once

#include <compare>
#include <cstdint>

namespace tidepool::sql {

struct Span {
  /// The position of the file in the compilation's list of sources.
  std::uint32_t file = 0;
  /// Byte offsets; `end` is one past the last.
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  auto operator<=>(const Span&) const = default;
};

}  // namespace tidepool::sql
