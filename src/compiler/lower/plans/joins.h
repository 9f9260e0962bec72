// Lowers the operators that pair the rows of two inputs.
#pragma once

#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

struct JoinKey {
  std::vector<Expr> parts;
  /// Whether no value is null, and whether none is NaN either. Those match nothing.
  Expr present;
  Expr usable;
};

class Joins : OperatorLowering {
 public:
  using OperatorLowering::OperatorLowering;

  void add(const planner::LoopJoin& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::HashJoin& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::BitmapJoin& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::OuterJoin& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::HashedLookup& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);

  JoinKey join_key(const std::vector<sql::Expr>& exprs);

 private:
  /// Runs `probe`, and `build` when `building` says. That gives whether the join can have no rows. `probe`
  /// is to call its argument for each row, before it looks for a match.
  void build_and_probe(planner::Building building, const std::function<Expr()>& build,
                       const std::function<void(const Body&)>& probe);
  void keep_misses(const planner::Plan& inner, const Needs& needs,
                   const std::function<void(const Body&)>& matches, const Body& consume);
  /// Fills `table` with `needs` from each row of `build` whose key can match.
  void hash_rows(Scratch& table, const planner::Plan& build, const std::vector<sql::Expr>& keys,
                 const Needs& needs);
};

}  // namespace tidepool::lower
