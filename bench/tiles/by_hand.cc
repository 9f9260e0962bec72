// Each inner loop is one that the compiler vectorises.
#include "bench/tiles/by_hand.h"

#include <algorithm>

namespace bench {
namespace {

constexpr std::ptrdiff_t kPitch = kSide + 2;

void diffuse_row(const float* __restrict now, float* __restrict next) {
  for (std::ptrdiff_t x = 0; x < kSide; ++x)
    next[x] = now[x] + 0.2F * (now[x - 1] + now[x + 1] + now[x - kPitch] + now[x + kPitch] - 4 * now[x]);
}

void live_row(const std::uint8_t* __restrict now, std::uint8_t* __restrict next) {
  for (std::ptrdiff_t x = 0; x < kSide; ++x) {
    const auto around =
        static_cast<std::uint8_t>(now[x - kPitch - 1] + now[x - kPitch] + now[x - kPitch + 1] + now[x - 1] +
                                  now[x + 1] + now[x + kPitch - 1] + now[x + kPitch] + now[x + kPitch + 1]);
    next[x] = (around | now[x]) == 3 ? 1 : 0;
  }
}

void flow_row(const std::int32_t* __restrict now, const std::uint8_t* __restrict cost,
              std::int32_t* __restrict next, std::uint8_t* __restrict way) {
  for (std::ptrdiff_t x = 0; x < kSide; ++x) {
    const std::int32_t west = now[x - 1];
    const std::int32_t east = now[x + 1];
    const std::int32_t north = now[x - kPitch];
    const std::int32_t south = now[x + kPitch];
    const std::int32_t best = std::min(std::min(west, east), std::min(north, south));
    const std::int32_t own = now[x];
    // Masks, since GCC does not vectorise these choices as branches.
    const auto pick = [](bool holds, int then, int otherwise) {
      return otherwise ^ ((then ^ otherwise) & -int{holds});
    };
    const int through = pick(best == west, 1, pick(best == east, 2, pick(best == north, 3, 4)));
    way[x] = static_cast<std::uint8_t>(pick(best + cost[x] < own, through, way[x]));
    next[x] = std::min(best + cost[x], own);
  }
}

}  // namespace

void diffuse(Tiles& tiles) {
  float* now = tiles.degrees.now.data();
  // The border repeats the edge.
  for (std::ptrdiff_t i = 1; i <= kSide; ++i) {
    now[i * kPitch] = now[i * kPitch + 1];
    now[i * kPitch + kSide + 1] = now[i * kPitch + kSide];
    now[i] = now[kPitch + i];
    now[(kSide + 1) * kPitch + i] = now[kSide * kPitch + i];
  }
  for (std::ptrdiff_t first = kPitch + 1; first < (kSide + 1) * kPitch; first += kPitch)
    diffuse_row(now + first, &tiles.degrees.next[first]);
  tiles.degrees.now.swap(tiles.degrees.next);
}

void live(Tiles& tiles) {
  for (std::ptrdiff_t first = kPitch + 1; first < (kSide + 1) * kPitch; first += kPitch)
    live_row(&tiles.is_alive.now[first], &tiles.is_alive.next[first]);
  tiles.is_alive.now.swap(tiles.is_alive.next);
}

void flow(Tiles& tiles) {
  for (std::ptrdiff_t first = kPitch + 1; first < (kSide + 1) * kPitch; first += kPitch)
    flow_row(&tiles.distance.now[first], &tiles.cost.now[first], &tiles.distance.next[first],
             &tiles.way.now[first]);
  tiles.distance.now.swap(tiles.distance.next);
}

}  // namespace bench
