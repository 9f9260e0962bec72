// The logical plan: what a pipeline computes, with its joins gathered so that they can be ordered.
#pragma once

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "planner/logical/references.h"
#include "planner/rules.h"
#include "sql/bound.h"

namespace tidepool::planner {

/// An order made total by its tie breakers: the ids of the source rows, or the group keys.
struct Ordering {
  std::vector<sql::SortKey> keys;
  /// They follow the direction of the last key.
  std::vector<sql::Expr> ties;
};

struct SortStep {
  Ordering order;
  /// Set by the `top_n` rule.
  std::optional<sql::Slice> slice;
  /// With `slice`, in a physical plan: the rows come in the order of the first key, so the first that is past
  /// the worst one kept ends them.
  bool is_presorted = false;
  /// Or a NearbyAccess drives them, in wider and wider boxes until the best are known or the boxes hold too
  /// many, when a second child gives every row instead. No row is further from its centre along any axis than
  /// its first key to this power.
  std::optional<double> reach_power = {};
};

struct GroupSliceStep {
  std::vector<sql::Definition> keys;
  Ordering order;
  sql::Slice slice;
};

struct WindowStep {
  sql::Window window;
  std::vector<sql::Expr> ties;
};

struct PickStep {
  sql::Pick pick;
  /// The order that its rows need. Absent after a sort.
  std::optional<Ordering> order;
};

using LogicalStep = std::variant<sql::Aggregate, SortStep, sql::Slice, GroupSliceStep, WindowStep, PickStep>;

struct LogicalPlan;

/// A nested source, or the stages that came before a join or a filter that cannot pass them.
struct Subplan {
  /// Exactly one.
  std::vector<LogicalPlan> plan;
  /// The variables of a nested source.
  std::vector<sql::Definition> outputs;
};

/// A chain of set operations, applied from the left. The first input's operator is a `union all`.
struct SetChain {
  struct Input {
    sql::SetOperator operation = sql::SetOperator::unite;
    bool all = true;
    std::vector<sql::Expr> values;
  };

  std::vector<Input> inputs;
  std::vector<sql::VariableId> variables;
  /// Set in a physical plan whose rows are small integers, which are kept as bits.
  bool uses_bitmaps = false;

  /// The first input is then where it starts, and each other reads `variables`.
  bool loops() const { return inputs.back().operation == sql::SetOperator::loop; }
  bool only_appends() const {
    return std::all_of(inputs.begin(), inputs.end(), [](const Input& input) {
      return input.all && input.operation == sql::SetOperator::unite;
    });
  }
};

/// A right or full join: the rows of the second input that match nothing are kept.
struct OuterPairing {
  bool full = false;
  std::vector<sql::Expr> on;
};

/// Several inputs that no join order can take apart.
struct Combination {
  std::variant<SetChain, OuterPairing> how;
  std::vector<Subplan> inputs;
};

struct Relation {
  std::variant<sql::TableSource, sql::GenerateSource, Subplan, Combination> source;
  Names provides;
  /// What the source reads from outside itself.
  References reads;
  bool left = false;
  /// A left join's conjuncts.
  std::vector<sql::Expr> on;
  /// Whether giving its rows can fault. It then runs whole whatever it is joined to, or if it reads other
  /// relations, at its place in the order written.
  bool can_fault = false;
};

/// Finds the rows that a test would fault for, if any did while it was computed quietly. See faults.h.
struct FaultCheck {
  /// Exactly one. Its steps stand for as many of the first steps of the plan that it checks.
  std::vector<LogicalPlan> plan;
  std::vector<sql::Expr> tests;
};

/// Joins, then filters, then steps.
struct LogicalPlan {
  std::vector<Relation> relations;
  /// The first relation is sorted, so it must drive.
  bool keeps_order = false;
  /// Conjuncts to test as early as their relations allow.
  std::vector<sql::Expr> conditions;
  /// Conjuncts to test after the joins.
  std::vector<sql::Expr> filters;
  std::vector<LogicalStep> steps;
  std::optional<FaultCheck> fault_check = {};
};

/// A system's pipelines and a view keep faults in order in their own ways.
enum class Purpose : std::uint8_t { query, system, view };

/// Adds the pipeline's derived columns to `definitions`.
LogicalPlan build_logical_plan(const sql::Pipeline& pipeline, const Catalog& catalog,
                               const sql::Symbols& symbols, const Rules& rules, Purpose purpose,
                               Definitions& definitions);

/// Computes a scalar that reads nothing, with a query's arithmetic. Gives nothing if it faults.
using Evaluator = std::function<std::optional<sql::Literal>(const sql::Expr&)>;

/// Applies each allowed rewrite, in order, and calls `after` with its name. Constants are folded only with an
/// evaluator.
void rewrite(LogicalPlan& plan, const Definitions& definitions, const Rules& rules, Purpose purpose,
             const Evaluator& evaluate, const std::function<void(std::string_view)>& after);

/// These are for the plan itself, and not those inside it.
void fold_constants(LogicalPlan& plan, const Definitions& definitions, const Evaluator& evaluate);
void split_disjunctions(LogicalPlan& plan);

}  // namespace tidepool::planner
