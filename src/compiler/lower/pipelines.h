// Lowers physical plans. Each operator wraps the code of whatever consumes its rows, so a run of scans,
// filters and probes becomes one nest of loops with nothing stored between them.
#pragma once

#include "planner/physical/physical.h"
#include "src/compiler/lower/buffers.h"

namespace tidepool::lower {

class Pipelines {
 public:
  using Needs = planner::References;

  Pipelines(Builder& out, Expressions& expressions, const planner::RoutinePlan& plans);

  /// Adds code that runs `consume` for each row of `plan`, with `needs` in scope. Calls `consume` once.
  void produce(const planner::Plan& plan, const Needs& needs, const Body& consume);
  /// The same for a system's driver.
  void drive(const planner::Plan& plan, const Body& consume);
  /// For a DirectLookup: brings its row into scope, missing or not.
  void look_up_or_miss(const planner::Plan& plan);
  /// Declares the alias's row, and returns whether it is there. `key` is an id or a handle.
  Expr find(sql::AliasId alias, const Value& key);
  /// Runs `body` for each row of an index with this key, none of whose parts is null.
  void walk_index(sql::AliasId alias, loop::IndexRows rows, const Body& body);
  /// A value as part of an index key.
  Expr key_part(const Value& value);

  /// Runs `body`, and has the meter, if there is one, count a run and a row for each call of its argument.
  void metered(std::optional<std::uint32_t> meter, const std::function<void(const Body&)>& body,
               const Body& consume);

  /// Lowers one statement, with the state of its uncorrelated subqueries declared ahead of it.
  void statement(const Body& body);
  /// What the clauses of a system allow its pipelines.
  struct Clauses {
    /// Whether the system can change what a pipeline reads of the tables.
    std::function<bool(const sql::Pipeline&)> can_change;
    /// The variables that something reads. Other outputs are left out.
    std::set<sql::VariableId> variables_read;
    /// Whether to run a fixed pipeline ahead of the driver, and not when it is first needed.
    bool runs_ahead = false;
  };
  void expect(Clauses clauses) { clauses_ = std::move(clauses); }
  /// Whether some of this statement's work is kept from row to row.
  bool has_hoisted() const { return !hoisted_.empty(); }
  /// Picks all the rows of a pipeline, and then runs `consume` for each.
  void join(const sql::NestedSource& source, const Body& consume);

 private:
  // In pipelines.cc: access paths and joins.
  void add(const planner::SingleRow& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::Scan& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::DirectLookup& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::IndexAccess& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const sql::GenerateSource& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::AlignedJoin& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::LoopJoin& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::HashJoin& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::Project& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::BoxAccess& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void walk_keys(const planner::IndexAccess& node, const Body& consume);
  /// Finds again, in id order, each row that `rows` gives the alias.
  void in_id_order(sql::AliasId alias, const std::function<void(const Body&)>& rows, const Body& consume);
  void add(const planner::ListedLookup& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::BitmapJoin& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  /// Runs `body` for each distinct value of a list that is not null, as a key part.
  void each_listed(const std::vector<sql::Expr>& list, const std::function<void(const Expr&)>& body);
  std::vector<loop::Hint> hints(const std::vector<planner::PushedTest>& tests);
  void walk_buckets(const planner::IndexAccess& node, const Body& consume);
  void probe(const planner::IndexAccess& node, const loop::IndexRows& rows, const Body& consume);
  void keep_misses(const planner::Plan& inner, const Needs& needs,
                   const std::function<void(const Body&)>& matches, const Body& consume);
  void filter(const std::vector<sql::Expr>& predicates, const Body& consume, std::size_t first = 0);
  struct JoinKey {
    std::vector<Expr> parts;
    /// Whether no value is null, and whether none is NaN either. Those match nothing.
    Expr present;
    Expr usable;
  };
  JoinKey join_key(const std::vector<sql::Expr>& exprs);
  /// Fills `table` with `needs` from each row of `build` whose key can match.
  void hash_rows(Scratch& table, const planner::Plan& build, const std::vector<sql::Expr>& keys,
                 const Needs& needs);

  // In ordering.cc.
  void add(const planner::SortStep& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const sql::Slice& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::GroupSliceStep& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::IndexGroupSlice& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const sql::Pick& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  struct Window {
    Expr skip;
    /// The position after the last row wanted, or null for no end.
    Expr end;
  };
  Window window_of(const sql::Slice& slice);
  void sort(const planner::Plan& input, const planner::Ordering& order, const Expr& keep, const Needs& needs,
            const Body& consume);
  void slice_groups(const std::vector<sql::Definition>& keys, const sql::Slice& slice,
                    const std::function<void(const Body&)>& rows, const Body& on_full, const Body& consume);

  // In aggregates.cc.
  void add(const sql::Aggregate& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::DenseAggregate& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::RowCount& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  /// With no spans, groups are hashed.
  void aggregate(const sql::Aggregate& node, const std::vector<planner::DenseAggregate::Span>& spans,
                 const planner::Plan& input, const Needs& needs, const Body& consume);

  // In combinations.cc.
  void add(const planner::SetChain& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::OuterJoin& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void append_inputs(const planner::SetChain& node, const planner::Plan& plan, const Needs& needs,
                     const Body& consume);
  void combine_bitmaps(const planner::SetChain& node, const planner::Plan& plan, const Body& consume);
  void define_row(const std::vector<sql::VariableId>& variables, const std::vector<sql::Expr>& values,
                  const Needs& needs);

  // In windows.cc.
  void add(const planner::WindowStep& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);

  // In subqueries.cc.
  void add(const planner::HashedLookup& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  Value subquery(const sql::Expr& expr);
  /// A variable that lasts for the whole statement.
  Expr hoisted_variable(const std::string& name, const Expr& initial);
  Value contains(const sql::Expr& expr, const sql::Pipeline& pipeline);
  Value record(const sql::Subquery& node);
  /// Those of a pipeline's outputs that are read, under these variables.
  std::vector<sql::Definition> wanted_outputs(const sql::Pipeline& pipeline,
                                              const std::vector<sql::VariableId>& variables) const;
  bool is_uncorrelated(const sql::Pipeline& pipeline) const;
  Expr state(const sql::Pipeline& pipeline, const std::string& name, const Expr& initial);
  void evaluate(const sql::Pipeline& pipeline, const Body& body);

  Needs with(Needs needs, const std::vector<sql::Expr>& exprs) const;
  Needs with(Needs needs, const std::vector<sql::Definition>& definitions) const;

  Builder& out_;
  Expressions& expressions_;
  const planner::RoutinePlan& plans_;
  /// Whether the next loop is a system's driver.
  bool driving_ = false;
  /// The meter of the operator whose code is being added.
  std::uint32_t charged_ = loop::Mark::kNobody;
  /// What was in scope when the current statement began, and the declarations to put ahead of it.
  planner::References fixed_;
  loop::Block hoisted_;
  std::optional<Clauses> clauses_;
};

}  // namespace tidepool::lower
