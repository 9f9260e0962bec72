// Finds a text file's encoding, and makes it UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "tidepool/status.h"

namespace tidepool::csv {

/// The length of the valid UTF-8 character at the start of `text`, or 0.
std::size_t utf8_length(std::string_view text);

/// Takes UTF-8 or UTF-16, with or without a byte order mark. Anything else is read as Windows-1252, unless
/// it also has UTF-8 characters.
Result<std::string> to_utf8(std::string bytes);

}  // namespace tidepool::csv
