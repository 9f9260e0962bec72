// A world that is restored goes on exactly as it did the first time.
#include <random>

#include "tests/history/back_ends.h"
#include "tests/support/allocations.h"

namespace tidepool::testing {
namespace {

using history::Cargo;
using history::Motion;
using history::Node;

// Changes that depend on the seed and on the world alone. Returns a trace of all that could be seen.
std::vector<std::uint64_t> play(Database& db, std::uint32_t seed, int steps) {
  std::mt19937 random(seed);
  std::vector<std::uint64_t> trace;
  const auto nodes = db.table<Node>();
  for (int step = 0; step < steps; ++step) {
    const Thing thing = nodes.handle_of(static_cast<int>(random() % 300));
    const Node node{
        .x = static_cast<float>(random() % 60), .team = static_cast<int>(random() % 5), .parent = thing};
    const Cargo cargo{static_cast<int>(random() % 4),
                      random() % 2 == 0 ? decltype(Cargo::label)("ore") : decltype(Cargo::label)()};
    const auto keep = [&](const Result<Thing>& made) {
      trace.push_back(made ? made->id + (std::uint64_t{made->generation} << 32) : 0);
    };
    switch (random() % 8) {
      case 0: keep(db.spawn(node)); break;
      case 1: keep(db.spawn(node, cargo)); break;
      case 2: keep(db.spawn(node, Motion{3, 0})); break;
      case 3: REQUIRE(db.destroy(thing)); break;
      case 4: trace.push_back(db.table<Cargo>().attach(thing, cargo).ok()); break;
      case 5: trace.push_back(nodes.set_enabled(thing, random() % 2 == 0).ok()); break;
      case 6:
        trace.push_back(nodes.by_team(node.team).size() + db.table<Cargo>().by_weight(cargo.weight).size());
        break;
      default: REQUIRE(db.frame().pump(0.025)); trace.push_back(db.digest());
    }
  }
  trace.push_back(db.digest());
  return trace;
}

TEST_CASE("a restored world repeats itself, from memory and from bytes") {
  on_each_back_end([](Database& db) {
    for (std::uint32_t round = 0; round < 4; ++round) {
      play(db, round, 150);
      const std::uint64_t digest = db.digest();
      const Snapshot saved = *db.snapshot();
      const std::vector<std::uint64_t> first = play(db, 100 + round, 200);
      if (round == 1) REQUIRE(db.spawn_many(5000, Motion{}));
      if (round == 2) REQUIRE(db.reset_frame_state());
      const std::vector<std::uint8_t> bytes = *db.encode(saved);

      REQUIRE(db.restore(saved));
      CHECK(db.digest() == digest);
      CHECK(play(db, 100 + round, 200) == first);
      history::Database other = *history::Database::open();
      REQUIRE(other.restore(*other.decode(bytes)));
      CHECK(*other.encode(*other.snapshot()) == bytes);
      CHECK(play(other, 100 + round, 200) == first);
    }
  });
}

TEST_CASE("handles from before a snapshot survive a restore, and later ones lose their bindings") {
  history::Database db = *history::Database::open();
  Binding<std::string> names(db);
  const std::vector<Thing> things =
      *db.spawn_many(4, [](std::size_t i) { return Node{.x = static_cast<float>(i)}; });
  REQUIRE(db.destroy(things[2]));
  REQUIRE(db.destroy(things[0]));
  REQUIRE(names.set(things[3], "old"));
  Snapshot saved;
  REQUIRE(db.snapshot(saved));
  const std::vector<Thing> later = *db.spawn_many(3, Node{});
  REQUIRE(names.set(later[0], "new"));
  REQUIRE(db.destroy(things[1]));
  CHECK(db.around(0)->size() == 4);

  REQUIRE(db.restore(saved));
  CHECK(db.is_alive(things[1]));
  CHECK(!db.is_alive(later[0]));
  CHECK(db.around(0)->size() == 2);
  CHECK(names.size() == 1);
  CHECK(*names.find(things[3]) == "old");
  CHECK(*db.spawn_many(3, Node{}) == later);
  CHECK(names.find(later[0]) == nullptr);
}

TEST_CASE("freed ids are dealt in the same order after a restore") {
  on_each_back_end([](Database& db) {
    const std::vector<Thing> things = *db.spawn_many(4, Node{});
    REQUIRE(db.destroy(things[2]));
    REQUIRE(db.destroy(things[0]));
    const Snapshot saved = *db.snapshot();
    const auto go_on = [&] {
      std::vector<Thing> seen = {*db.spawn(Node{}), *db.spawn(Node{}), *db.spawn(Node{})};
      REQUIRE(db.destroy(things[1]));
      db.table<Node>().each([&](Thing thing, auto /*row*/) { seen.push_back(thing); });
      return std::pair(seen, db.digest());
    };
    const auto first = go_on();
    CHECK(first.first == std::vector<Thing>{{1, 2}, {3, 2}, {5, 1}, {1, 2}, {3, 2}, {4, 1}, {5, 1}});
    REQUIRE(db.restore(saved));
    CHECK(go_on() == first);
  });
}

TEST_CASE("neither a snapshot nor a restore allocates once warm") {
  history::Database db = *history::Database::open();
  play(db, 1, 300);
  Snapshot saved = *db.snapshot();
  const std::uint64_t before = allocations() + db.world().memory().allocations();
  const bool worked = db.snapshot(saved).ok() && db.restore(saved).ok();
  CHECK(allocations() + db.world().memory().allocations() == before);
  CHECK(worked);
}

TEST_CASE("a restore that cannot be done changes nothing") {
  history::Database large = *history::Database::open();
  REQUIRE(large.spawn_many(40'000, Motion{}));
  history::Database db = *history::Database::open({.memory_limit = 500'000});
  play(db, 2, 60);
  const std::uint64_t digest = db.digest();
  CHECK(db.restore(*large.snapshot()).code() == Code::out_of_memory);
  CHECK(db.restore(Snapshot()).code() == Code::invalid_argument);
  REQUIRE(large.frame().add_system({.name = "extra"}, [](Read<history::Ping> /*pings*/) {}));
  CHECK(db.restore(*large.snapshot()).code() == Code::incompatible);
  db.table<Node>().each([&](auto /*row*/) { CHECK(db.snapshot().status().code() == Code::refused); });
  CHECK(db.digest() == digest);
}

TEST_CASE("an event that the host sends with a provisional handle has the real one in a snapshot") {
  on_each_back_end([](Database& db) {
    Thing promised;
    REQUIRE(db.frame().add_system({.name = "make"}, [&](Commands<history::Thing> commands) {
      promised = commands.spawn(history::Motion{});
    }));
    REQUIRE(db.frame().step());
    const Thing real = db.resolve(promised);
    REQUIRE(db.table<history::Seen>().append({.thing = promised}));
    REQUIRE(db.restore(*db.snapshot()));
    std::vector<Thing> seen;
    db.table<history::Seen>().each([&](const history::Seen& event) { seen.push_back(event.thing); });
    CHECK(db.is_alive(real));
    CHECK(seen == std::vector{real});
  });
}

}  // namespace
}  // namespace tidepool::testing
