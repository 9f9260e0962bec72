// Compiles expressions to the steps of a batch, and knows the vectors of its variables and rows.
#pragma once

#include <map>

#include "src/compiler/interpret/batch_graph.h"
#include "src/compiler/interpret/statements.h"

namespace tidepool::interpret {

/// A row that differs from lane to lane.
struct BatchRow {
  RowSource source;
  /// Null for a row that has the batch's own keys.
  const Value* keys = nullptr;
  /// For one of those that may be missing.
  const Value* found = nullptr;
  std::uint32_t depth = 0;
  /// Whether its cells may lie side by side in the order of the lanes.
  bool is_in_run = false;
};

/// What is the same in every lane becomes instructions, which it adds to the context as it goes.
class BatchValues {
 public:
  BatchValues(Context& context, BatchGraph& graph) : context_(context), graph_(graph) {}

  /// The lanes of `guard` in which the condition holds.
  const Value* mask(const loop::Expr& condition, const Value* guard);
  /// The same for the guard of a step.
  const Value* mask(const loop::Expr& guard) { return mask(guard, graph_.live(graph_.depth())); }
  /// The value in the lanes of `guard`. A bool comes as an int32.
  const Value* lanes(const loop::Expr& expr, const Value* guard);
  const Value* keys(loop::RowId id, const Value* guard);
  const Value* own_keys(const Value* guard);
  const Value* uniform(Slot slot, loop::Kind kind);
  /// A vector of its own with the same lanes.
  const Value* copy(const Value* value, const Value* guard);

  void declare(loop::VariableId variable, const loop::Expr& expr, const Value* guard);
  void declare(loop::VariableId variable, const Value* value) { variables_[variable] = value; }
  void declare(loop::RowId id, const BatchRow& row) { rows_[id] = row; }
  /// Each is null for one that is the same in every lane.
  const Value* variable(loop::VariableId id);
  const BatchRow* row(loop::RowId id) const;

  /// Whether a row's cells can be reached with no keys, from the innermost batch.
  bool is_in_run(const BatchRow& row) const { return row.is_in_run && row.depth == graph_.depth(); }
  /// Whether the instructions read a variable that changes while the loop runs.
  bool lags() const { return lags_; }

 private:
  bool varies(const loop::Expr& expr);
  Slot compute_once(const loop::Expr& expr);
  const Value* combine(Primitive logic, const Value* first, const Value* second, const Value* guard);
  const Value* narrow(const Value* mask, const Value* guard);
  const Value* differs(const Value* values, std::uint32_t from, const Value* guard);
  const Value* choose(const Value* mask, const Value* then, const Value* otherwise, const Value* guard);
  const Value* lift(const Value* value);
  const Value* found(const BatchRow& row, loop::RowId id, const Value* guard);
  const Value* load(const loop::Node& node, const Value* guard);
  const Value* apply(const loop::Node& node, const Value* guard);

  Context& context_;
  BatchGraph& graph_;
  std::map<loop::VariableId, const Value*> variables_;
  std::map<loop::RowId, BatchRow> rows_;
  std::map<std::pair<Slot, loop::Kind>, const Value*> uniforms_;
  std::map<loop::Expr, bool> varying_;
  bool lags_ = false;
};

}  // namespace tidepool::interpret
