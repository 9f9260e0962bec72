// One call of iconv.
#include "src/import/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "tidepool/detail/concat.h"

namespace tidepool::sheets {

Result<std::string> to_utf8(std::string bytes, std::string encoding, const std::string& file) {
  using detail::concat;
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, const char*> kMarks[] = {{"\xEF\xBB\xBF", "UTF-8"},
                                                                 {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                                 {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                                 {"\xFF\xFE", "UTF-16LE"},
                                                                 {"\xFE\xFF", "UTF-16BE"}};
  const auto* const mark =
      std::ranges::find_if(kMarks, [&](const auto& item) { return bytes.starts_with(item.first); });
  const bool has_mark = mark != std::end(kMarks);
  if (has_mark || encoding.empty()) encoding = has_mark ? mark->second : "UTF-8";

  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return Status(Code::invalid_argument,
                  concat(file, ": there is no encoding `", encoding, "`; `iconv --list` has their names"));
  }
  std::string text((encoding == "UTF-8" ? 1 : 3) * bytes.size(), '\0');
  char* in = bytes.data() + (has_mark ? mark->first.size() : 0);
  char* out = text.data();
  auto unread = static_cast<std::size_t>(bytes.data() + bytes.size() - in);
  std::size_t room = text.size();
  iconv(converter, &in, &unread, &out, &room);
  // Some encodings hold a letter back, in case an accent follows.
  iconv(converter, nullptr, nullptr, &out, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread == 0) return text;
  const auto line = std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')) + 1;
  return Status(Code::invalid_argument,
                concat(file, ": line ", line, " is not ", encoding, "; save the file again as UTF-8",
                       has_mark ? "" : ", or name its encoding, as in `--encoding windows-1252`"));
}

}  // namespace tidepool::sheets
