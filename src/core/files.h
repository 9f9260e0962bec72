// Whole-file reads and writes, with messages that name the file and the cause.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "tidepool/status.h"

namespace tidepool {

/// Fails, without reading on, once the file passes `most_bytes`.
Result<std::string> read_file(const std::string& path, std::size_t most_bytes = ~std::size_t{0});

/// Makes the file's folder if need be. Leaves a file that already has these contents untouched, so that a
/// build does not redo its work, never leaves half of one, and never replaces a save.
Status write_file(const std::string& path, std::string_view contents);

}  // namespace tidepool
