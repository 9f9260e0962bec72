// Prepares source text for a terminal, so that a caret lands under the right character.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tidepool::sql {

struct Excerpt {
  std::string text;
  /// The terminal cells before the marked stretch, and those in it (at least one).
  std::size_t indent = 0;
  std::size_t width = 1;
};

/// `line` with its bytes from `begin` to `end` marked. A long line is cut to a window around `begin`.
Excerpt make_excerpt(std::string_view line, std::size_t begin, std::size_t end);

/// `text` with control characters and malformed UTF-8 replaced by U+FFFD.
std::string printable(std::string_view text);

/// The terminal cells that `text` takes.
std::size_t display_width(std::string_view text);

/// Code points, where each malformed byte counts as one.
std::size_t count_characters(std::string_view text);

}  // namespace tidepool::sql
