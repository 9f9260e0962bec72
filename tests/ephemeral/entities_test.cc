// Making, changing and destroying entities from the host, between frames.
#include <array>
#include <limits>
#include <memory>

#include "tests/ephemeral/game.h"

namespace tidepool::test {
namespace {

TEST_CASE("a row reference reads and writes like a struct") {
  game::Database db = open_game();
  auto ship = db.spawn(game::Unit{.team = 1}, game::Body{.x = 1, .y = 2});
  if (auto body = db.table<game::Body>().find(*ship)) body->x += 1;
  db.singleton<game::Setting>().units = 1000;

  const game::Body copy = *db.table<game::Body>().find(*ship);
  CHECK(copy == game::Body{.x = 2, .y = 2});
  CHECK(db.table<game::Unit>().find(*ship)->health == 30);
  CHECK(db.table<game::Unit>().find(*ship)->id == 1);
  CHECK(db.singleton<game::Setting>() == game::Setting{.units = 1000, .speed = 1});
  static_assert(std::is_same_v<decltype((*db.table<const game::Body>().find(*ship)).x), const float&>);
}

TEST_CASE("row structs start with the schema's defaults") {
  const game::Sample sample;
  CHECK(sample.class_ == 200);
  CHECK(sample.real == 0.1);
  CHECK(sample.Side == game::Side::Blue);
  CHECK(sample.Ref == -9000000000);
  CHECK(sample.price == Decimal(1.25));
  CHECK(sample.name.view() == "a\"b");
  CHECK(!sample.slot);

  game::Database db = open_game();
  const Handle<game::Sample> made = *db.spawn(sample);
  CHECK(game::Sample(*db.table<game::Sample>().by_Side(game::Side::Blue).first()) == sample);
  CHECK(db.table<game::Sample>().handle_of(1) == made);
}

TEST_CASE("a struct of numbers has fieldwise arithmetic") {
  game::Vec2 at = game::Vec2{1, 2} * 2 + game::Vec2{1, 1};
  at /= 2;
  CHECK(-at == game::Vec2{-1.5, -2.5});
  CHECK((2 * game::Box{at, at} - game::Box{{}, at}) == game::Box{{3, 5}, at});
}

TEST_CASE("a stale handle finds nothing and changes nothing, even once its id is reused") {
  game::Database db = open_game();
  const ActorHandle old = *db.spawn(game::Unit{});
  const auto cursor = db.table<game::Unit>().cursor();
  REQUIRE_OK(db.destroy(old));
  const ActorHandle heir = *db.spawn(game::Unit{});
  REQUIRE(heir.id == old.id);

  CHECK(!db.is_alive(old));
  CHECK(!db.table<game::Unit>().find(old));
  CHECK(!db.table<game::Unit>().find(none));
  CHECK(!cursor.at(old));
  CHECK_FAILS(stale_handle, "entity 1 of Actor is gone", db.table<game::Shield>().attach(old));
  CHECK_FAILS(stale_handle, "is gone", db.table<game::Unit>().detach(old));
  CHECK_FAILS(stale_handle, "is gone", db.table<game::Unit>().set_enabled(old, false));
  CHECK_FAILS(stale_handle, "is gone", db.clone(old));
  REQUIRE_OK(db.destroy(old));
  CHECK(cursor.at(heir));
}

TEST_CASE("rows attach once and detach once") {
  game::Database db = open_game();
  const ActorHandle ship = *db.spawn(game::Unit{});
  REQUIRE_OK(db.table<game::Shield>().attach(ship, {.power = 7}));
  CHECK_FAILS(already_exists, "already has a row of Shield",
              db.table<game::Shield>().attach(ship, {.power = 8}));
  CHECK_FAILS(already_exists, "Shield", db.spawn(game::Shield{}, game::Shield{}));
  CHECK(db.table<game::Shield>().find(ship)->power == 7);
  REQUIRE_OK(db.table<game::Shield>().detach(ship));
  CHECK_FAILS(not_found, "has none", db.table<game::Shield>().detach(ship));
  CHECK(db.is_alive(ship));

  const Handle<game::Bolt> bolt = *db.spawn(game::Bolt{});
  REQUIRE_OK(db.table<game::Bolt>().detach(bolt));
  CHECK(!db.is_alive(bolt));
}

TEST_CASE("replace writes a whole row or none of it") {
  game::Database db = open_game();
  const auto units = db.table<game::Unit>();
  const ActorHandle ship = *db.spawn(game::Unit{.health = 1});
  CHECK_FAILS(constraint, "Unit.team", units.replace(ship, {.health = 2, .team = 9}));
  CHECK(units.find(ship)->health == 1);
  REQUIRE_OK(units.replace(ship, {.health = 2, .team = 3}));
  CHECK(units.by_team(3).first()->health == 2);
  CHECK_FAILS(not_found, "has none", db.table<game::Shield>().replace(ship, {}));
}

TEST_CASE("max_capacity and dense ids are kept") {
  game::Database db = open_game();
  CHECK_FAILS(constraint, "max_capacity of 3", db.spawn_many(4, game::Bolt{}));
  CHECK(db.table<game::Bolt>().empty());
  REQUIRE_OK(db.spawn_many(3, game::Bolt{}));
  CHECK_FAILS(constraint, "max_capacity of 3", db.spawn(game::Bolt{}));

  const auto seats =
      *db.spawn_many(5000, [](std::size_t i) { return game::Seat{.player = static_cast<int>(i)}; });
  CHECK(seats.back().id == 5000);
  CHECK(db.table<game::Seat>().find(seats.back())->player == 4999);
  CHECK_FAILS(constraint, "ids: dense", db.destroy(seats[0]));
  CHECK_FAILS(constraint, "ids: dense", db.table<game::Seat>().detach(seats[0]));
}

TEST_CASE("an external table works on the host's arrays") {
  game::Database db = open_game();
  std::vector<float> xs(5000, 1);
  std::vector<std::int32_t> lives(5000, 2);
  const auto particles = db.table<game::Particle>();
  REQUIRE_OK(particles.lend(xs.size(), xs.data(), lives.data()));
  particles.each([](auto particle) { particle.x += static_cast<float>(particle.life * particle.id); });
  CHECK(xs.front() == 3);
  CHECK(xs.back() == 10001);
  REQUIRE_OK(particles.replace(particles.handle_of(2), {.life = 9}));
  CHECK(lives[1] == 9);

  std::size_t slots = 0;
  particles.each_chunk([&](const auto& chunk) {
    CHECK(chunk.columns.x.data() == xs.data() + slots);
    slots += chunk.size();
  });
  CHECK(slots == 5000);

  const Handle<game::Particle> last = particles.handle_of(5000);
  CHECK_FAILS(constraint, "storage: external", db.spawn(game::Particle{}));
  CHECK_FAILS(constraint, "storage: external", db.destroy(last));
  CHECK_FAILS(invalid_argument, "Particle.life",
              particles.lend(1, xs.data(), static_cast<std::int32_t*>(nullptr)));
  REQUIRE_OK(particles.lend(10, xs.data(), lives.data()));
  CHECK(particles.size() == 10);
  CHECK(!particles.find(last));
}

TEST_CASE("a recipe spawns its rows and children, with overrides") {
  game::Database db = open_game();
  auto turret = Recipe<game::Actor>().with(game::Node{.x = 10}).with_disabled(game::Shield{.power = 5});
  auto ship =
      Recipe<game::Actor>().with(game::Node{}).with(game::Unit{}).with_child(turret).with_child(turret);
  auto flagship = db.spawn(ship, game::Unit{.health = 99}, game::Stunned{});

  REQUIRE_OK(flagship);
  CHECK(db.table<game::Unit>().find(*flagship)->health == 99);
  CHECK(db.table<game::Stunned>().contains(*flagship));
  CHECK(db.table<game::Node>().by_parent(*flagship).size() == 2);
  CHECK(db.table<game::Node>().by_depth(1).size() == 2);
  CHECK(db.table<game::Shield>().size() == 0);
  CHECK(db.table<game::Shield>().size_including_disabled() == 2);
  CHECK(db.table<game::Unit>().find(*db.spawn(ship))->health == 30);
}

TEST_CASE("a recipe that fails anywhere makes nothing") {
  game::Database db = open_game();
  const std::uint64_t empty = db.digest();
  const auto node = Recipe<game::Actor>().with(game::Node{});
  Recipe<game::Actor> deep = node;
  for (int level = 0; level < 4; ++level) deep = Recipe(node).with_child(deep);

  CHECK_FAILS(constraint, "max_depth: 3", db.spawn(deep));
  CHECK_FAILS(invalid_argument, "`@parent`",
              db.spawn(Recipe(node).with_child(Recipe<game::Actor>().with(game::Unit{}))));
  CHECK_FAILS(invalid_argument, "at least one row", db.spawn(Recipe<game::Actor>()));
  CHECK_FAILS(constraint, "buckets 0 to 3", db.spawn(node, game::Unit{.team = 4}));
  CHECK(db.digest() == empty);
}

TEST_CASE("a clone refers to itself where the original did") {
  game::Database db = open_game();
  const ActorHandle other = *db.spawn(game::Body{});
  const ActorHandle original =
      *db.spawn(game::Unit{.health = 5}, game::Aim{.target = other}, game::Cargo{.label = "ore"});
  db.table<game::Unit>().find(original)->rival = original;
  REQUIRE_OK(db.table<game::Cargo>().set_enabled(original, false));

  const ActorHandle copy = *db.clone(original);
  CHECK(game::Unit(*db.table<game::Unit>().find(copy)) == game::Unit{.health = 5, .rival = copy});
  CHECK(db.table<game::Aim>().by_target(other).size() == 2);
  CHECK(!db.table<game::Cargo>().find(copy));
  CHECK(db.table<game::Cargo>().find_including_disabled(copy)->label.view() == "ore");

  const ActorHandle partial = *db.clone<game::Aim, game::Shield>(original);
  CHECK(db.table<game::Aim>().contains(partial));
  CHECK(!db.table<game::Unit>().contains(partial));
  CHECK_FAILS(not_found, "no row to copy", db.clone<game::Shield>(original));

  const Handle<game::Sample> sample = *db.spawn(game::Sample{});
  db.table<game::Sample>().find(sample)->friends[1] = sample;
  const Handle<game::Sample> twin = *db.clone(sample);
  CHECK(db.table<game::Sample>().find(twin)->friends[1] == twin);
}

TEST_CASE("a binding lets go of its object when the entity, the match or the database ends") {
  const auto sprite = std::make_shared<int>(7);
  auto db = std::make_unique<game::Database>(open_game());
  Binding<std::shared_ptr<int>> sprites(*db);
  const auto bind_new = [&] {
    const ActorHandle entity = *db->spawn(game::Unit{});
    REQUIRE_OK(sprites.set(entity, sprite));
    return entity;
  };

  const ActorHandle first = bind_new();
  CHECK(**sprites.find(first) == 7);
  CHECK(sprites.find(*db->spawn(game::Bolt{})) == nullptr);
  REQUIRE_OK(db->destroy(first));
  CHECK(sprite.use_count() == 1);
  CHECK_FAILS(stale_handle, "it is gone", sprites.set(first, sprite));

  const ActorHandle heir = bind_new();
  CHECK(sprites.find(first) == nullptr);
  CHECK(!sprites.erase(first));
  CHECK(sprites.erase(heir));

  bind_new();
  REQUIRE_OK(db->reset_frame_state());
  CHECK(sprites.size() == 0);

  const ActorHandle last = bind_new();
  db.reset();
  CHECK(sprite.use_count() == 1);
  CHECK(sprites.find(last) == nullptr);
}

TEST_CASE("a second match starts as the first did, and old handles stay stale") {
  game::Database db = open_game();
  REQUIRE_OK(db.frame().add_system({.name = "populate", .phase = Phase::startup},
                                   [](Commands<game::Actor> commands, Emit<game::Echo> echoes) {
                                     commands.spawn(game::Unit{.rival = commands.spawn(game::Node{})});
                                     echoes.append({});
                                   }));
  REQUIRE_OK(db.frame().step());
  const std::uint64_t first_match = db.digest();
  const ActorHandle veteran = db.table<game::Node>().handle_of(1);
  db.singleton<game::Setting>().units = 1;
  REQUIRE_OK(db.spawn(game::Cargo{}));

  REQUIRE_OK(db.reset_frame_state());
  CHECK(db.digest() == open_game().digest());
  REQUIRE_OK(db.frame().step());
  CHECK(db.digest() == first_match);
  CHECK(db.frame().last_report().frame == 0);
  CHECK(db.frame().last_report().allocated_bytes < 1000);
  CHECK(!db.is_alive(veteran));
}

TEST_CASE("the digest sees every change of value") {
  game::Database db = open_game();
  const Handle<game::Sample> handle = *db.spawn(game::Sample{});
  const auto sample = *db.table<game::Sample>().find(handle);
  std::uint64_t last = db.digest();
  const auto changed = [&] { return std::exchange(last, db.digest()) != db.digest(); };

  CHECK((sample.class_ = 1, changed()));
  CHECK((sample.slot = 0, changed()));
  CHECK((sample.at.y = -0.0F, changed()));
  CHECK((sample.name = "a\"c", changed()));
  CHECK((sample.friends[1] = handle, changed()));
  CHECK((db.singleton<game::Setting>().speed = 2, changed()));
  CHECK((db.table<game::Hit>().append({}) && changed()));
  CHECK((db.table<game::Sample>().set_enabled(handle, false) && changed()));
  CHECK((db.spawn(game::Stunned{}) && changed()));
}

TEST_CASE("the digest ignores a NaN's sign and the value under a null") {
  game::Database db = open_game();
  const auto sample = *db.table<game::Sample>().find(*db.spawn(game::Sample{}));
  sample.real = std::numeric_limits<double>::quiet_NaN();
  const std::uint64_t before = db.digest();
  sample.real = -sample.real;
  *sample.slot = 5;
  CHECK(db.digest() == before);
}

TEST_CASE("bad options are refused") {
  CHECK_FAILS(invalid_argument, "fixed_step", game::Database::open({.fixed_step = 0}));
  CHECK_FAILS(invalid_argument, "max_fixed_steps", game::Database::open({.max_fixed_steps = 0}));
  CHECK_FAILS(invalid_argument, "both",
              game::Database::open({.allocator = {.allocate = FlakyAllocator::allocate}}));
}

}  // namespace
}  // namespace tidepool::test
