// Declared games beside brute-force C++, on both back ends.
#include <doctest/doctest.h>

#include <cmath>
#include <random>
#include <set>

#include "games.tide.h"
#include "tests/support/schemas.h"
#include "tidepool/random.h"

namespace tidepool {
namespace {

template <class Test>
void on_both_back_ends(Test test) {
  games::Database compiled = *games::Database::open();
  Database interpreted = *compiler::open_interpreted(testing::compile_file("tests/games/games.tide"), {});
  test(compiled);
  test(interpreted);
  CHECK(compiled.digest() == interpreted.digest());
}

std::vector<bool> next_generation(const std::vector<bool>& board) {
  std::vector<bool> next;
  for (int y = 0; y < games::height; ++y) {
    for (int x = 0; x < games::width; ++x) {
      int around = 0;
      for (const int row : {y + games::height - 1, y, y + 1}) {
        for (const int column : {x + games::width - 1, x, x + 1}) {
          around += board[row % games::height * games::width + column % games::width] ? 1 : 0;
        }
      }
      next.push_back(around == 3 || (around == 4 && board[y * games::width + x]));
    }
  }
  return next;
}

TEST_CASE("Conway's Life") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(1);
    std::vector<bool> board;
    while (std::ssize(board) < games::width * games::height) board.push_back(random() % 3 == 0);
    REQUIRE(db.spawn_many(board.size(), [&](std::size_t i) { return games::Square{.alive = board[i]}; }));
    for (int generation = 0; generation < 30; ++generation) {
      REQUIRE(db.frame().step());
      board = next_generation(board);
      std::vector<bool> actual;
      db.table<games::Square>().each([&](auto square) { actual.push_back(square.alive); });
      REQUIRE(actual == board);
    }
    CHECK(board != std::vector<bool>(board.size()));
  });
}

struct PlainGuard {
  enum class State { patrolling, chasing, resting };
  Handle<games::Watch> entity;
  games::Guard row;
  State state = State::patrolling;

  void tick() {
    if (state == State::patrolling) {
      if (rand_int(draw(row.dice), 5) != 0) return;
      ++row.alarms;
      state = State::chasing;
    } else if (state == State::chasing) {
      if ((row.stamina -= 3) <= 0) state = State::resting;
    } else if ((row.stamina += 2) >= 10) {
      state = State::patrolling;
    }
  }

  bool matches(Database& db) const {
    const games::Guard stored = *db.table<games::Guard>().find(entity);
    return stored.stamina == row.stamina && stored.alarms == row.alarms &&
           db.table<games::Patrolling>().contains(entity) == (state == State::patrolling) &&
           db.table<games::Chasing>().contains(entity) == (state == State::chasing) &&
           db.table<games::Resting>().contains(entity) == (state == State::resting);
  }
};

TEST_CASE("a state machine made of tags") {
  on_both_back_ends([](Database& db) {
    std::vector<PlainGuard> guards;
    for (int i = 0; i < 300; ++i) {
      const games::Guard row{.stamina = 1 + i % 20, .dice = rand_hash(i)};
      guards.push_back({*db.spawn(row, games::Patrolling{}), row});
    }
    for (int tick = 0; tick < 60; ++tick) {
      REQUIRE(db.frame().step());
      for (PlainGuard& guard : guards) {
        guard.tick();
        REQUIRE(guard.matches(db));
      }
    }
    CHECK(db.table<games::Resting>().size() > 0);
  });
}

struct Pose {
  double x = 0;
  double y = 0;
  double angle = 0;
};

Pose pose_of(Database& db, Handle<games::Node> entity) {
  if (!entity) return {};
  const games::Node node = *db.table<games::Node>().find(entity);
  const Pose parent = pose_of(db, node.parent);
  return {parent.x + node.offset.x * std::cos(parent.angle) - node.offset.y * std::sin(parent.angle),
          parent.y + node.offset.x * std::sin(parent.angle) + node.offset.y * std::cos(parent.angle),
          parent.angle + node.turn};
}

