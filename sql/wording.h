// Phrases that many diagnostics share.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/detail/concat.h"

namespace tidepool::sql {

using detail::concat;

/// `text` in backticks, shortened if it is long.
std::string quote(std::string_view text);

/// "1 argument" or "2 arguments".
std::string count_of(std::size_t count, std::string_view noun);

/// Finds the candidate nearest to a name that was not found.
class Suggestion {
 public:
  /// A name that every candidate is near. An editor puts it at the cursor, to learn what may stand there.
  static constexpr std::string_view kWildcard = "tidepool_wildcard";
  /// The candidates in the help for that name.
  static std::vector<std::string_view> candidates_in(std::string_view help);

  /// Suggests nothing.
  Suggestion() = default;
  explicit Suggestion(std::string_view wanted);

  void consider(std::string_view candidate);
  /// Takes a range of strings, or of things with a `name`.
  template <class Range>
  Suggestion& among(const Range& candidates) {
    for (const auto& candidate : candidates) {
      if (bound_ == 0) break;
      if constexpr (requires { candidate.name; }) {
        consider(candidate.name);
      } else {
        consider(candidate);
      }
    }
    return *this;
  }

  /// "did you mean `x`?", or `otherwise` if nothing was near.
  std::string help(std::string otherwise = {}) const;

 private:
  std::string wanted_;
  std::string best_;
  /// A candidate must be nearer than this.
  std::size_t bound_ = 0;
  bool is_wildcard_ = false;
};

}  // namespace tidepool::sql
