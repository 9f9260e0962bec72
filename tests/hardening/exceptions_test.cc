// Each function of the host's that Tidepool calls may throw, and the database is then still usable.
#include <atomic>
#include <filesystem>
#include <stdexcept>

#include "tests/hardening/host.h"
#include "tests/support/waiting.h"
#include "tidepool/csv.h"
#include "tidepool/prepare.h"
#include "tidepool/runner.h"

namespace tidepool::testing {
namespace {

using host::Motion;
using host::Node;

[[noreturn]] void boom() { throw std::runtime_error("boom"); }

void check_usable(Database& db) {
  const auto thing = db.spawn(Node{}, Motion{});
  REQUIRE(thing);
  CHECK(db.frame().step());
  CHECK(db.destroy(*thing));
  CHECK(db.transaction([&] { return db.table<host::Purse>().insert({.gold = 1}).status(); }));
}

TEST_CASE("a system that throws has a fault") {
  for (const bool is_interpreted : {false, true}) {
    Database db =
        open_host(is_interpreted, {.workers = 3, .min_rows_per_worker = 64, .adapt_workers = false});
    REQUIRE(db.spawn_many(1000, Motion{}));
    int way = 0;
    REQUIRE(db.frame().add_system(
        {.name = "thrower", .phase = Phase::frame_start},
        [&](Write<Motion> motions, Query<host::speeds> speeds, Commands<host::Thing> commands) {
          if (way != 0) commands.spawn(Node{});
          if (way == 1) boom();
          if (way == 2) motions.each([](auto /*motion*/) { boom(); });
          if (way == 3) motions.parallel_each([](auto /*motion*/) { boom(); });
          if (way == 4) static_cast<void>(speeds([](const auto& /*row*/) { boom(); }));
          if (way == 5) throw 5;
        }));
    for (int next = 1; next <= 5; ++next) {
      way = next;
      const Status status = db.frame().step();
      CHECK(status.code() == Code::exception);
      CHECK(says(status, "system `thrower` failed: it threw"));
      CHECK(says(status, "boom") == (way != 5));
      CHECK(db.table<Node>().size() == 0);
      way = 0;
      check_usable(db);
    }
  }
}

TEST_CASE("a substitute that throws is disabled like any system that faults") {
  Database db =
      open_host(false, {.on_fault = OnFault::disable_system, .log = [](LogLevel, std::string_view) {}});
  REQUIRE(db.frame().substitute("slow", [](Write<Motion> /*motions*/) { boom(); }));
  check_usable(db);
  CHECK_FALSE(db.frame().is_enabled("slow"));
}

TEST_CASE("what a function throws during the call that it was passed to leaves that call") {
  host::Database db =
      *host::Database::open({.workers = 3, .min_rows_per_worker = 64, .adapt_workers = false});
  const auto things = *db.spawn_many(1000, Node{});
  REQUIRE(db.spawn_many(1000, Motion{}));
  PreparedStatement statement = *prepare(db, "from Motion m | select m.v");
  const std::uint64_t digest = db.digest();
  const auto throws_at_100 = [](std::size_t position) {
    return position < 100 ? Motion{} : (boom(), Motion{});
  };
  int rows = 0;
  const auto visit = [&](const auto& /*row*/) { ++rows, boom(); };

  CHECK_THROWS_WITH(db.each<Motion>(visit), "boom");
  CHECK_THROWS_WITH(db.table<Node>().by_team(0).each(visit), "boom");
  CHECK(db.world().probe_stack().empty());
  CHECK_THROWS_WITH(static_cast<void>(db.speeds(visit)), "boom");
  CHECK_THROWS_WITH(static_cast<void>(statement.run(visit)), "boom");
  CHECK(rows == 4);
  const auto name_the_row = [](Handle<host::Thing> thing, auto /*node*/) {
    if (thing.id >= 300) throw std::runtime_error(std::to_string(thing.id));
  };
  CHECK_THROWS_WITH(db.table<const Node>().parallel_each(name_the_row), "300");
  CHECK_THROWS_WITH(static_cast<void>(db.spawn_many(200, throws_at_100)), "boom");
  CHECK_THROWS_WITH(static_cast<void>(db.table<Motion>().attach_many(things, throws_at_100)), "boom");
  CHECK_THROWS_WITH(static_cast<void>(db.in_scene({3}, []() -> Status { boom(); })), "boom");
  const auto pay_and_throw = [&]() -> Status {
    TIDEPOOL_TRY(db.pay(1));
    boom();
  };
  CHECK_THROWS_WITH(static_cast<void>(db.transaction(pay_and_throw)), "boom");

  CHECK(db.digest() == digest);
  CHECK(db.table<Motion>().size() == 1000);
  CHECK(db.table<host::Purse>().size() == 0);
  CHECK(statement.run()->size() == 1000);
  CHECK(db.scene_of(*db.spawn(Node{})) == Scene());
  check_usable(db);
}

TEST_CASE("a hook that throws is logged, and the frame ends as it would have") {
  const auto play = [](bool throws) {
    const auto hook = [throws](auto&&...) {
      if (throws) boom();
    };
    std::string log;
    Options options{.workers = 2,
                    .min_rows_per_worker = 64,
                    .adapt_workers = false,
                    .executor = hook,
                    .profiler = {hook, hook},
                    .effect_trace = hook};
    options.log = [&](LogLevel /*level*/, std::string_view line) { log += line; };
    Database db = open_host(false, options);
    REQUIRE(db.observe<Node>(hook));
    REQUIRE(db.subscribe<host::Crew>(hook));
    REQUIRE(db.spawn_many(1000, Motion{1}));
    REQUIRE(db.frame().add_system({.name = "maker"},
                                  [](Commands<host::Thing> commands) { commands.spawn(Node{}); }));
    check_usable(db);
    for (const std::string name :
         {"the executor", "profiler.begin", "profiler.end", "effect_trace", "an observer", "subscriber"})
      CHECK_MESSAGE((log.find(name + " failed: it threw an exception: boom") != std::string::npos) == throws,
                    name);
    return db.digest();
  };
  CHECK(play(true) == play(false));
}

TEST_CASE("the log and a runner's functions may throw") {
  std::atomic<bool> logged = false;
  Database db = open_host(false, {.log = [&](LogLevel /*level*/, std::string_view line) {
                            if (line.starts_with("on_failure")) logged = true;
                            boom();
                          }});
  bool throws = true;
  REQUIRE(db.frame().add_system({.name = "thrower"}, [&] {
    if (throws) boom();
  }));
  Runner runner = *Runner::start(db, {.on_failure = [](const Status& /*failure*/) { boom(); }});
  tidepool::testing::wait_until([&] { return logged.load(); });
  CHECK(runner.stop().code() == Code::exception);
  throws = false;
  check_usable(db);
}

TEST_CASE("a migration's step or a load's progress that throws fails the call, which changes nothing") {
  const std::string path = (std::filesystem::current_path() / "exceptions-test.db").string();
  std::filesystem::remove(path);
  REQUIRE(host::Database::open({.path = path})->pay(5));
  const auto step = [](MigrationStep& migration) {
    migration.execute("DELETE FROM Purse");
    boom();
  };
  CHECK(host::Database::open({.path = path, .migration = {.schema_version = 2, .step = step}})
            .status()
            .code() == Code::exception);
  {
    Database db = open_host(false, {.path = path});
    std::string rows = "gold\n";
    for (int row = 0; row < 70000; ++row) rows += "1\n";
    CHECK(load_csv_bytes(db, "Purse", rows, "rows", {.progress = [](double /*share*/) { boom(); }}).code() ==
          Code::exception);
    CHECK(db.table<host::Purse>().size() == 1);
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace tidepool::testing
