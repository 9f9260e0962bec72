// Splits text into words at punctuation and at capitals.
#include "tools/cli/infer/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <vector>

#include "src/base/strings.h"

namespace tidepool::cli {
namespace {

constexpr std::size_t kLongestInferredName = 80;

std::vector<std::string> words_of(std::string_view text) {
  text = text.substr(0, kLongestInferredName);
  std::vector<std::string> words;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!absl::ascii_isalnum(text[i])) continue;
    const bool follows_word = i > 0 && absl::ascii_isalnum(text[i - 1]);
    // As in `maxHP` and `HPMax`.
    const bool is_capital =
        follows_word && absl::ascii_isupper(text[i]) &&
        (!absl::ascii_isupper(text[i - 1]) || (i + 1 < text.size() && absl::ascii_islower(text[i + 1])));
    if (!follows_word || is_capital) words.emplace_back();
    words.back() += absl::ascii_tolower(text[i]);
  }
  return words;
}

}  // namespace

std::string snake_case(std::string_view text) { return join_text(words_of(text), "_"); }

std::string pascal_case(std::string_view text) {
  return join_text(words_of(text), "",
                   [](const std::string& word) { return absl::ascii_toupper(word[0]) + word.substr(1); });
}

std::string NameSet::claim(std::string_view wanted, std::string_view fallback) {
  const bool is_spelled =
      wanted.size() <= kLongestInferredName &&
      std::ranges::all_of(wanted, [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; });
  std::string stem = is_spelled ? std::string(wanted) : snake_case(wanted);
  const bool is_reserved = stem == "true" || stem == "false" || stem == "null" || stem == "none" ||
                           fold_case(stem).starts_with("tidepool_");
  if (stem.empty() || absl::ascii_isdigit(stem[0]) || is_reserved)
    stem = detail::concat(fallback, stem.empty() ? "" : "_", stem);
  std::string name = stem;
  for (int copy = 2; !taken_.insert(fold_case(name)).second; ++copy) name = detail::concat(stem, "_", copy);
  return name;
}

std::string tide_string(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') literal += '\\';
    literal += absl::ascii_iscntrl(letter) ? "\\x" + format_hex({&letter, 1}) : std::string(1, letter);
  }
  return literal + '"';
}

}  // namespace tidepool::cli
