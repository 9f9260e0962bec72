// Lowers the operators that read one table, or count, and have no input.
#pragma once

#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

class AccessPaths : OperatorLowering {
 public:
  using OperatorLowering::OperatorLowering;

  void add(const planner::Scan& node, const Body& consume);
  void add(const planner::DirectLookup& node, const Body& consume);
  void add(const planner::ListedLookup& node, const Body& consume);
  void add(const planner::IdRange& node, const Body& consume);
  void add(const planner::ProbeUnion& node, const planner::Plan& plan, const Body& consume);
  void add(const planner::IndexAccess& node, const Body& consume);
  void add(const planner::BoxAccess& node, const Body& consume);
  void add(const sql::GenerateSource& node, const Body& consume);
  /// For an AlignedJoin, which is one scan of several tables.
  void add_aligned(const planner::Plan& plan, const Body& consume);

  /// For a DirectLookup: brings its row into scope, missing or not.
  void look_up_or_miss(const planner::Plan& plan);
  /// Declares the alias's row, and returns whether it is there. `key` is an id or a handle.
  Expr find(sql::AliasId alias, const Value& key);
  /// A value as part of an index key.
  Expr key_part(const Value& value);

 private:
  /// Runs `body` for each row of an index with this key, none of whose parts is null.
  void walk_index(sql::AliasId alias, loop::IndexRows rows, const Body& body);
  void walk_keys(const planner::IndexAccess& node, const Body& consume);
  void walk_buckets(const planner::IndexAccess& node, const Body& consume);
  void probe(const planner::IndexAccess& node, const loop::IndexRows& rows, const Body& consume);
  /// Finds again, in id order, each row that `rows` gives the alias. With `may_repeat`, it does so once.
  void in_id_order(sql::AliasId alias, const std::function<void(const Body&)>& rows, const Body& consume,
                   bool may_repeat = false);
  /// Runs `body` for each distinct value of a list that is not null, as a key part.
  void each_listed(const std::vector<sql::Expr>& list, const std::function<void(const Expr&)>& body);
  std::vector<loop::Hint> hints(const std::vector<planner::PushedTest>& tests);
};

}  // namespace tidepool::lower
