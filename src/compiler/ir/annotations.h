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

/// A Find by id in a body that runs on vectors, which stays there to mark its place.
struct LaneLookup {
  enum class Way : std::uint8_t {
    own,       ///< The key is the scanned row's id. Only such a row may be stored to.
    shifted,   ///< It is that id plus what is the same for every row, so neighbours find neighbours.
    guessed,   ///< It may be. Each vector checks, and gathers where it is not.
    gathered,  ///< Each lane finds its row by itself.
  };
  /// A cell that the body reads or stores, of the row or of a shadow of it.
  struct Input {
    RowId row = 0;
    Cell cell;
  };
  RowId row = 0;
  Way way = Way::gathered;
  /// The row is missing where `is_wanted` does not hold. Elsewhere its id is `key`, which is null unless the
  /// lookup may gather.
  Expr is_wanted;
  Expr key;
  /// The key of the row whose id is Vectors::sample. It reads nothing else that differs between rows.
  Expr sampled_key;
  std::vector<Input> inputs;
  /// Whether most words should find a row for each of theirs. Those that do then test for none.
  bool is_expected = false;
  /// To gather: finds the row and its shadows for one lane, whose key is in the variable.
  VariableId lane_key = 0;
  Block finds;
};

/// A test of nothing but a row's id, in a body whose lanes are too small for ids. It is made ahead of the
/// body, for a whole word.
struct WordTest {
  /// Declared ahead of the body.
  VariableId variable = 0;
  Expr test;
  /// Where it is `(id + offset) % width < bound`, as most are on a map: that sum for the word's first row,
  /// which reads Vectors::sample, then the width, and the bound as an int64. Otherwise empty.
  std::vector<Expr> columns = {};
};

/// The last branch of a row's turn, which has no form on vectors. After each word, the rows that have taken
/// one run it in order.
struct ScalarTail {
  /// Its declaration stands for the branch in the body on vectors.
  VariableId marker = 0;
  /// The variables that the body hands to it.
  std::vector<VariableId> inputs;
  Block body;
};

/// A scan's leading filters, which read nothing but cells of one of its rows. It need not visit the words
/// that are quiet for them: see detail/quiet_words.h.
struct QuietFilter {
  RowId row = 0;
  /// Among those of the row's table.
  std::uint32_t number = 0;
};

/// How a scan runs on vectors.
struct Vectors {
  enum class Form : std::uint8_t {
    /// The leading filters and the pre-filters are tested on vectors, and the rows that pass run one by one.
    filters,
    /// `body` runs on vectors.
    whole,
  };
  Form form = Form::filters;
  /// The size of the widest value. Below 4, every integer that differs between rows is a uint8 or an int16,
  /// or is converted from or to one.
  std::uint32_t lane_bytes = 4;

  // For `whole`.

  /// So few values are 8 bytes wide that each takes two vectors, and the rest fill theirs.
  bool is_mixed = false;
  /// The loop's own, with only Declare, Assign, If, Find, and Store to the entity's own rows.
  Block body;
  /// One for each variable that outlives a row.
  std::vector<Reduction> reductions;
  /// Around the loop: these declare a variable for each sum into a singleton, and add it to its cell.
  Block before;
  Block after;
  std::vector<LaneLookup> lookups;
  /// An int32 for the id of the row in the middle of each word.
  std::optional<VariableId> sample;
  std::vector<WordTest> word_tests;
  std::vector<ScalarTail> tails;
  /// The filter that `body` starts with, if much follows it. Where few rows of a word pass, they run one by
  /// one.
  std::optional<PreFilter> first_test;
  /// Which rows are copied side by side first, from as many words as it takes to fill one. It goes with no
  /// lookups, tails or doubt of a fault.
  enum class Compacts : std::uint8_t { none, sparse_words, all };
  Compacts compacts = Compacts::none;
  /// Null, or the same for every row. Where it holds a row may fault, and they all run one by one.
  Expr may_fault;

  /// For `filters`, from `pre_filter`: each is stricter and dearer than the one before.
  std::vector<PreFilter> pre_filters;
};

}  // namespace tidepool::loop
