// Decimal marks, percentages, exponents, and the order of day and month.
#include "src/import/conventions.h"

#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::sheets {
namespace {

using detail::concat;

bool is_whole(std::string_view number) {
  const std::size_t point = number.find('.');
  return point == std::string_view::npos ||
         number.find_first_not_of('0', point + 1) == std::string_view::npos;
}

std::string_view without_percent(std::string_view text) {
  return text.ends_with('%') ? trimmed(text.substr(0, text.size() - 1)) : text;
}

}  // namespace

Status Conventions::respell(const Type& type, Cell::Form form, std::string& text) {
  if (type.kind == TypeKind::datetime) return parse_datetime(text) ? Status() : respell_date(text);
  const bool is_plain = options_.decimal != CsvOptions::Decimal::comma && is_plain_number(text);
  return is_plain || !type.is_number() ? Status() : respell_number(type, form, text);
}

Status Conventions::respell_number(const Type& type, Cell::Form form, std::string& text) {
  const bool is_percentage = text.ends_with('%');
  if (is_percentage && type.is_integer())
    return {Code::invalid_argument,
            "a percentage is a fraction; leave out the `%`, or make the column a `float`"};
  text = std::string(without_percent(text));
  if (form != Cell::Form::literal) TIDEPOOL_TRY(settle_marks(type, text));
  if (!is_percentage && (type.is_float() || text.find_first_of("eE") == std::string::npos)) return {};
  if (form != Cell::Form::literal && !type.is_float() && looks_rounded(text)) {
    return {Code::invalid_argument,
            "a spreadsheet has rounded its last digits away; format the column as a number "
            "with no exponent, and save it again"};
  }
  text = move_point(text, is_percentage ? -2 : 0).value_or("");
  return {};
}

// 1,234 in a column of whole numbers groups thousands, unless semicolons hint at decimal commas.
Readings Conventions::readings_of_number(const Type& type, std::string_view text) const {
  Readings readings = read_number(text);
  const bool may_be_fraction = !type.is_integer() || sheet_.has_semicolons();
  if (!may_be_fraction && readings.first && readings.second && !is_whole(*readings.second))
    readings.second.reset();
  return readings;
}

const Conventions::Habits& Conventions::habits() {
  if (habits_) return *habits_;
  Habits& seen = habits_.emplace();
  const auto note = [&](const Row& row) {
    if (row.doubt != Row::Doubt::none) return true;
    for (const Cell& cell : row.cells) {
      const Type* const type = cell.form != Cell::Form::literal ? type_of_(cell) : nullptr;
      if (type == nullptr) continue;
      const std::string_view text = without_percent(trimmed(cell.text));
      if (type->kind == TypeKind::datetime) seen.dates.note(read_date(text));
      if (type->is_number() && text.find_first_of(".,") != std::string_view::npos)
        seen.numbers.note(readings_of_number(*type, text));
    }
    return true;
  };
  // The load itself reports broken syntax.
  static_cast<void>(sheet_.each_row(note));
  return seen;
}

Status Conventions::settle_marks(const Type& type, std::string& text) {
  using Decimal = CsvOptions::Decimal;
  const auto [with_point, with_comma] = read_number(text);
  if (!with_point && !with_comma) return {};
  Decimal mark = options_.decimal;
  if (mark == Decimal::detect && (!with_point || !with_comma || with_point == with_comma))
    mark = with_point ? Decimal::point : Decimal::comma;
  if (mark == Decimal::detect) {
    const Habit& habit = habits().numbers;
    const bool is_usual = habit.is_unknown() && !type.is_integer() && text.find('.') != std::string::npos;
    if (!habit.is_only_first() && !habit.is_only_second() && !is_usual) {
      return {Code::invalid_argument,
              "its mark may be for thousands or decimals, and the other cells do not tell; write it without "
              "grouping, or give the `decimal` option: point or comma"};
    }
    mark = habit.is_only_second() ? Decimal::comma : Decimal::point;
  }
  const std::optional<std::string>& chosen = mark == Decimal::point ? with_point : with_comma;
  if (!chosen)
    return {Code::invalid_argument, concat("expected a decimal ", mark == Decimal::point ? "point" : "comma",
                                           ", as the `decimal` option says")};
  text = *chosen;
  return {};
}

Status Conventions::respell_date(std::string& text) {
  using Dates = CsvOptions::Dates;
  const auto [day_first, month_first] = read_date(text);
  Dates order = options_.dates;
  if (order == Dates::detect &&
      (!day_first || !month_first || parse_datetime(*day_first) == parse_datetime(*month_first)))
    order = day_first ? Dates::day_first : Dates::month_first;
  if (order == Dates::detect) {
    const Habit& habit = habits().dates;
    if (!habit.is_only_first() && !habit.is_only_second()) {
      return {Code::invalid_argument,
              "the day or the month may come first, and the other cells do not tell; write the year first, "
              "or give the `dates` option: day-first or month-first"};
    }
    order = habit.is_only_first() ? Dates::day_first : Dates::month_first;
  }
  const std::optional<std::string>& chosen = order == Dates::day_first ? day_first : month_first;
  if (!chosen && (day_first || month_first))
    return {Code::invalid_argument, "its day and month are not in the order that the `dates` option says"};
  if (!chosen)
    return {
        Code::invalid_argument,
        "expected a date that exists, with a year of four digits, such as 2026-03-01 or 1 Mar 2026 14:30"};
  text = *chosen;
  return {};
}

}  // namespace tidepool::sheets
