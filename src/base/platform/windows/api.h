// The Windows API, with the least of its macros, and its UTF-16 text.
#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#include <string>
#include <string_view>

namespace tidepool::detail {

/// What is not valid becomes the replacement character.
inline std::wstring to_utf16(std::string_view text, UINT code_page = CP_UTF8) {
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(code_page, 0, text.data(), size, wide.data(), size));
  return wide;
}

inline std::string from_utf16(std::wstring_view wide) {
  const auto size = static_cast<int>(wide.size());
  std::string text(WideCharToMultiByte(CP_UTF8, 0, wide.data(), size, nullptr, 0, nullptr, nullptr), '\0');
  WideCharToMultiByte(CP_UTF8, 0, wide.data(), size, text.data(), static_cast<int>(text.size()), nullptr,
                      nullptr);
  return text;
}

}  // namespace tidepool::detail
