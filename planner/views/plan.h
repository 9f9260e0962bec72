// The plan of a view: its steps, with the expressions that their functions compute.
#pragma once

#include "planner/explain/explain.h"
#include "planner/planner.h"
#include "tidepool/detail/view_code.h"

namespace tidepool::planner {

/// Gives `outputs` where all of `filters` hold.
struct RecordFunction {
  std::vector<Reference> arguments;
  std::vector<sql::Expr> filters;
  std::vector<sql::Output> outputs;
};

struct ViewPlan {
  struct Node {
    /// All but the code of its functions.
    detail::ViewStep shape;
    RecordFunction output;
    std::optional<RecordFunction> test;
  };

  std::vector<Node> steps;
  Definitions definitions;
  Explanation explanation;
};

/// The environment needs an evaluator. Fails, with a diagnostic, if the view cannot be kept current from
/// changes alone. No plan of a view depends on statistics or rules, since systems see the order of its rows.
std::optional<ViewPlan> plan_view(const Environment& environment, const sql::View& view,
                                  sql::Diagnostics& diagnostics);

}  // namespace tidepool::planner
