// Escapes text, and spells numbers.
#include "src/runtime/report/markup.h"

#include <array>
#include <charconv>

#include "src/base/strings.h"
#include "src/base/utf8.h"
#include "tidepool/detail/concat.h"

namespace tidepool::report {

using detail::concat;

std::string html_text(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    const bool is_markup = letter == '<' || letter == '>' || letter == '&' || letter == '"' || letter == '\'';
    out += is_markup ? concat("&#", int{letter}, ";") : std::string(1, letter);
  }
  return out;
}

std::string json_text(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    if (length == 0) {
      out += "\\ufffd";
    } else if (text[0] == '\n') {
      out += "\\n";
    } else if (static_cast<unsigned char>(text[0]) < ' ') {
      out += "\\u00" + format_hex(text.substr(0, 1));
    } else {
      out += concat(text[0] == '"' || text[0] == '\\' ? "\\" : "", text.substr(0, length));
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return out + '"';
}

std::string fixed(double number, int places) {
  std::array<char, 64> digits{};
  char* const first = digits.data();
  return {first, std::to_chars(first, first + digits.size(), number, std::chars_format::fixed, places).ptr};
}

}  // namespace tidepool::report
