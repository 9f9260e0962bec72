// Scenes through the C++ API, beside a model that keeps a map from handles.
#include <map>
#include <random>
#include <set>

#include "tests/history/back_ends.h"

namespace tidepool::testing {
namespace {

using history::Cargo;
using history::Motion;
using history::Node;

TEST_CASE("a level is loaded, left and unloaded") {
  history::Database db = *history::Database::open();
  std::vector<Thing> gone;
  REQUIRE(db.observe<Node>([&](const Notice<history::Thing>& notice) {
    if (notice.kind == NoticeKind::detach) gone.push_back(notice.entity);
  }));
  const auto cart = Recipe<history::Thing>().with(Node{}).with_child(Recipe<history::Thing>().with(Node{}));
  Thing hero;

  constexpr Scene kCave{1};
  Status loaded = db.in_scene(kCave, [&]() -> Status {
    TIDEPOOL_TRY(db.spawn_many(100, Node{}).status());
    TIDEPOOL_TRY_VALUE(rider, db.spawn(cart));
    hero = rider;
    return {};
  });
  Status moved = db.move_to_scene(hero, Scene{});  // with its children, out of harm's way
  Status unloaded = db.unload_scene(kCave);

  CHECK((loaded && moved && unloaded));
  CHECK(db.table<Node>().size() == 2);
  CHECK(db.scenes() == std::vector{Scene{}});
  REQUIRE(db.frame().step());
  CHECK(gone.size() == 100);
}

TEST_CASE("a parent and its child share a scene") {
  history::Database db = *history::Database::open();
  const Thing parent = *db.spawn(Node{});
  const Thing child = *db.spawn(Node{.parent = parent});
  const std::uint64_t digest = db.digest();
  CHECK(db.move_to_scene(child, {2}).code() == Code::constraint);
  CHECK(db.in_scene({2}, [&] { return db.spawn(Node{.parent = parent}).status(); }).code() ==
        Code::constraint);
  CHECK(db.move_to_scene(Thing{90, 1}, {2}).code() == Code::stale_handle);
  db.table<Node>().each([&](auto /*row*/) { CHECK(db.unload_scene({}).code() == Code::refused); });
  CHECK(db.digest() == digest);

  REQUIRE(db.move_to_scene(parent, {2}));
  CHECK(db.digest() != digest);
  CHECK(db.scene_of(child) == Scene{2});
  CHECK(db.scene_of(*db.clone(child)) == Scene{2});
  CHECK(db.scene_of(*db.spawn(Node{})) == Scene{});
}

TEST_CASE("a hand-written system names the scene of a spawn") {
  history::Database db = *history::Database::open();
  std::vector<Thing> made;
  REQUIRE(db.frame().add_system({.name = "make"}, [&](Commands<history::Thing> commands) {
    made = {commands.spawn(Scene{3}, Motion{}), commands.spawn(Motion{}),
            commands.spawn(Scene{4}, Motion{}, Node{})};
  }));
  REQUIRE(db.frame().step());
  CHECK(db.scene_of(db.resolve(made[0])) == Scene{3});
  CHECK(db.scene_of(db.resolve(made[1])) == Scene{});
  CHECK(db.scene_of(db.resolve(made[2])) == Scene{4});
}

TEST_CASE("a spawn whose scene finds no memory leaves nothing behind") {
  history::Database roomy = *history::Database::open();
  REQUIRE(roomy.spawn(Motion{}));
  history::Database db = *history::Database::open({.memory_limit = roomy.memory_report().peak_bytes + 1000});
  const Thing first = *db.spawn(Motion{});
  const std::uint64_t digest = db.digest();
  CHECK(db.in_scene({1}, [&] { return db.spawn(Motion{}).status(); }).code() == Code::out_of_memory);
  CHECK(db.move_to_scene(first, {1}).code() == Code::out_of_memory);
  CHECK(db.digest() == digest);
  CHECK(db.spawn(Motion{}));
}

TEST_CASE("scenes follow a model through spawns, moves, unloads and restores") {
  using Model = std::map<std::uint32_t, std::pair<Thing, Scene>>;
  history::Database db = *history::Database::open();
  std::mt19937 random(5);
  Model model;
  Model saved_model;
  Snapshot saved = *db.snapshot();
  for (int step = 0; step < 250; ++step) {
    const Scene scene{static_cast<std::uint32_t>(random() % 4)};
    const auto picked = model.lower_bound(static_cast<std::uint32_t>(random() % 1000));
    const auto spawn = [&]() -> Status {
      const std::size_t count = random() % 150;
      TIDEPOOL_TRY_VALUE(
          things, random() % 2 == 0 ? db.spawn_many(count * 4, Motion{}) : db.spawn_many(count / 8, Cargo{}));
      for (const Thing thing : things) model[thing.id] = {thing, scene};
      return {};
    };
    const auto action = random() % 12;
    if (action < 6) {
      REQUIRE(db.in_scene(scene, spawn));
    } else if (action == 6) {
      REQUIRE(db.unload_scene(scene));
      std::erase_if(model, [&](const auto& entry) { return entry.second.second == scene; });
    } else if (action == 7) {
      saved = *db.decode(*db.encode(*db.snapshot()));
      saved_model = model;
    } else if (action == 8) {
      REQUIRE(db.restore(saved));
      model = saved_model;
    } else if (picked != model.end() && action == 9) {
      REQUIRE(db.destroy(picked->second.first));
      model.erase(picked);
    } else if (picked != model.end()) {
      REQUIRE(db.move_to_scene(picked->second.first, picked->second.second = scene));
    }
    std::set<std::uint32_t> resident;
    bool agrees = true;
    for (const auto& [id, entry] : model) {
      agrees &= db.is_alive(entry.first) && db.scene_of(entry.first) == entry.second;
      resident.insert(entry.second.number);
    }
    REQUIRE(agrees);
    REQUIRE(db.memory_report().domains[0].rows == model.size());
    REQUIRE(db.scenes().size() == resident.size());
  }
}

}  // namespace
}  // namespace tidepool::testing
