// The Arena's known outcomes on both back ends and every target, and what a warm frame or query allocates.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>

#include "arena.tide.h"
#include "src/compiler/driver/console.h"
#include "tests/support/allocations.h"
#include "tests/support/schemas.h"
#include "tests/support/targets.h"
#include "tests/support/teams.h"
#include "tidepool/csv.h"

namespace tidepool {
namespace {

struct Match {
  int units;
  int shots_per_tick;
  int frames;
  arena::outcome::Row outcome;
};

// Independent implementations on plain arrays, EnTT and flecs agree on these.
const Match kSmall{1000, 64, 200, {12635, 849, 4479, 2404, 439, 996, 26925, 15857789}};
const Match kFull{100'000, 256, 720, {183913, 27398, 131093, 2763, 12442, 99986, 2816682, 1598516739}};
const Match kHuge{1'000'000, 256, 720, {184042, 29158, 131825, 261, 12209, 999987, 29751563, 16001607130}};

void play(Database& db, const Match& match) {
  REQUIRE(load_csv(db, "Player", TIDEPOOL_SOURCE_DIR "/examples/arena/players.csv"));
  db.singleton<arena::Setting>() = {.units = match.units, .shots_per_tick = match.shots_per_tick};
  for (int frame = 0; frame < match.frames; ++frame) REQUIRE(db.frame().step());
}

std::uint64_t check_interpreted(const Match& match, const Options& options = {}) {
  const auto compilation = testing::compile_file("examples/arena/arena.tide");
  Database db = *compiler::open_interpreted(compilation, options);
  play(db, match);
  const compiler::ResultSet rows = *compiler::Console(*compilation, db).run({"outcome()"});
  CHECK(detail::load<arena::outcome::Row>(rows.row(0)) == match.outcome);
  return db.digest();
}

std::uint64_t check_compiled(const Match& match, const Options& options = {}) {
  arena::Database db = *arena::Database::open(options);
  play(db, match);
  CHECK(*db.outcome() == std::vector{match.outcome});
  return db.digest();
}

TEST_CASE("the interpreter, the scalar loops and each vector target end on the same bits") {
  for (const Match& match : {kSmall, kFull}) {
    const std::uint64_t digest = check_interpreted(match);
    testing::on_each_target([&](const std::string& target, bool force_scalar) {
      CAPTURE(target);
      CHECK(check_compiled(match, {.force_scalar = force_scalar}) == digest);
    });
    CHECK(check_compiled(match, {.workers = 4}) == digest);
  }
}

TEST_CASE("each team of workers ends on the same bits") {
  const std::uint64_t digest = check_compiled(kSmall);
  testing::with_each_team([&](const std::string& team, const Options& options) {
    CAPTURE(team);
    CHECK(check_compiled(kSmall, options) == digest);
    CHECK(check_interpreted(kSmall, options) == digest);
  });
}

TEST_CASE("a million units") {
  const std::uint64_t digest = check_compiled(kHuge, {.workers = 2});
  if (std::getenv("TIDEPOOL_LONG") != nullptr) CHECK(check_interpreted(kHuge) == digest);
}

TEST_CASE("wounded_veterans gives what a loop over the tables does") {
  arena::Database db = *arena::Database::open();
  play(db, kSmall);
  std::vector<int> owners = {0};
  db.table<arena::Seat>().each([&](auto seat) { owners.push_back(seat.player_id); });
  std::vector<arena::wounded_veterans::Row> expected;
  db.each<const arena::Unit, const arena::Body>([&](auto unit, auto body) {
    const int player = owners[body.seat];
    const int level = player % 50 + 1;
    const std::string name = "player" + std::to_string(10'000 + player).substr(1);
    if (level >= 20 && unit.health < 30) expected.push_back({body.seat, unit.health, name, level});
  });
  std::sort(expected.begin(), expected.end(), [](const auto& a, const auto& b) {
    return std::pair(a.health, a.seat) < std::pair(b.health, b.seat);
  });
  REQUIRE(expected.size() > 25);
  CHECK(*db.wounded_veterans(20, 5000) == expected);
  expected.resize(25);
  CHECK(*db.wounded_veterans(20, 25) == expected);
}

TEST_CASE("a steady frame and a warm query allocate nothing") {
  Options options;
  SUBCASE("one worker") {}
  SUBCASE("four workers") { options = {.workers = 4, .min_rows_per_worker = 16, .adapt_workers = false}; }
  arena::Database db = *arena::Database::open(options);
  std::vector<float> screen(kFull.units + 1);
  REQUIRE(
      db.frame().add_system({.name = "present", .phase = Phase::late_update}, [&](Read<arena::Body> bodies) {
        bodies.parallel_each([&](auto body) { screen[body.seat] = body.x; });
      }));
  play(db, {kFull.units, kFull.shots_per_tick, 120});
  std::size_t letters = 0;
  const auto read_row = [&](const auto& row) { letters += row.name.size(); };
  REQUIRE(db.wounded_veterans(40, 10, read_row));

  const std::uint64_t before = testing::allocations();
  bool succeeded = true;
  for (int frame = 120; frame < kFull.frames; ++frame) succeeded &= db.frame().step().ok();
  const std::uint64_t after_frames = testing::allocations();
  succeeded &= db.wounded_veterans(40, 10, read_row).ok();
  // A worker's rows grow with the share of a query that it happens to take.
  const std::uint64_t after = options.workers == 1 ? testing::allocations() : after_frames;
  CHECK(succeeded);
  CHECK(letters == 2 * 10 * std::string_view("player0001").size());
  CHECK(after == before);

  CHECK(db.wounded_veterans(40, 10)->size() == 10);
  CHECK(testing::allocations() > after);
}

TEST_CASE("a fn is callable from C++") {
  CHECK(arena::touching(3, 4));
  CHECK_FALSE(arena::touching(3, 4.01F));
}

}  // namespace
}  // namespace tidepool
