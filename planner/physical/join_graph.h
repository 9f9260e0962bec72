// The relations and conditions of one logical plan, and the ways to join one more relation to some others.
#pragma once

#include <cstdint>
#include <vector>

#include "planner/physical/access_paths.h"

namespace tidepool::planner {

/// One bit for each relation. A join has at most 64.
using RelationSet = std::uint64_t;

/// What the cost of the next join depends on.
struct JoinState {
  RelationSet joined = 0;
  double rows = 1;
  double cost = 0;
  /// While the plan is only scans of one domain walked together: the rows that the walk visits.
  std::optional<double> walked_rows;
};

/// One way to add a relation.
struct JoinStep {
  enum class Method : std::uint8_t { drive, aligned, loop, hash, bitmap };
  struct Key {
    const sql::Expr* probe;
    const sql::Expr* build;
  };

  std::size_t relation = 0;
  Method method = Method::drive;
  /// For a relation that is not a table, only its residual tests and estimates mean anything.
  AccessPath path;
  std::vector<Key> keys;
  /// Tested on each pair of rows of a hash join.
  std::vector<const Condition*> pair_conditions;
  /// Tested on the join's output.
  std::vector<const Condition*> output_conditions;
  JoinState result;
};

class JoinGraph {
 public:
  /// `read_later` is what the plan's steps and outputs read.
  JoinGraph(const Context& context, const LogicalPlan& logical, const std::vector<Plan>& inputs,
            const References& read_later);

  std::size_t size() const { return logical_.relations.size(); }

  /// Whether `relation` reads some of `joined`, or a condition needs just it and some of those.
  bool is_linked(RelationSet joined, std::size_t relation) const;
  /// Every way to add `relation`. None if it must wait for others.
  std::vector<JoinStep> steps(const JoinState& state, std::size_t relation) const;

  /// Adds `step` to `outer`, the plan of the steps before it.
  Plan apply(Plan outer, const JoinStep& step) const;

  Rejected as_rejected(const JoinStep& step) const;
  std::string name_of(std::size_t relation) const;

 private:
  struct Edge {
    Condition condition;
    RelationSet relations = 0;
    /// The relations that each side of an equality reads.
    std::array<RelationSet, 2> sides{};
    /// The left-joined relation whose predicate it is part of.
    std::optional<std::size_t> on;
  };
  using Edges = std::vector<const Edge*>;

  RelationSet relations_in(const References& references) const;
  void add_edge(const sql::Expr& conjunct, std::optional<std::size_t> on);
  const sql::TableSource* table_at(std::size_t relation) const;
  std::vector<AccessPath> paths(std::size_t relation, const Edges& edges) const;
  void add_hash_join(const JoinState& state, JoinStep step, const Edges& edges,
                     std::vector<JoinStep>& out) const;
  void add_bitmap_join(JoinStep hashed, const JoinState& state, std::vector<JoinStep>& out) const;
  void force_driver(sql::AliasId alias);
  void add_aligned_join(const JoinState& state, JoinStep step, const Edges& edges,
                        std::vector<JoinStep>& out) const;
  bool joins_by_entity(const Edge& edge, sql::AliasId alias) const;

  const Context& context_;
  const LogicalPlan& logical_;
  const std::vector<Plan>& inputs_;
  std::vector<Edge> edges_;
  /// The relations of which more than the id is read after their own conditions have been tested.
  RelationSet fetched_ = 0;
  /// For each relation, those that must come before it.
  std::vector<RelationSet> prerequisites_;
};

}  // namespace tidepool::planner
