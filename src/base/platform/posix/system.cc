// Paths and text on POSIX, which has names of bytes and iconv.
#include "src/base/platform/system.h"

#include <iconv.h>

#include <cstdint>

namespace tidepool::detail {

std::filesystem::path path_of(std::string_view text) { return text; }

std::string text_of(const std::filesystem::path& path) { return path.string(); }

std::FILE* open_stream(const std::string& path, bool writes) {
  return std::fopen(path.c_str(), writes ? "wb" : "rb");
}

std::optional<Decoded> decode_text(std::string_view bytes, const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text((encoding == "UTF-8" ? 1 : 3) * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &in, &unread, &out, &room);
  // Some encodings hold a letter back, in case an accent follows.
  iconv(converter, nullptr, nullptr, &out, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return Decoded{std::move(text), unread == 0};
}

}  // namespace tidepool::detail
