// Reads and writes dates, durations, guids and fixed-point numbers.
#include "tidepool/detail/scalar_text.h"

#include <absl/numeric/int128.h>
#include <absl/time/civil_time.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "src/base/short_text.h"
#include "src/base/strings.h"
#include "tidepool/detail/cells.h"
#include "tidepool/detail/exact_floats.h"
#include "tidepool/detail/maths.h"

namespace tidepool {
namespace {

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

std::pair<absl::CivilDay, std::int64_t> date_and_time(std::int64_t microseconds) {
  const std::int64_t rest = microseconds % kDay;
  return {kEpoch + (microseconds / kDay - (rest < 0 ? 1 : 0)), rest < 0 ? rest + kDay : rest};
}

std::string text_of(TypeKind kind, const void* value) {
  return std::string(detail::ShortText(kind, value).view());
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

std::string format_datetime(std::int64_t microseconds) { return text_of(TypeKind::datetime, &microseconds); }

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

std::string format_timespan(std::int64_t microseconds) { return text_of(TypeKind::timespan, &microseconds); }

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

std::string format_guid(const GuidBytes& bytes) { return text_of(TypeKind::guid, bytes.data()); }

std::optional<std::int64_t> parse_scaled(TypeKind kind, std::string_view text) {
  const std::optional<std::int64_t> count = parse_multiple(text, scale_of(kind), kind == TypeKind::decimal);
  if (count && kind == TypeKind::fixed32 && *count != static_cast<std::int32_t>(*count)) return std::nullopt;
  return count;
}

std::string format_scaled(TypeKind kind, std::int64_t count) { return text_of(kind, &count); }

std::string format_float(float value) { return text_of(TypeKind::float32, &value); }

std::string format_float(double value) { return text_of(TypeKind::float64, &value); }

namespace detail {

ShortText::ShortText(TypeKind kind, const void* value) {
  const auto* const cell = static_cast<const std::byte*>(value);
  switch (kind) {
    case TypeKind::float32: add_float(load<float>(cell)); break;
    case TypeKind::float64: add_float(load<double>(cell)); break;
    case TypeKind::guid: add_guid(static_cast<const std::uint8_t*>(value)); break;
    case TypeKind::datetime: add_datetime(load<std::int64_t>(cell)); break;
    case TypeKind::timespan: add_timespan(load<std::int64_t>(cell)); break;
    case TypeKind::fixed32:
    case TypeKind::fixed64:
    case TypeKind::decimal: add_scaled(kind, load<std::int64_t>(cell)); break;
    case TypeKind::uint64: add_number(load<std::uint64_t>(cell)); break;
    default: add_number(load<std::int64_t>(cell));
  }
}

void ShortText::add_padded(std::int64_t value, std::size_t width, int base) {
  for (std::int64_t rest = value / base; --width != 0; rest /= base) {
    if (rest == 0) add("0");
  }
  add_number(value, base);
}

// ".25" for 250 of three places, and nothing for 0.
void ShortText::add_fraction(std::int64_t fraction, std::size_t places) {
  if (fraction == 0) return;
  add(".");
  add_padded(fraction, places);
  size_ = view().find_last_not_of('0') + 1;
}

void ShortText::add_clock(std::int64_t time) {
  add_padded(time / kHour, 2);
  for (const std::int64_t unit : {kMinute, kSecond}) {
    add(":");
    add_padded(time / unit % 60, 2);
  }
  add_fraction(time % kSecond, 6);
}

void ShortText::add_datetime(std::int64_t microseconds) {
  const auto [date, time] = date_and_time(microseconds);
  if (date.year() < 0) add("-");
  add_padded(std::abs(date.year()), 4);
  for (const int part : {date.month(), date.day()}) {
    add("-");
    add_padded(part, 2);
  }
  add("T");
  add_clock(time);
  add("Z");
}

void ShortText::add_timespan(std::int64_t microseconds) {
  if (microseconds < 0) add("-");
  if (const std::int64_t days = std::abs(microseconds / kDay); days > 0) {
    add_number(days);
    add(".");
  }
  add_clock(std::abs(microseconds % kDay));
}

void ShortText::add_scaled(TypeKind kind, std::int64_t count) {
  const std::int64_t one = scale_of(kind);
  const std::int64_t fraction = std::abs(count % one);
  // The fewest decimal places that read back as this count.
  std::size_t places = 0;
  std::int64_t power = 1;
  while (op::rescale_rounded(op::rescale_rounded(fraction, power, one), one, power) != fraction) {
    power *= 10;
    ++places;
  }
  if (count < 0) add("-");
  add_number(std::abs(count / one));
  add_fraction(op::rescale_rounded(fraction, power, one), places);
}

void ShortText::add_guid(const std::uint8_t* bytes) {
  for (std::size_t i = 0; i < GuidBytes().size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) add("-");
    add_padded(bytes[i], 2, 16);
  }
}

template <class Float>
void ShortText::add_float(Float value) {
  if (std::isnan(value)) return add("NaN");
  if (std::isinf(value)) return add(value < 0 ? "-Infinity" : "Infinity");
  const bool is_plain = value == 0 || (std::fabs(value) >= Float{1e-4F} && std::fabs(value) < Float{1e7F});
  is_plain ? add_number(value, std::chars_format::fixed) : add_number(value);
}

std::int32_t op::date_part(std::int64_t microseconds, std::int64_t part) {
  const auto [date, time] = date_and_time(microseconds);
  switch (static_cast<DatePart>(part)) {
    case DatePart::year: return static_cast<std::int32_t>(date.year());
    case DatePart::month: return date.month();
    case DatePart::day: return date.day();
    case DatePart::hour: return static_cast<std::int32_t>(time / kHour);
    case DatePart::minute: return static_cast<std::int32_t>(time / kMinute % 60);
    case DatePart::second: return static_cast<std::int32_t>(time / kSecond % 60);
    case DatePart::weekday: break;
  }
  return static_cast<std::int32_t>(absl::GetWeekday(date)) + 1;
}

}  // namespace detail
}  // namespace tidepool
