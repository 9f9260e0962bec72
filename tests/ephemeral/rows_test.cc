// Reaching rows: loops, joins, chunks, indexes and hierarchies.
#include <random>
#include <thread>

#include "tests/ephemeral/game.h"

namespace tidepool::test {
namespace {

TEST_CASE("each and each_chunk visit just the enabled rows, in id order, at any density") {
  for (const unsigned percent_kept : {100U, 99U, 90U, 50U, 2U}) {
    CAPTURE(percent_kept);
    game::Database db = open_game();
    std::mt19937 random(percent_kept);
    Ints kept;
    for (const ActorHandle entity : *db.spawn_many(9000, game::Body{}, game::Cargo{})) {
      if (random() % 100 < percent_kept) {
        kept.push_back(static_cast<int>(entity.id));
      } else if (random() % 2 == 0) {
        REQUIRE_OK(db.destroy(entity));
      } else {
        REQUIRE((db.table<game::Body>().set_enabled(entity, false) &&
                 db.table<game::Cargo>().set_enabled(entity, false)));
      }
    }
    const auto ids_by_chunk = [](auto table) {
      Ints ids;
      table.each_chunk([&](const auto& chunk) {
        for (std::size_t slot = 0; slot < chunk.size(); ++slot) {
          if (chunk.contains(slot)) ids.push_back(static_cast<int>(chunk.handle(slot).id));
        }
      });
      return ids;
    };
    CHECK(ids_of(db.table<game::Body>()) == kept);
    CHECK(ids_of(db.table<game::Cargo>()) == kept);
    CHECK(ids_of(join(db.table<game::Cargo>(), db.table<game::Body>())) == kept);
    CHECK(ids_by_chunk(db.table<game::Body>()) == kept);
    CHECK(ids_by_chunk(db.table<game::Cargo>()) == kept);

    std::size_t present = 0;
    db.table<game::Body>().each_including_disabled([&](auto) { ++present; });
    CHECK(present == db.table<game::Body>().size_including_disabled());
  }
}

TEST_CASE("a join takes required, excluded, optional and any-of terms") {
  game::Database db = open_game();
  const std::vector<ActorHandle> actors = *db.spawn_many(5, game::Unit{}, game::Body{.vx = 2});
  REQUIRE_OK(db.table<game::Stunned>().attach(actors[0]));
  REQUIRE_OK(db.table<game::Shield>().attach(actors[1], {.power = 7}));
  REQUIRE_OK(db.table<game::Cargo>().attach(actors[2]));
  REQUIRE_OK(db.table<game::Stunned>().attach(actors[3]));
  REQUIRE_OK(db.table<game::Stunned>().set_enabled(actors[3], false));
  REQUIRE_OK(db.table<game::Body>().detach(actors[4]));

  db.each<game::Unit, const game::Body, Without<game::Stunned>, Maybe<const game::Shield>>(
      [](auto unit, auto body, auto shield) {
        unit.health = shield ? shield->power : static_cast<int>(body.vx);
      });
  Ints healths;
  db.each<const game::Unit>([&](const auto& unit) { healths.push_back(unit.health); });
  CHECK(healths == Ints{30, 7, 2, 2, 30});

  std::vector<ActorHandle> armed;
  db.each<With<game::Unit>, AnyOf<game::Shield, game::Cargo, game::Aim>>(
      [&](ActorHandle entity) { armed.push_back(entity); });
  CHECK(armed == std::vector{actors[1], actors[2]});

  const auto units = db.table<game::Unit>();
  CHECK(ids_of(join(units, with(db.table<game::Stunned>()))) == Ints{1});
  CHECK(ids_of(join(units, without(db.table<game::Body>()), maybe(db.table<game::Shield>()))) == Ints{5});
  CHECK(ids_of(join(units, any_of(db.table<game::Stunned>(), db.table<game::Cargo>()))) == Ints{1, 3});
}

TEST_CASE("structural changes are refused inside a loop") {
  game::Database db = open_game();
  REQUIRE_OK(db.spawn(game::Unit{}));
  db.table<game::Unit>().each([&](ActorHandle entity, auto) {
    CHECK_FAILS(refused, "inside a loop", db.destroy(entity));
    CHECK_FAILS(refused, "inside a loop", db.spawn(game::Unit{}));
    CHECK_FAILS(refused, "inside a loop", db.table<game::Unit>().set_enabled(entity, false));
    CHECK_FAILS(refused, "inside a loop", db.frame().step());
  });
  CHECK(db.table<game::Unit>().size() == 1);
}

TEST_CASE("chunks and a reader serve the host's own threads, at addresses that last") {
  game::Database db = open_game();
  const ActorHandle beacon = *db.spawn(game::Shield{.power = 3});
  const ActorHandle first = *db.spawn(game::Body{.vx = 2});
  const float* address = &db.table<game::Body>().find(first)->x;
  REQUIRE_OK(db.spawn_many(20000, game::Body{.vx = 2}));

  std::vector<std::thread> jobs;
  const auto shields = db.table<game::Shield>().reader();
  db.table<game::Body>().each_chunk([&](auto chunk) {
    jobs.emplace_back([=] {
      const auto boost = static_cast<float>(shields.find(beacon)->power);
      for (std::size_t slot = 0; slot < chunk.size(); ++slot) {
        if (chunk.contains(slot)) chunk.columns.x[slot] += chunk.columns.vx[slot] * boost;
      }
    });
  });
  for (std::thread& job : jobs) job.join();

  int moved = 0;
  db.each<const game::Body>([&](auto body) { moved += body.x == 6 ? 1 : 0; });
  CHECK(moved == 20001);
  CHECK(*address == 6);
  db.table<game::Unit>().each_chunk(
      [](auto chunk) { static_assert(std::is_same_v<decltype(chunk.columns.team), std::span<const int>>); });
}

TEST_CASE("a disabled row is hidden from scans, counts, indexes and joins") {
  game::Database db = open_game();
  const std::vector<ActorHandle> team = *db.spawn_many(3, game::Unit{.team = 2}, game::Body{});
  const auto units = db.table<game::Unit>();
  REQUIRE_OK(units.set_enabled(team[1], false));
  CHECK(ids_of(units) == Ints{1, 3});
  CHECK(units.size() == 2);
  CHECK(ids_of(units.by_team(2)) == Ints{1, 3});
  CHECK(units.by_team(2).size() == 2);
  CHECK(ids_of(join(db.table<game::Body>(), units)) == Ints{1, 3});
  CHECK(!units.find(team[1]));
  CHECK(units.find_including_disabled(team[1]));
}

TEST_CASE("writes to an indexed column reach the index, or are refused and logged") {
  std::string logged;
  game::Database db = open_game({.log = [&](LogLevel, std::string_view message) { logged = message; }});
  const std::vector<ActorHandle> actors = *db.spawn_many(3, game::Unit{.team = 1});
  const auto units = db.table<game::Unit>();

  units.by_team(1).each([](auto unit) { unit.team += 1; });
  units.find(actors[0])->team = 3;
  CHECK(units.by_team(1).empty());
  CHECK(ids_of(units.by_team(2)) == Ints{2, 3});
  CHECK(units.by_team(3).first()->id == 1);

  CHECK_FAILS(constraint, "Unit.team cannot be -1", units.find(actors[0])->team.set(-1));
  CHECK(logged.empty());
  units.find(actors[0])->team = 4;
  CHECK(logged == "Unit.team cannot be 4: its index has the buckets 0 to 3");
  CHECK(units.find(actors[0])->team == 3);
  CHECK(units.by_team(4).empty());
  CHECK(units.by_team((std::int64_t{1} << 32) + 3).empty());
}

TEST_CASE("deleting a packed row leaves a disabled, indexed one as it was") {
  game::Database db = open_game();
  const auto crates = *db.spawn_many(3, [](std::size_t i) {
    return game::Cargo{static_cast<int>(i), "crate"};
  });
  const auto cargo = db.table<game::Cargo>();
  REQUIRE_OK(cargo.set_enabled(crates[2], false));
  REQUIRE_OK(db.destroy(crates[0]));
  CHECK(cargo.by_weight(2).empty());
  CHECK(game::Cargo(*cargo.find_including_disabled(crates[2])) == game::Cargo{2, "crate"});
  REQUIRE_OK(cargo.set_enabled(crates[2], true));
  CHECK(ids_of(cargo.by_weight(2)) == Ints{3});
}

TEST_CASE("a hierarchy keeps depths through detaching, attaching and a refused cycle") {
  game::Database db = open_game();
  const auto nodes = db.table<game::Node>();
  const ActorHandle a = *db.spawn(game::Node{.x = 100});
  const ActorHandle b = *db.spawn(game::Node{.x = 10, .parent = a});
  const ActorHandle c = *db.spawn(game::Node{.x = 1, .parent = b});
  const auto place_of_c = [&] {
    for (int depth = 0; depth <= 3; ++depth) {
      nodes.by_depth(depth).each([&](auto node) {
        const auto parent = nodes.find(node.parent);
        node.world_x = node.x + (parent ? parent->world_x : 0);
      });
    }
    return Ints{static_cast<int>(nodes.find(c)->world_x), nodes.find(c)->depth};
  };

  nodes.find(b)->parent = none;
  CHECK(place_of_c() == Ints{11, 1});
  for (const ActorHandle parent : {a, ActorHandle{}, a}) nodes.find(b)->parent = parent;
  CHECK(place_of_c() == Ints{111, 2});

  const std::uint64_t before = db.digest();
  CHECK_FAILS(constraint, "cycle", nodes.find(a)->parent.set(c));
  CHECK(db.digest() == before);

  REQUIRE_OK(db.destroy(a));
  CHECK((nodes.find(b)->parent == none));
  CHECK(place_of_c() == Ints{11, 1});
  CHECK_FAILS(stale_handle, "parent", nodes.find(b)->parent.set(a));
}

TEST_CASE("a cascade through a cycle of references deletes each row once") {
  game::Database db = open_game();
  const auto parts = db.table<game::Part>();
  const ActorHandle ship = *db.spawn(game::Part{}, game::Body{});
  const ActorHandle turret = *db.spawn(game::Part{.parent = ship, .partner = ship}, game::Body{});
  const ActorHandle barrel = *db.spawn(game::Part{.parent = turret}, game::Body{});
  parts.find(ship)->partner = turret;

  REQUIRE_OK(db.destroy(ship));
  CHECK(!db.is_alive(barrel));
  REQUIRE_OK(db.destroy(barrel));
  CHECK(parts.size() + db.table<game::Body>().size() == 0);
  for (const ActorHandle key : {ship, turret, ActorHandle{}})
    CHECK(parts.by_parent(key).size() + parts.by_partner(key).size() == 0);
}

TEST_CASE("@on_delete deletes or clears the referring row, and leaves its entity") {
  game::Database db = open_game();
  const ActorHandle mage = *db.spawn(game::Unit{});
  const ActorHandle victim = *db.spawn(game::Burning{.source = mage}, game::Aim{.target = mage});
  REQUIRE_OK(db.destroy(mage));
  CHECK(db.table<game::Burning>().empty());
  CHECK(db.table<game::Aim>().by_target(none).first()->id == static_cast<int>(victim.id));
}

TEST_CASE("an indexed column has a number's operators, and `auto` cannot make an alias of it") {
  game::Database db = open_game();
  const auto units = db.table<game::Unit>();
  const auto unit = *units.find(*db.spawn(game::Unit{.team = 1}));
  static_assert(!std::is_convertible_v<const Guarded<int>&, Guarded<int>>);
  CHECK(unit.team++ == 1);
  unit.team |= 1;
  CHECK(units.by_team(3).size() == 1);
  unit.team &= 2;
  unit.team ^= 3;
  unit.team <<= 1;
  unit.team |= 1;
  unit.team %= 4;
  unit.team >>= 1;
  CHECK(unit.team-- == 1);
  CHECK(units.by_team(0).size() == 1);
}

}  // namespace
}  // namespace tidepool::test
