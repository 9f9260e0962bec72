// How a loop runs on batches of rows, with the same result as row by row. The `batch` pass writes this.
//
// A batch goes through three parts in turn. Each step of `ahead` runs for the whole batch before the next,
// and does nothing that can be seen outside the program. `by_row` then runs for one row after another, and
// has all that must keep its order or may end the loop. `after` makes the stores, again a step at a time.
//
// There are no nested blocks. Each step has a guard instead, which is `true` or a bool variable, and runs for
// the rows where that holds. A variable or row is in scope from its step to the end of all three parts, and
// a bool variable is false wherever the guard of its declaration is.
#pragma once

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

/// `total = op(total, term)` for each row in order. Nothing else in the loop reads the total.
struct Accumulate {
  /// A variable or a load.
  Expr total;
  /// `add`, `subtract`, `lesser` or `greater_of`.
  Op op = Op::add;
  Expr term;
  /// For a sum: declared as whether it overflowed at this row.
  std::optional<VariableId> overflowed;
};

/// A FindOrAppend, whose `initialise` follows under the guard `is_new`.
struct Group {
  RowId row = 0;
  Expr hash;
  Expr place;
  /// A row matches if it has these values.
  std::vector<Field> key;
  VariableId is_new = 0;
};

/// An inner loop that ends the body. All later steps run on batches of pairs: an outer row with each of its
/// inner rows, in the order of the two loops. An index has just one `equal` key.
struct Expand {
  std::variant<HashedRows, IndexRows> source;
};

struct BatchStep {
  Expr guard;
  std::variant<Declare, Find, Append, Group, Store, Accumulate, Expand> node;
};

struct RowStep {
  Expr guard;
  Block body;
};

struct Batches {
  /// It loads a table's cells as they were before the batch, and stores only to rows that it has appended.
  std::vector<BatchStep> ahead;
  std::vector<RowStep> by_row;
  /// Whether any guard in `by_row` holds.
  Expr visits;
  /// Only Store and Accumulate. Their values are those that `ahead` would compute.
  std::vector<BatchStep> after;
  /// If `by_row` fails or leaves the loop, `after` still runs for the earlier rows. For the row that stopped
  /// it runs as many steps as this uint32 says. Absent where nothing could tell whether it had run.
  std::optional<VariableId> progress;
  /// The first batches are short, because the loop may end early or a filter tightens as it goes.
  bool starts_small = false;
  /// `small_loops`: a loop with fewer rows than this runs its own body instead.
  std::uint32_t fewest_rows = 0;
};

}  // namespace tidepool::loop
