// The language's functions on text and lists. Text is UTF-8, and case means ASCII case, as in SQLite.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "tidepool/status.h"
#include "tidepool/type.h"

namespace tidepool::detail {

/// What Workspace::make_text() does besides joining.
enum class TextFunction : std::uint8_t {
  concatenate,
  lower,
  upper,
  /// The first part is empty, or the newest result of a chain of these. Such a chain takes linear time.
  grow,
};

/// Puts the values in the message's slots. `{}` is one for a signed integer, and slot_for() gives any other.
Status failure_with(Code code, std::string_view message, std::initializer_list<std::int64_t> values);
std::string slot_for(TypeKind kind);
/// The same failure, with a place in the source ahead of its message.
Status located(const Status& failure, std::string_view location);

}  // namespace tidepool::detail

namespace tidepool::detail::op {

/// `%` matches any run of characters and `_` any one. Case is ignored.
bool like(std::string_view text, std::string_view pattern);
/// In the pattern, what follows the character `escape` stands for itself.
bool like_escaped(std::string_view text, std::string_view pattern, std::string_view escape);

/// The number that the text starts with, after any spaces, or 0. One that is too large gives the nearest.
std::int64_t leading_integer(std::string_view text);
double leading_real(std::string_view text);

std::int64_t character_count(std::string_view text);

inline std::int64_t byte_count(std::string_view text) { return static_cast<std::int64_t>(text.size()); }

/// Without leading and trailing spaces.
std::string_view trim(std::string_view text);

/// `count` characters from position `start`. The first is 1, and a negative start counts from the end. A
/// negative count takes the characters before the start.
std::string_view substring(std::string_view text, std::int64_t start, std::int64_t count);

/// How many bytes come before the first `part`, or -1 if there is none.
std::int64_t find_bytes(std::string_view text, std::string_view part);

std::uint64_t hash_text(std::string_view text);

// A list is the bytes of its elements. These read them, and give 0 or less text past the end, so that they
// may be computed before the index is checked.

inline std::string_view bytes_at(std::string_view list, std::int64_t offset, std::int64_t count) {
  if (static_cast<std::uint64_t>(offset) > list.size()) return {};
  return list.substr(static_cast<std::size_t>(offset), static_cast<std::size_t>(count));
}

/// The `size` is at most 8.
inline std::uint64_t bits_at(std::string_view list, std::int64_t offset, std::int64_t size) {
  std::uint64_t bits = 0;
  if (offset >= 0 && offset <= byte_count(list) - size)
    std::memcpy(&bits, list.data() + offset, static_cast<std::size_t>(size));
  return bits;
}

inline float float_at(std::string_view list, std::int64_t offset) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits_at(list, offset, sizeof(float))));
}

inline double double_at(std::string_view list, std::int64_t offset) {
  return std::bit_cast<double>(bits_at(list, offset, sizeof(double)));
}

}  // namespace tidepool::detail::op
