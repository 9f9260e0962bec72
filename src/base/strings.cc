// The calls of Abseil that are no templates.
#include "src/base/strings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace tidepool {
namespace {

absl::string_view for_abseil(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (const absl::string_view piece : absl::StrSplit(for_abseil(text), separator, absl::SkipEmpty()))
    pieces.emplace_back(piece.data(), piece.size());
  return pieces;
}

std::string fold_case(std::string_view text) { return absl::AsciiStrToLower(for_abseil(text)); }

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase(for_abseil(a), for_abseil(b));
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

std::optional<std::string> parse_hex(std::string_view text) {
  if (text.size() % 2 != 0 || !std::ranges::all_of(text, absl::ascii_isxdigit)) return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2))
    bytes += static_cast<char>(*parse_number<unsigned char>(text.substr(0, 2), 16));
  return bytes;
}

std::string format_hex(std::string_view bytes) { return absl::BytesToHexString(for_abseil(bytes)); }

template <std::floating_point Float>
std::optional<Float> parse_number(std::string_view text) {
  Float value = 0;
  const auto [end, error] = absl::from_chars(text.data(), text.data() + text.size(), value);
  // Abseil also reads `0x10`, which in a sheet is far more likely a slip than a hexadecimal float.
  const bool is_decimal = text.find_first_of("xX") == std::string_view::npos;
  return error == std::errc() && end == text.data() + text.size() && is_decimal ? std::optional(value)
                                                                                : std::nullopt;
}

template std::optional<float> parse_number<float>(std::string_view text);
template std::optional<double> parse_number<double>(std::string_view text);

}  // namespace tidepool
