// The CSV format itself: splitting text into rows of cells, and writing a cell so that it reads back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/import/sheet.h"

namespace tidepool::sheets {

/// The first cell of a row that has only nulls. Without it the row would be one of a sheet's empty ones.
inline constexpr std::string_view kNullRow = "NULL";

class CsvReader {
 public:
  CsvReader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// Reads the next row that is not all empty cells, and returns false at the end.
  Result<bool> next(std::vector<Cell>& cells);
  /// Where that row began.
  Place place() const { return {row_line_}; }
  char separator() const { return separator_; }
  /// How many of the text's bytes have been read.
  std::size_t position() const { return at_; }

 private:
  Status read_cell(Cell& cell);
  bool eat_line_break();

  std::string_view text_;
  char separator_;
  std::size_t at_ = 0;
  std::size_t line_ = 1;
  std::size_t row_line_ = 1;
};

/// A heading as a cell. One that a spreadsheet would take for a formula gets a leading `'`.
std::string write_heading(std::string_view text);
/// The same for a value, which is also quoted if it could be taken for a comment, a total, a null or a type's
/// name.
std::string write_text(std::string_view text);
/// Takes that `'` off again.
void unguard(std::string& text);

/// Whether it is what a sheet calls the row that sums the others.
bool is_total(std::string_view text);
/// Whether it is what some tool calls a type, such as `int32`, `str` or `float[]`.
bool is_type_name(std::string_view text);

}  // namespace tidepool::sheets
