// Joins text and integers into a message. Abseil's StrCat cannot take std::string_view on every build.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace tidepool::detail {

inline void append_piece(std::string& out, std::string_view text) { out += text; }
inline void append_piece(std::string& out, char letter) { out += letter; }
template <std::integral T>
void append_piece(std::string& out, T number) {
  out += std::to_string(number);
}

template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  std::string out;
  (append_piece(out, pieces), ...);
  return out;
}

}  // namespace tidepool::detail
