// Swaps a token for another of its kind, wraps a value in an expression, or moves a stage.
#include "tests/fuzz/rewording.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <random>
#include <string_view>
#include <vector>

#include "tidepool/detail/concat.h"

namespace tidepool::fuzz {
namespace {

using Tokens = std::vector<std::string_view>;

// Words that can stand in for each other, and the positions of three such families.
constexpr std::size_t kNumbers = 0, kOperators = 1, kTypes = 4;
constexpr std::array<std::string_view, 14> kFamilies = {
    "0 1 2 -1 63 64 255 4096 65536 2147483647 -2147483648 4294967295 9223372036854775807 0.5 1e38 1e-40 null",
    "+ - * / % & ^ << >> ??",
    "== != < <= > >=",
    "+= -= *= /= =",
    "bool sbyte byte short ushort int uint long ulong float double fixed32 fixed64 decimal datetime timespan "
    "guid",
    "count sum min max avg COUNT SUM MIN MAX AVG",
    "abs floor ceil round sqrt sin cos length lower upper trim old",
    "left right full LEFT RIGHT FULL",
    "UNION INTERSECT EXCEPT",
    "&& || AND OR",
    "lookup bucketed sorted_set grouped_sorted grid",
    "cascade clear restrict set_null",
    "startup frame_start fixed_update update late_update frame_end",
    "delete disable enable",
};

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}
bool is_sign(char letter) { return std::string_view("+-*/%&^<>=!?|").find(letter) != std::string_view::npos; }
bool is_number(std::string_view token) { return token[0] >= '0' && token[0] <= '9'; }

// A path such as `u.at.x` is one token.
Tokens tokens_in(std::string_view text) {
  Tokens tokens;
  for (std::size_t at = 0, end = 1; at < text.size(); at = end++) {
    if (!is_name_letter(text[at]) && !is_sign(text[at])) continue;
    while (end < text.size() &&
           (is_sign(text[at]) ? is_sign(text[end]) : is_name_letter(text[end]) || text[end] == '.'))
      ++end;
    tokens.push_back(text.substr(at, end - at));
  }
  return tokens;
}

Tokens words_of(std::string_view family) {
  Tokens words;
  for (std::size_t at = 0, end = 0; at < family.size(); at = end + 1) {
    end = std::min(family.find(' ', at), family.size());
    words.push_back(family.substr(at, end - at));
  }
  return words;
}

class Rewording {
 public:
  Rewording(std::string_view text, unsigned seed) : text_(text), tokens_(tokens_in(text)), random_(seed) {}

  std::string run() {
    constexpr int kTries = 32;
    for (int attempt = 0; attempt < kTries && !tokens_.empty(); ++attempt) {
      const std::string_view token = any(tokens_);
      if (token == "|") return replaced(token, std::string(any_stage()) + " |");
      if (const std::string other = stand_in(token); !other.empty()) return replaced(token, other);
    }
    return std::string(text_);
  }

 private:
  std::string_view any(const Tokens& tokens) { return tokens[random_() % tokens.size()]; }
  std::string_view any_of(std::size_t family) { return any(words_of(kFamilies[family])); }
  std::size_t offset_of(std::string_view token) const {
    return static_cast<std::size_t>(token.data() - text_.data());
  }
  std::string replaced(std::string_view token, const std::string& by) const {
    return std::string(text_).replace(offset_of(token), token.size(), by);
  }
  static bool is_path(std::string_view token) {
    return !is_number(token) && token.find('.') != std::string_view::npos;
  }

  template <class Test>
  std::string_view any_where(Test test) {
    Tokens found;
    std::copy_if(tokens_.begin(), tokens_.end(), std::back_inserter(found), test);
    return any(found);
  }
  std::string_view any_stage() {
    const std::size_t start = offset_of(any_where([](std::string_view token) { return token == "|"; }));
    return text_.substr(start, text_.find_first_of("|;\n", start + 1) - start);
  }

  // Empty for a token that is better left alone.
  std::string stand_in(std::string_view token) {
    if (is_number(token) || is_path(token)) {
      switch (random_() % 4) {
        case 0: return detail::concat("(", token, " ", any_of(kOperators), " ", any_of(kNumbers), ")");
        case 1: return detail::concat("(", token, " as ", any_of(kTypes), ")");
        default: return std::string(is_path(token) ? any_where(is_path) : any_of(kNumbers));
      }
    }
    for (std::size_t family = 1; family < kFamilies.size(); ++family) {
      const Tokens words = words_of(kFamilies[family]);
      if (std::find(words.begin(), words.end(), token) != words.end()) return std::string(any(words));
    }
    return {};
  }

  std::string_view text_;
  Tokens tokens_;
  std::minstd_rand random_;
};

}  // namespace

std::string reword(std::string_view text, unsigned seed) { return Rewording(text, seed).run(); }

}  // namespace tidepool::fuzz
