// Pattern matching, counting and slicing of UTF-8 text.
#include "tidepool/detail/text.h"

#include <xxhash.h>

#include <absl/strings/charconv.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::detail {

std::string slot_for(TypeKind kind) {
  const bool is_plain =
      kind != TypeKind::uint64 && kind != TypeKind::timespan && !is_of(kind, TypeFamily::scaled);
  return concat('{', is_plain ? "" : kind_info(kind).name, '}');
}

Status failure_with(Code code, std::string_view message, std::initializer_list<std::int64_t> values) {
  std::string text;
  for (const std::int64_t value : values) {
    const std::size_t open = message.find('{');
    if (open == std::string_view::npos) break;
    const std::string_view name = message.substr(open + 1, message.find('}', open) - open - 1);
    const TypeKind kind =
        name.empty() ? TypeKind::int64 : std::ranges::find(kKinds, name, &KindInfo::name)->kind;
    text +=
        concat(message.substr(0, open), kind == TypeKind::int64    ? concat(value)
                                        : kind == TypeKind::uint64 ? concat(static_cast<std::uint64_t>(value))
                                        : kind == TypeKind::timespan ? format_timespan(value)
                                                                     : format_scaled(kind, value));
    message.remove_prefix(open + name.size() + 2);
  }
  return {code, text.append(message)};
}

Status located(const Status& failure, std::string_view location) {
  return {failure.code(), concat(location, ": ", failure.message()), std::string(failure.name())};
}

}  // namespace tidepool::detail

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

// The first position from `from` on where the text may go on as `start` does, which is a plain byte and
// perhaps one more. It tests eight at a time. Setting one bit makes a letter's two cases alike, and lets a
// few other bytes pass.
std::size_t next_candidate(std::string_view text, std::size_t from, std::string_view start) {
  constexpr std::uint64_t kEach = 0x0101010101010101;
  const auto differences = [&](std::size_t offset) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + from + offset, sizeof word);
    return (word | ' ' * kEach) ^ (static_cast<unsigned char>(start[offset] | ' ') * kEach);
  };
  const bool has_second = start.size() > 1 && start[1] != '%' && start[1] != '_';
  for (; from + sizeof kEach < text.size(); from += sizeof kEach) {
    const std::uint64_t word = differences(0) | (has_second ? differences(1) : 0);
    if (const std::uint64_t zeros = (word - kEach) & ~word & 0x80 * kEach)
      return from + std::countr_zero(zeros) / 8;
  }
  while (from < text.size() && (text[from] | ' ') != (start[0] | ' ')) ++from;
  return from;
}

template <bool kHasEscape>
bool matches(std::string_view text, std::string_view pattern, std::string_view escape) {
  const auto is_escape = [&](std::size_t step) {
    return kHasEscape && pattern.substr(step).starts_with(escape);
  };
  std::size_t at = 0;
  std::size_t step = 0;
  // Only the latest `%` ever needs to take more, so a mismatch goes back to just there.
  std::size_t retry_step = std::string_view::npos;
  std::size_t retry_at = 0;
  while (at < text.size()) {
    const bool is_escaped = is_escape(step);
    if (is_escaped) step += escape.size();
    const bool more = step < pattern.size();
    const char wildcard = more && !is_escaped ? pattern[step] : '\0';
    if (wildcard == '%') {
      if (++step == pattern.size()) return true;
      retry_step = step;
      retry_at = at;
    } else if (wildcard == '_' || (more && fold(pattern[step]) == fold(text[at]))) {
      at = wildcard == '_' ? advance(text, at, 1) : at + 1;
      ++step;
    } else if (retry_step == std::string_view::npos) {
      return false;
    } else if (step = retry_step; pattern[step] == '_' || is_escape(step)) {
      at = retry_at = advance(text, retry_at, 1);
    } else {
      at = retry_at = next_candidate(text, retry_at + 1, pattern.substr(step, kHasEscape ? 1 : 2));
    }
  }
  while (step < pattern.size() && pattern[step] == '%' && !is_escape(step)) ++step;
  return step == pattern.size();
}

// From its first digit or point, or its minus sign. Empty if the text does not start as a number.
std::string_view number_in(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
  const bool has_sign = text.starts_with('+') || text.starts_with('-');
  if (text.substr(has_sign, 1).find_first_of("0123456789.") != 0) return {};
  return text.substr(text.starts_with('+'));
}

}  // namespace

bool like(std::string_view text, std::string_view pattern) { return matches<false>(text, pattern, {}); }

bool like_escaped(std::string_view text, std::string_view pattern, std::string_view escape) {
  return matches<true>(text, pattern, escape);
}

std::int64_t leading_integer(std::string_view text) {
  text = number_in(text);
  std::int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc::result_out_of_range)
    return value;
  return text[0] == '-' ? INT64_MIN : INT64_MAX;
}

double leading_real(std::string_view text) {
  text = number_in(text);
  // Abseil would read on into a hexadecimal float.
  text = text.substr(0, text.find_first_of("xX"));
  double value = 0;
  const auto [end, error] = absl::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc::result_out_of_range) return value;
  const std::string_view digits(text.data(), end);
  const std::size_t exponent = digits.find_first_of("eE");
  const bool is_tiny = exponent != std::string_view::npos
                           ? digits[exponent + 1] == '-'
                           : digits.find('.') < digits.find_first_of("123456789");
  return (text[0] == '-' ? -1 : 1) * (is_tiny ? 0 : std::numeric_limits<double>::infinity());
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
