// Decodes UTF-8 and measures it in terminal cells.
#include "sql/excerpt.h"

#include <algorithm>
#include <span>

namespace tidepool::sql {
namespace {

constexpr std::size_t kTabWidth = 4;
constexpr std::size_t kWindowBytes = 160;
constexpr std::size_t kBytesBeforeMark = 60;
constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

struct Range {
  char32_t first;
  char32_t last;
};

constexpr Range kControl[] = {{0, 0x1F}, {0x7F, 0x9F}, {0x202A, 0x202E}, {0x2066, 0x2069}, {0xD800, 0xDFFF}};
constexpr Range kZeroWidth[] = {{0x300, 0x36F},   {0x1AB0, 0x1AFF}, {0x1DC0, 0x1DFF},
                                {0x200B, 0x200F}, {0x20D0, 0x20FF}, {0x3099, 0x309A},
                                {0xFE00, 0xFE0F}, {0xFE20, 0xFE2F}, {0xFEFF, 0xFEFF}};
constexpr Range kWide[] = {{0x1100, 0x115F},   {0x2E80, 0x303E},   {0x3041, 0xA4CF},   {0xAC00, 0xD7A3},
                           {0xF900, 0xFAFF},   {0xFE30, 0xFE6F},   {0xFF00, 0xFF60},   {0xFFE0, 0xFFE6},
                           {0x1F300, 0x1F64F}, {0x1F680, 0x1F6FF}, {0x1F900, 0x1FAFF}, {0x20000, 0x3FFFD}};

bool is_among(char32_t point, std::span<const Range> ranges) {
  return std::any_of(ranges.begin(), ranges.end(),
                     [&](Range range) { return point >= range.first && point <= range.last; });
}

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

struct Character {
  std::size_t bytes = 1;
  std::string_view shown = kReplacement;
  std::size_t cells = 1;
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead >= ' ' && lead < 0x7F) return {.shown = text.substr(0, 1)};
  const std::size_t bytes = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || bytes > text.size()) return {};
  char32_t point = lead & (0x7F >> bytes);
  for (std::size_t i = 1; i < bytes; ++i) {
    if (!is_continuation(text[i])) return {};
    point = point << 6 | (text[i] & 0x3F);
  }
  if (is_among(point, kControl)) return {.bytes = bytes};
  return {bytes, text.substr(0, bytes), is_among(point, kZeroWidth) ? 0U : is_among(point, kWide) ? 2U : 1U};
}

}  // namespace

Excerpt make_excerpt(std::string_view line, std::size_t begin, std::size_t end) {
  std::size_t at = line.size() > kWindowBytes && begin > kBytesBeforeMark ? begin - kBytesBeforeMark : 0;
  while (at > 0 && at < begin && is_continuation(line[at])) ++at;
  const std::size_t stop = std::min(line.size(), at + kWindowBytes);

  Excerpt excerpt{.text = std::string(at > 0 ? kEllipsis : "")};
  std::size_t cells = excerpt.text.size();
  std::size_t marked_end = excerpt.indent = cells;
  while (at < stop) {
    Character character = first_character(line.substr(at));
    if (line[at] == '\t') {
      character.cells = kTabWidth - cells % kTabWidth;
      excerpt.text.append(character.cells, ' ');
    } else {
      excerpt.text += character.shown;
    }
    cells += character.cells;
    if (at < begin) excerpt.indent = cells;
    if (at < end) marked_end = cells;
    at += character.bytes;
  }
  if (at < line.size()) excerpt.text += kEllipsis;
  excerpt.width = std::max<std::size_t>(1, marked_end - excerpt.indent);
  return excerpt;
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const Character character = first_character(text);
    out += character.shown;
    text.remove_prefix(character.bytes);
  }
  return out;
}

std::size_t display_width(std::string_view text) {
  std::size_t cells = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    cells += character.cells;
    text.remove_prefix(character.bytes);
  }
  return cells;
}

std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(first_character(text).bytes);
  return count;
}

}  // namespace tidepool::sql
