// Takes a number or a date apart, and puts it together again under each convention.
#include "src/import/spelling.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <vector>

#include "src/base/strings.h"
#include "src/import/sheet.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::sheets {
namespace {

using detail::concat;
using Spellings = std::initializer_list<std::string_view>;

constexpr std::string_view kNarrowSpace = "\xE2\x80\xAF";
constexpr std::string_view kThinSpace = "\xE2\x80\x89";
constexpr std::string_view kApostrophe = "\xE2\x80\x99";
constexpr std::string_view kMinusSign = "\xE2\x88\x92";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return (letter | ' ') >= 'a' && (letter | ' ') <= 'z'; }

// Takes the first of these that the text starts with, in any case.
std::string_view eat(std::string_view& text, Spellings spellings) {
  for (const std::string_view spelling : spellings) {
    if (!equal_ignoring_case(text.substr(0, spelling.size()), spelling)) continue;
    text.remove_prefix(spelling.size());
    return spelling;
  }
  return {};
}

std::string_view eat_while(std::string_view& text, bool (*test)(char)) {
  const std::string_view run(text.begin(), std::find_if_not(text.begin(), text.end(), test));
  text.remove_prefix(run.size());
  return run;
}

void skip(std::string_view& text, Spellings spellings) {
  while (!eat(text, spellings).empty()) {
  }
}

struct Numeral {
  bool is_negative = false;
  /// There is a mark between each two runs of digits.
  std::vector<std::string_view> runs;
  std::vector<std::string_view> marks;
  std::string_view exponent;
};

std::optional<std::string> read_with(const Numeral& numeral, std::string_view decimal_mark) {
  const bool has_fraction = !numeral.marks.empty() && numeral.marks.back() == decimal_mark;
  const std::size_t groups = numeral.runs.size() - (has_fraction ? 1 : 0);
  std::string text = concat(numeral.is_negative ? "-" : "", numeral.runs[0]);
  if (groups > 1 && (numeral.runs[0].empty() || numeral.runs[0].size() > 3 || numeral.runs[0][0] == '0'))
    return std::nullopt;
  for (std::size_t group = 1; group < groups; ++group) {
    // India groups by twos, but for the last three digits.
    const std::size_t digits = numeral.runs[group].size();
    const bool is_group = digits == 3 || (digits == 2 && group + 1 < groups && numeral.marks[0] == ",");
    if (!is_group || numeral.marks[group - 1] != numeral.marks[0] || numeral.marks[0] == decimal_mark)
      return std::nullopt;
    text += numeral.runs[group];
  }
  return concat(text, has_fraction ? concat(".", numeral.runs.back()) : "", numeral.exponent);
}

struct Scientific {
  std::string_view sign;
  std::string digits;
  /// How many of the digits follow the point.
  std::size_t fraction = 0;
  int exponent = 0;
};

std::optional<Scientific> take_apart(std::string_view number) {
  Scientific parts{.sign = eat(number, {"-"}), .digits = std::string(eat_while(number, is_digit))};
  if (!eat(number, {"."}).empty()) {
    const std::string_view fraction = eat_while(number, is_digit);
    parts.digits += fraction;
    parts.fraction = fraction.size();
  }
  if (parts.digits.empty()) return std::nullopt;
  if (number.empty()) return parts;
  if (eat(number, {"e+", "e"}).empty() || !parse_into(number, parts.exponent)) return std::nullopt;
  return parts;
}

// The position, from 1, of the name that `word` is or shortens to three letters or more. Otherwise 0.
template <std::size_t N>
std::size_t find_name(const std::array<std::string_view, N>& names, std::string_view word) {
  const auto found = std::find_if(names.begin(), names.end(), [&](std::string_view name) {
    return word.size() >= 3 && equal_ignoring_case(name.substr(0, word.size()), word);
  });
  return found == names.end() ? 0 : static_cast<std::size_t>(found - names.begin()) + 1;
}

// What follows a date, as ISO 8601 has it.
std::optional<std::string> read_time(std::string_view text) {
  const Spellings spaces = {" ", kNoBreakSpace, kNarrowSpace};
  skip(text, {" ", ",", "T", "at "});
  if (text.empty()) return "";
  const std::string_view hours = eat_while(text, is_digit);
  if (hours.empty() || hours.size() > 2) return std::nullopt;
  int hour = std::stoi(std::string(hours));
  std::string rest(eat_while(
      text, [](char letter) { return is_digit(letter) || letter == ':' || letter == '.' || letter == ','; }));
  std::replace(rest.begin(), rest.end(), ',', '.');
  skip(text, spaces);
  if (const std::string_view half = eat(text, {"am", "pm", "a.m.", "p.m."}); !half.empty()) {
    if (hour < 1 || hour > 12) return std::nullopt;
    hour = hour % 12 + (half[0] == 'p' ? 12 : 0);
    if (rest.empty()) rest = ":00";
  }
  skip(text, spaces);
  eat(text, {"Z", "UTC", "GMT"});
  std::string zone(text);
  if (!zone.empty() && zone[0] != '+' && zone[0] != '-') return std::nullopt;
  if (!zone.empty() && zone.find(':') == std::string::npos)
    zone = zone.size() > 3 ? zone.insert(3, ":") : zone + ":00";
  return concat("T", hour, rest, zone);
}

}  // namespace

