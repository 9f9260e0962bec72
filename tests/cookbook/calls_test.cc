// `call`: each queued command runs once at frame end, or not at all.
#include <sqlite3.h>

#include <random>

#include "tests/cookbook/back_ends.h"
#include "tests/support/folder.h"

namespace tidepool::testing {
namespace {

using cookbook::Hero;
using cookbook::Kill;

std::int64_t experience(Database& db, int hero) { return db.table<Hero>().find(hero)->experience; }

TEST_CASE("experience is credited once for each kill, and failures are reported") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(1);
    std::array<std::int64_t, 4> expected{};
    for (const int hero : {1, 2, 3}) REQUIRE(db.table<Hero>().insert({hero, 0}));
    for (int frame = 0; frame < 20; ++frame) {
      std::size_t strangers = 0;
      for (int i = 0; i < 6; ++i) {
        const Kill kill{static_cast<int>(random() % 4), static_cast<int>(random() % 50)};
        REQUIRE(db.table<Kill>().append(kill));
        expected[kill.hero] += kill.worth;
        strangers += kill.hero == 0 ? 1 : 0;
      }
      REQUIRE(db.frame().pump(frame % 4 / 60.0));
      const CallsReport& calls = db.frame().last_report().calls;
      CHECK(calls.succeeded == 6 - strangers);
      REQUIRE(calls.failures.size() == strangers);
      for (const CallsReport::Failure& failure : calls.failures)
        CHECK((failure.command == "credit" && failure.status.name() == "NoSuchHero"));
      for (const int hero : {1, 2, 3}) REQUIRE(experience(db, hero) == expected[hero]);
    }
  });
}

TEST_CASE(
    "calls wait for frame end, and those of a system that finished run even if another aborts the frame") {
  on_both_back_ends([](Database& db) {
    bool aborts = true;
    REQUIRE(db.table<Hero>().insert({1, 0}));
    REQUIRE(db.frame().add_system({.name = "last", .phase = Phase::frame_end}, [&](Read<Hero> heroes) {
      CHECK(heroes.find(1)->experience == (aborts ? 0 : 5));
      return aborts ? Status(Code::invalid_argument, "stop") : Status();
    }));
    REQUIRE(db.table<Kill>().append({1, 5}));
    CHECK_FALSE(db.frame().step());
    aborts = false;
    REQUIRE(db.table<Kill>().append({1, 70}));
    REQUIRE(db.frame().step());
    CHECK(experience(db, 1) == 75);
  });
}

TEST_CASE("calls that meet a busy save run once in a later frame") {
  const tidepool::testing::Folder folder;
  const Options options{.path = folder / "save.db", .content = folder / "content.db", .write_content = true};
  {
    cookbook::Database db = *cookbook::Database::open(options);
    REQUIRE(db.table<Hero>().insert({1, 0}));
    sqlite3* other = nullptr;
    REQUIRE(sqlite3_open(options.path.c_str(), &other) == SQLITE_OK);
    REQUIRE(sqlite3_exec(other, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr) == SQLITE_OK);
    REQUIRE(db.table<Kill>().append({1, 5}));
    CHECK(db.frame().step().code() == Code::busy);
    CHECK(experience(db, 1) == 0);
    sqlite3_close(other);
    REQUIRE(db.table<Kill>().append({1, 70}));
    for (int frame = 0; frame < 2; ++frame) REQUIRE(db.frame().step());
  }
  {
    cookbook::Database reopened = *cookbook::Database::open(options);
    CHECK(experience(reopened, 1) == 75);
  }
}

}  // namespace
}  // namespace tidepool::testing
