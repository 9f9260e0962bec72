// Words the places and the failures of a sheet.
#include "src/import/sheet.h"

#include "src/base/utf8.h"
#include "tidepool/detail/concat.h"

namespace tidepool::sheets {

using detail::concat;

Status Sheet::at(Place place, const Status& failure) const {
  if (failure.ok()) return {};
  return {failure.code(),
          concat(name_, ":", place.line, place.character != 0 ? concat(":", place.character) : "", ": ",
                 failure.message())};
}

void Problems::add(const Status& failure) {
  if (failure.ok() || is_full()) return;
  if (count_++ == 0) code_ = failure.code();
  lines_ += concat(lines_.empty() ? "" : "\n", failure.message());
  if (is_full()) lines_ += concat("\nthe load stopped after ", kMost, " errors in this file");
}

Status Problems::status() const { return empty() ? Status() : Status(code_, lines_); }

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\t'; };
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace)))
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace)))
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  return text;
}

std::string shown(std::string_view text) {
  constexpr std::size_t kMostBytes = 60;
  std::string start;
  while (!text.empty() && start.size() < kMostBytes) {
    const Glyph glyph = first_glyph(text.substr(0, kMostBytes));
    start += glyph.is_printable ? glyph.bytes : kReplacementCharacter;
    text.remove_prefix(glyph.bytes.size());
  }
  return concat("`", start, text.empty() ? "`" : "...`");
}

}  // namespace tidepool::sheets
