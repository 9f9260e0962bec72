// The cost model. A unit is roughly a nanosecond of generated code; only the ratios matter.
#pragma once

#include <algorithm>
#include <cmath>

namespace tidepool::planner::cost {

/// Visiting one row of a chunk, of any other source, and of each further table of an aligned join.
inline constexpr double kChunkRow = 0.3;
inline constexpr double kRow = 0.6;
inline constexpr double kAlignedRow = 0.05;
/// Testing one conjunct on one row, or adding one row to an aggregate.
inline constexpr double kCompute = 0.3;
inline constexpr double kLoopStart = 2;
inline constexpr double kHashInsert = 6;
inline constexpr double kCompare = 3;

/// For a table on disk, with its pages cached: starting a statement, passing a row inside SQLite, and
/// bringing a row out of it.
inline constexpr double kSqliteStart = 400;
inline constexpr double kSqliteRow = 40;
inline constexpr double kSqliteFetch = 80;

/// Reaching one row of a table at random, which gets dearer as the table outgrows each cache.
inline double random_row(double table_rows) { return 0.8 + 0.25 * std::log2(1 + table_rows / 4096); }

inline double hash_probe(double table_rows) { return 2 + 2 * random_row(table_rows); }

inline double tree_search(double table_rows) { return kCompare * std::log2(2 + table_rows); }

inline double sort(double rows) { return rows * (kRow + kCompare * std::log2(2 + rows)); }

/// Most rows fail one test against the worst row kept. The rest go through the heap.
inline double top_n(double rows, double kept) {
  kept = std::clamp(kept, 1.0, std::max(1.0, rows));
  return rows * kCompute + sort(kept) * (1 + std::log(1 + rows / kept));
}

}  // namespace tidepool::planner::cost
