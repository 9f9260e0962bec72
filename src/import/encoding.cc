// Tells the encodings that spreadsheets write apart, and has iconv convert them.
#include "src/import/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "src/base/utf8.h"
#include "tidepool/detail/concat.h"

namespace tidepool::csv {
namespace {

std::string without_order_mark(std::string text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  if (text.starts_with(kMark)) text.erase(0, kMark.size());
  return text;
}

Result<std::string> decode(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    return Status(Code::invalid_argument,
                  detail::concat("this system cannot read ", encoding, "; save the file again as UTF-8"));
  // No byte of these encodings becomes more than three.
  std::string text(3 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread == 0) return without_order_mark(std::move(text));
  return Status(Code::invalid_argument,
                detail::concat("line ", std::ranges::count(text, '\n') + 1, " is neither UTF-8 nor ",
                               encoding, "; save the file again as UTF-8"));
}

}  // namespace

Result<std::string> to_utf8(std::string bytes) {
  if (bytes.size() >= 2) {
    if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0))
      return decode(std::move(bytes), "UTF-16LE");
    if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0))
      return decode(std::move(bytes), "UTF-16BE");
  }
  bool has_utf8 = false;
  std::size_t first_invalid = std::string::npos;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t length =
        static_cast<unsigned char>(bytes[at]) < 0x80 ? 1 : utf8_length(std::string_view(bytes).substr(at));
    if (length == 0) first_invalid = std::min(first_invalid, at);
    has_utf8 |= length > 1;
    at += std::max<std::size_t>(length, 1);
  }
  if (first_invalid == std::string::npos) return without_order_mark(std::move(bytes));
  if (!has_utf8) return decode(std::move(bytes), "Windows-1252");
  const auto line =
      std::count(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(first_invalid), '\n') + 1;
  return Status(
      Code::invalid_argument,
      detail::concat("line ", line, " is not UTF-8, though other lines are; save the file again as UTF-8"));
}

}  // namespace tidepool::csv
