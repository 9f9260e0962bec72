// A stretch of source text.
#pragma once

#include <cstdint>
#include <tuple>

namespace tidepool::sql {

struct Span {
  /// The position of the file in the compilation's list of sources.
  std::uint32_t file = 0;
  /// Byte offsets; `end` is one past the last.
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  bool operator==(const Span&) const = default;
  bool operator<(const Span& other) const {
    return std::tie(file, begin, end) < std::tie(other.file, other.begin, other.end);
  }
};

}  // namespace tidepool::sql
