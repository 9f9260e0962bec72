// What the libraries need of the operating system, besides os_file.h. Each platform's folder defines these.
// Everywhere else a path is UTF-8 text.
#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::detail {

/// The only ways between such text and the standard library's paths, which on Windows would take it to be in
/// the system's code page.
std::filesystem::path path_of(std::string_view text);
std::string text_of(const std::filesystem::path& path);

/// As std::fopen() for bytes, to read or else to write afresh.
std::FILE* open_stream(const std::string& path, bool writes);

/// Whether a thread can be started.
bool has_threads();

/// Lets the system take back whole pages of memory, whose contents no longer matter.
void discard_pages(void* pages, std::size_t size);

struct Decoded {
  /// In UTF-8. It ends early where the bytes stop making sense.
  std::string text;
  bool is_whole = false;
};
/// Nothing if there is no such encoding.
std::optional<Decoded> decode_text(std::string_view bytes, const std::string& encoding);

}  // namespace tidepool::detail
