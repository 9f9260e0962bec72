// Lowers the clauses of a system and the effects of a command.
#pragma once

#include <span>

#include "src/compiler/lower/plans/subqueries.h"

namespace tidepool::lower {

/// The parts that lower one routine together.
class Lowering {
 public:
  Lowering(const Catalog& catalog, const sql::Routine& routine, const planner::RoutinePlan& plans,
           loop::Program::Role role);

  Builder& out() { return out_; }
  Expressions& expressions() { return expressions_; }
  Pipelines& pipelines() { return pipelines_; }
  Subqueries& subqueries() { return subqueries_; }

  /// Takes the parameters, and fails if a view that the routine reads has.
  void begin();
  /// Makes inserts join the scene of this alias's row, which is of an ephemeral table.
  void inherit_scene(sql::AliasId driver) { driver_ = driver; }
  void yield(const std::vector<sql::Output>& outputs);
  void clauses(std::span<const sql::Clause> list);
  // In commands.cc.
  /// `give_result` lowers its `return`, if it has one.
  void run(const sql::CommandBody& command, const Body& give_result);
  /// Picks the rows into a buffer, then runs the effects on each.
  void apply_to_rows(const sql::Apply& statement);

  Result<loop::Program> finish();

 private:
  void join(const sql::SystemJoin& node, const Body& rest);
  void choose(std::span<const sql::Match::Arm> arms);

  // Each of these lets the next clause follow it.
  void apply(const sql::Derive& node);
  void apply(const sql::Draw& node);
  void apply(const sql::Match& node) { choose(node.arms); }
  void apply(const sql::Set& node);
  void apply(const sql::SendEvent& node);
  void apply(const sql::Insert& node);
  void apply(const sql::Upsert& node);
  void apply(const sql::ChangeEntity& node);
  void apply(const sql::EraseRow& node);
  void apply(const sql::CallCommand& node);
  void apply(const sql::InnerCommand& node);
  void apply(const sql::Print& node);
  void apply(const sql::Return& node);

  // In commands.cc.
  Value start_result(sql::VariableId variable);
  void return_row(const sql::Returning& returning, const Value& id, const Value& result);

  // In stores.cc.
  struct Write {
    Expressions::Place place;
    /// Either the scalars to store, or a change to part of the column's text.
    std::vector<loop::Field> fields;
    std::optional<Splice> splice;
  };
  const TableInfo& table_of(loop::RowId row);
  Subject subject_of(const Expressions::Place& place);
  Write write_of(const Expressions::Place& place, const Value& value);
  Write write_of(const sql::Set& set, const sql::Assignment& assignment, const Expressions::Place& place);
  void store(const std::vector<Write>& writes);
  void store_guarded(const Expressions::Place& place, const std::vector<Write>& writes);
  void store_text_in_place(const Write& write);
  void update_saved_row(const Expressions::Place& place, const std::vector<Write>& writes);

  loop::Effect with_payload(loop::Effect::Action action, TableIndex table, const sql::Payload& payload);
  Value default_of(const ColumnInfo& column) const;
  void save_upsert(const sql::Upsert& node);
  void add_with_result(loop::Effect effect, std::optional<sql::VariableId> variable);
  void add_origin(loop::Effect& effect);
  void add_merge(const sql::Merge& merge, loop::Effect& effect);

  const sql::Routine& routine_;
  const planner::RoutinePlan& plans_;
  Builder out_;
  Expressions expressions_;
  Pipelines pipelines_;
  Subqueries subqueries_;
  Status failure_;
  std::optional<sql::AliasId> driver_;
};

}  // namespace tidepool::lower
