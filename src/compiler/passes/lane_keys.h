// Finds the values of a scan that depend on nothing of a row but its id, and says how a lookup's key does.
#pragma once

#include <map>

#include "src/compiler/passes/summary.h"

namespace tidepool::loop {

class IdFunctions {
 public:
  IdFunctions(const Catalog& catalog, const Program& program, const Loop& scan, const Summary& turn);

  /// `expr` without the loop's variables, and with the first scanned row's id for that of any own row. Null
  /// if it reads anything else that differs between rows, or is too large.
  Expr expand(const Expr& expr) const;

 private:
  bool is_the_same_for_all(const Node& node) const;

  const Catalog& catalog_;
  const Program& program_;
  const Summary& turn_;
  Expr id_;
  /// The expansion of each variable that the loop declares.
  std::map<VariableId, Expr> values_;
};

// These take expansions.

bool reads_id(const Expr& expr);
/// Whether it comes to the id plus what is the same for every row, as `id / 8 * 8 + id % 8 - 1` does.
bool is_shifted_id(const Expr& expr);
/// Whether neighbouring ids are likely to give neighbouring values, as they do not for `id / 2`.
bool may_follow_id(const Expr& expr);

/// `expr` for the row whose id is `offset` from Vectors::sample, which it declares if need be.
Expr at_sample(Program& program, Vectors& vectors, const Expr& expr, int offset = 0);
/// What stands for the key in the lookup's Find. It has only what is computed on vectors.
Expr marker_key(const LaneLookup& lookup, Kind kind);

/// A key of the form `is_wanted ? id : 0`, in its parts.
struct GuardedKey {
  Expr is_wanted;
  Expr id;
};
/// For an ephemeral table, which has no id below 1.
GuardedKey split_key(const Expr& key);

}  // namespace tidepool::loop
