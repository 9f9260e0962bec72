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
};

Query make_query(Dice& dice, const std::vector<Table>& tables);
/// An INSERT, UPDATE or DELETE on `target`. `new_id` is above any id that it holds.
std::string make_change(Dice& dice, const std::vector<Table>& tables, const Table& target, int new_id);

}  // namespace tidepool::differential
