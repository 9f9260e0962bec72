// Keeps a plan from deciding whether a query faults.
//
// A test that can fault may go anywhere in a plan, and be a key, because it is computed quietly: where it
// would fault it rejects the row, and notes that. Only after such a note does a second plan run. It keeps the
// rows that no test rejects outright, and computes the test again for those, this time to fault.
#pragma once

#include <map>

#include "planner/logical/logical.h"

namespace tidepool::planner {

/// Tells what can fault under a query's checked arithmetic. It says yes when unsure, looks through derived
/// columns and into subqueries, and leaves out the limits on memory and size.
class FaultFinder {
 public:
  explicit FaultFinder(const Definitions& definitions) : definitions_(definitions) {}

  bool in(const sql::Expr& expr);
  bool in(const sql::Stage& stage);
  bool in(const sql::Source& source);
  bool in(const sql::Pipeline& pipeline);

  /// `test`, with null for each comparison that would fault.
  sql::Expr quiet(const sql::Expr& test);
  /// `test`, with true for each.
  sql::Expr lenient(const sql::Expr& test);
  /// For a row that passes the lenient form: it holds if the quiet form does, and otherwise faults.
  sql::Expr strict(const sql::Expr& test);

 private:
  struct Facts {
    bool can_fault = false;
    /// An integer's magnitude is below two to this power, or for a negative one equal.
    int bits = 0;
  };
  Facts facts_of(const sql::Expr& expr);

  const Definitions& definitions_;
  std::map<sql::VariableId, Facts> derived_;
};

/// Makes the plan's own tests quiet, and gives it a FaultCheck if any of them can fault.
void separate_faults(LogicalPlan& plan, const Definitions& definitions);

}  // namespace tidepool::planner
