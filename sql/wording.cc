// Quotes names and finds near misses.
#include "sql/wording.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "sql/parse/lexer.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

constexpr std::size_t kLongestQuote = 64;

// Insertions, deletions, substitutions and swaps of neighbours each cost one.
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

}  // namespace

std::string quote(std::string_view text) {
  return concat('`', text.substr(0, kLongestQuote), text.size() > kLongestQuote ? "...`" : "`");
}

std::string count_of(std::size_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

Suggestion::Suggestion(std::string_view wanted)
    : wanted_(fold_case(wanted)), bound_((wanted.size() + 1) / 3 + 1) {}

void Suggestion::consider(std::string_view candidate) {
  const std::size_t longer = std::max(candidate.size(), wanted_.size());
  const std::size_t shorter = std::min(candidate.size(), wanted_.size());
  if (longer > kLongestQuote || longer - shorter >= bound_) return;
  const std::size_t distance = edit_distance(wanted_, fold_case(candidate));
  if (distance >= bound_) return;
  bound_ = distance;
  best_ = candidate;
}

std::string Suggestion::help(std::string otherwise) const {
  return best_.empty() ? otherwise : concat("did you mean ", quote(best_), '?');
}

}  // namespace tidepool::sql
