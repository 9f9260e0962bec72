// `guid`: sixteen bytes that name something.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "tidepool/status.h"

namespace tidepool {

/// A plain value, which orders as its text does. Tidepool makes none by itself.
struct Guid {
  /// In the order of the text form.
  std::array<std::uint8_t, 16> bytes{};

  /// Reads 8-4-4-4-12 hexadecimal digits in either case, with or without the dashes and a pair of braces.
  /// Other text fails with Code::invalid_argument.
  static Result<Guid> parse(std::string_view text);
  /// With the dashes, in lower case.
  std::string to_string() const;

  friend constexpr auto operator<=>(const Guid&, const Guid&) = default;
};

}  // namespace tidepool
