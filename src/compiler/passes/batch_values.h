// Rewrites a loop's expressions for a batch, where each store and assignment has become a new variable.
#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "src/compiler/ir/batches.h"
#include "src/compiler/passes/batch_places.h"

namespace tidepool::loop {

/// The rows of a batch that reach one block.
struct Guard {
  bool is_within(const Guard* other) const {
    return this == other || (outer != nullptr && outer->is_within(other));
  }
  /// Whether they lie on the two sides of one branch.
  bool excludes(const Guard* other) const {
    return (opposite != nullptr && other->is_within(opposite)) ||
           (outer != nullptr && outer->excludes(other));
  }

  Expr holds;
  const Guard* outer = nullptr;
  /// For the `otherwise` of a branch: its `then`.
  const Guard* opposite = nullptr;
};

/// One scalar of a place: a buffer's field, or an offset in a column's value.
using Scalar = std::pair<Place, std::uint32_t>;

/// Serves one attempt at a loop.
class BatchValues {
 public:
  /// It adds variables to `program`, and their declarations to `ahead`.
  BatchValues(Program& program, BatchPlaces& places, std::vector<BatchStep>& ahead)
      : program_(program), places_(places), ahead_(ahead) {}

  /// Whether it can be computed for a whole batch.
  bool can_batch(const Expr& expr) const;
  /// For such an expression: one that gives the same anywhere in the batch's steps.
  Expr batched(const Expr& expr, const Guard& guard);
  /// For any expression of a statement that goes row by row. What it can, it leaves to the batch.
  Expr for_row(const Expr& expr, const Guard& guard);

  Expr new_variable(std::string name, Kind kind, bool is_mutable = false);
  /// The value itself if it is a variable or a constant.
  Expr bind(Expr value, const Guard& guard, std::string name);
  Expr declare(Expr value, const Guard& guard, std::string name);

  /// For a variable that is assigned in the body that declares it.
  void start_local(VariableId variable, Expr value, const Guard& guard);
  /// False unless the variable is such a one, declared under a guard that `guard` is within.
  bool assign_local(VariableId variable, Expr value, const Guard& guard);
  /// Later loads of the cell, which is private, get this value.
  void forward(Scalar cell, Expr value, const Guard& guard) {
    stores_[cell].push_back({&guard, std::move(value)});
  }
  bool is_stale(const Node& load) const { return stores_.contains(scalar_of(load)); }
  /// From now on the variable cannot be read: it holds a total that is only ever computed at the end.
  void withhold(VariableId variable) { withheld_.insert(variable); }
  /// The row's cells are far apart, so gathering them for the batch overlaps their cache misses.
  void note_scattered(RowId row) { scattered_.insert(row); }

  Scalar scalar_of(RowId row, const Cell& cell) const;
  /// For a variable or a load.
  Scalar scalar_of(const Node& node) const;

 private:
  struct Version {
    const Guard* guard = nullptr;
    Expr value;
  };

  Expr latest(const Expr& load, const Guard& guard);

  Program& program_;
  BatchPlaces& places_;
  std::vector<BatchStep>& ahead_;
  /// Each with the guard of its declaration.
  std::map<VariableId, Version> locals_;
  std::map<Scalar, std::vector<Version>> stores_;
  std::set<VariableId> withheld_;
  std::set<RowId> scattered_;
};

}  // namespace tidepool::loop
