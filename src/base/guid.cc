// The text form of a Guid.
#include "tidepool/guid.h"

#include <charconv>

#include "tidepool/detail/concat.h"

namespace tidepool {
namespace {

constexpr std::string_view kPattern = "00000000-0000-0000-0000-000000000000";
// Where each byte's two digits are in the pattern.
constexpr std::array<std::size_t, 16> kPlaces = {0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};

}  // namespace

Result<Guid> Guid::parse(std::string_view text) {
  Guid guid;
  bool valid = text.size() == kPattern.size();
  for (std::size_t i = 0; valid && i < kPattern.size(); ++i) valid = (text[i] == '-') == (kPattern[i] == '-');
  for (std::size_t i = 0; valid && i < kPlaces.size(); ++i) {
    const char* digits = text.data() + kPlaces[i];
    valid = std::from_chars(digits, digits + 2, guid.bytes[i], 16).ptr == digits + 2;
  }
  if (valid) return guid;
  return Status(Code::invalid_argument, detail::concat("`", text, "` is not a guid; write it as ", kPattern));
}

std::string Guid::to_string() const {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text(kPattern);
  for (std::size_t i = 0; i < kPlaces.size(); ++i) {
    text[kPlaces[i]] = kDigits[bytes[i] >> 4];
    text[kPlaces[i] + 1] = kDigits[bytes[i] & 0xF];
  }
  return text;
}

}  // namespace tidepool
