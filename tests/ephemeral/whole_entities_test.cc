// Switching, cloning and recipes from systems, handles inside values, and giving memory back.
#include "tests/ephemeral/game.h"
#include "tests/support/allocations.h"
#include "tidepool/csv.h"

namespace tidepool::test {
namespace {

using Recorder = Commands<game::Actor>;

Recipe<game::Actor> ship_recipe() {
  const auto turret = Recipe<game::Actor>().with(game::Part{}).with_disabled(game::Shield{5});
  return Recipe<game::Actor>()
      .with(game::Unit{})
      .with(game::Part{})
      .with_child(turret)
      .with_child(Recipe<game::Actor>(turret).with_child(turret));
}

TEST_CASE("an entity's rows are hidden and shown together") {
  game::Database db = open_game();
  const ActorHandle unit = *db.spawn(game::Unit{}, game::Cargo{});
  REQUIRE_OK(db.set_enabled(unit, false));
  CHECK(db.table<game::Unit>().size() + db.table<game::Cargo>().size() == 0);
  REQUIRE_OK(
      db.frame().add_system({.name = "wake"}, [&](Recorder commands) { commands.set_enabled(unit, true); }));
  REQUIRE_OK(db.frame().step());
  CHECK(db.table<game::Unit>().size() + db.table<game::Cargo>().size() == 2);
  REQUIRE_OK(db.destroy(unit));
  CHECK(db.set_enabled(unit, true).code() == Code::stale_handle);
}

TEST_CASE("recorded recipes and clones make what the immediate calls do") {
  const Recipe<game::Actor> ship = ship_recipe();
  game::Database direct = open_game();
  REQUIRE_OK(direct.in_scene({4}, [&] { return direct.spawn(ship).status(); }));
  const ActorHandle flagship = *direct.spawn(ship, game::Unit{.health = 99}, game::Stunned{});
  REQUIRE_OK(direct.clone(flagship));
  const ActorHandle part = *direct.clone<game::Unit>(flagship);

  std::vector<std::string> clones;
  game::Database db = open_game({.effect_trace = [&](const TracedEffect& effect) {
    if (effect.kind == EffectKind::clone) clones.emplace_back(effect.dropped ? "dropped" : effect.table);
  }});
  ActorHandle promised;
  REQUIRE_OK(db.frame().add_system({.name = "build"}, [&](Recorder commands) {
    commands.spawn(Scene{4}, ship);
    const ActorHandle root = commands.spawn(ship, game::Unit{.health = 99}, game::Stunned{});
    commands.clone(root);
    promised = commands.clone<game::Unit>(root);
    commands.clone<game::Cargo>(root);
  }));
  REQUIRE_OK(db.frame().step());
  CHECK(db.digest() == direct.digest());
  CHECK(db.resolve(promised) == part);
  CHECK(clones == std::vector<std::string>{"Actor", "Actor", "dropped"});
}

TEST_CASE("a recipe that cannot be spawned faults the system, which records none of it") {
  game::Database db = open_game();
  const auto unlinked = Recipe<game::Actor>().with(game::Unit{}).with_child(ship_recipe());
  REQUIRE_OK(db.frame().add_system({.name = "build"},
                                   [&](Recorder commands) { CHECK_FALSE(commands.spawn(unlinked)); }));
  CHECK(has(db.frame().step().message(), "`@parent` column"));
  CHECK(db.table<game::Unit>().empty());
}

TEST_CASE("warm frames of recipes and clones in a scene allocate nothing") {
  game::Database db = open_game();
  const Recipe<game::Actor> ship = ship_recipe();
  REQUIRE_OK(db.frame().add_system({.name = "churn"}, [&](Read<game::Unit> units, Recorder commands) {
    units.each([&](ActorHandle unit, auto) { commands.destroy(unit); });
    for (int i = 0; i < 50; ++i) commands.clone(commands.spawn(Scene{2}, ship));
  }));
  for (int frame = 0; frame < 10; ++frame) REQUIRE_OK(db.frame().step());
  const std::uint64_t before = db.memory_report().allocations + testing::allocations();
  const std::uint64_t of_report = db.memory_report().allocations + testing::allocations() - before;
  bool stepped = true;
  for (int frame = 0; frame < 20; ++frame) stepped &= db.frame().step().ok();
  CHECK(db.memory_report().allocations + testing::allocations() == before + 2 * of_report);
  CHECK(stepped);
  CHECK(db.table<game::Unit>().size() == 100);
}

TEST_CASE("handles inside values load from CSV, decode, and are cleared with no memory") {
  game::Database source = open_game();
  REQUIRE_OK(load_csv_bytes(
      source, "Squad",
      "id,bonds[0].to,bonds[0].strength,bonds[1].to,bonds[1].strength\n1,2,5,1,6\n2,none,7,1,8\n", "squads"));
  FlakyAllocator allocator;
  game::Database db = open_game({.allocator = allocator.hook()});
  REQUIRE_OK(db.restore(*db.decode(*source.encode(*source.snapshot()))));
  CHECK(db.digest() == source.digest());

  const auto squads = db.table<game::Squad>();
  const auto first = squads.handle_of(1);
  const auto second = squads.handle_of(2);
  CHECK(game::Squad(*squads.find(first)) == game::Squad{{{{second, 5}, {first, 6}}}});
  REQUIRE_OK(squads.find(second)->bonds.set({{{first, 7}, {first, 8}}}));
  allocator.countdown = 0;
  REQUIRE_OK(db.destroy(first));
  CHECK(allocator.refusals == 0);
  CHECK(game::Squad(*squads.find(second)) == game::Squad{{{{none, 7}, {none, 8}}}});
}

// A level of many entities and saved rows, of which a few outlast it. Gives the last, which is on a late
// page.
ActorHandle play_level(game::Database& db, Snapshot& during) {
  constexpr int kRows = 20000;
  REQUIRE_OK(db.in_scene({1}, [&] {
    return db
        .spawn_many(kRows, game::Unit{}, game::Body{},
                    [](std::size_t i) { return game::Cargo{.weight = static_cast<int>(i)}; })
        .status();
  }));
  const ActorHandle survivor = *db.spawn(game::Unit{}, game::Cargo{.weight = -1});
  REQUIRE_OK(db.snapshot(during));
  REQUIRE_OK(db.transaction([&] {
    for (int id = 1; id <= kRows; ++id)
      TIDEPOOL_TRY(db.table<game::Score>().insert({.points = -id, .name = "someone"}).status());
    for (int id = 1; id <= kRows; ++id) {
      if (id % 5000 != 0) TIDEPOOL_TRY(db.table<game::Score>().erase(id).status());
    }
    return Status();
  }));
  REQUIRE_OK(db.unload_scene({1}));
  return survivor;
}

TEST_CASE("trimming gives memory back, and changes nothing else") {
  game::Database db = open_game();
  game::Database twin = open_game();
  Snapshot during;
  Snapshot twin_during;
  const ActorHandle survivor = play_level(db, during);
  play_level(twin, twin_during);
  const auto cargo = db.table<game::Cargo>().find(survivor);
  CHECK(db.transaction([&] { return db.trim_memory(); }).code() == Code::refused);
  REQUIRE_OK(db.trim_memory());
  CHECK(db.memory_report().bytes < twin.memory_report().bytes / 8);
  CHECK(db.digest() == twin.digest());
  CHECK(cargo->weight == -1);
  CHECK(db.table<game::Cargo>().by_weight(-1).size() == 1);
  CHECK(ids_of(db.table<game::Score>()) == Ints{5000, 10000, 15000, 20000});
  CHECK(db.table<game::Score>().find(15000)->name == "someone");
  CHECK(*db.table<game::Score>().insert({}) == *twin.table<game::Score>().insert({}));
  CHECK(*db.spawn_many(9000, game::Cargo{}) == *twin.spawn_many(9000, game::Cargo{}));

  REQUIRE_OK(db.trim_memory());
  REQUIRE_OK(db.restore(during));
  REQUIRE_OK(twin.restore(twin_during));
  CHECK(db.digest() == twin.digest());
  CHECK(db.table<game::Cargo>().by_weight(777).size() == 1);
  REQUIRE_OK(db.unload_scene({1}));
  CHECK(db.table<game::Cargo>().size() == 1);
}

TEST_CASE("trimming loses nothing whichever allocation fails") {
  FlakyAllocator allocator;
  game::Database db = open_game({.allocator = allocator.hook()});
  Snapshot during;
  play_level(db, during);
  const std::uint64_t digest = db.digest();
  for (long allowed = 0; allocator.countdown < 0; ++allowed) {
    allocator.countdown = allowed;
    REQUIRE_OK(db.trim_memory());
    REQUIRE(db.digest() == digest);
    REQUIRE(ids_of(db.table<game::Score>()) == Ints{5000, 10000, 15000, 20000});
    REQUIRE(db.memory_report().bytes == allocator.bytes);
  }
  CHECK(allocator.refusals > 5);
}

}  // namespace
}  // namespace tidepool::test
