// Each recipe of the cookbook beside brute-force C++.
#include <algorithm>
#include <random>

#include "tests/cookbook/back_ends.h"
#include "tests/support/allocations.h"
#include "tidepool/random.h"

namespace tidepool::testing {
namespace {

using namespace cookbook;  // NOLINT(google-build-using-namespace)
using Database = tidepool::Database;

// A multiple of a quarter, so that distances tie and rows lie on the edges of boxes and cells.
float around(std::mt19937& random, int reach) {
  return static_cast<float>(static_cast<int>(random() % (8 * reach)) - 4 * reach) / 4;
}

std::vector<Enemy> scatter_enemies(std::mt19937& random) {
  std::vector<Enemy> enemies(400);
  for (Enemy& enemy : enemies) enemy = {{around(random, 100), around(random, 100)}, 1000};
  return enemies;
}

template <class Row>
auto spawn_all(Database& db, const std::vector<Row>& rows) {
  return *db.spawn_many(rows.size(), [&](std::size_t i) { return rows[i]; });
}

void flock_by_hand(std::vector<Boid>& boids) {
  const std::vector<Boid> before = boids;
  for (std::size_t i = 0; i < boids.size(); ++i) {
    Boid& a = boids[i];
    std::array<double, 4> sums{};
    double count = 0;
    for (const Boid& b : before) {
      if (&b == &before[i] || b.x < a.x - 20 || b.x > a.x + 20 || b.y < a.y - 20 || b.y > a.y + 20) continue;
      sums = {sums[0] + b.x, sums[1] + b.y, sums[2] + b.vx, sums[3] + b.vy};
      ++count;
    }
    const auto mean = [&](std::size_t sum) { return static_cast<float>(sums[sum] / count); };
    if (count == 0) continue;
    a.vx = a.vx + (mean(2) - a.vx) * 0.1F + (mean(0) - a.x) * 0.01F;
    a.vy = a.vy + (mean(3) - a.vy) * 0.1F + (mean(1) - a.y) * 0.01F;
  }
  const auto dt = static_cast<float>(1.0 / 60);
  for (Boid& boid : boids) boid = {boid.x + boid.vx * dt, boid.y + boid.vy * dt, boid.vx, boid.vy};
}

TEST_CASE("boids") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(1);
    std::vector<Boid> boids(300);
    for (Boid& boid : boids)
      boid = {around(random, 120), around(random, 120), around(random, 200), around(random, 200)};
    spawn_all(db, boids);
    for (int frame = 0; frame < 8; ++frame) {
      REQUIRE(db.frame().step());
      flock_by_hand(boids);
      REQUIRE(rows_of<Boid>(db) == boids);
    }
  });
}

TEST_CASE("a turret targets the nearest enemy in its range") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(2);
    const std::vector<Enemy> enemies = scatter_enemies(random);
    const auto handles = spawn_all(db, enemies);
    REQUIRE(db.spawn_many(40, [&](std::size_t) {
      return Turret{{around(random, 110), around(random, 110)}, 2};
    }));
    int idle = 0;
    for (int upgrade = 0; upgrade < 8; ++upgrade) {
      REQUIRE(db.frame().step());
      db.table<Turret>().each([&](auto turret) {
        const auto nearest = std::min_element(
            enemies.begin(), enemies.end(),
            [&](const Enemy& a, const Enemy& b) { return dist2(a.at, turret.at) < dist2(b.at, turret.at); });
        const bool in_range = dist2(nearest->at, turret.at) <= turret.range * turret.range;
        idle += in_range ? 0 : 1;
        CHECK(turret.target == (in_range ? handles[nearest - enemies.begin()] : decltype(Turret::target)()));
        turret.range *= 2;
      });
    }
    CHECK((idle > 20 && idle < 200));
  });
}

TEST_CASE("area damage") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(3);
    std::vector<Enemy> enemies = scatter_enemies(random);
    spawn_all(db, enemies);
    for (int damage = 1; damage < 30; ++damage) {
      const Blast blast{
          {around(random, 100), around(random, 100)}, static_cast<float>(damage * damage) / 4, damage};
      REQUIRE(db.table<Blast>().append(blast));
      for (Enemy& enemy : enemies)
        enemy.health -= dist2(enemy.at, blast.at) <= blast.radius * blast.radius ? damage : 0;
    }
    for (int frame = 0; frame < 2; ++frame) REQUIRE(db.frame().step());
    CHECK(rows_of<Enemy>(db) == enemies);
  });
}

