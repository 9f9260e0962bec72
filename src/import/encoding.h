// Makes a file's bytes UTF-8.
#pragma once

#include <string>

#include "tidepool/status.h"

namespace tidepool::sheets {

/// A byte order mark names the encoding, or else `encoding` does, as iconv knows it. If that is empty it is
/// UTF-8. `file` is for messages.
Result<std::string> to_utf8(std::string bytes, std::string encoding, const std::string& file);

}  // namespace tidepool::sheets
