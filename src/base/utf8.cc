// utf8proc knows the characters. This adds how terminals draw a cluster of them.
#include "src/base/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>

namespace tidepool {
namespace {

struct CodePoint {
  utf8proc_int32_t value = 0;
  /// 0 if it is malformed.
  std::size_t size = 0;
};

CodePoint first_code_point(std::string_view text) {
  CodePoint point;
  const utf8proc_ssize_t size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                                 std::ssize(text), &point.value);
  point.size = size > 0 ? static_cast<std::size_t>(size) : 0;
  return point;
}

bool is_control(utf8proc_int32_t point) {
  const bool turns_direction = (point >= 0x202A && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
  return turns_direction || utf8proc_category(point) == UTF8PROC_CATEGORY_CC;
}

// The selector that asks for an emoji's picture, or the second letter of a flag.
bool makes_wide(utf8proc_int32_t point) {
  return point == 0xFE0F ||
         utf8proc_get_property(point)->boundclass == UTF8PROC_BOUNDCLASS_REGIONAL_INDICATOR;
}

}  // namespace

std::size_t utf8_length(std::string_view text) { return first_code_point(text).size; }

std::string letters_and_digits(std::string_view text) {
  constexpr auto kOptions =
      static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                             std::ssize(text), &mapped, kOptions);
  std::string_view rest(reinterpret_cast<const char*>(mapped), size > 0 ? static_cast<std::size_t>(size) : 0);
  std::string kept;
  while (!rest.empty()) {
    const CodePoint point = first_code_point(rest);
    const utf8proc_category_t category = utf8proc_category(point.value);
    // The letters, marks and numbers.
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO)
      kept += rest.substr(0, point.size);
    rest.remove_prefix(point.size);
  }
  std::free(mapped);
  return kept;
}

Glyph first_glyph(std::string_view text) {
  CodePoint last = first_code_point(text);
  if (last.size == 0 || is_control(last.value))
    return {.bytes = text.substr(0, std::max<std::size_t>(last.size, 1)), .is_printable = false};
  std::size_t size = last.size;
  int cells = utf8proc_charwidth(last.value);
  for (utf8proc_int32_t state = 0;; size += last.size) {
    const CodePoint next = first_code_point(text.substr(size));
    if (next.size == 0 || utf8proc_grapheme_break_stateful(last.value, next.value, &state)) break;
    cells = makes_wide(next.value) ? 2 : std::max(cells, utf8proc_charwidth(next.value));
    last = next;
  }
  return {text.substr(0, size), static_cast<std::size_t>(cells)};
}

}  // namespace tidepool
