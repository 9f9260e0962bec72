// RFC 4180 cells, with any of the three line endings.
#include "src/import/csv_format.h"

#include <algorithm>

#include "src/base/strings.h"

namespace tidepool::sheets {
namespace {

// Apostrophes before the formula count too, so that guarding can always be undone.
bool looks_like_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of('\'');
  return start != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[start]) != std::string_view::npos;
}

std::string in_quotes(std::string_view text) {
  std::string cell = looks_like_formula(text) ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

bool CsvReader::eat_line_break() {
  if (at_ == text_.size() || (text_[at_] != '\n' && text_[at_] != '\r')) return false;
  at_ += text_.compare(at_, 2, "\r\n") == 0 ? 2 : 1;
  ++line_;
  return true;
}

Status CsvReader::read_cell(Cell& cell) {
  const auto cell_end = [&] {
    std::size_t end = at_;
    while (end < text_.size() && text_[end] != separator_ && text_[end] != '\n' && text_[end] != '\r') ++end;
    return end;
  };
  const std::size_t start = text_.find_first_not_of(' ', at_);
  const bool is_quoted = start != std::string_view::npos && text_[start] == '"';
  cell.form = is_quoted ? Cell::Form::quoted : Cell::Form::bare;
  cell.text.clear();
  if (!is_quoted) {
    const std::size_t end = cell_end();
    cell.text = text_.substr(at_, end - at_);
    at_ = end;
    return {};
  }
  at_ = start;
  do {
    const std::size_t quote = text_.find('"', at_ + 1);
    if (quote == std::string_view::npos)
      return {Code::invalid_argument, "a quote is never closed; write a quote inside a cell as two"};
    const std::string_view piece =
        text_.substr(at_ + (at_ == start ? 1 : 0), quote - at_ - (at_ == start ? 1 : 0));
    line_ += static_cast<std::size_t>(std::count(piece.begin(), piece.end(), '\n'));
    cell.text += piece;
    at_ = quote + 1;
  } while (at_ < text_.size() && text_[at_] == '"');
  const std::size_t end = cell_end();
  if (text_.find_first_not_of(' ', at_) < end) {
    return {Code::invalid_argument,
            "text follows a closing quote; quote the whole cell, and write a quote inside it as two"};
  }
  at_ = end;
  return {};
}

Result<bool> CsvReader::next(std::vector<Cell>& cells) {
  while (at_ < text_.size()) {
    row_line_ = line_;
    std::size_t count = 0;
    bool has_content = false;
    for (bool more = true; more; ++count) {
      if (count == kMostHeadings)
        return Status(Code::invalid_argument,
                      detail::concat("the row is past the limit of ", kMostHeadings, " cells"));
      if (count == cells.size()) cells.emplace_back();
      cells[count].heading = static_cast<std::uint32_t>(count);
      cells[count].place = {line_};
      TIDEPOOL_TRY(read_cell(cells[count]));
      has_content |= cells[count].form == Cell::Form::quoted ||
                     cells[count].text.find_first_not_of(" \t") != std::string::npos;
      more = !eat_line_break() && at_ < text_.size();
      if (more) ++at_;
    }
    cells.resize(count);
    if (has_content) return true;
  }
  return false;
}

std::string write_heading(std::string_view text) {
  const bool is_plain = !looks_like_formula(text) && !text.empty() && trimmed(text) == text &&
                        text.find_first_of("\",;|\t\r\n") == std::string_view::npos;
  return is_plain ? std::string(text) : in_quotes(text);
}

std::string write_text(std::string_view text) {
  const bool is_doubtful =
      text.starts_with('#') || equal_ignoring_case(text, kNullRow) || is_type_name(text) || is_total(text);
  return is_doubtful ? in_quotes(text) : write_heading(text);
}

bool is_total(std::string_view text) {
  constexpr std::string_view kWords[] = {"total", "totals", "total:", "grand total", "sum"};
  return std::ranges::any_of(kWords, [&](std::string_view word) {
    return word.size() == text.size() && equal_ignoring_case(word, text);
  });
}

bool is_type_name(std::string_view text) {
  constexpr std::string_view kNames[] = {
      "array",   "binary",   "bool",  "boolean", "byte",   "char",    "date",  "datetime", "decimal",
      "double",  "enum",     "fixed", "float",   "fname",  "fstring", "ftext", "guid",     "int",
      "integer", "list",     "long",  "number",  "real",   "sbyte",   "short", "str",      "string",
      "text",    "timespan", "uint",  "ulong",   "ushort", "varchar", "vector"};
  const std::string_view stem = text.substr(0, text.find_first_of("0123456789[<(?"));
  return text.find(' ') == std::string_view::npos && std::ranges::any_of(kNames, [&](std::string_view name) {
           return name.size() == stem.size() && equal_ignoring_case(name, stem);
         });
}

void unguard(std::string& text) {
  if (text.starts_with('\'') && looks_like_formula(text)) text.erase(0, 1);
}

}  // namespace tidepool::sheets
