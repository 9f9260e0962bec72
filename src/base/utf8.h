// Decodes UTF-8, and measures it as a terminal shows it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tidepool {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

/// The bytes of the character at the start of `text`, or 0 if that is not valid UTF-8.
std::size_t utf8_length(std::string_view text);

/// Only its letters and digits, in lower case and composed, so that two spellings of a name compare equal.
std::string letters_and_digits(std::string_view text);

/// What a reader sees as one character: a letter with its accents, a flag, or an emoji of several parts.
struct Glyph {
  std::string_view bytes;
  std::size_t cells = 1;
  /// False for a malformed byte, a control character, or one that turns the direction of what follows.
  bool is_printable = true;
};

/// `text` is not empty.
Glyph first_glyph(std::string_view text);

}  // namespace tidepool
