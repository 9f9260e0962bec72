// Hand-written systems beside declared ones.
#include "declared.tide.h"
#include "tests/ephemeral/support.h"

namespace tidepool::test {
namespace {

using declared::Body;
using declared::Moved;

declared::Database open_with_one_body() {
  Result<declared::Database> db = declared::Database::open({});
  REQUIRE_OK(db);
  REQUIRE_OK(db->launch(1));
  return *std::move(db);
}

float place(declared::Database& db) { return db.table<Body>().find(db.table<Body>().handle_of(1))->x; }

TEST_CASE("a hand-written system is ordered against a declared one by name") {
  declared::Database db = open_with_one_body();
  REQUIRE_OK(db.frame().add_system({.name = "look"}, [](Read<Body>) {}));
  CHECK_FAILS(schedule, "`drift` writes Body.x, which `look` reads", db.frame().seal());

  db = open_with_one_body();
  REQUIRE_OK(db.frame().add_system({.name = "boost", .before = {"drift"}}, [](Write<Body> bodies) {
    bodies.each([](auto body) { body.vx *= 10; });
  }));
  REQUIRE_OK(db.frame().step());
  CHECK(place(db) == 10);
  CHECK(has(db.frame().explain(), "  drift\n    after boost: boost has before: [drift]\n"));
}

TEST_CASE("a substitute runs in a declared system's place, under its `when`") {
  declared::Database db = open_with_one_body();
  const auto backwards = [](Write<Body, &Body::x> places, Read<Body, &Body::vx> speeds, Emit<Moved>) {
    join(places, speeds).each([](auto body, auto speed) { body.x -= speed.vx; });
  };
  REQUIRE_OK(db.frame().substitute("drift", backwards));
  REQUIRE_OK(db.frame().step());
  db.singleton<declared::Switch>().running = false;
  REQUIRE_OK(db.frame().step());
  CHECK(place(db) == -1);
}

TEST_CASE("a substitute with another manifest is refused") {
  declared::Database db = open_with_one_body();
  CHECK_FAILS(invalid_argument, "the substitute writes Body.vx",
              db.frame().substitute("drift", [](Write<Body>, Emit<Moved>) {}));
  CHECK_FAILS(invalid_argument, "the original sends Moved",
              db.frame().substitute("drift", [](Write<Body, &Body::x>) {}));
  CHECK_FAILS(not_found, "`drfit`", db.frame().substitute("drfit", [] {}));
  REQUIRE_OK(db.frame().step());
  CHECK(place(db) == 1);
}

TEST_CASE("an `on call` system runs only between frames, and only while enabled") {
  declared::Database db = open_with_one_body();
  REQUIRE_OK(
      db.frame().add_system({.name = "nest", .phase = Phase::frame_end}, [&] { return db.launch(1); }));
  CHECK_FAILS(refused, "cannot call a system inside system `nest`", db.frame().step());
  REQUIRE_OK(db.frame().set_enabled("launch", false));
  CHECK_FAILS(refused, "it is disabled", db.launch(1));
  CHECK(db.table<Body>().size() == 1);
}

}  // namespace
}  // namespace tidepool::test
