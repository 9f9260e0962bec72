// What the planner knows of the rows of each table, and where it comes from.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/statistics.h"

namespace tidepool::planner {

/// Estimates only: a plan is right whatever they say.
struct Statistics {
  /// The rows in each table of the catalog.
  std::vector<double> rows;
  /// Gives null for a column of which nothing is known. It may be empty.
  std::function<const ColumnStatistics*(TableIndex, ColumnIndex)> column;
  /// Whether they are those of the very tables that the plan is about to read.
  bool is_live = false;

  /// From each table's `capacity:`.
  static Statistics from_hints(const Catalog& catalog);
  /// From the parts of `recorded` that still fit the catalog, and otherwise from the hints. Adds a phrase to
  /// `misfits` for each part that does not fit.
  static Statistics from_recording(const Catalog& catalog, tidepool::Statistics recorded,
                                   std::vector<std::string>& misfits);
};

}  // namespace tidepool::planner
