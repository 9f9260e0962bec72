// Numbers and dates as people write them, rewritten in the one form that the parsers take.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tidepool::csv {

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

}  // namespace tidepool::csv
