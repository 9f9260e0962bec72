// Numbers and dates as people write them, rewritten in the one form that the parsers take.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tidepool::sheets {

/// What a text means under each of two conventions. Either is empty where the text breaks that convention.
struct Readings {
  std::optional<std::string> first;
  std::optional<std::string> second;
};

/// Whether the text can only mean what it would in a program.
bool is_plain_number(std::string_view text);

/// With a decimal point, and with a decimal comma. Digits may be grouped by the other mark, by spaces or by
/// apostrophes.
Readings read_number(std::string_view text);

/// A plain number with its point moved by its exponent and by `places` more, so that it has no exponent.
/// Nothing if it is no number, or is beyond any integer or fixed-point type.
std::optional<std::string> move_point(std::string_view number, int places);

/// Whether a number with an exponent stands for more digits than it has, as a spreadsheet's 1.23457E+11 does.
/// One or two digits, as in 1.5E+06, are taken to be exact.
bool looks_rounded(std::string_view number);

/// As ISO 8601: with the day first, and with the month first. The year has four digits, and a month's name is
/// English.
Readings read_date(std::string_view text);

/// Which of two conventions a file has been seen to follow.
class Habit {
 public:
  void note(const Readings& readings) {
    follows_first_ |= readings.first && !readings.second;
    follows_second_ |= readings.second && !readings.first;
  }
  bool is_only_first() const { return follows_first_ && !follows_second_; }
  bool is_only_second() const { return follows_second_ && !follows_first_; }
  bool is_unknown() const { return !follows_first_ && !follows_second_; }

 private:
  bool follows_first_ = false;
  bool follows_second_ = false;
};

}  // namespace tidepool::sheets
