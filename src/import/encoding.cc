// A byte order mark decides the encoding, and the platform converts it.
#include "src/import/encoding.h"

#include <algorithm>

#include "src/base/platform/system.h"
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

  std::optional<detail::Decoded> decoded =
      detail::decode_text(std::string_view(bytes).substr(has_mark ? mark->first.size() : 0), encoding);
  if (!decoded) {
    return Status(Code::invalid_argument,
                  concat(file, ": there is no encoding `", encoding,
                         "`; give a name such as `windows-1252`, `shift_jis` or `utf-16le`"));
  }
  std::string& text = decoded->text;
  if (decoded->is_whole) return std::move(text);
  const auto line = std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')) + 1;
  return Status(Code::invalid_argument,
                concat(file, ": line ", line, " is not ", encoding, "; save the file again as UTF-8",
                       has_mark ? "" : ", or name its encoding, as in `--encoding windows-1252`"));
}

}  // namespace tidepool::sheets
