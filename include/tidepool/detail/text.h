// The language's text functions. Text is UTF-8, and case means ASCII case, as in SQLite.
#pragma once

#include <cstdint>
#include <string_view>

namespace tidepool::detail::op {

/// `%` matches any run of characters and `_` any one. Case is ignored.
bool like(std::string_view text, std::string_view pattern);

std::int64_t character_count(std::string_view text);

inline std::int64_t byte_count(std::string_view text) { return static_cast<std::int64_t>(text.size()); }

/// Without leading and trailing spaces.
std::string_view trim(std::string_view text);

/// `count` characters from position `start`. The first is 1, and a negative start counts from the end. A
/// negative count takes the characters before the start.
std::string_view substring(std::string_view text, std::int64_t start, std::int64_t count);

std::uint64_t hash_text(std::string_view text);

}  // namespace tidepool::detail::op
