// The typed API of persistent tables: writes, transactions, events, systems and memory.
#include <stdexcept>
#include <vector>

#include "saves.tide.h"
#include "tests/persistent/support.h"
#include "tests/support/allocations.h"

namespace tidepool::testing {
namespace {

using saves::Item;
using saves::Player;

struct Game {
  saves::Database db = must(saves::Database::open({}));
  PersistentTable<Player> players = db.table<Player>();
};

Status first_session(const std::string& path, std::vector<std::string>& shown) {
  auto opened = saves::Database::open({.path = path});
  if (!opened) return opened.status();
  saves::Database& db = *opened;
  auto players = db.table<saves::Player>();

  auto ada = players.insert({.name = "Ada", .gold = 100});
  if (!ada) return ada.status();

  tidepool::Status bought = db.transaction([&]() -> tidepool::Status {
    saves::Player player = *players.find(*ada);
    player.gold -= 30;
    TIDEPOOL_TRY(players.update(player));
    return db.table<saves::Item>().insert({.owner = *ada, .code = "sword", .power = 7}).status();
  });
  if (!bought) return bought;

  auto strongest = db.table<saves::Item>().by_best(*ada).at_least(5).descending().take(3);
  strongest.each([&](const auto& item) { shown.emplace_back(item.code); });
  return {};
}

TEST_CASE("one run's rows are in the file, as plain SQLite") {
  const Folder folder;
  std::vector<std::string> shown;
  must(first_session(folder / "save.db", shown));
  CHECK(shown == std::vector<std::string>{"sword"});
  CHECK(folder.list() == "save.db");
  CHECK(run_sql(folder / "save.db", "SELECT * FROM Player; SELECT * FROM Item") == "1,Ada,1,70;1,1,sword,7");
  CHECK(run_sql(folder / "save.db", "PRAGMA journal_mode") == "wal");
}

TEST_CASE_FIXTURE(Game, "insert, update, upsert and erase") {
  CHECK(must(players.insert({.id = 8, .name = "first"})) == 8);
  check_failure(players.insert({.id = 8, .name = "second"}).status(), Code::already_exists, "id 8");
  check_failure(players.insert({.name = "first"}).status(), Code::already_exists,
                "Player 8 already has name = first");
  CHECK(players.by_name("first").first()->id == 8);
  CHECK(players.by_name("second").empty());

  check_failure(players.update({.id = 9}), Code::not_found, "no row with id 9");
  CHECK(must(players.upsert({.name = "new"})) == 9);
  CHECK(must(players.upsert({.id = 9, .name = "renamed", .level = 4})) == 9);
  CHECK(*players.find(9) == Player{9, "renamed", 4, 0});
  check_failure(players.update({.id = 9, .name = "first"}), Code::already_exists, "must be unique");

  CHECK(must(players.erase(9)));
  CHECK(!must(players.erase(9)));
  CHECK(!players.find(9));
  CHECK(!players.find(8 + (std::int64_t{1} << 32)));
  CHECK(must(players.insert({.name = "later"})) == 10);
  CHECK(players.size() == 2);

  must(players.insert({.id = INT32_MAX, .name = "last"}));
  check_failure(players.insert({.name = "none left"}).status(), Code::overflow, "highest id");
  check_failure(players.insert({.id = 1, .name = std::string((64 << 20) + 1, 'x')}).status(), Code::overflow,
                "64 MiB");
}

TEST_CASE("an unsaved table has its defaults and its cap, and starts empty each time") {
  const Folder folder;
  for (int run = 0; run < 2; ++run) {
    saves::Database db = must(saves::Database::open({.path = folder / "save.db"}));
    const auto seats = db.table<saves::Seat>();
    CHECK(seats.find(must(seats.insert({})))->label == "free");
    CHECK(must(seats.insert({})) == 2);
    check_failure(seats.insert({}).status(), Code::constraint, "max_capacity of 2");
  }
  CHECK(run_sql(folder / "save.db", "SELECT count(*) FROM sqlite_master WHERE name = 'Seat'") == "0");
}

TEST_CASE_FIXTURE(Game, "a transaction rolls back on a failure or a throw, and an inner one alone") {
  must(db.transaction([&] {
    must(players.insert({.name = "kept"}));
    const Status inner = db.transaction([&] {
      must(players.insert({.name = "dropped"}));
      CHECK(players.by_level(1).size() == 2);
      return Status(Code::invalid_argument, "no");
    });
    check_failure(inner, Code::invalid_argument, "no");
    return Status();
  }));
  const auto throws = [&]() -> Status {
    must(players.erase(1));
    throw std::runtime_error("no");
  };
  CHECK_THROWS(static_cast<void>(db.transaction(throws)));
  CHECK(players.by_level().size() == 1);
  CHECK(players.find(1)->name == "kept");
}

TEST_CASE_FIXTURE(Game, "a command's events arrive at the boundary after the outermost commit") {
  std::vector<int> seen;
  must(db.frame().add_system({.name = "watch"}, [&](Read<saves::Bought> events) {
    events.each([&](const saves::Bought& event) { seen.push_back(event.item); });
  }));
  must(players.insert({.name = "Ada", .gold = 10}));
  CHECK(db.buy(1, "castle", 11).status().name() == "NotEnoughGold");
  const auto buy_and_fail = [&] {
    must(db.buy(1, "regret", 1));
    return Status(Code::invalid_argument, "no");
  };
  CHECK(!db.transaction(buy_and_fail));
  must(db.transaction([&] {
    CHECK(!db.transaction(buy_and_fail));
    return db.buy(1, "sword", 4).status();
  }));
  CHECK(db.table<saves::Bought>().empty());
  must(db.frame().step());
  must(db.frame().step());
  CHECK(seen == std::vector{1});
  CHECK(players.find(1)->gold == 6);

  must(db.buy(1, "last match", 1));
  must(db.reset_frame_state());
  must(db.frame().step());
  CHECK(seen.size() == 1);
}

TEST_CASE_FIXTURE(Game, "a system reads persistent rows, and cannot write them") {
  must(players.insert({.name = "Ada", .level = 3}));
  int levels = 0;
  must(db.frame().add_system({.name = "sum"}, [&](Read<Player, &Player::level> rows) {
    rows.each([&](const auto& player) { levels += player.level * player.id; });
    levels += rows.find(1)->level + rows.by_level().above(2).first()->level;
  }));
  must(db.frame().add_system({.name = "meddle"}, [&](Read<Player>) {
    CHECK(players.size() == 1);
    check_failure(players.erase(1).status(), Code::refused, "inside system `meddle`");
    check_failure(db.transaction([] { return Status(); }), Code::refused, "inside system `meddle`");
  }));
  must(db.frame().step());
  CHECK(levels == 9);
}

TEST_CASE_FIXTURE(Game, "a system that did not declare a persistent table is faulted") {
  must(players.insert({.name = "Ada"}));
  must(db.frame().add_system({.name = "peek"}, [&] { CHECK(!players.find(1)); }));
  check_failure(db.frame().step(), Code::refused, "Read<Player>");
}

TEST_CASE_FIXTURE(Game, "writes are refused inside a loop, and frames and backups inside a transaction") {
  must(players.insert({.name = "Ada"}));
  players.each(
      [&](const Player& player) { check_failure(players.update(player), Code::refused, "inside a loop"); });
  must(db.transaction([&] {
    check_failure(db.frame().step(), Code::refused, "inside a transaction");
    check_failure(db.backup("unused.db"), Code::refused, "inside a transaction");
    return Status();
  }));
  CHECK(players.size() == 1);
}

TEST_CASE_FIXTURE(Game, "reading a resident table allocates nothing") {
  for (int id = 200; id > 0; --id)
    must(players.insert(
        {.id = id * id * 1000, .name = std::string(40, 'x') + std::to_string(id), .level = id % 7}));
  must(players.erase(4000));
  const std::uint64_t before = allocations() + db.memory_report().allocations;
  const std::uint64_t report_cost = allocations() + db.memory_report().allocations - before;
  std::size_t seen =
      players.find(9000)->name.size() + players.by_level(3).size() + players.by_name("x").size();
  players.each([&](const auto&) { ++seen; });
  CHECK(allocations() + db.memory_report().allocations == before + 2 * report_cost);
  CHECK(seen == 41 + 29 + 199);
}

TEST_CASE("whichever allocation is refused, a write changes nothing and no block leaks") {
  struct Budget {
    int left = 0;
    std::size_t held = 0;
  };
  const auto allocate = [](void* context, std::size_t size, std::size_t alignment) -> void* {
    auto& budget = *static_cast<Budget*>(context);
    if (budget.left-- <= 0) return nullptr;
    budget.held += size;
    return ::operator new (size, std::align_val_t{alignment});
  };
  const auto deallocate = [](void* context, void* block, std::size_t size, std::size_t alignment) {
    static_cast<Budget*>(context)->held -= size;
    ::operator delete (block, std::align_val_t{alignment});
  };
  Budget budget;
  for (int allowed = 0, refusals = 1; refusals != 0; ++allowed) {
    REQUIRE(budget.held == 0);
    budget.left = INT32_MAX;
    saves::Database db = must(saves::Database::open({.allocator = {allocate, deallocate, &budget}}));
    const auto players = db.table<Player>();
    must(players.insert({.name = std::string(300, 'a')}));
    budget.left = allowed;
    const Status status = db.transaction([&]() -> Status {
      TIDEPOOL_TRY(players.update({.id = 1, .name = std::string(400, 'b'), .level = 2}));
      for (int i = 2; i < 40; ++i)
        TIDEPOOL_TRY(players.insert({.id = i * i * i, .name = std::to_string(i)}).status());
      return players.erase(1).status();
    });
    refusals = status ? 0 : 1;
    if (!status) check_failure(status, Code::out_of_memory, "Player rows");
    CHECK(players.by_level(1).size() == (status ? 38 : 1));
    CHECK(players.by_name(std::string(300, 'a')).size() == (status ? 0 : 1));
    CHECK(players.by_name("39").size() == (status ? 1 : 0));
  }
}

TEST_CASE("resident rows count against memory_limit, at open too") {
  const Folder folder;
  {
    saves::Database db = must(saves::Database::open({.path = folder / "save.db"}));
    must(db.table<Player>().insert({.name = std::string(1 << 20, 'x')}));
    const MemoryReport::Part part = db.memory_report().tables[0];
    CHECK(part.name == "Player");
    CHECK(part.rows == 1);
    CHECK(part.bytes > 1 << 20);
  }
  check_failure(saves::Database::open({.path = folder / "save.db", .memory_limit = 1 << 19}).status(),
                Code::out_of_memory, "memory_limit");
}

}  // namespace
}  // namespace tidepool::testing
