// The systems of tiles.tide as plain loops over arrays with a border of one tile, so that no loop tests for
// an edge.
#pragma once

#include <cstdint>
#include <vector>

namespace bench {

inline constexpr int kSide = 512;

/// Two copies of a map. A step reads one and writes the other.
template <class T>
struct PaddedMap {
  static constexpr int kPitch = kSide + 2;

  explicit PaddedMap(T border) : now(std::size_t{kPitch} * kPitch, border), next(now) {}
  /// By a tile's id.
  T& operator[](int id) { return now[((id - 1) / kSide + 1) * kPitch + (id - 1) % kSide + 1]; }

  std::vector<T> now;
  std::vector<T> next;
};

struct Tiles {
  PaddedMap<float> degrees{0};
  PaddedMap<std::uint8_t> is_alive{0};
  PaddedMap<std::int32_t> distance{1'000'000};
  PaddedMap<std::uint8_t> cost{0};
  PaddedMap<std::uint8_t> way{0};
};

void diffuse(Tiles& tiles);
void live(Tiles& tiles);
void flow(Tiles& tiles);

}  // namespace bench
