// Each way of changing many rows at once, beside the same changes made one by one.
#include <algorithm>
#include <random>
#include <vector>

#include "bulk.tide.h"
#include "tests/ephemeral/support.h"

namespace tidepool::test {
namespace {

using Vessels = std::vector<Handle<bulk::Vessel>>;

bulk::Ship nth_ship(std::size_t i) {
  return {static_cast<float>(i), static_cast<int>(i % 97), static_cast<std::uint8_t>(i)};
}
bulk::Sail nth_sail(std::size_t i) { return {static_cast<double>(i) / 3}; }
bulk::Flag nth_flag(std::size_t i) { return {static_cast<int>(i % 8)}; }

class Twins {
 public:
  void step() {
    switch (roll(7)) {
      case 0: return spawn(nth_ship);
      case 1: return spawn(nth_ship, nth_sail);
      case 2: return attach<bulk::Sail>(nth_sail);
      case 3: return roll(2) == 0 ? attach<bulk::Flag>(nth_flag) : spawn(nth_flag, nth_ship);
      case 4: return roll(2) == 0 ? detach<bulk::Sail>() : detach<bulk::Flag>();
      case 5: return destroy();
      default: REQUIRE_OK(at_once.frame().step()); REQUIRE_OK(singly.frame().step());
    }
  }

  bulk::Database at_once = *bulk::Database::open();
  std::size_t traced = 0;
  // A trace has each effect played by itself.
  bulk::Database singly = *bulk::Database::open({.effect_trace = [this](const TracedEffect&) { ++traced; }});

 private:
  std::size_t roll(std::size_t sides) { return random_() % sides; }

  // A run of those ever made, whole, thinned or shuffled.
  Vessels some() {
    const std::size_t count = std::min(roll(400), made_.size());
    const std::size_t first =
        made_.size() - count - roll(std::min<std::size_t>(made_.size() - count, 600) + 1);
    const std::size_t form = roll(4);
    Vessels chosen;
    for (std::size_t i = first; i < first + count; ++i) {
      if (form != 0 || roll(3) != 0) chosen.push_back(made_[i]);
    }
    if (form == 1) std::shuffle(chosen.begin(), chosen.end(), random_);
    return chosen;
  }

  template <class... Sources>
  void spawn(Sources... sources) {
    const Vessels made = *at_once.spawn_many(roll(500), sources...);
    Vessels expected;
    for (std::size_t i = 0; i < made.size(); ++i) expected.push_back(*singly.spawn(sources(i)...));
    REQUIRE(made == expected);
    made_.insert(made_.end(), made.begin(), made.end());
  }

  template <class Row, class Source>
  void attach(Source source) {
    Vessels chosen = some();
    std::erase_if(chosen, [&](auto vessel) {
      return !singly.is_alive(vessel) || singly.table<Row>().contains(vessel);
    });
    REQUIRE_OK(at_once.table<Row>().attach_many(chosen, source));
    for (std::size_t i = 0; i < chosen.size(); ++i)
      REQUIRE_OK(singly.table<Row>().attach(chosen[i], source(i)));
  }

  template <class Row>
  void detach() {
    const Vessels chosen = some();
    REQUIRE_OK(at_once.table<Row>().detach_many(chosen));
    for (const auto vessel : chosen) {
      if (singly.table<Row>().contains(vessel)) REQUIRE_OK(singly.table<Row>().detach(vessel));
    }
  }

  void destroy() {
    Vessels chosen = some();
    if (!chosen.empty()) chosen.insert(chosen.end(), {chosen.back(), none, chosen.front()});
    REQUIRE_OK(at_once.destroy_many(chosen));
    for (const auto vessel : chosen) REQUIRE_OK(singly.destroy(vessel));
  }

  std::mt19937 random_{7};
  Vessels made_;
};

TEST_CASE("bulk calls and bulk playback give the handles and rows that single ones do") {
  Twins twins;
  for (int step = 0; step < 200; ++step) {
    CAPTURE(step);
    twins.step();
    REQUIRE(twins.at_once.digest() == twins.singly.digest());
    REQUIRE(twins.at_once.table<bulk::Sail>().size() == twins.singly.table<bulk::Sail>().size());
    REQUIRE(twins.at_once.frame().last_report().dropped_effects ==
            twins.singly.frame().last_report().dropped_effects);
  }
  CHECK(twins.traced > 10'000);
}

TEST_CASE("attach_many is all or none") {
  bulk::Database db = *bulk::Database::open();
  Vessels fleet = *db.spawn_many(300, bulk::Ship{});
  REQUIRE_OK(db.table<bulk::Sail>().attach(fleet[250]));
  REQUIRE_OK(db.destroy(fleet[290]));
  const std::uint64_t before = db.digest();
  CHECK_FAILS(already_exists, "already has a row of Sail",
              db.table<bulk::Sail>().attach_many(fleet, bulk::Sail{1}));
  CHECK_FAILS(constraint, "max_capacity of 100", db.table<bulk::Crown>().attach_many(fleet, bulk::Crown{}));
  CHECK_FAILS(stale_handle, "is gone", db.table<bulk::Flag>().attach_many(fleet, nth_flag));
  fleet.erase(fleet.begin() + 250);
  CHECK_FAILS(stale_handle, "is gone", db.table<bulk::Sail>().attach_many(fleet, nth_sail));
  fleet = {fleet[0], fleet[1], fleet[1]};
  CHECK_FAILS(already_exists, "Sail", db.table<bulk::Sail>().attach_many(fleet, nth_sail));
  CHECK(db.digest() == before);
  CHECK(db.table<bulk::Sail>().size() == 1);
}

TEST_CASE("each refused allocation of a bulk call changes nothing") {
  for (long nth = 0;; ++nth) {
    FlakyAllocator allocator;
    bulk::Database db = *bulk::Database::open({.allocator = allocator.hook()});
    allocator.countdown = nth;
    const Result<Vessels> fleet = db.spawn_many(9000, nth_ship);
    const bool attached = fleet && db.table<bulk::Sail>().attach_many(*fleet, nth_sail);
    CHECK(db.table<bulk::Ship>().size() == (fleet ? 9000 : 0));
    CHECK(db.table<bulk::Sail>().size() == (attached ? 9000 : 0));
    if (allocator.refusals == 0) break;
  }
}

TEST_CASE("detach_many and destroy_many take disabled rows too") {
  bulk::Database db = *bulk::Database::open();
  const Vessels fleet = *db.spawn_many(200, nth_ship, nth_sail);
  REQUIRE_OK(db.table<bulk::Sail>().set_enabled(fleet[100], false));
  REQUIRE_OK(db.table<bulk::Ship>().set_enabled(fleet[101], false));
  REQUIRE_OK(db.table<bulk::Sail>().detach_many(fleet));
  CHECK(db.table<bulk::Sail>().size_including_disabled() == 0);
  CHECK(db.table<bulk::Sail>().size() == 0);
  REQUIRE_OK(db.destroy_many(fleet));
  CHECK(db.table<bulk::Ship>().size_including_disabled() == 0);
  CHECK(db.table<bulk::Ship>().size() == 0);
}

TEST_CASE("ids that one shape has given up go to another") {
  bulk::Database db = *bulk::Database::open();
  REQUIRE_OK(db.destroy_many(*db.spawn_many(20'000, bulk::Ship{})));
  const Vessels later = *db.spawn_many(19'000, bulk::Sail{});
  CHECK(std::all_of(later.begin(), later.end(), [](auto vessel) { return vessel.id < 20'480; }));
}

}  // namespace
}  // namespace tidepool::test
