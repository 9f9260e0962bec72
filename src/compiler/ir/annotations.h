// What the passes attach to the loops of a loop program. Each says how a loop may be run faster, never what
// it does, so a back end that ignores one gives the same result.
#pragma once

#include <optional>
#include <vector>

#include "src/compiler/ir/loop_expr.h"

namespace tidepool::loop {

struct Statement;
using Block = std::vector<Statement>;

struct Declare {
  VariableId variable = 0;
  Expr value;
};

/// A search of a grid that only counts and sums, in a form that runs on vectors over the grid's own arrays.
/// Float sums must come out as if added in the search's order, or else the search is run instead.
struct Sweep {
  /// A cell that `body` reads from the search's row, or from a shadow of it.
  struct Input {
    RowId row = 0;
    Cell cell;
    /// Where the grid holds it. Otherwise it is copied into cell order before the driver's first row.
    std::optional<std::uint32_t> axis;
  };
  struct Sum {
    VariableId variable = 0;
    /// A float32 or an int32, or null to count.
    Expr term;
  };
  std::vector<Input> inputs;
  /// The shadows of the search's row, which are always found.
  std::vector<RowId> shadows;
  /// By ascending variable.
  std::vector<Sum> sums;
  /// The loop's body with only Declare, If, and one Assign for each sum, which adds its term.
  Block body;

  /// How many inputs are not axes.
  std::size_t copied_inputs() const;
};

/// `variable = op(variable, term)` on integers, where `op` is `add`, `lesser` or `greater_of`. It gives the
/// same result in any order.
struct Reduction {
  VariableId variable = 0;
  Op op = Op::add;
  Expr term;

  bool counts() const { return op == Op::add && is_constant(term) && term->number == 1; }
};

/// A test on vectors that passes every row for which a scan's body may do something, though it reads other
/// rows by handle. Their cells are first gathered into arrays by a loop with no unpredictable branch, so that
/// many cache misses overlap. The rows that pass then run the whole body.
struct PreFilter {
  struct Gather {
    RowId row = 0;
    /// A load from one of the scan's own rows.
    Expr handle;
    std::vector<Cell> cells;
  };
  std::vector<Gather> gathers;
  /// Copies of those in the body that `test` needs, beyond the leading filters' own.
  std::vector<Declare> declarations;
  Expr test;
};

/// How a scan runs on vectors.
struct Vectors {
  enum class Form : std::uint8_t {
    /// The leading filters and the pre-filters are tested on vectors, and the rows that pass run one by one.
    filters,
    /// The body has only Declare, Assign, If, and Store to its own rows, so all of it runs on vectors.
    whole,
  };
  Form form = Form::filters;
  /// The size of the widest value.
  std::uint32_t lane_bytes = 4;
  /// For `whole`: one for each variable that outlives a row.
  std::vector<Reduction> reductions;
  /// For `filters`, from `pre_filter`: each is stricter and dearer than the one before.
  std::vector<PreFilter> pre_filters;
};

}  // namespace tidepool::loop
