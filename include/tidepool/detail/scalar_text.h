// The text forms of dates, durations, guids and fixed-point numbers. Each `format_` reads back exactly.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tidepool/type.h"

namespace tidepool {

using GuidBytes = std::array<std::uint8_t, 16>;

/// `2026-03-01`, optionally with `T` or a space, `12:30[:05[.25]]`, and `Z` or an offset such as `+02:00`.
/// Gives microseconds since 1970.
std::optional<std::int64_t> parse_datetime(std::string_view text);
std::string format_datetime(std::int64_t microseconds);

/// `[-][days.]hh:mm:ss[.ffffff]`, or a number with one of the units `d h m s ms us`. Gives microseconds.
std::optional<std::int64_t> parse_timespan(std::string_view text);
std::string format_timespan(std::int64_t microseconds);

/// 32 hex digits, optionally in the usual five groups and optionally in braces.
std::optional<GuidBytes> parse_guid(std::string_view text);
std::string format_guid(const GuidBytes& bytes);

/// The stored count that stands for 1 in a fixed32, fixed64 or decimal.
constexpr std::int64_t scale_of(TypeKind kind) { return detail::kind_info(kind).one; }

/// The stored count for a number such as `-1.25` or `3e2`. A fixed-point number rounds to the nearest
/// count. Fails if it is out of range, or is a decimal with more than four places.
std::optional<std::int64_t> parse_scaled(TypeKind kind, std::string_view text);
std::string format_scaled(TypeKind kind, std::int64_t count);

/// The shortest text that reads back as the same value, or `NaN`, `Infinity` or `-Infinity`.
std::string format_float(float value);
std::string format_float(double value);

}  // namespace tidepool
