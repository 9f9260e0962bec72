// The CSV format itself: splitting text into rows of fields, and writing a field so that it reads back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tidepool/status.h"

namespace tidepool::csv {

struct Field {
  std::string text;
  /// Tells `""`, the empty text, from an empty cell.
  bool quoted = false;
};

class Reader {
 public:
  Reader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// Reads the next row that is not all empty cells, and returns false at the end.
  Result<bool> next(std::vector<Field>& fields);
  /// The line on which that row began.
  std::size_t line() const { return row_line_; }
  char separator() const { return separator_; }
  /// How many of the text's bytes have been read.
  std::size_t position() const { return at_; }

 private:
  Status read_field(Field& field);
  bool eat_line_break();

  std::string_view text_;
  char separator_;
  std::size_t at_ = 0;
  std::size_t line_ = 1;
  std::size_t row_line_ = 1;
};

/// A text value as a field. One that a spreadsheet would take for a formula gets a leading `'`.
std::string write_text(std::string_view text);
/// Takes that `'` off again.
void unguard(std::string& text);

}  // namespace tidepool::csv
