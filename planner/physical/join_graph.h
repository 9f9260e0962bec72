// The relations and conditions of one logical plan, and the ways to join some of them to some others.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "planner/physical/access_paths.h"

namespace tidepool::planner {

/// One bit for each relation, and past those for each test that runs a subquery, which is ordered as a
/// relation is. There are at most 64.
using RelationSet = std::uint64_t;

constexpr RelationSet bit_of(std::size_t member) { return RelationSet{1} << member; }
constexpr bool within(RelationSet part, RelationSet whole) { return (part & ~whole) == 0; }

/// What the cost of the next join depends on.
struct JoinState {
  RelationSet joined = 0;
  double rows = 1;
  double cost = 0;
  /// The fewest at any step so far, other than from lookups of one row.
  double least_rows = std::numeric_limits<double>::infinity();
  /// The share of its rows that the next join is given, before a `take` is full.
  double reached = 1;
  /// Whether it surely has one row at most.
  bool is_single = true;
  /// Whether the last step dropped many of the rows that it could have given.
  bool has_narrowed = false;
  /// While the plan is only scans of one domain walked together: the rows that the walk visits.
  std::optional<double> walked_rows;
  /// The table that drives, while each of its rows gives at most one.
  std::optional<std::size_t> keyed_by;
};

/// One way to add a relation, a test, or the join of several. It holds for any number of rows so far.
struct JoinStep {
  enum class Method : std::uint8_t { drive, aligned, loop, hash, bitmap, test };
  struct Key {
    const sql::Expr* probe;
    const sql::Expr* build;
  };

  /// For a bitmap of several, the one whose ids it holds.
  std::size_t relation = 0;
  RelationSet adds = 0;
  Method method = Method::drive;
  /// For a relation that is not a table, only its residual tests and estimates mean anything.
  AccessPath path;
  std::vector<Key> keys;
  /// Tested on each pair of rows of a hash join.
  std::vector<const Condition*> pair_conditions;
  /// Tested on the join's output.
  std::vector<const Condition*> output_conditions;

  /// The rows that it gives for each so far.
  double fan_out = 1;
  /// What it multiplies JoinState::reached by.
  double reached = 1;
  /// As in the JoinState of what it hashes.
  double least_rows = std::numeric_limits<double>::infinity();
  /// Its cost: once, for each row so far, and for each row that an aligned walk visits.
  double once = 0;
  double each = 0;
  double each_walked = 0;
  bool is_cross_product = false;
};

/// For a plan that stops early. It reads only a share of its driver's rows.
struct EarlyStop {
  double share = 1;
  /// The table that must give its rows in the order of `keys`. Only relations of one row come before it.
  std::optional<std::size_t> walked;
  std::vector<const sql::Expr*> keys;
  bool descending = false;
  /// Whether ties too must come as a sort would put them. Otherwise there is one key.
  bool is_exact = true;
};

class JoinGraph {
 public:
  /// `read_later` is what the plan's steps and outputs read.
  JoinGraph(const Context& context, const LogicalPlan& logical, const std::vector<Plan>& inputs,
            const References& read_later);

  /// Relations and tests.
  std::size_t size() const { return relations() + tests_.size(); }
  std::size_t relations() const { return logical_.relations.size(); }
  bool joins_joins() const { return joins_joins_; }
  bool may_precheck() const {
    return !can_fault_ && !stop_ && context_.subqueries != nullptr && context_.rules.allow(Rule::precheck);
  }
  /// The tables that can give at most one row, whatever the rest give.
  RelationSet single_rows() const;
  /// Holds for all later calls.
  void stop_early(EarlyStop stop);

  /// Whether `member` reads some of `joined`, or a condition needs just it and some of those.
  bool is_linked(RelationSet joined, std::size_t member) const;
  /// Every way to add `member`. None if it must wait for others.
  const std::vector<JoinStep>& steps(RelationSet joined, std::size_t member) const;
  /// The cheapest way to hash the rows of `inner` and join them, if an equality links the two.
  std::optional<JoinStep> step_to(RelationSet joined, const JoinState& inner) const;
  /// Nothing if the step does not suit the state.
  std::optional<JoinState> after(const JoinState& state, const JoinStep& step) const;

