// Random SQL that is well typed, and whose answer does not depend on the plan.
#pragma once

#include <string>
#include <vector>

#include "tests/differential/data.h"

namespace tidepool::differential {

struct Query {
  std::string text;
  /// Whether its ORDER BY leaves no choice.
  bool is_ordered = false;
  /// Set for the random queries, and not for changes and the looks after them.
  bool is_random = false;
  /// Whether a sample has it as generated code. Long lists of values would only slow the build.
  bool is_compiled = is_random;
};

/// Random tables, and the statements that fill, query and change them. A change is followed by a look at its
/// table.
struct Trial {
  std::vector<Table> tables;
  std::vector<Query> statements;
};

/// One seed in eight has long tables, and queries that read each once. With `may_fault`, some tests
/// overflow for some rows.
Trial make_trial(std::uint32_t seed, int queries, bool may_fault = false);

}  // namespace tidepool::differential
