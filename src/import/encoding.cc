// UTF-8 validation, and conversion from UTF-16 and Windows-1252.
#include "src/import/encoding.h"

#include <algorithm>
#include <cstdint>

#include "tidepool/detail/concat.h"

namespace tidepool::csv {
namespace {

// The characters of bytes 0x80 to 0x9F. The rest of Windows-1252 is the start of Unicode.
constexpr std::u16string_view kWindowsExtras = u"€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ";
static_assert(kWindowsExtras.size() == 32);

std::uint32_t byte_at(std::string_view text, std::size_t position) {
  return static_cast<unsigned char>(text[position]);
}

void append_utf8(std::uint32_t code, std::string& out) {
  const int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const std::uint32_t marker = trailing == 0 ? 0 : 0xFF80U >> trailing;
  out += static_cast<char>(marker | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

Result<std::string> from_utf16(std::string_view bytes, bool big_endian) {
  const Status broken(Code::invalid_argument, "the file is damaged UTF-16; save it again as UTF-8");
  const auto unit = [&](std::size_t at) {
    return byte_at(bytes, at + (big_endian ? 0 : 1)) << 8 | byte_at(bytes, at + (big_endian ? 1 : 0));
  };
  if (bytes.size() % 2 != 0) return broken;
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if (code >= 0xD800 && code < 0xE000) {
      at += 2;
      if (code >= 0xDC00 || at == bytes.size() || (unit(at) & 0xFC00) != 0xDC00) return broken;
      code = 0x10000 + ((code - 0xD800) << 10 | (unit(at) - 0xDC00));
    }
    if (code != 0xFEFF || !out.empty()) append_utf8(code, out);
  }
  return out;
}

std::string from_windows(std::string_view bytes) {
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const std::uint32_t code = byte_at(bytes, at);
    append_utf8(code >= 0x80 && code < 0xA0 ? kWindowsExtras[code - 0x80] : code, out);
  }
  return out;
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
  const std::uint32_t lead = byte_at(text, 0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
  if (length == 0 || length > text.size()) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(text, i) & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte_at(text, i) & 0x3F);
  }
  const bool is_overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return is_overlong || (code >= 0xD800 && code < 0xE000) || code > 0x10FFFF ? 0 : length;
}

Result<std::string> to_utf8(std::string bytes) {
  if (bytes.size() >= 2) {
    if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return from_utf16(bytes, false);
    if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return from_utf16(bytes, true);
  }
  bool has_utf8 = false;
  std::size_t first_invalid = std::string::npos;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t length =
        byte_at(bytes, at) < 0x80 ? 1 : utf8_length(std::string_view(bytes).substr(at));
    if (length == 0) first_invalid = std::min(first_invalid, at);
    has_utf8 |= length > 1;
    at += std::max<std::size_t>(length, 1);
  }
  if (first_invalid == std::string::npos)
    return bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : std::move(bytes);
  if (!has_utf8) return from_windows(bytes);
  const auto line =
      std::count(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(first_invalid), '\n') + 1;
  return Status(
      Code::invalid_argument,
      detail::concat("line ", line, " is not UTF-8, though other lines are; save the file again as UTF-8"));
}

}  // namespace tidepool::csv
