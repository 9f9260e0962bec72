// Gathers the statistics of one table.
#pragma once

#include "tidepool/detail/world.h"
#include "tidepool/statistics.h"

namespace tidepool::detail {

/// Enabled rows, or pending events.
std::uint64_t row_count(const World& world, TableIndex table);

enum class Reading : std::uint8_t {
  every_row,
  /// A few thousand rows, spread over the table.
  sample,
};

/// The same rows always give the same statistics. Call it within a QueryScope.
Result<TableStatistics> gather_statistics(World& world, TableIndex table, Reading reading);

}  // namespace tidepool::detail
