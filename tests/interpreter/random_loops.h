// Seeded random systems and queries whose rows depend on each other in every way that a batch must respect.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tidepool::differential {

struct RandomLoops {
  /// Holds the systems. The one at position i runs in each frame in which `S.which` is i.
  std::string schema;
  std::vector<std::string> systems;
  std::vector<std::string> queries;
  /// Statements that fill the tables past the end of a chunk, and leave holes and disabled rows.
  std::vector<std::string> setup;
};

/// Some of them fault, at a row in the middle of a batch.
RandomLoops make_random_loops(std::uint32_t seed, int count);

}  // namespace tidepool::differential
