// The recipes that use lists, and unique, text and sorted indexes of frame tables, beside the standard
// containers.
#include <algorithm>
#include <map>
#include <random>

#include "tests/cookbook/back_ends.h"
#include "tests/support/checks.h"

namespace tidepool::testing {
namespace {

using cookbook::Equip;
using cookbook::Faction;
using cookbook::Knight;
using cookbook::Opinion;
using cookbook::Order;
using cookbook::Raid;
using cookbook::Rung;
using cookbook::Slot;
using cookbook::Timer;
using cookbook::Worn;

std::string knight_name(std::size_t number) { return "knight " + std::to_string(number); }

TEST_CASE("each pair of factions has one opinion") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(1);
    const auto factions = *db.spawn_many(5, [](std::size_t) { return Faction{}; });
    std::map<std::pair<std::size_t, std::size_t>, int> expected;
    for (int frame = 0; frame < 10; ++frame) {
      for (int i = 0; i < 8; ++i) {
        const std::size_t raider = random() % 5;
        const std::size_t victim = random() % 5;
        REQUIRE(db.table<Raid>().append({factions[raider], factions[victim]}));
        --expected[{victim, raider}];
      }
      REQUIRE_OK(db.frame().step());
      REQUIRE(db.table<Opinion>().size() == expected.size());
      for (const auto& [pair, value] : expected) {
        const auto found = db.table<Opinion>().by_by_of(factions[pair.first], factions[pair.second]).first();
        REQUIRE(found);
        CHECK(found->value == value);
      }
    }
    REQUIRE(db.destroy(factions[0]));
    std::erase_if(expected,
                  [](const auto& entry) { return entry.first.first == 0 || entry.first.second == 0; });
    CHECK(db.table<Opinion>().size() == expected.size());
  });
}

TEST_CASE("a slot holds the last item put in it, and orders reach a knight by name") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(2);
    const auto knights = *db.spawn_many(4, [](std::size_t i) { return Knight{knight_name(i)}; });
    CHECK(db.spawn(Knight{knight_name(2)}).status().code() == Code::already_exists);
    std::map<std::pair<std::size_t, Slot>, int> worn;
    std::array<int, 5> orders{};
    for (int item = 0; item < 60; ++item) {
      const std::size_t wearer = random() % 4;
      const auto slot = static_cast<Slot>(random() % 3);
      REQUIRE(db.table<Equip>().append({knights[wearer], slot, item}));
      worn[{wearer, slot}] = item;
      const std::size_t named = random() % 5;
      REQUIRE(db.table<Order>().append({knight_name(named)}));
      ++orders[named];
      if (item % 6 == 5) REQUIRE_OK(db.frame().step());
    }
    REQUIRE(db.table<Worn>().size() == worn.size());
    for (const auto& [place, item] : worn)
      CHECK(db.table<Worn>().by_wearer_slot(knights[place.first], place.second).first()->item == item);
    for (std::size_t i = 0; i < 4; ++i)
      CHECK(db.table<Knight>().by_name(knight_name(i)).first()->orders == orders[i]);
    CHECK(db.table<Knight>().by_name(knight_name(4)).empty());
    CHECK(db.table<Knight>().by_name("a name that is longer than any").empty());
  });
}

TEST_CASE("timers ring in order of due time, at most eight in a tick") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(3);
    std::vector<Timer> waiting(300);
    for (int code = 0; Timer & timer : waiting) timer = {static_cast<std::int64_t>(random() % 30), code++};
    REQUIRE(db.spawn_many(waiting.size(), [&](std::size_t i) { return waiting[i]; }));
    std::ranges::stable_sort(waiting, {}, &Timer::due);

    std::vector<Timer> between;
    db.table<Timer>().by_due().above(10).at_most(12).descending().each(
        [&](auto row) { between.push_back(row); });
    std::vector<Timer> expected_between;
    std::copy_if(waiting.rbegin(), waiting.rend(), std::back_inserter(expected_between),
                 [](const Timer& timer) { return timer.due > 10 && timer.due <= 12; });
    CHECK(between == expected_between);
    CHECK(db.table<Timer>().by_due().above(10).at_most(12).size() == between.size());
    CHECK(db.table<Timer>().by_due().take(7).size() == 7);

    std::vector<Rung> expected;
    for (std::int64_t tick = 0; tick < 45; ++tick) {
      REQUIRE_OK(db.frame().step());
      for (int rung = 0; rung < 8 && expected.size() < waiting.size() && waiting[expected.size()].due <= tick;
           ++rung)
        expected.push_back({waiting[expected.size()].code});
      REQUIRE(rows_of<Rung>(db) == expected);
    }
    CHECK(db.table<Timer>().empty());
  });
}

TEST_CASE("a walker visits each waypoint in turn") {
  on_both_back_ends([](Database& db) {
    std::mt19937 random(4);
    const auto near = [&] { return static_cast<int>(random() % 9) - 4; };
    std::vector<cookbook::Traveller> expected(40);
    for (cookbook::Traveller& walker : expected) {
      while (random() % 4 != 0) walker.path.push_back({near(), near()});
      REQUIRE_OK(db.spawn(walker));
    }
    for (int frame = 0; frame < 30; ++frame) {
      std::size_t arrivals = 0;
      for (auto& [at, path] : expected) {
        if (path.empty()) continue;
        at = {at.x + std::clamp(path[0].x - at.x, -1, 1), at.y + std::clamp(path[0].y - at.y, -1, 1)};
        if (at == path[0]) path.erase(path.begin());
        arrivals += path.empty() ? 1 : 0;
      }
      REQUIRE_OK(db.frame().step());
      REQUIRE(rows_of<cookbook::Traveller>(db) == expected);
      CHECK(db.table<cookbook::Arrived>().size() == arrivals);
    }
  });
}

}  // namespace
}  // namespace tidepool::testing
