// Hand-written systems: their parameters, the effects that they record, and the events that they exchange.
#include <cstdlib>
#include <optional>
#include <thread>

#if __has_include(<sys/wait.h>)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "tests/ephemeral/game.h"

namespace tidepool::test {
namespace {

using ActorCommands = Commands<game::Actor>;

std::uint64_t dropped(game::Database& db) { return db.frame().last_report().dropped_effects; }

TEST_CASE("parameters narrowed to columns do not conflict, and can be joined") {
  game::Database db = open_game({.fixed_step = 0.5});
  const ActorHandle ship = *db.spawn(game::Body{.vx = 4, .vy = 6});
  Status added = db.frame().add_system(
      {.name = "drift", .phase = Phase::fixed_update},
      [](Write<game::Body, &game::Body::x> places, Read<game::Body, &game::Body::vx> speeds,
         Read<game::Stunned> stunned, const Frame& frame) {
        join(places, speeds, without(stunned)).each([&](auto place, auto speed) {
          place.x += speed.vx * frame.dt;
        });
      });
  REQUIRE_OK(added);
  REQUIRE_OK(db.frame().add_system({.name = "fall", .phase = Phase::fixed_update},
                                   [](Write<game::Body, &game::Body::y>& bodies,
                                      const Read<game::Setting, &game::Setting::speed>& setting) {
                                     bodies.each([&](auto body) {
                                       static_assert(std::is_same_v<decltype(body.x), ColumnNotDeclared>);
                                       body.y -= setting->speed;
                                     });
                                   }));
  REQUIRE_OK(db.frame().step());
  CHECK(game::Body(*db.table<game::Body>().find(ship)) == game::Body{2, -1, 4, 6});
}

TEST_CASE("recorded effects play as if they had run one at a time") {
  game::Database db = open_game();
  const ActorHandle e = *db.spawn(game::Stunned{});
  REQUIRE_OK(db.frame().add_system({.name = "record"}, [&](ActorCommands commands) {
    commands.attach(e, game::Shield{7});
    commands.detach<game::Stunned>(e);
    commands.detach<game::Shield>(e);
    commands.attach(e, game::Shield{9});
  }));
  REQUIRE_OK(db.frame().step());
  CHECK(db.table<game::Shield>().find(e)->power == 9);
  CHECK(db.table<game::Stunned>().empty());
}

TEST_CASE("effects on a dead entity are dropped, though its id lives again") {
  std::vector<bool> trace;
  game::Database db = open_game({.effect_trace = [&](const TracedEffect& command) {
    CHECK(command.system == "record");
    CHECK(command.id == 1);
    trace.push_back(command.dropped);
  }});
  const ActorHandle e = *db.spawn(game::Unit{});
  ActorHandle f;
  REQUIRE_OK(db.frame().add_system({.name = "record"}, [&](ActorCommands commands) {
    commands.destroy(e);
    f = commands.spawn(game::Unit{});
    commands.attach(e, game::Burning{});
    commands.destroy(e);
  }));
  REQUIRE_OK(db.frame().step());
  CHECK(db.is_alive(db.resolve(f)));
  CHECK(db.table<game::Burning>().empty());
  CHECK(dropped(db) == 2);
  CHECK(trace == std::vector{false, false, true, true});
}

TEST_CASE("rows deleted during a loop are still visited") {
  game::Database db = open_game();
  const std::vector<ActorHandle> rows = *db.spawn_many(6, game::Unit{});
  int visits = 0;
  REQUIRE_OK(db.frame().add_system({.name = "cull"}, [&](Write<game::Unit> units, ActorCommands commands) {
    units.each([&](ActorHandle self, auto unit) {
      ++visits;
      unit.health = 10 * unit.id;
      if (unit.id % 2 == 1) commands.destroy(rows[self.id]);
      CHECK_FAILS(refused, "inside system `cull`", db.destroy(self));
    });
  }));
  REQUIRE_OK(db.frame().step());
  Ints healths;
  db.each<game::Unit>([&](auto unit) { healths.push_back(unit.health); });
  CHECK(visits == 6);
  CHECK(healths == Ints{10, 30, 50});
}

TEST_CASE("provisional handles are rewritten in rows and events, and resolve for two frames") {
  game::Database db = open_game();
  ActorHandle root;
  REQUIRE_OK(db.frame().add_system({.name = "build", .phase = Phase::startup},
                                   [&](ActorCommands commands, Emit<game::Hit> hits) {
                                     root = commands.spawn(game::Node{}, game::Unit{});
                                     commands.spawn(game::Node{.parent = root});
                                     commands.set_enabled<game::Unit>(root, false);
                                     hits.append({.target = root});
                                     CHECK(!db.resolve(root));
                                   }));
  ActorHandle struck;
  REQUIRE_OK(db.frame().add_system({.name = "listen"}, [&](Read<game::Hit> hits) {
    hits.each([&](const game::Hit& hit) { struck = hit.target; });
  }));

  REQUIRE_OK(db.frame().step());
  CHECK(db.is_alive(struck));
  CHECK(db.table<game::Node>().by_parent(struck).size() == 1);
  CHECK(db.table<game::Unit>().empty());
  CHECK_FAILS(stale_handle, "provisional", db.table<game::Shield>().attach(root));
  REQUIRE_OK(db.frame().step());
  CHECK(db.resolve(root) == struck);
  REQUIRE_OK(db.frame().step());
  CHECK(!db.resolve(root));
}

TEST_CASE("the bulk forms record for many entities") {
  game::Database db = open_game();
  const std::vector<ActorHandle> old = *db.spawn_many(4, game::Stunned{});
  REQUIRE_OK(db.frame().add_system({.name = "bulk"}, [&](ActorCommands commands) {
    commands.spawn_many(100, game::Body{},
                        [](std::size_t i) { return game::Unit{.team = static_cast<int>(i % 4)}; });
    commands.attach_many(old, game::Shield{3});
    commands.detach_many<game::Stunned>(std::span(old).first(3));
    commands.destroy_many(std::span(old).first(1));
  }));
  REQUIRE_OK(db.frame().step());
  CHECK(db.table<game::Unit>().by_team(3).size() == 25);
  CHECK(ids_of(db.table<game::Shield>()) == Ints{2, 3, 4});
  CHECK(ids_of(db.table<game::Stunned>()) == Ints{4});
}

TEST_CASE("access that a system did not declare is refused") {
  game::Database db = open_game();
  const ActorHandle ship = *db.spawn(game::Unit{}, game::Body{});
  const auto cursor = db.table<game::Unit>().cursor();
  int attempt = 0;
  REQUIRE_OK(db.frame().add_system({.name = "sly"}, [&](Read<game::Body>) {
    CHECK(db.table<const game::Body>().find(ship));
    CHECK_FAILS(refused, "Emit<Hit>", db.table<game::Hit>().append({}));
    if (attempt == 0) CHECK(!db.table<const game::Unit>().find(ship));
    if (attempt == 1) db.each<game::Body>([](auto body) { body.x = 1; });
    if (attempt == 2) db.singleton<game::Setting>().units = 1;
    if (attempt == 3) CHECK(!cursor.at(ship));
    ++attempt;
  }));
  const std::uint64_t before = db.digest();
  CHECK_FAILS(refused, "did not declare that it reads Unit", db.frame().step());
  CHECK_FAILS(refused, "Write<Body>", db.frame().step());
  CHECK_FAILS(refused, "Write<Setting>", db.frame().step());
  CHECK_FAILS(refused, "Write<Unit>", db.frame().step());
  CHECK(db.digest() == before);
}

TEST_CASE("Scratch is bounded, and starts empty on each run") {
  game::Database db = open_game();
  REQUIRE_OK(db.frame().add_system({.name = "think", .scratch_bytes = 64}, [](Scratch scratch) {
    REQUIRE_OK(scratch.allocate<char>(1));
    const std::span<double> costs = *scratch.allocate<double>(7);
    CHECK(costs[6] == 0);
    costs[6] = 1;
    CHECK_FAILS(out_of_memory, "scratch_bytes", scratch.allocate<char>(1));
    CHECK_FAILS(out_of_memory, "scratch_bytes", scratch.allocate<double>(SIZE_MAX));
  }));
  REQUIRE_OK(db.frame().step());
  REQUIRE_OK(db.frame().step());
}

// Adds a system that appends the damage of each Hit that it is given to `seen`.
void listen(game::Database& db, SystemOptions options, Ints& seen) {
  REQUIRE_OK(db.frame().add_system(std::move(options), [&](Read<game::Hit> hits) {
    hits.each([&](const game::Hit& hit) { seen.push_back(hit.damage); });
  }));
}

TEST_CASE("each reader gets an until_read event once, however the ticks fall") {
  game::Database db = open_game({.fixed_step = 1});
  Ints by_tick;
  Ints by_frame;
  Ints by_every_third;
  listen(db, {.name = "tick", .phase = Phase::fixed_update}, by_tick);
  listen(db, {.name = "frame", .phase = Phase::late_update}, by_frame);
  listen(db, {.name = "third", .phase = Phase::late_update, .every = 3}, by_every_third);
  REQUIRE_OK(db.frame().add_system({.name = "send"}, [](Emit<game::Hit> hits, Frame frame) {
    hits.append({.damage = static_cast<int>(frame.frame)});
  }));

  for (const double seconds : {0, 0, 0}) REQUIRE_OK(db.frame().pump(seconds));
  CHECK(by_every_third == Ints{0});
  CHECK(db.table<game::Hit>().size() == 3);
  REQUIRE_OK(db.frame().pump(3));
  CHECK(by_tick == Ints{0, 1, 2});
  CHECK(by_frame == Ints{0, 1, 2, 3});
  CHECK(by_every_third == by_frame);
  CHECK(db.table<game::Hit>().size() == 1);
}

TEST_CASE("nothing is kept for a disabled reader, or for one in startup") {
  game::Database db = open_game();
  Ints seen;
  listen(db, {.name = "once", .phase = Phase::startup}, seen);
  listen(db, {.name = "listen", .group = "ui"}, seen);
  REQUIRE_OK(db.frame().set_enabled("ui", false));
  REQUIRE_OK(db.frame().step());
  REQUIRE_OK(db.table<game::Hit>().append({.damage = 1}));
  REQUIRE_OK(db.frame().step());
  CHECK(db.table<game::Hit>().empty());

  REQUIRE_OK(db.frame().set_enabled("ui", true));
  REQUIRE_OK(db.table<game::Hit>().append({.damage = 2}));
  REQUIRE_OK(db.frame().step());
  CHECK(seen == Ints{2});
}

TEST_CASE("events that no system reads stay for the host until the next frame") {
  game::Database db = open_game();
  REQUIRE_OK(db.table<game::Hit>().append({}));
  CHECK(db.table<game::Hit>().empty());
  REQUIRE_OK(db.frame().step());
  CHECK(db.table<game::Hit>().size() == 1);
  REQUIRE_OK(db.frame().step());
  CHECK(db.table<game::Hit>().empty());
}

TEST_CASE("frame events are read at once, and next_frame events a frame later") {
  game::Database db = open_game();
  REQUIRE_OK(db.frame().add_system({.name = "send"},
                                   [](Emit<game::Flash> flashes, Emit<game::Echo> echoes, Frame frame) {
                                     flashes.append({static_cast<int>(frame.frame)});
                                     echoes.append({static_cast<int>(frame.frame)});
                                   }));
  Ints flashed;
  Ints echoed;
  REQUIRE_OK(db.frame().add_system({.name = "see", .after = {"send"}},
                                   [&](Read<game::Flash> flashes, Read<game::Echo> echoes) {
                                     flashes.each([&](auto flash) { flashed.push_back(flash.brightness); });
                                     echoes.each([&](auto echo) { echoed.push_back(echo.value); });
                                   }));
  REQUIRE_OK(db.table<game::Echo>().append({-1}));
  for (int frame = 0; frame < 3; ++frame) REQUIRE_OK(db.frame().step());
  CHECK(flashed == Ints{0, 1, 2});
  CHECK(echoed == Ints{-1, 0, 1});
  CHECK(db.table<game::Flash>().empty());
}

TEST_CASE("a debug build refuses another thread until it adopts the database" *
          doctest::skip(!detail::kDebugChecks)) {
  game::Database db = open_game();
  Status before;
  Status after;
  std::thread([&] {
    before = db.frame().step();
    db.adopt_thread();
    after = db.frame().step();
  }).join();
  CHECK_FAILS(refused, "adopt_thread()", before);
  REQUIRE_OK(after);
  CHECK_FAILS(refused, "thread", db.spawn(game::Unit{}));
}

#if __has_include(<sys/wait.h>)
TEST_CASE("a debug build stops at a parameter that was kept past its run" *
          doctest::skip(!detail::kDebugChecks)) {
  constexpr int kCaught = 42;
  const pid_t child = fork();
  if (child == 0) {
    const auto exit_if_caught = [](LogLevel, std::string_view message) {
      std::_Exit(has(message, "after its run") ? kCaught : 1);
    };
    game::Database db = open_game({.log = exit_if_caught});
    std::optional<Read<game::Unit>> kept;
    const bool ran = db.frame().add_system({.name = "hoard"}, [&](Read<game::Unit> units) {
      kept = units;
    }) && db.frame().step();
    std::_Exit(ran && kept->empty() ? 0 : 1);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(WEXITSTATUS(status) == kCaught);
}
#endif

}  // namespace
}  // namespace tidepool::test
