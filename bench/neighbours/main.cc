// Boids, a neighbour count and a search for the nearest, with the grid's upkeep included, beside a
// hand-written grid.
#include <cmath>
#include <random>

#include "bench/measure.h"
#include "bench/neighbours/by_hand.h"
#include "neighbours.tide.h"

namespace bench {
namespace {

using neighbours::Actor;
using neighbours::Boid;
using neighbours::Hunter;

constexpr float kDt = static_cast<float>(1.0 / 60);
constexpr int kCheckedFrames = 3;
constexpr int kTimedFrames = 60;
// The members in one box, on average.
constexpr float kDensity = 12;

Swarm scatter(std::size_t count) {
  const float half = neighbours::reach * std::sqrt(static_cast<float>(count) / kDensity);
  std::mt19937 random(1);
  const auto values = [&](float most) {
    std::vector<float> result(count);
    for (float& value : result) value = std::uniform_real_distribution(-most, most)(random);
    return result;
  };
  return {values(half),
          values(half),
          values(30),
          values(30),
          std::vector<std::int32_t>(count),
          std::vector<float>(count)};
}

// The baseline adds in cell order, so a mean may round the other way.
bool agrees(const Boid& row, const Swarm& swarm, std::size_t i) {
  return std::abs(row.vx - swarm.vx[i]) < 1e-3F && std::abs(row.vy - swarm.vy[i]) < 1e-3F;
}
bool agrees(const Actor& row, const Swarm& swarm, std::size_t i) { return row.crowd == swarm.crowd[i]; }
bool agrees(const Hunter& row, const Swarm& swarm, std::size_t i) { return row.gap == swarm.gap[i]; }

template <class Row, class ByHand>
void compare(const char* name, std::size_t count, ByHand by_hand) {
  Swarm swarm = scatter(count);
  HandGrid grid(neighbours::reach);
  neighbours::Database db = *neighbours::Database::open();
  require(db.spawn_many(count, [&](std::size_t i) {
              return Row{swarm.x[i], swarm.y[i], swarm.vx[i], swarm.vy[i]};
            }).status());
  std::vector<double> declared;
  std::vector<double> written;
  for (int frame = -kCheckedFrames; frame < kTimedFrames; ++frame) {
    declared.push_back(microseconds_of([&] { require(db.frame().step()); }));
    written.push_back(microseconds_of([&] { by_hand(grid, swarm); }));
    if (frame >= 0) continue;
    std::size_t i = 0;
    db.table<const Row>().each([&](auto row) {
      if (!agrees(row, swarm, i++)) require({tidepool::Code::invalid_argument, "the two arms disagree"});
    });
  }
  std::printf("%-18s %8zu %12.0f %10.0f %8.2f %10.1f\n", name, count, median(declared), median(written),
              median(declared) / median(written), 1000 * median(declared) / static_cast<double>(count));
}

}  // namespace
}  // namespace bench

int main() {
  using bench::HandGrid;
  using bench::Swarm;
  std::printf("%-18s %8s %12s %10s %8s %10s\n", "a frame of", "rows", "Tidepool us", "by hand", "ratio",
              "ns a row");
  for (const std::size_t count : {10'000, 30'000, 100'000}) {
    bench::compare<bench::Boid>("boids", count, [](HandGrid& grid, Swarm& swarm) {
      grid.flock(swarm);
      HandGrid::move(swarm, bench::kDt);
    });
  }
  bench::compare<bench::Actor>("neighbour count", 20'000, [](HandGrid& grid, Swarm& swarm) {
    HandGrid::move(swarm, bench::kDt);
    grid.count_neighbours(swarm);
  });
  bench::compare<bench::Hunter>("nearest neighbour", 20'000, [](HandGrid& grid, Swarm& swarm) {
    HandGrid::move(swarm, bench::kDt);
    grid.find_nearest(swarm);
  });
}
