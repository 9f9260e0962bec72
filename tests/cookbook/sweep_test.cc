// Counts and sums over a grid beside brute force, with terms whose order of addition does and does not
// matter.
#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "grids.tide.h"
#include "tests/support/targets.h"

namespace tidepool::testing {
namespace {

using grids::Mote;

std::vector<Mote> surveyed(const std::vector<Mote>& motes, float reach) {
  std::vector<Mote> result;
  for (const Mote& a : motes) {
    Mote& next = result.emplace_back(Mote{a.x, a.y, -a.charge, a.mass, a.lit, a.tint, 0, 0, 0, -1});
    for (const Mote& b : motes) {
      const bool is_near =
          b.x >= a.x - reach && b.x <= a.x + reach && b.y >= a.y - reach && b.y <= a.y + reach;
      if (!is_near || &a == &b || !(b.lit || b.mass > 0)) continue;
      ++next.crowd;
      next.field += b.charge * (b.x - a.x);
      next.weight += b.mass;
      if (b.tint) next.tints = std::max<std::int64_t>(next.tints, 0) + *b.tint;
    }
  }
  return result;
}

std::vector<Mote> motes_of(grids::Database& db) {
  std::vector<Mote> motes;
  db.table<const Mote>().each([&](auto mote) { motes.push_back(mote); });
  return motes;
}

TEST_CASE("sums over a grid have the bits of sums in id order") {
  std::mt19937 random(5);
  on_each_target([&](const std::string& /*name*/, bool force_scalar) {
    for (const int exponents : {1, 80}) {
      grids::Database db = *grids::Database::open({.force_scalar = force_scalar});
      const auto number = [&](float most) { return std::uniform_real_distribution(-most, most)(random); };
      const auto motes = *db.spawn_many(250, [&](std::size_t i) {
        return Mote{.x = i == 9 ? 4e6F : number(50),
                    .y = number(50),
                    .charge = std::ldexp(number(1), static_cast<int>(random() % exponents)),
                    .mass = static_cast<std::int16_t>(number(30000)),
                    .lit = i % 3 == 0,
                    .tint = i % 4 == 0 ? Nullable<int>() : Nullable<int>(2'000'000'000)};
      });
      for (const float reach : {8.F, 21.F, 1e7F}) {
        const std::vector<Mote> expected = surveyed(motes_of(db), reach);
        REQUIRE(db.survey(reach));
        REQUIRE(motes_of(db) == expected);
        REQUIRE(db.destroy(motes[random() % 100]));
        REQUIRE(db.table<Mote>().set_enabled(motes[100 + random() % 50], false));
        db.table<Mote>().find(motes[200])->x = number(50);
      }
    }
  });
}

}  // namespace
}  // namespace tidepool::testing
