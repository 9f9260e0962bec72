// Decides how much of a loop over chunks can run on vectors with the same result to the bit.
#pragma once

#include <string>
#include <vector>

#include "src/lower/loop.h"

namespace tidepool::loop {

struct VectorPlan {
  enum class Form : std::uint8_t {
    scalar,
    /// The leading filters are tested on vectors, and the rows that pass run one by one.
    filters,
    /// The body only computes and stores to its own row, so all of it runs on vectors.
    whole,
  };
  Form form = Form::scalar;
  /// Why the form is not `whole`.
  std::string reason;
  /// For `filters`: the declarations ahead of the tests, the tests, and what the innermost one guards.
  std::vector<const Declare*> declarations;
  std::vector<Expr> conditions;
  const Block* rest = nullptr;
  /// The bytes in the widest lane.
  std::uint32_t lane_bytes = 4;
};

/// `loop` must be over Chunks. The plan points into it.
VectorPlan plan_vectors(const Catalog& catalog, const Program& program, const Loop& loop);

/// Whether any of the program's loops runs on vectors.
bool uses_vectors(const Catalog& catalog, const Program& program);

/// For `explain`: whether a system's driver is vectorised, and if not, why.
std::string describe_vectors(const Catalog& catalog, const Program& program);

}  // namespace tidepool::loop
