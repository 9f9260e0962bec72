// Whole-file reads and writes, with messages that name the file and the cause.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "tidepool/status.h"

namespace tidepool {

/// Fails, without reading on, once the file passes `most_bytes`.
Result<std::string> read_file(const std::string& path, std::size_t most_bytes = ~std::size_t{0});

/// The failure for a file that does.
Status too_large(const std::string& path, std::size_t most_bytes);

/// Makes the file's folder if need be. Leaves a file that already has these contents untouched, so that a
/// build does not redo its work, never leaves half of one, and never replaces a save.
Status write_file(const std::string& path, std::string_view contents);

/// Whether the file starts as an SQLite database does, or its write-ahead log.
bool is_save(const std::string& path);

/// Refuses an output that is one of the inputs, by whatever path.
Status check_is_no_input(const std::string& output, std::span<const std::string> inputs);

}  // namespace tidepool