bool is_plain_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::string_view whole = eat_while(text, is_digit);
  if (!text.starts_with('.')) return text.empty();
  text.remove_prefix(1);
  const bool may_be_thousands = text.size() == 3 && !whole.empty() && whole.size() <= 3 && whole[0] != '0';
  return !may_be_thousands && std::all_of(text.begin(), text.end(), is_digit);
}

Readings read_number(std::string_view text) {
  const bool is_bracketed = text.starts_with('(') && text.ends_with(')');
  if (is_bracketed) text = text.substr(1, text.size() - 2);
  const std::string_view sign = is_bracketed ? "-" : eat(text, {"-", "+", kMinusSign});
  Numeral numeral{.is_negative = !sign.empty() && sign != "+", .runs = {eat_while(text, is_digit)}};
  while (!text.empty() && text[0] != 'e' && text[0] != 'E') {
    numeral.marks.push_back(
        eat(text, {".", ",", " ", "'", "_", kNoBreakSpace, kNarrowSpace, kThinSpace, kApostrophe}));
    if (numeral.marks.back().empty()) return {};
    numeral.runs.push_back(eat_while(text, is_digit));
  }
  numeral.exponent = text;
  return {read_with(numeral, "."), read_with(numeral, ",")};
}

std::optional<std::string> move_point(std::string_view number, int places) {
  constexpr int kFarthest = 60;
  const std::optional<Scientific> parts = take_apart(number);
  if (!parts || parts->exponent < -kFarthest || parts->exponent > kFarthest) return std::nullopt;
  std::string digits = parts->digits;
  const std::ptrdiff_t fraction = static_cast<std::ptrdiff_t>(parts->fraction) - parts->exponent - places;
  if (fraction <= 0)
    return concat(parts->sign, digits, std::string(static_cast<std::size_t>(-fraction), '0'));
  const auto after = static_cast<std::size_t>(fraction);
  if (digits.size() <= after) digits.insert(0, after + 1 - digits.size(), '0');
  return concat(parts->sign, digits.insert(digits.size() - after, "."));
}

bool looks_rounded(std::string_view number) {
  const std::optional<Scientific> parts = take_apart(number);
  if (!parts || parts->exponent <= static_cast<std::ptrdiff_t>(parts->fraction)) return false;
  const std::size_t first = parts->digits.find_first_not_of('0');
  return first != std::string::npos && parts->digits.find_last_not_of('0') - first >= 2;
}

Readings read_date(std::string_view text) {
  constexpr std::array<std::string_view, 7> kDays = {"monday", "tuesday",  "wednesday", "thursday",
                                                     "friday", "saturday", "sunday"};
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  if (std::string_view rest = text; find_name(kDays, eat_while(rest, is_letter)) != 0) text = rest;
  const bool has_dots = text.find('.') < text.find_first_of("-/ ");
  std::vector<std::string> parts;
  std::optional<std::size_t> named_month;
  while (parts.size() < 3) {
    skip(text, {" ", ",", "-", "/", "."});
    if (const std::string_view word = eat_while(text, is_letter); !word.empty()) {
      if (named_month || find_name(kMonths, word) == 0) return {};
      named_month = parts.size();
      parts.push_back(concat(find_name(kMonths, word)));
    } else {
      parts.emplace_back(eat_while(text, is_digit));
      eat(text, {"st", "nd", "rd", "th"});
    }
  }
  const std::optional<std::string> time = read_time(text);
  const auto reading = [&](std::size_t year, std::size_t month,
                           std::size_t day) -> std::optional<std::string> {
    if (!time || parts[year].size() != 4 || named_month.value_or(month) != month) return std::nullopt;
    std::string iso = concat(parts[year], "-", parts[month], "-", parts[day], *time);
    return parse_datetime(iso) ? std::optional(std::move(iso)) : std::nullopt;
  };
  // These forms say nothing of how the file orders a date such as 1/2/2026.
  const auto certain = [](const std::optional<std::string>& date) { return Readings{date, date}; };
  if (parts[0].size() == 4) return certain(reading(0, 1, 2));
  if (named_month) return certain(*named_month == 0 ? reading(2, 0, 1) : reading(2, 1, 0));
  return has_dots ? certain(reading(2, 1, 0)) : Readings{reading(2, 1, 0), reading(2, 0, 1)};
}

}  // namespace tidepool::sheets
