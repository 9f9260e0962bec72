// Memory under the host's control: limits, failing allocations, reserving, and frames that allocate nothing.
#include "tests/ephemeral/game.h"
#include "tests/support/allocations.h"

namespace tidepool::test {
namespace {

// Each frame, the units of one team die, and twenty of each kind are born with a child.
Status add_churn(game::Database& db) {
  TIDEPOOL_TRY(db.frame().add_system(
      {.name = "die"},
      [](Read<game::Unit> units, Commands<game::Actor> commands, Emit<game::Hit> hits, Frame frame) {
        units.by_team(frame.frame % 4).each([&](ActorHandle unit, auto) {
          commands.destroy(unit);
          hits.append({.target = unit});
        });
      }));
  TIDEPOOL_TRY(db.frame().add_system({.name = "breed"}, [](Commands<game::Actor> commands, Frame frame) {
    for (int i = 0; i < 20; ++i) {
      const int serial = static_cast<int>(frame.frame) * 20 + i;
      const ActorHandle parent =
          commands.spawn(game::Unit{.team = i % 4}, game::Cargo{.weight = serial}, game::Part{});
      commands.spawn(game::Part{.parent = parent}, game::Body{});
    }
  }));
  return db.frame().add_system({.name = "count"},
                               [](Read<game::Hit> hits, Write<game::Setting> setting, Scratch) {
                                 setting->units += static_cast<int>(hits.size());
                               });
}

void check_entities_are_whole(game::Database& db) {
  CHECK(db.table<game::Cargo>().size() == db.table<game::Unit>().size());
  CHECK(db.table<game::Part>().by_depth(0).size() == db.table<game::Unit>().size());
  CHECK(db.table<game::Part>().by_depth(1).size() == db.table<game::Body>().size());
  CHECK(db.memory_report().domains[db.catalog().tables[0].domain].rows == db.table<game::Part>().size());
}

TEST_CASE("a steady frame allocates nothing") {
  game::Database db = open_game();
  REQUIRE_OK(add_churn(db));
  for (int frame = 0; frame < 10; ++frame) REQUIRE_OK(db.frame().step());

  const std::uint64_t before = db.memory_report().allocations;
  const std::uint64_t plain_before = testing::allocations();
  bool stepped = true;
  for (int frame = 0; frame < 200; ++frame) stepped &= db.frame().step().ok();
  const std::uint64_t plain = testing::allocations() - plain_before;
  CHECK(stepped);
  CHECK(plain == 0);
  CHECK(db.memory_report().allocations == before);
}

TEST_CASE("after reserving, not even the first frame allocates") {
  game::Database db = open_game();
  REQUIRE_OK(
      db.frame().add_system({.name = "flood"}, [](Commands<game::Actor> commands, Emit<game::Hit> hits) {
        for (int i = 0; i < 5000; ++i) {
          const ActorHandle unit = commands.spawn(game::Unit{}, game::Cargo{.weight = i});
          commands.spawn(game::Burning{.source = unit});
          hits.append({});
        }
      }));
  REQUIRE_OK(db.table<game::Unit>().reserve(5000));
  REQUIRE_OK(db.table<game::Cargo>().reserve(5000));
  REQUIRE_OK(db.table<game::Burning>().reserve(5000));
  REQUIRE_OK(db.table<game::Hit>().reserve(5000));
  REQUIRE_OK(db.frame().reserve(15000));
  REQUIRE_OK(db.frame().seal());

  const std::uint64_t plain_before = testing::allocations();
  const Status stepped = db.frame().step();
  const std::uint64_t plain = testing::allocations() - plain_before;
  REQUIRE_OK(stepped);
  CHECK(plain == 0);
  CHECK(db.frame().last_report().allocated_bytes == 0);
  CHECK_FAILS(invalid_argument, "holds at most 3", db.table<game::Bolt>().reserve(4));
}

TEST_CASE("the memory limit refuses a spawn whole, and the game carries on") {
  constexpr std::size_t kLimit = 1 << 20;
  game::Database db = open_game({.memory_limit = kLimit});
  CHECK_FAILS(out_of_memory, "memory_limit of 1048576", db.table<game::Body>().reserve(1'000'000));
  std::vector<ActorHandle> made;
  Result<ActorHandle> last = ActorHandle{};
  while ((last = db.spawn(game::Shield{}, game::Body{}))) made.push_back(*last);
  CHECK_FAILS(out_of_memory, "memory_limit of 1048576", last);
  CHECK(made.size() > 30000);
  CHECK(db.table<game::Shield>().size() == made.size());
  CHECK(db.table<game::Body>().size() == made.size());

  REQUIRE_OK(db.destroy(made[7]));
  CHECK(db.spawn(game::Shield{}, game::Body{})->id == made[7].id);

  const MemoryReport report = db.memory_report();
  std::size_t total = report.other_bytes;
  for (const MemoryReport::Part& part : report.tables) total += part.bytes;
  for (const MemoryReport::Part& part : report.domains) total += part.bytes;
  CHECK(total == report.bytes);
  CHECK(report.other_bytes == 0);
  CHECK(report.peak_bytes <= kLimit);
  CHECK(report.tables[1].name == "Body");
  CHECK(report.tables[1].bytes >= made.size() * sizeof(game::Body));
}

Status play_a_match(game::Database& db) {
  const auto child = Recipe<game::Actor>().with(game::Part{}).with(game::Body{});
  const auto family =
      Recipe<game::Actor>().with(game::Unit{}).with(game::Cargo{}).with(game::Part{}).with_child(child);
  const Result<ActorHandle> first = db.spawn(family);
  TIDEPOOL_TRY(first.status());
  TIDEPOOL_TRY(db.clone(*first).status());
  TIDEPOOL_TRY(db.spawn_many(100, game::Unit{}, game::Cargo{}, game::Part{}).status());
  TIDEPOOL_TRY(add_churn(db));
  for (int frame = 0; frame < 3; ++frame) TIDEPOOL_TRY(db.frame().step());
  return {};
}

TEST_CASE("failing the Nth allocation, for every N, leaves a usable world and leaks nothing") {
  FlakyAllocator allocator;
  for (long n = 0; allocator.refusals == n; ++n) {
    CAPTURE(n);
    allocator.countdown = n;
    if (Result<game::Database> db = game::Database::open({.allocator = allocator.hook()})) {
      const Status played = play_a_match(*db);
      CHECK(played.code() == (allocator.refusals > n ? Code::out_of_memory : Code::ok));
      allocator.countdown = -1;
      check_entities_are_whole(*db);
      REQUIRE_OK(db->frame().step());
      check_entities_are_whole(*db);
    } else {
      CHECK(db.status().code() == Code::out_of_memory);
    }
    REQUIRE(allocator.bytes == 0);
  }
  CHECK(allocator.refusals > 50);
}

}  // namespace
}  // namespace tidepool::test
