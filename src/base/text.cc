// Pattern matching, counting and slicing of UTF-8 text.
#include "tidepool/detail/text.h"

#include <xxhash.h>

#include <algorithm>

tidepool::Status tidepool::detail::failure_with(Code code, std::string_view message,
                                                std::initializer_list<std::int64_t> values) {
  std::string text(message);
  for (const std::int64_t value : values) {
    if (const std::size_t place = text.find("{}"); place != std::string::npos)
      text.replace(place, 2, std::to_string(value));
  }
  return {code, std::move(text)};
}

namespace tidepool::detail::op {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// The position `count` characters after `position`, or the end.
std::size_t advance(std::string_view text, std::size_t position, std::int64_t count) {
  for (; count > 0 && position < text.size(); --count) {
    do {
      ++position;
    } while (position < text.size() && continues_character(text[position]));
  }
  return position;
}

char fold(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 'a' - 'A') : letter;
}

}  // namespace

bool like(std::string_view text, std::string_view pattern) {
  std::size_t at = 0;
  std::size_t step = 0;
  // Only the latest `%` ever needs to take more, so a mismatch goes back to just there.
  std::size_t retry_step = std::string_view::npos;
  std::size_t retry_at = 0;
  while (at < text.size()) {
    const bool more = step < pattern.size();
    if (more && pattern[step] == '%') {
      retry_step = ++step;
      retry_at = at;
    } else if (more && (pattern[step] == '_' || fold(pattern[step]) == fold(text[at]))) {
      at = pattern[step++] == '_' ? advance(text, at, 1) : at + 1;
    } else if (retry_step != std::string_view::npos) {
      step = retry_step;
      at = retry_at = advance(text, retry_at, 1);
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%', step) == std::string_view::npos;
}

std::int64_t character_count(std::string_view text) {
  return std::ssize(text) - std::count_if(text.begin(), text.end(), continues_character);
}

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

std::string_view substring(std::string_view text, std::int64_t start, std::int64_t count) {
  constexpr std::int64_t kFar = std::int64_t{1} << 60;
  start = std::clamp(start, -kFar, kFar);
  const std::int64_t anchor = start < 0 ? character_count(text) + start : start - 1;
  const std::int64_t other = anchor + std::clamp(count, -kFar, kFar);
  const std::int64_t first = std::max<std::int64_t>(std::min(anchor, other), 0);
  const std::size_t begin = advance(text, 0, first);
  return text.substr(begin, advance(text, begin, std::max(anchor, other) - first) - begin);
}

std::int64_t find_bytes(std::string_view text, std::string_view part) {
  const std::size_t position = text.find(part);
  return position == std::string_view::npos ? -1 : static_cast<std::int64_t>(position);
}

std::uint64_t hash_text(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

}  // namespace tidepool::detail::op
