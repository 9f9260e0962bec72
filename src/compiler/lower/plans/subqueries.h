// Lowers the pipelines inside a statement, and knows which of them need to run only once.
#pragma once

#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

class Subqueries : OperatorLowering {
 public:
  /// From now on it lowers each subquery that the pipelines' expressions meet.
  explicit Subqueries(Pipelines& pipelines);
  Subqueries(const Subqueries&) = delete;
  Subqueries& operator=(const Subqueries&) = delete;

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

  /// Lowers one statement, with the state of its uncorrelated subqueries declared ahead of it.
  void statement(const Body& body);
  /// The same for a statement that is all the rest of its program, and is lowered between these.
  void begin_whole_program();
  void end_whole_program();
  /// Picks all the rows of a pipeline, and then runs `consume` for each.
  void join(const sql::NestedSource& source, const Body& consume);

 private:
  Value subquery(const sql::Expr& expr);
  /// Runs it, unless it has run ahead.
  Answer answer(const sql::Expr& expr);
  Answer gather_members(const sql::Pipeline& pipeline);
  Value contains(const sql::Expr& expr, const Answer& set);
  std::optional<Value> search_parameter(const sql::Expr& expr);
  Value record(const sql::Subquery& node);
  /// Those of a pipeline's outputs that are read, under these variables.
  std::vector<sql::Definition> wanted_outputs(const sql::Pipeline& pipeline,
                                              const std::vector<sql::VariableId>& variables) const;
  bool is_uncorrelated(const sql::Pipeline& pipeline) const;
  Expr state(const sql::Pipeline& pipeline, const std::string& name, const Expr& initial);
  void evaluate(const sql::Pipeline& pipeline, const Body& body);

  /// What was in scope when the current statement began.
  planner::References fixed_;
  std::optional<Clauses> clauses_;
};

}  // namespace tidepool::lower