TEST_CASE("the three worst burns stack, each until its timer ends") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(4);
    std::vector<Creature> creatures(6, {5000});
    const auto handles = spawn_all(db, creatures);
    std::vector<Burn> burns;
    for (std::int64_t tick = 0; tick < 60; ++tick) {
      for (int lit = 0; tick < 40 && lit < 3; ++lit) {
        burns.push_back(
            {handles[random() % 6], static_cast<int>(random() % 20), tick + static_cast<int>(random() % 15)});
        REQUIRE(db.spawn(burns.back()));
      }
      REQUIRE(db.frame().step());
      std::sort(burns.begin(), burns.end(), [](const Burn& a, const Burn& b) { return a.damage > b.damage; });
      for (std::size_t i = 0; i < creatures.size(); ++i) {
        int stacks = 0;
        for (const Burn& burn : burns)
          creatures[i].health -= burn.victim == handles[i] && stacks++ < 3 ? burn.damage : 0;
      }
      std::erase_if(burns, [&](const Burn& burn) { return burn.ends <= tick; });
      REQUIRE(rows_of<Creature>(db) == creatures);
    }
    CHECK(db.table<Burn>().empty());
  });
}

TEST_CASE("loot is rolled by weight") {
  on_both_back_ends([](Database& db) {
    const std::vector<Drop> drops = {
        {1, 1, 10, 70}, {2, 2, 20, 1}, {3, 1, 11, 0}, {4, 1, 12, 25}, {5, 1, 13, 5}};
    for (const Drop& drop : drops) REQUIRE(db.table<Drop>().insert(drop));
    std::vector<Loot> expected;
    for (std::uint32_t i = 0; i < 900; ++i) {
      Chest chest{static_cast<int>(i % 3), rand_hash(7, i)};
      REQUIRE(db.spawn(chest));
      if (chest.kind == 0) continue;
      int roll = rand_int(draw(chest.dice), chest.kind == 1 ? 100 : 1);
      const auto is_rolled = [&](const Drop& drop) {
        return drop.chest == chest.kind && (roll -= drop.weight) < 0;
      };
      expected.push_back({std::find_if(drops.begin(), drops.end(), is_rolled)->item});
    }
    REQUIRE(db.frame().step());
    CHECK(rows_of<Loot>(db) == expected);
    CHECK(std::count(expected.begin(), expected.end(), Loot{13}) > 5);
    CHECK(db.table<Chest>().empty());
  });
}

TEST_CASE("a level is spawned from content rows") {
  const std::vector<Placement> placements = {
      {1, 1, 5, 5, 2, 10}, {2, 2, -8, 3, 3, 20}, {3, 2, 0, 0, 0, 1}, {4, 2, 9, 9, 1, 99}};
  std::vector<Enemy> expected;
  for (const Placement& row : placements) {
    for (int i = 0; row.level == 2 && i < row.count; ++i)
      expected.push_back({{row.x + static_cast<float>(i * 2), row.y}, row.health});
  }
  on_both_back_ends([&](auto& db) {
    for (const Placement& row : placements) REQUIRE(db.template table<Placement>().insert(row));
    if constexpr (requires { db.load_level(2); }) {
      REQUIRE(db.load_level(2));
    } else {
      const auto& systems = db.catalog().systems;
      const auto load =
          std::find_if(systems.begin(), systems.end(), [](const SystemInfo& info) { return !info.phase; });
      const std::int32_t level = 2;
      REQUIRE(db.world().call(static_cast<std::uint32_t>(load - systems.begin()),
                              reinterpret_cast<const std::byte*>(&level)));
    }
    CHECK(rows_of<Enemy>(db) == expected);
  });
}

