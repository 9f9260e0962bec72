// The schema's `extern fn`: a breadth-first search, backwards from the goal.
#include <queue>

#include "royalty.tide.h"

namespace royalty {

std::vector<Cell> find_path(std::span<const std::uint8_t> walls, std::int32_t columns, Cell start,
                            Cell goal) {
  constexpr int kUnseen = -1;
  const int first = start.y * columns + start.x;
  const int last = goal.y * columns + goal.x;
  std::vector<int> next(walls.size(), kUnseen);
  std::queue<int> frontier({last});
  next.at(last) = last;
  for (; !frontier.empty() && next.at(first) == kUnseen; frontier.pop()) {
    const int tile = frontier.front();
    const int x = tile % columns;
    for (const int side :
         {x > 0 ? tile - 1 : tile, x + 1 < columns ? tile + 1 : tile, tile - columns, tile + columns}) {
      if (side < 0 || side >= std::ssize(walls) || walls[side] != 0 || next[side] != kUnseen) continue;
      next[side] = tile;
      frontier.push(side);
    }
  }
  std::vector<Cell> path;
  for (int tile = first; tile != last && next[tile] != kUnseen; tile = next[tile])
    path.push_back({next[tile] % columns, next[tile] / columns});
  return path;
}

}  // namespace royalty
