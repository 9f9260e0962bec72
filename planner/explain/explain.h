// A plan as a tree of plain descriptions: the one model behind each format of `explain`.
#pragma once

#include <string>
#include <vector>

#include "planner/context.h"
#include "planner/physical/physical.h"

namespace tidepool::planner {

/// What an operator did in a run of the interpreter.
struct Actual {
  /// Over all of its runs.
  std::uint64_t rows = 0;
  std::uint64_t runs = 1;
  /// With that of its children.
  double microseconds = 0;
  /// False where it was stopped early, or saw only the rows of the tables that it is aligned with.
  bool saw_all = true;
};

/// A change to the schema that would make the plan cheaper.
struct Advice {
  std::string table;
  /// Such as "add" and "@@index(fields: [level], kind: lookup)".
  std::string action;
  std::string text;
  /// What it would cost elsewhere, or empty.
  std::string caveat;
  double cost_before = 0;
  double cost_after = 0;
};

/// Why a system runs after another.
struct Predecessor {
  std::string system;
  std::string constraint;
  /// What both touch, or empty.
  std::string conflict;
};

struct Explanation {
  /// The steps that are treated differently from the operators of a plan.
  enum class Role : std::uint8_t { step, system, subquery, alternative, schedule };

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
  /// Such as whether it can allocate.
  std::vector<std::string> notes = {};
  std::vector<Advice> advice = {};
  /// Its Plan::meter, and what that measured.
  std::optional<std::uint32_t> meter = {};
  std::optional<Actual> actual = {};
  /// Set for a filter or join among a system's clauses.
  bool is_clause = false;
  /// For a system of a schedule.
  std::string system = {};
  std::vector<Predecessor> after = {};
  Role role = Role::step;
};

Explanation explain_query(const Catalog& catalog, const sql::Query& query, const RoutinePlan& plans);
Explanation explain_command(const Catalog& catalog, const sql::Command& command, const RoutinePlan& plans);
/// Where the root's role is `system`, the caller fills in its detail with what the passes made of it.
Explanation explain_system(const Context& context, const sql::System& system, const RoutinePlan& plans);

/// An indented tree. With `why`, it has the alternatives that lost, and ends with the advice.
std::string to_text(const Explanation& explanation, bool why);

std::string to_text(const Rejected& rejected);
std::string to_text(const Advice& advice);
std::string to_text(const Predecessor& predecessor);
/// Such as "actual 33k in 100 runs, 1.2 ms".
std::string to_text(const Actual& actual);

/// The operator, its table and its detail.
std::string label_of(const Explanation& node);
/// "estimate 40x too low" or the like, where the rows of a run were ten times off. Otherwise empty.
std::string misjudgement(const Explanation& node);

/// A count rounded for reading, such as "11k".
std::string rounded(double count);

}  // namespace tidepool::planner
