// Says which values of a scan can be computed for many rows at once, with the same result to the bit.
#pragma once

#include <optional>
#include <set>

#include "src/compiler/passes/summary.h"

namespace tidepool::loop {

/// What stands in the way of vectors, if anything does.
using Obstacle = std::optional<Refusal::Reason>;

/// For a loop that has scanned_rows(): what keeps it off vectors whatever its body is.
Obstacle check_scan(const Loop& scan);
/// Whether any of its words can be read as vectors, whichever rows are there.
bool is_aligned(const Catalog& catalog, const Program& program, const Loop& scan);

class LaneCheck {
 public:
  LaneCheck(const Catalog& catalog, const Program& program, const Loop& scan);

  const Summary& summary() const { return summary_; }
  bool is_scanned(RowId row) const;
  /// From now on, the cells of this found row count as being in vectors too.
  void gather(RowId row) { gathered_.insert(row); }

  Obstacle check(const Expr& expr) const;

 private:
  Obstacle check(const Node& node) const;
  Obstacle check_load(RowId id, const Cell& cell) const;

  const Catalog& catalog_;
  const Program& program_;
  std::vector<RowId> scanned_;
  Summary summary_;
  std::set<RowId> gathered_;
};

}  // namespace tidepool::loop
