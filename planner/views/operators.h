// Turns a view's pipeline into a tree of the operators that can be kept current from changes alone.
#pragma once

#include <array>
#include <optional>

#include "planner/logical/logical.h"
#include "planner/planner.h"
#include "planner/views/scope.h"
#include "tidepool/detail/view_code.h"

namespace tidepool::planner {

struct ViewOperator {
  using Kind = detail::ViewStep::Kind;

  Kind kind = Kind::source;
  std::vector<ViewOperator> inputs;
  /// Tested on its rows, in order.
  std::vector<sql::Expr> filters;
  Names provides;
  /// The variables of a left-joined pipeline, which it computes so that a miss can leave them null.
  std::set<sql::VariableId> exports;
  /// What equals its rows' ids, and the sets of values that no two of its rows share.
  References ids;
  std::vector<References> unique;
  /// The order of an earlier `sort | take`, which later stages keep, and whether its rows' ids still follow
  /// it.
  std::optional<Ordering> sorted_by;
  bool ids_are_sorted = false;

  sql::AliasId alias = 0;
  // For a join: the two sides of each equality, and what else must hold for a match.
  std::array<std::vector<sql::Expr>, 2> keys;
  std::array<bool, 2> key_is_id = {};
  std::vector<sql::Expr> tests;
  bool multiplies = false;
  sql::Aggregate aggregate;
  /// For an append: each of its variables, and its value on each side.
  std::vector<sql::VariableId> variables;
  std::array<std::vector<sql::Expr>, 2> values;

  /// For a top of each group.
  std::vector<sql::Definition> groups;
  Ordering order;
  std::uint64_t skip = 0;
  std::uint64_t take = 0;
};

/// Empty if it reported an error.
std::optional<ViewOperator> build_view_operators(ViewScope& scope, const Environment& environment);

}  // namespace tidepool::planner