TEST_CASE("training stops at each army's supply") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(5);
    const std::vector<Army> armies = {{10}, {25}, {0}};
    const auto handles = spawn_all(db, armies);
    std::vector<Barracks> barracks(9);
    for (std::size_t i = 0; i < barracks.size(); ++i)
      barracks[i] = {handles[i % 3], static_cast<int>(random() % 4) + 1};
    spawn_all(db, barracks);
    std::array<int, 3> used{};
    for (int tick = 0; tick < 20; ++tick) {
      REQUIRE(db.frame().step());
      for (std::size_t i = 0; i < barracks.size(); ++i)
        used[i % 3] += used[i % 3] + barracks[i].cost <= armies[i % 3].supply ? barracks[i].cost : 0;
      for (std::size_t army = 0; army < armies.size(); ++army) {
        int live = 0;
        db.table<Soldier>().by_army(handles[army]).each([&](auto soldier) { live += soldier.cost; });
        REQUIRE(live == used[army]);
      }
      const auto fallen = db.table<Soldier>().by_army(handles[tick % 2]).first();
      used[tick % 2] -= fallen->cost;
      REQUIRE(db.destroy(db.table<Soldier>().handle_of(fallen->id)));
    }
  });
}

TEST_CASE("outside the tile map is wall") {
  on_both_back_ends([](Database& db) {
    constexpr int kRows = 7;
    std::mt19937 random(6);
    std::vector<Tile> tiles(std::size_t{kRows} * map_width);
    for (Tile& tile : tiles) tile.ground = random() % 9 == 0 ? Ground::Wall : Ground::Floor;
    std::vector<Walker> walkers = {
        {0, 0, -1, 0}, {3, 11, 0, 1}, {6, 5, 1, 0}, {2, 0, 0, -1}, {1 << 30, 4, 1, 0}};
    spawn_all(db, tiles);
    spawn_all(db, walkers);
    for (int tick = 0; tick < 50; ++tick) {
      REQUIRE(db.frame().step());
      for (Walker& walker : walkers) {
        const int row = walker.row + walker.down;
        const int column = walker.column + walker.across;
        const bool open = row >= 0 && row < kRows && column >= 0 && column < map_width &&
                          tiles[row * map_width + column].ground == Ground::Floor;
        walker = open ? Walker{row, column, walker.down, walker.across}
                      : Walker{walker.row, walker.column, walker.across, -walker.down};
      }
      REQUIRE(rows_of<Walker>(db) == walkers);
    }
  });
}

TEST_CASE("pipelines in systems, and grids, allocate nothing once warm") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(7);
    spawn_all(db, scatter_enemies(random));
    REQUIRE(db.spawn_many(200, [&](std::size_t) {
      return Boid{around(random, 90), around(random, 90), 30, 30};
    }));
    REQUIRE(db.spawn(Turret{.range = 40}));
    REQUIRE(db.spawn(Burn{*db.spawn(Creature{}), 1, 1000}));
    for (int frame = 0; frame < 3; ++frame) REQUIRE(db.frame().step());
    const std::uint64_t engine = db.memory_report().allocations;
    const std::uint64_t heap = allocations();
    for (int frame = 0; frame < 5; ++frame) REQUIRE(db.frame().step());
    CHECK(allocations() == heap);
    CHECK(db.memory_report().allocations == engine);
  });
}

TEST_CASE("a hand-written system runs a query under its manifest") {
  cookbook::Database db = *cookbook::Database::open();
  spawn_all(db, std::vector<Enemy>{{{}, 30}, {{}, 10}, {{}, 20}});
  const auto heal = [](Query<cookbook::weakest> weakest, Write<Enemy, &Enemy::health> enemies) {
    return weakest(2, [&](const auto& row) { enemies.find(row.enemy)->health += 1; });
  };
  SUBCASE("in both forms") {
    std::size_t listed = 0;
    REQUIRE(db.frame().add_system({.name = "heal", .phase = Phase::late_update}, heal));
    REQUIRE(db.frame().add_system({.name = "list", .phase = Phase::frame_end},
                                  [&](Query<cookbook::weakest> weakest) { listed = weakest(5)->size(); }));
    REQUIRE(db.frame().step());
    CHECK(rows_of<Enemy>(db) == std::vector<Enemy>{{{}, 30}, {{}, 11}, {{}, 21}});
    CHECK(listed == 3);
  }
  SUBCASE("what it reads needs an order") {
    REQUIRE(db.frame().add_system({.name = "list"}, [](Query<cookbook::weakest>) {}));
    const Status status = db.frame().step();
    CHECK(status.code() == Code::schedule);
    CHECK(status.message().find("Enemy.health") != std::string::npos);
  }
  SUBCASE("the database's own method is refused") {
    REQUIRE(db.frame().add_system({.name = "list"}, [&] { return db.weakest(1).status(); }));
    CHECK(db.frame().step().message().find("Query parameter") != std::string::npos);
  }
}

}  // namespace
}  // namespace tidepool::testing
