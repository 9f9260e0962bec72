// Turns hints such as "at.x" and "slot?" into identifiers.
#include "src/compiler/emit/identifiers.h"

#include <algorithm>
#include <array>

#include "src/compiler/emit/names.h"
#include "tidepool/detail/concat.h"

namespace tidepool::emit {
namespace {

constexpr auto kFixedLocals = std::to_array<std::string_view>(
    {"aligned_handle", "arguments", "bytes_of", "commands", "event_row", "handle_from", "index_key", "live",
     "now", "row_as", "run", "sink", "status", "stripes", "table", "transaction", "workspace", "world"});

bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string words_of(std::string_view hint) {
  std::string name;
  for (const char letter : hint) {
    if (is_capital(letter) || is_digit(letter) || (letter >= 'a' && letter <= 'z')) {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
    if (letter == '?') name += "present";
  }
  if (name.ends_with('_')) name.pop_back();
  return name.empty() || is_digit(name[0]) ? "value" + name : name;
}

}  // namespace

std::string Identifiers::local(std::string_view hint) {
  std::string name = words_of(hint);
  if (is_capital(name[0])) name[0] = static_cast<char>(name[0] + 'a' - 'A');
  const bool is_fixed = std::find(kFixedLocals.begin(), kFixedLocals.end(), name) != kFixedLocals.end();
  return any(is_fixed ? "the_" + name : name);
}

std::string Identifiers::any(std::string_view hint) {
  const std::string stem = words_of(hint);
  std::string name = cpp_name(stem, NameScope::global);
  int& count = counts_.try_emplace(stem, 1).first->second;
  while (!taken_.insert(name).second) name = detail::concat(stem, "_", ++count);
  return name;
}

}  // namespace tidepool::emit
