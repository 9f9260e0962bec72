// Rewrites a sheet's numbers and dates in the form that the parsers take. Where one could mean two things,
// the sheet's other cells decide.
#pragma once

#include <functional>
#include <optional>

#include "src/import/sheet.h"
#include "src/import/spelling.h"
#include "tidepool/type.h"

namespace tidepool::sheets {

class Conventions {
 public:
  /// The type under a cell's heading, or null.
  using TypeOf = std::function<const Type*(const Cell& cell)>;

  /// The sheet and the options must outlive it.
  Conventions(const Sheet& sheet, const CsvOptions& options, TypeOf type_of)
      : sheet_(sheet), options_(options), type_of_(std::move(type_of)) {}

  /// Text that is no number or date under any convention is left for the parser, which knows what to expect.
  Status respell(const Type& type, Cell::Form form, std::string& text);

 private:
  struct Habits {
    Habit numbers;
    Habit dates;
  };

  Status respell_number(const Type& type, Cell::Form form, std::string& text);
  Status settle_marks(const Type& type, std::string& text);
  Status respell_date(std::string& text);
  Readings readings_of_number(const Type& type, std::string_view text) const;
  /// Reads the whole sheet, the first time that a cell is in doubt.
  const Habits& habits();

  const Sheet& sheet_;
  const CsvOptions& options_;
  TypeOf type_of_;
  std::optional<Habits> habits_;
};

}  // namespace tidepool::sheets
