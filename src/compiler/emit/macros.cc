// Finds the identifiers in generated code, and brackets it with `push_macro` and `pop_macro`.
#include "src/compiler/emit/macros.h"

#include <algorithm>
#include <set>

#include "src/compiler/emit/names.h"
#include "tidepool/detail/concat.h"

namespace tidepool::emit {
namespace {

constexpr std::string_view kWordLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::size_t literal_length(std::string_view code) {
  std::size_t at = 1;
  while (at < code.size() && code[at] != '"') at += code[at] == '\\' ? 2 : 1;
  return at + 1;
}

// The reserved words include the macros that generated code uses itself, and no schema's name is spelled as
// one. Names that start with `__` are the compiler's.
bool may_undefine(std::string_view word) {
  return word[0] > '9' && word != "defined" && !word.starts_with("__") &&
         !is_reserved(word, NameScope::global);
}

// Leaves out comments, directives, literals, and the rest of a name that starts with `std::` or `tidepool::`.
std::set<std::string_view> identifiers_in(std::string_view code) {
  std::set<std::string_view> words;
  bool is_in_library = false;
  while (!code.empty()) {
    std::size_t length = code.find_first_not_of(kWordLetters);
    if (length != 0) {
      const std::string_view word = code.substr(0, length);
      is_in_library |= word == "std" || word == "tidepool";
      if (!is_in_library) words.insert(word);
    } else if (code.starts_with("::")) {
      length = 2;
    } else {
      is_in_library = false;
      length = code[0] == '#' || code.starts_with("//") ? code.find('\n')
               : code[0] == '"'                         ? literal_length(code)
                                                        : 1;
    }
    code.remove_prefix(std::min(length, code.size()));
  }
  return words;
}

}  // namespace

std::string without_macros(std::string_view code) {
  std::string before = "// A schema may use any name, so none below is a macro until it is popped.\n";
  std::string after;
  for (const std::string_view word : identifiers_in(code)) {
    if (!may_undefine(word)) continue;
    before += detail::concat("#pragma push_macro(\"", word, "\")\n#undef ", word, "\n");
    after += detail::concat("#pragma pop_macro(\"", word, "\")\n");
  }
  return detail::concat(before, "\n", code, "\n", after);
}

}  // namespace tidepool::emit
