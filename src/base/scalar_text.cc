// Reads and writes dates, durations, guids and fixed-point numbers.
#include "tidepool/detail/scalar_text.h"

#include <absl/numeric/int128.h>
#include <absl/time/civil_time.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "src/base/strings.h"
#include "tidepool/detail/arithmetic.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/exact_floats.h"

namespace tidepool {
namespace {

using detail::concat;
using Wide = absl::int128;

constexpr std::int64_t kSecond = 1'000'000;
constexpr std::int64_t kMinute = 60 * kSecond;
constexpr std::int64_t kHour = 60 * kMinute;
constexpr std::int64_t kDay = 24 * kHour;
constexpr absl::CivilDay kEpoch(1970, 1, 1);

bool eat(std::string_view& text, char letter) {
  if (!text.starts_with(letter)) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view eat_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// A run of `fewest` to `most` digits, or -1.
std::int64_t eat_number(std::string_view& text, std::size_t fewest, std::size_t most) {
  const std::string_view digits = eat_digits(text);
  return digits.size() >= fewest && digits.size() <= most ? *parse_number<std::int64_t>(digits) : -1;
}

std::optional<std::int64_t> narrow(Wide value) {
  if (value != static_cast<std::int64_t>(value)) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

// `hh:mm[:ss[.ffffff]]` in microseconds.
std::optional<std::int64_t> eat_clock(std::string_view& text, std::int64_t most_hours) {
  const std::int64_t hours = eat_number(text, 1, 9);
  const std::int64_t minutes = eat(text, ':') ? eat_number(text, 2, 2) : -1;
  const std::int64_t seconds = eat(text, ':') ? eat_number(text, 2, 2) : 0;
  if (hours < 0 || hours > most_hours || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 59) {
    return std::nullopt;
  }
  std::int64_t total = hours * kHour + minutes * kMinute + seconds * kSecond;
  if (eat(text, '.')) {
    std::int64_t place = kSecond;
    for (const char digit : eat_digits(text)) {
      place /= 10;
      if (place == 0 && digit != '0') return std::nullopt;
      total += (digit - '0') * place;
    }
  }
  return total;
}

std::string padded(std::int64_t value, std::size_t width) {
  const std::string digits = std::to_string(value);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

// ".25" for 250 of three places, and nothing for 0.
std::string fraction_text(std::int64_t fraction, std::size_t places) {
  if (fraction == 0) return "";
  const std::string digits = padded(fraction, places);
  return "." + digits.substr(0, digits.find_last_not_of('0') + 1);
}

std::string format_clock(std::int64_t time) {
  return concat(padded(time / kHour, 2), ":", padded(time / kMinute % 60, 2), ":",
                padded(time / kSecond % 60, 2), fraction_text(time % kSecond, 6));
}

template <class Float>
std::string shortest(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  std::array<char, 32> digits{};
  const bool is_plain = value == 0 || (std::fabs(value) >= Float{1e-4F} && std::fabs(value) < Float{1e7F});
  char* const begin = digits.data();
  char* const limit = begin + digits.size();
  return {begin, (is_plain ? std::to_chars(begin, limit, value, std::chars_format::fixed)
                           : std::to_chars(begin, limit, value))
                     .ptr};
}

// The number in `text` times `one`, rounded to the nearest integer unless it must be `exact`.
std::optional<std::int64_t> parse_multiple(std::string_view text, std::int64_t one, bool exact) {
  const bool negative = eat(text, '-');
  if (!negative) eat(text, '+');
  std::string digits(eat_digits(text));
  auto point = static_cast<std::int64_t>(digits.size());
  if (eat(text, '.')) digits += eat_digits(text);
  if (eat(text, 'e') || eat(text, 'E')) {
    const bool down = eat(text, '-');
    if (!down) eat(text, '+');
    const std::int64_t exponent = eat_number(text, 1, 3);
    if (exponent < 0) return std::nullopt;
    point += down ? -exponent : exponent;
  }
  if (digits.empty() || !text.empty()) return std::nullopt;
  const auto digit_at = [&](std::int64_t i) {
    return i >= 0 && i < std::ssize(digits) ? digits[i] - '0' : 0;
  };

  Wide whole = 0;
  for (std::int64_t i = 0; i < point; ++i) {
    whole = whole * 10 + digit_at(i);
    if (whole > std::numeric_limits<std::uint64_t>::max()) return std::nullopt;
  }
  // Long multiplication of the fraction, from its last digit up.
  std::int64_t carry = 0;
  std::int64_t first_dropped = 0;
  for (std::int64_t i = std::ssize(digits) - 1; i >= point; --i) {
    const std::int64_t product = digit_at(i) * one + carry;
    first_dropped = product % 10;
    if (exact && first_dropped != 0) return std::nullopt;
    carry = product / 10;
  }
  const Wide count = whole * one + carry + (first_dropped >= 5 ? 1 : 0);
  return narrow(negative ? -count : count);
}

}  // namespace

std::optional<std::int64_t> parse_datetime(std::string_view text) {
  const bool before_zero = eat(text, '-');
  const std::int64_t year = eat_number(text, 4, 6);
  const std::int64_t month = eat(text, '-') ? eat_number(text, 1, 2) : -1;
  const std::int64_t day = eat(text, '-') ? eat_number(text, 1, 2) : -1;
  const absl::CivilDay date(before_zero ? -year : year, month, day);
  if (year < 0 || date.month() != month || date.day() != day) return std::nullopt;

  Wide total = Wide{date - kEpoch} * kDay;
  if (eat(text, 'T') || eat(text, ' ')) {
    const std::optional<std::int64_t> clock = eat_clock(text, 23);
    if (!clock) return std::nullopt;
    total += *clock;
    const bool east = eat(text, '+');
    if (east || eat(text, '-')) {
      const std::optional<std::int64_t> offset = eat_clock(text, 23);
      if (!offset) return std::nullopt;
      total += east ? -*offset : *offset;
    } else {
      eat(text, 'Z');
    }
  }
  return text.empty() ? narrow(total) : std::nullopt;
}

std::string format_datetime(std::int64_t microseconds) {
  const std::int64_t rest = microseconds % kDay;
  const absl::CivilDay date = kEpoch + (microseconds / kDay - (rest < 0 ? 1 : 0));
  return concat(date.year() < 0 ? "-" : "", padded(std::abs(date.year()), 4), "-", padded(date.month(), 2),
                "-", padded(date.day(), 2), "T", format_clock(rest < 0 ? rest + kDay : rest), "Z");
}

std::optional<std::int64_t> parse_timespan(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::int64_t>, 6> kUnits = {
      {{"us", 1}, {"ms", 1000}, {"s", kSecond}, {"m", kMinute}, {"h", kHour}, {"d", kDay}}};
  for (const auto& [unit, length] : kUnits) {
    if (text.ends_with(unit)) return parse_multiple(text.substr(0, text.size() - unit.size()), length, true);
  }
  const bool negative = eat(text, '-');
  const bool has_days = text.find('.') < text.find(':');
  const std::int64_t days = has_days ? eat_number(text, 1, 9) : 0;
  if (days < 0 || (has_days && !eat(text, '.'))) return std::nullopt;
  const std::optional<std::int64_t> clock = eat_clock(text, has_days ? 23 : 999'999'999);
  if (!clock || !text.empty()) return std::nullopt;
  const Wide total = Wide{days} * kDay + *clock;
  return narrow(negative ? -total : total);
}

std::string format_timespan(std::int64_t microseconds) {
  const std::int64_t days = std::abs(microseconds / kDay);
  return concat(microseconds < 0 ? "-" : "", days > 0 ? concat(days, ".") : "",
                format_clock(std::abs(microseconds % kDay)));
}

std::optional<GuidBytes> parse_guid(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  std::string digits(text);
  if (digits.size() == 36) {
    for (const std::size_t dash : {23, 18, 13, 8}) {
      if (digits[dash] != '-') return std::nullopt;
      digits.erase(dash, 1);
    }
  }
  const std::optional<std::string> bytes = parse_hex(digits);
  GuidBytes guid{};
  if (!bytes || bytes->size() != guid.size()) return std::nullopt;
  std::memcpy(guid.data(), bytes->data(), guid.size());
  return guid;
}

std::string format_guid(const GuidBytes& bytes) {
  std::string text = format_hex({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  for (const std::size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  return text;
}

std::optional<std::int64_t> parse_scaled(TypeKind kind, std::string_view text) {
  const std::optional<std::int64_t> count = parse_multiple(text, scale_of(kind), kind == TypeKind::decimal);
  if (count && kind == TypeKind::fixed32 && *count != static_cast<std::int32_t>(*count)) return std::nullopt;
  return count;
}

std::string format_scaled(TypeKind kind, std::int64_t count) {
  const std::int64_t one = scale_of(kind);
  const std::int64_t fraction = std::abs(count % one);
  // The fewest decimal places that read back as this count.
  std::size_t places = 0;
  std::int64_t power = 1;
  while (detail::op::rescale_rounded(detail::op::rescale_rounded(fraction, power, one), one, power) !=
         fraction) {
    power *= 10;
    ++places;
  }
  return concat(count < 0 ? "-" : "", std::abs(count / one),
                fraction_text(detail::op::rescale_rounded(fraction, power, one), places));
}

std::string format_float(float value) { return shortest(value); }

std::string format_float(double value) { return shortest(value); }

}  // namespace tidepool
