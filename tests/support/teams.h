// Runs a test with each way of sharing out a frame's work.
#pragma once

#include <string>

#include "tidepool/options.h"

namespace tidepool::testing {

/// Runs the last job first, on the calling thread. That one then claims every slice, starting from the last
/// worker's, so they are certain to be out of row order.
inline void run_backwards(std::uint32_t count, Job job) {
  while (count-- > 0) job(count);
}

/// Calls `run(name, options)`. The workers take even a single row.
template <class Run>
void with_each_team(Run run) {
  run(std::string("fusion off"), Options{.fuse_systems = false});
  for (const std::uint32_t workers : {2U, 4U, 8U})
    run(std::to_string(workers) + " workers",
        Options{.workers = workers, .min_rows_per_worker = 1, .adapt_workers = false});
  run(std::string("3 workers, fusion off"),
      Options{.workers = 3, .min_rows_per_worker = 1, .adapt_workers = false, .fuse_systems = false});
  run(std::string("an executor"),
      Options{.workers = 4, .min_rows_per_worker = 1, .adapt_workers = false, .executor = run_backwards});
}

}  // namespace tidepool::testing
