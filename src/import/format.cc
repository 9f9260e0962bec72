// RFC 4180 fields, with any of the three line endings.
#include "src/import/format.h"

#include <algorithm>

namespace tidepool::csv {
namespace {

// Apostrophes before the formula count too, so that guarding can always be undone.
bool looks_like_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of('\'');
  return start != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(text[start]) != std::string_view::npos;
}

}  // namespace

bool Reader::eat_line_break() {
  if (at_ == text_.size() || (text_[at_] != '\n' && text_[at_] != '\r')) return false;
  at_ += text_.compare(at_, 2, "\r\n") == 0 ? 2 : 1;
  ++line_;
  return true;
}

Status Reader::read_field(Field& field) {
  const auto field_end = [&] {
    std::size_t end = at_;
    while (end < text_.size() && text_[end] != separator_ && text_[end] != '\n' && text_[end] != '\r') ++end;
    return end;
  };
  const std::size_t start = text_.find_first_not_of(' ', at_);
  field.quoted = start != std::string_view::npos && text_[start] == '"';
  field.text.clear();
  if (!field.quoted) {
    const std::size_t end = field_end();
    field.text = text_.substr(at_, end - at_);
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
    field.text += piece;
    at_ = quote + 1;
  } while (at_ < text_.size() && text_[at_] == '"');
  const std::size_t end = field_end();
  if (text_.find_first_not_of(' ', at_) < end) {
    return {Code::invalid_argument,
            "text follows a closing quote; quote the whole cell, and write a quote inside it as two"};
  }
  at_ = end;
  return {};
}

Result<bool> Reader::next(std::vector<Field>& fields) {
  while (at_ < text_.size()) {
    row_line_ = line_;
    std::size_t count = 0;
    bool has_content = false;
    for (bool more = true; more; ++count) {
      if (count == fields.size()) fields.emplace_back();
      TIDEPOOL_TRY(read_field(fields[count]));
      has_content |= fields[count].quoted || fields[count].text.find_first_not_of(" \t") != std::string::npos;
      more = !eat_line_break() && at_ < text_.size();
      if (more) ++at_;
    }
    fields.resize(count);
    if (has_content) return true;
  }
  return false;
}

std::string write_text(std::string_view text) {
  const bool guarded = looks_like_formula(text);
  const bool is_plain = !guarded && !text.empty() && text.front() != ' ' && text.back() != ' ' &&
                        text.find_first_of("\",;\t\r\n") == std::string_view::npos;
  if (is_plain) return std::string(text);
  std::string field = guarded ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

void unguard(std::string& text) {
  if (text.starts_with('\'') && looks_like_formula(text)) text.erase(0, 1);
}

}  // namespace tidepool::csv
