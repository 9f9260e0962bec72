// Decides how much of a scan can run on vectors with the same result to the bit.
#pragma once

#include <string>
#include <vector>

#include "src/compiler/ir/loop.h"
#include "src/compiler/passes/reductions.h"

namespace tidepool::loop {

/// A test on vectors that passes every row for which a block may do something, though it reads other rows by
/// handle. Their cells are first gathered into arrays by a loop with no unpredictable branch, so that many
/// cache misses overlap. The rows that pass then run the whole block.
struct Screen {
  struct Probe {
    /// Its key is a cell of one of the loop's own rows.
    const Find* find = nullptr;
    std::vector<Cell> cells;
  };
  std::vector<Probe> probes;
  std::vector<const Declare*> declarations;
  Expr acts;
};

struct VectorPlan {
  enum class Form : std::uint8_t {
    scalar,
    /// The leading filters and the screen are tested on vectors, and the rows that pass run one by one.
    filters,
    /// The body only computes, gathers integers and stores to its own row, so all of it runs on vectors.
    whole,
  };
  Form form = Form::scalar;
  /// Why the form is not `whole`.
  std::string reason;
  /// For `whole`: one for each variable that it gathers into.
  std::vector<Reduction> reductions;
  /// For `filters`: the declarations ahead of the tests, the tests, and what the innermost one guards.
  std::vector<const Declare*> declarations;
  std::vector<Expr> conditions;
  const Block* rest = nullptr;
  /// For `rest`, each stricter and dearer than the one before.
  std::vector<Screen> screens;
  /// The bytes in the widest lane.
  std::uint32_t lane_bytes = 4;
};

/// The rows of a scan of chunks, or of a persistent table in memory. None for any other loop.
std::vector<RowId> scanned_rows(const Catalog& catalog, const Program& program, const Loop& loop);

/// The plan points into `loop`.
VectorPlan plan_vectors(const Catalog& catalog, const Program& program, const Loop& loop);
/// The same with only the leading filters, and no screen.
VectorPlan plan_filters(const Catalog& catalog, const Program& program, const Loop& loop);

/// Whether any of the program's loops runs on vectors.
bool uses_vectors(const Catalog& catalog, const Program& program);

/// For `explain`: whether a system's driver is vectorised, and if not, why.
std::string describe_vectors(const Catalog& catalog, const Program& program);
/// The same for each scan of a query or command that uses vectors. Empty if none does.
std::string describe_scans(const Catalog& catalog, const Program& program);

}  // namespace tidepool::loop
