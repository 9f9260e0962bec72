// The cost model. A unit is a nanosecond of generated code; only the ratios matter. `tools/dev bench planner`
// measures each constant, and prints it beside the value here.
#pragma once

#include <algorithm>
#include <cmath>

namespace tidepool::planner::cost {

/// Visiting one row of a chunk, of any other source, and of each further table of an aligned join.
inline constexpr double kChunkRow = 1;
inline constexpr double kRow = 0.7;
inline constexpr double kAlignedRow = 0.02;
/// Testing one conjunct on one row, or adding one row to an aggregate.
inline constexpr double kCompute = 0.2;
/// The same for a simple test in a scan, which runs on vectors, and for a test of text.
inline constexpr double kVectorTest = 0.1;
inline constexpr double kTextTest = 5;
inline constexpr double kWrongBranch = 10;
inline constexpr double kLoopStart = 2;

/// Reaching a row by its id, in a table that fits the nearest caches.
inline constexpr double kLookup = 0.6;
/// For a persistent table's index: starting a probe, one level of a search, and stepping to the next row.
inline constexpr double kIndexProbe = 50;
inline constexpr double kTreeLevel = 15;
inline constexpr double kIndexRow = 10;

inline constexpr double kHashInsert = 12;
inline constexpr double kHashFind = 2;
/// Setting or testing one id's bit.
inline constexpr double kBitmap = 0.5;
/// Finding a group in a dense array.
inline constexpr double kDenseFind = 0.6;
/// One row of a sort, and one comparison in a heap.
inline constexpr double kSortRow = 12;
inline constexpr double kCompare = 7.5;

/// For a table on disk, with its pages cached: starting a statement, passing a row inside SQLite, and
/// bringing a row out of it.
inline constexpr double kSqliteStart = 1150;
inline constexpr double kSqliteRow = 40;
inline constexpr double kSqliteFetch = 85;

/// Reaching one row of a table at random, which gets dearer as the table outgrows each cache.
inline double random_row(double table_rows) { return kLookup + 0.25 * std::log2(1 + table_rows / 4096); }

inline double hash_probe(double table_rows) { return kHashFind + random_row(table_rows); }

inline double tree_search(double table_rows) { return kTreeLevel * std::log2(2 + table_rows); }

/// A branch that this share of rows takes. A processor guesses the more frequent way.
inline double branch(double share) { return kWrongBranch * std::min(share, 1 - share); }

inline double sort(double rows) { return rows * kSortRow; }

/// Most rows fail one test against the worst row kept. The rest go through the heap.
inline double top_n(double rows, double kept) {
  kept = std::clamp(kept, 1.0, std::max(1.0, rows));
  return rows * kVectorTest + kept * kCompare * std::log2(2 + kept) * (1 + std::log(1 + rows / kept));
}

}  // namespace tidepool::planner::cost
