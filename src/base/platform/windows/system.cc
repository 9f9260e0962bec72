// Paths, memory and text on Windows.
#include "src/base/platform/system.h"

#include <algorithm>

#include "src/base/platform/windows/api.h"
#include "src/base/strings.h"

namespace tidepool::detail {
namespace {

// Windows numbers its encodings. It gives these four numbers too, but does not convert them.
constexpr UINT kUtf16 = 1200;
constexpr UINT kUtf16BigEndian = 1201;
constexpr UINT kUtf32 = 12000;
constexpr UINT kUtf32BigEndian = 12001;

std::optional<UINT> code_page_of(std::string name) {
  name = fold_case(name);
  std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
  constexpr std::pair<std::string_view, UINT> kNames[] = {{"utf8", CP_UTF8},
                                                          {"utf16", kUtf16},
                                                          {"utf16le", kUtf16},
                                                          {"utf16be", kUtf16BigEndian},
                                                          {"utf32", kUtf32},
                                                          {"utf32le", kUtf32},
                                                          {"utf32be", kUtf32BigEndian},
                                                          {"ascii", 20127},
                                                          {"latin1", 28591},
                                                          {"shiftjis", 932},
                                                          {"sjis", 932},
                                                          {"gbk", 936},
                                                          {"gb2312", 936},
                                                          {"gb18030", 54936},
                                                          {"euckr", 949},
                                                          {"big5", 950},
                                                          {"eucjp", 20932},
                                                          {"koi8r", 20866},
                                                          {"macintosh", 10000}};
  for (const auto& [known, page] : kNames) {
    if (name == known) return page;
  }
  constexpr std::pair<std::string_view, UINT> kNumbered[] = {{"windows", 0}, {"cp", 0}, {"iso8859", 28590}};
  for (const auto& [prefix, base] : kNumbered) {
    const std::optional<UINT> number =
        name.starts_with(prefix) ? parse_number<UINT>(name.substr(prefix.size())) : std::nullopt;
    if (number && IsValidCodePage(base + *number) != 0) return base + *number;
  }
  return std::nullopt;
}

Decoded from_code_units(std::string_view bytes, std::size_t unit_size, bool is_big_endian) {
  std::wstring wide;
  for (; bytes.size() >= unit_size; bytes.remove_prefix(unit_size)) {
    std::uint32_t unit = 0;
    for (std::size_t i = 0; i < unit_size; ++i)
      unit = unit << 8 | static_cast<std::uint8_t>(bytes[is_big_endian ? i : unit_size - 1 - i]);
    const bool awaits_low = !wide.empty() && IS_HIGH_SURROGATE(wide.back());
    if (unit > 0x10FFFF || awaits_low != IS_LOW_SURROGATE(unit)) break;
    if (unit > 0xFFFF) wide += static_cast<wchar_t>(0xD7C0 + (unit >> 10));
    wide += static_cast<wchar_t>(unit > 0xFFFF ? 0xDC00 + (unit & 0x3FF) : unit);
  }
  return {from_utf16(wide), bytes.empty() && (wide.empty() || !IS_HIGH_SURROGATE(wide.back()))};
}

}  // namespace

std::filesystem::path path_of(std::string_view text) { return to_utf16(text); }

std::string text_of(const std::filesystem::path& path) {
  std::string text = from_utf16(path.native());
  // Every call takes either kind, and this one needs no escape in generated code or a depfile.
  std::ranges::replace(text, '\\', '/');
  return text;
}

std::FILE* open_stream(const std::string& path, bool writes) {
  return _wfopen(to_utf16(path).c_str(), writes ? L"wb" : L"rb");
}

bool has_threads() { return true; }

void discard_pages(void* pages, std::size_t size) { VirtualAlloc(pages, size, MEM_RESET, PAGE_READWRITE); }

std::optional<Decoded> decode_text(std::string_view bytes, const std::string& encoding) {
  const std::optional<UINT> page = code_page_of(encoding);
  if (!page) return std::nullopt;
  if (*page == kUtf16 || *page == kUtf16BigEndian) return from_code_units(bytes, 2, *page == kUtf16BigEndian);
  if (*page == kUtf32 || *page == kUtf32BigEndian) return from_code_units(bytes, 4, *page == kUtf32BigEndian);
  // Line by line, since a failure does not say where it is.
  Decoded decoded;
  while (!bytes.empty()) {
    const std::string_view line =
        bytes.substr(0, std::min(bytes.find_first_of("\r\n"), bytes.size() - 1) + 1);
    if (MultiByteToWideChar(*page, MB_ERR_INVALID_CHARS, line.data(), static_cast<int>(line.size()), nullptr,
                            0) == 0)
      return decoded;
    decoded.text += *page == CP_UTF8 ? line : from_utf16(to_utf16(line, *page));
    bytes.remove_prefix(line.size());
  }
  decoded.is_whole = true;
  return decoded;
}

}  // namespace tidepool::detail
