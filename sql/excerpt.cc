// Lays out a line of source in terminal cells.
#include "sql/excerpt.h"

#include <algorithm>

#include "src/base/utf8.h"

namespace tidepool::sql {
namespace {

constexpr std::size_t kTabWidth = 4;
constexpr std::size_t kWindowBytes = 160;
constexpr std::size_t kBytesBeforeMark = 60;
constexpr std::size_t kLongestCodePoint = 4;
constexpr std::string_view kEllipsis = "...";

std::string_view shown(const Glyph& glyph) {
  return glyph.is_printable ? glyph.bytes : kReplacementCharacter;
}

}  // namespace

Excerpt make_excerpt(std::string_view line, std::size_t begin, std::size_t end) {
  std::size_t at = line.size() > kWindowBytes && begin > kBytesBeforeMark ? begin - kBytesBeforeMark : 0;
  while (at > 0 && at < begin && utf8_length(line.substr(at)) == 0) ++at;
  const std::size_t stop = std::min(line.size(), at + kWindowBytes);

  Excerpt excerpt{.text = std::string(at > 0 ? kEllipsis : "")};
  std::size_t cells = excerpt.text.size();
  std::size_t marked_end = excerpt.indent = cells;
  while (at < stop) {
    // A character may have any number of accents, so it too is cut at the window.
    Glyph glyph = first_glyph(line.substr(at, stop - at + kLongestCodePoint));
    if (line[at] == '\t') {
      glyph.cells = kTabWidth - cells % kTabWidth;
      excerpt.text.append(glyph.cells, ' ');
    } else {
      excerpt.text += shown(glyph);
    }
    cells += glyph.cells;
    if (at < begin) excerpt.indent = cells;
    if (at < end) marked_end = cells;
    at += glyph.bytes.size();
  }
  if (at < line.size()) excerpt.text += kEllipsis;
  excerpt.width = std::max<std::size_t>(1, marked_end - excerpt.indent);
  return excerpt;
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    out += shown(glyph);
    text.remove_prefix(glyph.bytes.size());
  }
  return out;
}

std::size_t display_width(std::string_view text) {
  std::size_t cells = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    cells += glyph.cells;
    text.remove_prefix(glyph.bytes.size());
  }
  return cells;
}

std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(std::max<std::size_t>(utf8_length(text), 1));
  return count;
}

}  // namespace tidepool::sql
