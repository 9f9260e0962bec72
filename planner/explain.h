// A plan as a tree of plain descriptions: the one model behind each format of `explain`.
#pragma once

#include <string>
#include <vector>

#include "planner/context.h"
#include "planner/physical.h"

namespace tidepool::planner {

struct Explanation {
  /// Such as "ProbeJoin".
  std::string op;
  /// Empty where they do not apply.
  std::string table;
  std::string index;
  /// The alias, keys and filters, as they follow the table's name in a line of text.
  std::string detail;
  /// Which store the table is in.
  std::string store;
  /// Absent for a step that has no estimate.
  std::optional<double> rows;
  std::optional<double> cost;
  std::vector<Rejected> rejected;
  std::vector<Explanation> children;
};

Explanation explain_query(const Catalog& catalog, const sql::Query& query, const RoutinePlan& plans);
Explanation explain_command(const Catalog& catalog, const sql::Command& command, const RoutinePlan& plans);
/// `title` is the detail of the root.
Explanation explain_system(const Context& context, const sql::System& system, const RoutinePlan& plans,
                           const std::string& title);

/// An indented tree. With `why`, it has the alternatives that lost.
std::string to_text(const Explanation& explanation, bool why);

std::string to_text(const Rejected& rejected);

/// A count rounded for reading, such as "11k".
std::string rounded(double count);

}  // namespace tidepool::planner
