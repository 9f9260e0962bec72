// A grid that is searched between single moves, against a scan.
#include <algorithm>
#include <limits>
#include <random>

#include "tests/ephemeral/catalogs.h"
#include "tidepool/detail/grid.h"

namespace tidepool::test {
namespace {

using Point = std::array<float, 3>;

Catalog grid_catalog(std::size_t dimensions) {
  Catalog catalog;
  GridInfo grid{.cell = 4};
  for (ColumnIndex axis = 0; axis < dimensions; ++axis) grid.axes.push_back({.column = axis + 1});
  add_table(catalog, "Dot", 0,
            {column("x", TypeKind::float32), column("y", TypeKind::float32), column("z", TypeKind::float32)})
      .grids = {grid};
  return catalog;
}

void check_moves(std::size_t dimensions) {
  constexpr std::uint32_t kRows = 5000;
  const detail::Owned<detail::World> world = open_world(grid_catalog(dimensions));
  detail::EphemeralStore& store = world->ephemeral();
  detail::Table& table = store.table(0);
  std::mt19937 random(7);
  // Later points also lie outside the cells that were sorted.
  const auto any_point = [&](unsigned span) {
    const auto any = [&] {
      return static_cast<float>(random() % (2 * span)) / 2 - static_cast<float>(span) / 2;
    };
    return Point{any(), any(), any()};
  };
  std::vector<std::optional<Point>> points(kRows + 1);
  const auto insert = [&](std::uint32_t id, Point point) {
    REQUIRE_OK(store.insert(table, bytes_of(point), id));
    points[id] = point;
  };
  for (std::uint32_t id = 1; id <= kRows; ++id) insert(id, any_point(30));

  detail::Buffer<std::uint32_t> found(world->memory());
  for (int step = 0; step < 900; ++step) {
    const auto id = static_cast<std::uint32_t>(1 + random() % (step % 3 == 0 ? 20 : kRows));
    const Point point = any_point(40);
    if (!points[id]) {
      insert(id, point);
    } else if (step % 7 == 0) {
      REQUIRE_OK(store.destroy(table.domain(), table.handle_of(id)));
      points[id].reset();
    } else {
      REQUIRE_OK(table.replace(id, bytes_of(*(points[id] = point))));
    }
    const float reach =
        step % 50 == 0 ? std::numeric_limits<float>::infinity() : static_cast<float>(step % 5);
    const detail::Box box = {point[0] - reach, point[0] + reach, point[1] - reach,
                             point[1] + reach, point[2] - reach, point[2] + reach};
    REQUIRE((table.grid(0).refresh() && table.grid(0).search(box, true, found)));
    std::vector<std::uint32_t> expected;
    for (std::uint32_t other = 1; other <= kRows; ++other) {
      bool is_inside = points[other].has_value();
      for (std::size_t axis = 0; is_inside && axis < dimensions; ++axis)
        is_inside = (*points[other])[axis] >= box[2 * axis] && (*points[other])[axis] <= box[2 * axis + 1];
      if (is_inside) expected.push_back(other);
    }
    REQUIRE(std::ranges::equal(found, expected));
  }
}

TEST_CASE("a grid finds what a scan does while its rows move, come and go one at a time") {
  check_moves(2);
  check_moves(3);
}

}  // namespace
}  // namespace tidepool::test
