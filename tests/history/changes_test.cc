// Marks, removals and notices, beside a model that keeps sets of handles.
#include <map>
#include <random>
#include <unordered_set>

#include "tests/history/back_ends.h"

namespace tidepool::testing {
namespace {

using history::Cargo;
using history::Motion;
using history::Node;
using history::Seen;
using Things = std::unordered_set<Thing>;

struct Sight {
  Things changed;
  Things added;
  std::unordered_multiset<Thing> removed;

  bool operator==(const Sight&) const = default;
};

// What the two declared readers see.
Sight look(Database& db) {
  const std::size_t earlier = db.table<Seen>().size();
  for (std::uint32_t system = 0; system < db.catalog().systems.size(); ++system) {
    if (!db.catalog().systems[system].phase) REQUIRE(db.world().call(system));
  }
  Sight sight;
  std::size_t position = 0;
  db.table<Seen>().each([&](const Seen& seen) {
    if (position++ < earlier) return;
    seen.is_gone ? void(sight.removed.insert(seen.thing)) : void(sight.changed.insert(seen.thing));
    if (seen.is_new) sight.added.insert(seen.thing);
  });
  return sight;
}

TEST_CASE("each reader sees exactly the rows that changed since it last ran") {
  on_each_back_end([](Database& db) {
    Sight by_hand;
    REQUIRE(db.frame().add_system(
        {.name = "watch", .every = 4}, [&](Changes<Node> nodes, Read<Removed<Node>> gone) {
          by_hand = {};
          nodes.each_changed([&](Thing thing, auto /*row*/) { by_hand.changed.insert(thing); });
          nodes.each_added([&](Thing thing, auto /*row*/) { by_hand.added.insert(thing); });
          gone.each([&](const Removed<Node>& row) { by_hand.removed.insert(row.entity); });
        }));
    std::mt19937 random(3);
    std::array<Sight, 2> expected;
    std::vector<Thing> things;
    const auto note = [&](Thing thing, bool is_new) {
      for (Sight& sight : expected) {
        sight.changed.insert(thing);
        if (is_new) sight.added.insert(thing);
      }
    };
    for (int frame = 0; frame < 60; ++frame) {
      for (int step = frame == 0 ? -300 : 0; step < 6; ++step) {
        const std::size_t pick = things.empty() ? 0 : random() % things.size();
        const std::uint32_t action = step < 0 ? 0 : random() % 5;
        if (action == 0) {
          const Node node{.x = static_cast<float>(random() % 70)};
          note(things.emplace_back(*(random() % 9 == 0 ? db.spawn(node, Motion{1, 0}) : db.spawn(node))),
               true);
        } else if (action == 1) {
          REQUIRE(db.destroy(things[pick]));
          for (Sight& sight : expected) {
            sight.changed.erase(things[pick]);
            sight.added.erase(things[pick]);
            sight.removed.insert(things[pick]);
          }
          things.erase(things.begin() + static_cast<std::ptrdiff_t>(pick));
        } else {
          const auto row = db.table<Node>().find(things[pick]);
          action == 2   ? void(row->y += 0)
          : action == 3 ? void(row->team = 2)
                        : void(db.table<Node>().replace(things[pick], {.x = 60}).ok());
          note(things[pick], false);
        }
      }
      for (const Thing thing : things) {
        if (db.table<Motion>().contains(thing) || db.table<const Node>().find(thing)->x > 50)
          note(thing, false);
      }
      REQUIRE(db.frame().step());
      if (frame % 4 == 0) REQUIRE(by_hand == std::exchange(expected[0], {}));
      if (frame % 7 == 0) REQUIRE(look(db) == std::exchange(expected[1], {}));
    }
  });
}

TEST_CASE("a system does not see its own stores as changes") {
  on_each_back_end([](Database& db) {
    const Thing thing = *db.spawn(Cargo{.weight = 10});
    for (int frame = 0; frame < 6; ++frame) REQUIRE(db.frame().step());
    CHECK(db.table<const Cargo>().find(thing)->weight == 11);
    REQUIRE(db.destroy(thing));
    for (int frame = 0; frame < 11; ++frame) REQUIRE(db.frame().step());
    CHECK(db.singleton<history::Tally>().lost == 11 + thing.id);
  });
}

TEST_CASE("a removed row has its last values, and the handle as it was") {
  on_each_back_end([](Database& db) {
    const Thing first = *db.spawn(Node{.x = 7});
    REQUIRE(db.destroy(first));
    const Thing second = *db.spawn(Node{.x = 8});
    CHECK(std::unordered_set{first, second, first}.size() == 2);
    REQUIRE(second.id == first.id);
    CHECK(look(db) == Sight{{second}, {second}, {first}});
    db.table<Seen>().each([](const Seen& seen) { CHECK(seen.x == (seen.is_gone ? 7 : 8)); });
    CHECK(look(db) == Sight{});
  });
}

TEST_CASE("a reader on frames 1, 5 and 9 sees a removal and a change once") {
  on_each_back_end([](Database& db) {
    const std::vector<Thing> things = *db.spawn_many(3, Node{});
    std::map<int, Sight> sights;
    for (int frame = 1; frame <= 9; ++frame) {
      if (frame == 2) REQUIRE(db.table<Node>().detach(things[0]));
      if (frame == 3) db.table<Node>().find(things[1])->y = 4;
      REQUIRE(db.frame().step());
      if (frame % 4 == 1) sights[frame] = look(db);
    }
    CHECK(sights[5] == Sight{{things[1]}, {}, {things[0]}});
    CHECK(sights[9] == Sight{});
  });
}

TEST_CASE("deleting a packed table's first row does nothing to a disabled last one") {
  history::Database db = *history::Database::open();
  std::size_t marked = 0;
  REQUIRE(db.frame().add_system({.name = "watch"}, [&](Changes<Cargo> rows) {
    marked = 0;
    rows.each_added([&](auto /*row*/) { ++marked; });
  }));
  const auto cargo = db.table<Cargo>();
  const std::vector<Thing> things = *db.spawn_many(3, [](std::size_t i) {
    return Cargo{static_cast<int>(i) * 10, InlineString<6>("ore")};
  });
  REQUIRE(db.frame().step());
  CHECK(marked == 3);
  const Cargo last = *cargo.find(things[2]);
  REQUIRE(cargo.set_enabled(things[2], false));
  REQUIRE(db.destroy(things[0]));
  CHECK(cargo.by_weight(last.weight).empty());
  CHECK(Cargo(*cargo.find_including_disabled(things[2])) == last);
  REQUIRE(cargo.set_enabled(things[2], true));
  CHECK(cargo.by_weight(last.weight).size() == 1);
  REQUIRE(db.frame().step());
  CHECK(marked == 0);
}

TEST_CASE("each reader sees a disabled row's marks once, when it is enabled") {
  on_each_back_end([](Database& db) {
    Sight by_hand;
    REQUIRE(db.frame().add_system({.name = "watch"}, [&](Changes<Node> nodes) {
      by_hand = {};
      nodes.each_changed([&](Thing thing, auto /*row*/) { by_hand.changed.insert(thing); });
      nodes.each_added([&](Thing thing, auto /*row*/) { by_hand.added.insert(thing); });
    }));
    const auto both_see = [&](const Sight& expected) {
      REQUIRE(db.frame().step());
      CHECK(by_hand == expected);
      CHECK(look(db) == expected);
    };
    const auto nodes = db.table<Node>();
    const Thing moved = *db.spawn(Node{});
    const Thing idle = *db.spawn(Node{});
    both_see({{moved, idle}, {moved, idle}});
    const Thing pooled = *db.spawn(Node{});
    nodes.find(moved)->y = 1;
    for (const Thing thing : {moved, idle, pooled}) REQUIRE(nodes.set_enabled(thing, false));
    both_see({});
    both_see({});
    const auto bytes = db.encode(*db.snapshot());
    for (const bool is_decoded : {false, true}) {
      CAPTURE(is_decoded);
      if (is_decoded) REQUIRE(db.restore(*db.decode(*bytes)));
      for (const Thing thing : {moved, idle, pooled}) REQUIRE(nodes.set_enabled(thing, true));
      both_see({{moved, pooled}, {pooled}});
      both_see({});
    }
  });
}

using Notices = std::vector<std::pair<NoticeKind, Thing>>;

TEST_CASE("observers are told after the boundary, in order") {
  using enum NoticeKind;
  history::Database db = *history::Database::open({.journal_limit = 8});
  Notices told;
  REQUIRE(db.observe<Node>(
      [&](const Notice<history::Thing>& notice) { told.emplace_back(notice.kind, notice.entity); }));
  const auto after_a_frame = [&] {
    CHECK(told.empty());
    REQUIRE(db.frame().step());
    return std::exchange(told, {});
  };
  const Thing ship = *db.spawn(Node{});
  const Thing turret = *db.spawn(Node{.parent = ship, .buddy = ship});
  const Thing barrel = *db.spawn(Node{.parent = turret});
  db.table<Node>().find(ship)->x = 1;
  db.table<Node>().find(ship)->buddy = turret;
  REQUIRE(db.table<Node>().set_enabled(turret, false));
  REQUIRE(db.table<Node>().set_enabled(turret, true));
  REQUIRE(db.table<Node>().replace(barrel, {.x = 2, .parent = turret}));
  CHECK(after_a_frame() == Notices{{attach, ship},
                                   {attach, turret},
                                   {attach, barrel},
                                   {disable, turret},
                                   {enable, turret},
                                   {replace, barrel},
                                   {change, ship}});

  SUBCASE("a cascade gives one notice for each row") {
    REQUIRE(db.destroy(ship));
    REQUIRE(db.destroy(barrel));
    CHECK(after_a_frame() == Notices{{detach, ship}, {detach, turret}, {detach, barrel}});
    CHECK(db.table<Node>().by_team(0).empty());
  }
  SUBCASE("a spawn that fails was never there") {
    look(db);
    REQUIRE(!db.spawn_many(3, [&](std::size_t i) { return Node{.parent = i == 2 ? Thing{900, 1} : ship}; }));
    CHECK(after_a_frame().empty());
    CHECK(look(db) == Sight{});
  }
  SUBCASE("too many are reported as such") {
    REQUIRE(db.spawn_many(9, Node{}));
    CHECK(after_a_frame() == Notices{{overflow, {}}});
    REQUIRE(db.destroy(barrel));
    CHECK(after_a_frame() == Notices{{detach, barrel}});
  }
  SUBCASE("a restore gives one reset") {
    const Snapshot saved = *db.snapshot();
    REQUIRE(db.destroy(ship));
    REQUIRE(db.restore(saved));
    CHECK(std::exchange(told, {}) == Notices{{reset, {}}});
    CHECK(after_a_frame().empty());
  }
}

}  // namespace
}  // namespace tidepool::testing
