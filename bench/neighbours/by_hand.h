// The baseline: a dense grid that a counting sort rebuilds each frame.
#pragma once

#include <cstdint>
#include <vector>

namespace bench {

struct Swarm {
  std::vector<float> x;
  std::vector<float> y;
  std::vector<float> vx;
  std::vector<float> vy;
  std::vector<std::int32_t> crowd;
  /// The square of the distance to the nearest other.
  std::vector<float> gap;
};

/// It copies what a search reads into cell order, and takes the searchers in that order too.
class HandGrid {
 public:
  explicit HandGrid(float reach) : reach_(reach) {}

  void flock(Swarm& swarm);
  void count_neighbours(Swarm& swarm);
  void find_nearest(Swarm& swarm);
  static void move(Swarm& swarm, float dt);

 private:
  void rebuild(const Swarm& swarm, bool with_velocities);
  /// Calls `visit(place, runs)` for each member, with the three runs of places in the cells around it.
  template <class Visit>
  void each_member(Visit visit) const;

  float reach_;
  std::uint32_t columns_ = 0;
  std::vector<std::uint32_t> cells_;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> members_;
  Swarm sorted_;
};

}  // namespace bench
