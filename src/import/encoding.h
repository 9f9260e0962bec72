// Finds a text file's encoding, and makes it UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "tidepool/status.h"

namespace tidepool::csv {

/// Takes UTF-8 or UTF-16, with or without a byte order mark. Anything else is read as Windows-1252, unless
/// it also has UTF-8 characters.
Result<std::string> to_utf8(std::string bytes);

}  // namespace tidepool::csv