  /// Adds `step` to `outer`, the plan of `state`. `inner` is the plan that step_to() was given the state of.
  Plan apply(Plan outer, const JoinState& state, const JoinStep& step, std::optional<Plan> inner = {}) const;

  Rejected as_rejected(const JoinStep& step, double cost) const;
  std::string name_of(std::size_t relation) const;

 private:
  struct Edge {
    Condition condition;
    RelationSet relations = 0;
    /// The relations that each side of an equality reads.
    std::array<RelationSet, 2> sides{};
    /// The left-joined relation whose predicate it is part of.
    std::optional<std::size_t> on;
    /// For an equality of two different columns or fixed values: their positions in `terms_`.
    std::optional<std::array<std::size_t, 2>> terms = {};
  };
  using Edges = std::vector<const Edge*>;
  /// A conjunct that runs a subquery, in each of its forms.
  using Test = std::vector<Edge>;

  // In join_graph.cc.
  RelationSet relations_in(const References& references) const;
  Edge edge_of(const sql::Expr& conjunct, std::optional<std::size_t> on) const;
  void discount_disjunction(Edge& edge) const;
  void add_edge(Edge edge);
  bool add_test(const Edge& edge);
  void add_prerequisites();
  void number_terms(Edge& edge);
  void discount_listed_edges();
  void lead_with(std::size_t leader, RelationSet before);
  const sql::TableSource* table_at(std::size_t relation) const;
  bool is_lateral(std::size_t relation) const;
  Plan plan_relation(const JoinStep& step) const;

  // In join_steps.cc.
  void drop_implied(RelationSet joined, RelationSet adds, Edges& edges) const;
  std::vector<AccessPath> paths(std::size_t relation, const Edges& edges) const;
  void add_steps(RelationSet joined, std::size_t relation, const Edge* key_test, RelationSet adds,
                 std::vector<JoinStep>& out) const;
  bool cut_short(bool is_first, JoinStep& step) const;
  void add_test_steps(std::size_t member, std::vector<JoinStep>& out) const;
  void add_hash_join(RelationSet joined, JoinStep step, const Edges& edges, std::vector<JoinStep>& out) const;
  /// Takes the keys and pair conditions from `edges`, and returns the share of pairs whose keys match.
  static double add_keys(RelationSet joined, const Edges& edges, JoinStep& step);
  static void cost_hash_join(JoinStep& step, double key_share);
  std::optional<JoinStep> as_bitmap_join(JoinStep hashed) const;
  void add_aligned_join(JoinStep step, const Edges& edges, std::vector<JoinStep>& out) const;
  bool joins_by_entity(const Edge& edge, sql::AliasId alias) const;

  const Context& context_;
  const LogicalPlan& logical_;
  const std::vector<Plan>& inputs_;
  std::vector<Edge> edges_;
  std::vector<Test> tests_;
  std::vector<const sql::Expr*> terms_;
  bool can_fault_ = false;
  bool joins_joins_ = false;
  std::optional<EarlyStop> stop_;
  /// The relations that the plan's steps and outputs read at all, and those of which they read more than the
  /// id.
  RelationSet read_later_ = 0;
  RelationSet fetched_later_ = 0;
  /// For each edge and each test: its members, and the relations of which it reads more than the id.
  std::vector<std::pair<RelationSet, RelationSet>> fetches_;
  /// For each member, those that must come before it, and those that its steps depend on.
  std::vector<RelationSet> prerequisites_;
  std::vector<RelationSet> neighbours_;
  /// By member, and by which of its neighbours are joined. The member's own bit stands for no others at all.
  mutable std::vector<std::map<RelationSet, std::vector<JoinStep>>> steps_;
};

}  // namespace tidepool::planner