TEST_CASE("transforms pass from parent to child, whatever the order of their ids") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(2);
    std::uniform_real_distribution<float> unit(-1, 1);
    const auto nodes = *db.spawn_many(200, [&](std::size_t) {
      return games::Node{.offset = {unit(random), unit(random)}, .turn = unit(random)};
    });
    for (int frame = 0; frame < 5; ++frame) {
      // A parent always comes later in the list, so no cycle can form.
      for (std::size_t i = 0; i + 1 < nodes.size(); i += 1 + frame) {
        REQUIRE(db.table<games::Node>().find(nodes[i])->parent.set(
            nodes[i + 1 + random() % (nodes.size() - i - 1)]));
      }
      REQUIRE(db.frame().step());
      for (const Handle<games::Node> entity : nodes) {
        const games::Node node = *db.table<games::Node>().find(entity);
        const Pose expected = pose_of(db, entity);
        REQUIRE(std::hypot(node.at.x - expected.x, node.at.y - expected.y, node.angle - expected.angle) <
                1e-4);
      }
    }
  });
}

TEST_CASE("collision pairs by bucketed cell") {
  using Pairs = std::multiset<std::pair<std::uint32_t, std::uint32_t>>;
  on_both_back_ends([](Database& db) {
    std::mt19937 random(3);
    std::uniform_real_distribution<float> place(-10, 130);
    REQUIRE(db.spawn_many(250, [&](std::size_t) {
      return games::Ball{place(random), place(random), place(random), -place(random)};
    }));
    Pairs expected;
    for (int frame = 0; frame < 12; ++frame) {
      REQUIRE(db.frame().step());
      Pairs reported;
      db.table<games::Contact>().each(
          [&](const games::Contact& contact) { reported.emplace(contact.first.id, contact.second.id); });
      REQUIRE(reported == expected);
      expected.clear();
      const auto balls = db.table<const games::Ball>();
      balls.each([&](auto a) {
        balls.each([&](auto b) {
          if (a.id < b.id && (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) <= 100)
            expected.emplace(a.id, b.id);
        });
      });
      REQUIRE(expected.size() > 100);
    }
  });
}

TEST_CASE("a handle finds just its own entity, however often the id has been reused") {
  on_both_back_ends([](Database& db) {
    std::vector<Handle<games::Target>> handles = {*db.spawn(games::Target{})};
    const auto reuse_until = [&](std::uint32_t generation) {
      bool reused = true;
      while (reused && handles.back().generation < generation) {
        reused = db.destroy(handles.back()).ok();
        handles.push_back(*db.spawn(games::Target{}));
      }
    };
    for (const std::uint32_t generation : {65'534U, 65'535U, 65'537U}) {
      reuse_until(generation);
      // The newest handles, and the oldest, whose low bits come round again.
      const auto target_of = [&](std::size_t i) {
        return i < 60 ? handles[handles.size() - 1 - i / 2] : handles[i - 60];
      };
      const auto missiles = *db.spawn_many(64, [&](std::size_t i) {
        return games::Missile{target_of(i), i % 2 == 0 ? 0.5F : 9.0F};
      });
      REQUIRE(db.frame().step());
      for (std::size_t i = 0; i < missiles.size(); ++i) {
        const games::Missile missile = *db.table<games::Missile>().find(missiles[i]);
        REQUIRE(missile.near_ == (i == 0 ? 1 : 0));
        REQUIRE(missile.lost == (i < 2 ? 0 : 1));
      }
    }
  });
}

TEST_CASE("a declared system works on the host's own arrays") {
  std::vector<float> heights(5000);
  std::vector<double> speeds(heights.size());
  on_both_back_ends([&](Database& db) {
    for (std::size_t i = 0; i < heights.size(); ++i) heights[i] = static_cast<float>(i % 7), speeds[i] = 0;
    std::vector<float> expected = heights;
    for (std::size_t i = heights.size(); i-- > 0;)
      expected[i] = (expected[i] + (i > 0 ? expected[i - 1] : 0)) / 2;
    REQUIRE(db.table<games::Particle>().lend(heights.size(), heights.data(), speeds.data()));
    REQUIRE(db.frame().step());
    CHECK(heights == expected);
    CHECK(speeds == std::vector<double>(speeds.size(), 1));
  });
}

}  // namespace
}  // namespace tidepool
