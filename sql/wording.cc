// Quotes names and finds near misses.
#include "sql/wording.h"

#include <algorithm>
#include <vector>

#include "sql/parse/lexer.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

constexpr std::size_t kLongestQuote = 64;
constexpr std::string_view kAllCandidates = "there are:";

}  // namespace

std::string quote(std::string_view text) {
  return concat('`', text.substr(0, kLongestQuote), text.size() > kLongestQuote ? "...`" : "`");
}

std::string count_of(std::size_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

Suggestion::Suggestion(std::string_view wanted)
    : wanted_(fold_case(wanted)),
      bound_((wanted.size() + 1) / 3 + 1),
      is_wildcard_(wanted.ends_with(kWildcard)) {}

std::vector<std::string_view> Suggestion::candidates_in(std::string_view help) {
  return split(help.starts_with(kAllCandidates) ? help.substr(kAllCandidates.size()) : "", ' ');
}

void Suggestion::consider(std::string_view candidate) {
  if (is_wildcard_) {
    best_.append(" ").append(candidate);
    return;
  }
  const std::size_t longer = std::max(candidate.size(), wanted_.size());
  const std::size_t shorter = std::min(candidate.size(), wanted_.size());
  if (longer > kLongestQuote || longer - shorter >= bound_) return;
  const std::size_t distance = edit_distance(wanted_, fold_case(candidate));
  if (distance >= bound_) return;
  bound_ = distance;
  best_ = candidate;
}

std::string Suggestion::help(std::string otherwise) const {
  if (is_wildcard_) return concat(kAllCandidates, best_);
  return best_.empty() ? otherwise : concat("did you mean ", quote(best_), '?');
}

}  // namespace tidepool::sql
