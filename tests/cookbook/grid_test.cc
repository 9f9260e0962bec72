// Searches of grids beside scans, while rows come, go, move and are disabled.
#include <doctest/doctest.h>

#include <limits>
#include <random>

#include "grids.tide.h"
#include "tests/support/targets.h"

namespace tidepool::testing {
namespace {

using grids::Deep;
using grids::Flat;

class World {
 public:
  World(std::uint32_t seed, bool has_outliers)
      : random_(seed), has_outliers_(has_outliers), spread_(seed % 2 == 0 ? 60 : 3000) {
    while (things_.size() < 600) spawn();
  }

  void change() {
    const Handle<grids::Thing> thing = things_[random_() % things_.size()];
    const auto flats = db_.table<Flat>();
    if (!db_.is_alive(thing)) return spawn();
    switch (random_() % 5) {
      case 0: REQUIRE(db_.destroy(thing)); break;
      case 1: REQUIRE(flats.set_enabled(thing, !flats.contains(thing))); break;
      case 2: REQUIRE(flats.replace(thing, {coordinate(), coordinate()})); break;
      case 3: flats.find_including_disabled(thing)->y += 7; break;
      default: db_.table<Deep>().find(thing)->x = coordinate();
    }
  }

  void drift() { REQUIRE(db_.drift(-9)); }

  /// Returns how many rows it found.
  std::size_t search() {
    const float x = coordinate();
    const float y = coordinate();
    const std::array reaches = {
        0.F, 3.F, 9.F, 9.F, 25.F, 400.F, 1e30F, std::numeric_limits<float>::infinity(), -1.F};
    const float reach = reaches[random_() % reaches.size()];
    const auto near = [&](auto value, float centre) {
      return value >= centre - reach && value <= centre + reach;
    };
    const auto ids_of = [](const auto& rows) {
      std::vector<int> ids;
      for (const auto& row : *rows) ids.push_back(row.id);
      return ids;
    };
    std::vector<int> flat;
    std::vector<int> deep;
    std::vector<int> column;
    db_.table<const Flat>().each([&](auto row) {
      if (near(row.x, x) && near(row.y, y)) flat.push_back(row.id);
    });
    db_.table<const Deep>().each([&](auto row) {
      if (!near(row.x, x) || !near(row.y, y)) return;
      column.push_back(row.id);
      if (near(row.z, x)) deep.push_back(row.id);
    });
    REQUIRE(ids_of(db_.in_flat(x, y, reach)) == flat);
    REQUIRE(db_.count_flat(x, y, reach)->n == std::ssize(flat));
    REQUIRE(ids_of(db_.in_deep(x, y, reach)) == deep);
    REQUIRE(ids_of(db_.in_column(x, y, reach)) == column);
    return flat.size();
  }

 private:
  float coordinate() {
    using Limits = std::numeric_limits<float>;
    const std::array odd = {
        Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), Limits::max(), -3e9F, -0.F};
    if (has_outliers_ && random_() % 40 == 0) return odd[random_() % odd.size()];
    return static_cast<float>(static_cast<int>(random_() % (4 * spread_)) - 2 * spread_) / 2;
  }

  void spawn() {
    things_.push_back(
        *db_.spawn(Flat{coordinate(), coordinate()}, Deep{coordinate(), coordinate(), coordinate()}));
  }

  std::mt19937 random_;
  bool has_outliers_;
  int spread_;
  grids::Database db_ = *grids::Database::open();
  std::vector<Handle<grids::Thing>> things_;
};

TEST_CASE("a grid finds what a scan finds, in id order") {
  std::uint32_t seed = 0;
  on_each_target([&](const std::string& /*name*/, bool /*force_scalar*/) {
    for (const bool has_outliers : {false, true, true}) {
      World world(++seed, has_outliers);
      std::size_t found = 0;
      for (int step = 1; step <= 150; ++step) {
        for (int changes = step % 25 == 0 ? 100 : step % 3; changes > 0; --changes) world.change();
        if (step % 40 == 0) world.drift();
        found += world.search();
      }
      CHECK(found > 1000);
    }
  });
}

}  // namespace
}  // namespace tidepool::testing
