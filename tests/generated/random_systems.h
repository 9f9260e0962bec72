// Seeded random systems over every type that a frame table can hold.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tidepool::differential {

struct RandomSystems {
  /// Holds the systems. The one at position i runs in each frame in which `Pick.which` is i.
  std::string schema;
  std::vector<std::string> systems;
  /// Statements that fill the tables, and leave holes and disabled rows in some of their words.
  std::vector<std::string> setup;
};

/// No system faults, since the values that a fault leaves are not promised. `bodies` come before the random
/// ones.
RandomSystems make_random_systems(std::uint32_t seed, int count, const std::vector<std::string>& bodies);

}  // namespace tidepool::differential
