// Joins, splits, compares and parses text. Some builds of Abseil have a string_view of their own, so these
// calls of it take and give the standard one.
#pragma once

#include <absl/strings/str_join.h>

#include <charconv>
#include <concepts>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/detail/concat.h"

namespace tidepool {

/// `spell` gives an item's text, or anything else that detail::concat() takes.
template <class Range, class Spell>
std::string join_text(const Range& items, std::string_view separator, const Spell& spell) {
  return absl::StrJoin(items.begin(), items.end(), absl::string_view(separator.data(), separator.size()),
                       [&](std::string* out, const auto& item) { detail::append_piece(*out, spell(item)); });
}

template <class Range>
std::string join_text(const Range& items, std::string_view separator) {
  return join_text(
      items, separator, [](const auto& item) -> const auto& { return item; });
}

/// The same for the positions from 0 to `count` - 1.
template <class Spell>
std::string join_first(std::size_t count, std::string_view separator, const Spell& spell) {
  std::vector<std::size_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return join_text(positions, separator, spell);
}

/// The pieces point into `text`. Empty ones are left out.
std::vector<std::string_view> split(std::string_view text, char separator);

/// These two know the case of ASCII letters only, as SQLite does.
std::string fold_case(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// Insertions, deletions, substitutions and swaps of neighbours each cost one.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// Pairs of hex digits.
std::optional<std::string> parse_hex(std::string_view text);
std::string format_hex(std::string_view bytes);

/// Nothing unless all of `text` is a number that fits. It takes no `+`, space or prefix of a base.
template <std::integral Integer>
std::optional<Integer> parse_number(std::string_view text, int base = 10) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}
template <std::floating_point Float>
std::optional<Float> parse_number(std::string_view text);

/// The same, leaving `number` alone where it returns false.
template <class Number>
bool parse_into(std::string_view text, Number& number, std::same_as<int> auto... base) {
  const std::optional<Number> parsed = parse_number<Number>(text, base...);
  if (parsed) number = *parsed;
  return parsed.has_value();
}

}  // namespace tidepool
