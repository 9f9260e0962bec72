// Views as a game uses them: reading, subscribing, and what happens when things go wrong.
#include <limits>
#include <map>

#include "tests/support/allocations.h"
#include "tests/support/folder.h"
#include "tests/views/back_ends.h"

namespace tidepool::testing {
namespace {

using views::Player;

TEST_CASE("a subscriber hears net changes after the commit, and nothing of a rollback") {
  on_both_back_ends([](Database& db) {
    const auto players = db.table<Player>();
    REQUIRE(players.insert({.id = 1, .name = "Ada", .level = 5}).ok());
    std::map<std::int64_t, std::string> hud;
    int deltas = 0;
    tidepool::Status subscribed =
        db.subscribe<views::Podium>([&](const tidepool::Delta<views::Podium>& delta) {
          if (delta.kind == tidepool::DeltaKind::removed) {
            hud.erase(delta.before->row_id);
          } else {
            hud[delta.after->row_id] = delta.after->name;
          }
        });
    REQUIRE(subscribed.ok());
    REQUIRE(db.subscribe<views::Podium>([&](const auto&) {
                ++deltas;
                CHECK(players.erase(1).status().code() == Code::refused);
                CHECK(db.table<views::Guilds>().size() == 1);
              }).ok());

    REQUIRE(db.transaction([&]() -> Status {
                TIDEPOOL_TRY(players.insert({.id = 2, .name = "Bo", .level = 1}).status());
                TIDEPOOL_TRY(players.update({.id = 2, .name = "Bo", .level = 9}));
                TIDEPOOL_TRY(players.insert({.id = 3, .name = "Cy"}).status());
                CHECK(db.table<views::Podium>().size() == 1);
                return players.erase(3).status();
              }).ok());
    CHECK(hud == std::map<std::int64_t, std::string>{{1, "Bo"}, {2, "Ada"}});
    CHECK(deltas == 2);

    REQUIRE_FALSE(db.transaction([&]() -> Status {
                      TIDEPOOL_TRY(players.erase(2).status());
                      return {Code::refused, "a change of mind"};
                    }).ok());
    REQUIRE(players.update({.id = 2, .name = "Bo", .level = 9, .gold = 4}).ok());
    CHECK(deltas == 2);
    REQUIRE(players.erase(2).ok());
    CHECK(hud == std::map<std::int64_t, std::string>{{1, "Ada"}});
  });
}

TEST_CASE("group keys are indexed, and frame state arrives at a boundary") {
  on_both_back_ends([](Database& db) {
    REQUIRE(db.table<Player>().insert({.id = 1, .name = "Ada", .guild = 7, .gold = 30}).ok());
    std::int64_t members = 0;
    if (auto guild = db.table<views::Guilds>().by_guild(7).first()) members = guild->members;
    CHECK(members == 1);

    const auto boss = *db.spawn(views::Unit{.owner = 1, .health = 9});
    REQUIRE(db.spawn(views::Unit{.owner = 1, .health = 2, .target = boss}).ok());
    CHECK(db.table<views::Army>().empty());
    REQUIRE(db.frame().step().ok());
    CHECK(db.table<views::Army>().by_id_name(1, "Ada").first()->health == 11);
    CHECK(db.table<views::FrameThreat>().by_target(boss).first()->foes == 1);
  });
}

TEST_CASE("a fault reaches a view and those above it, keeps the commit, and is mended by a later one") {
  Lines log;
  on_both_back_ends(
      [&](Database& db) {
        log.clear();
        const auto players = db.table<Player>();
        REQUIRE(players.insert({.id = 1, .gold = std::numeric_limits<std::int64_t>::max()}).ok());
        int removed = 0;
        REQUIRE(db.subscribe<views::Guilds>([&](const auto& delta) {
                    removed += delta.kind == DeltaKind::removed ? 1 : 0;
                  }).ok());
        REQUIRE(players.insert({.id = 2, .gold = 1}).ok());
        REQUIRE(players.insert({.id = 3}).ok());
        CHECK(players.size() == 3);
        CHECK(removed == 1);
        CHECK(db.table<views::Guilds>().status().code() == Code::overflow);
        CHECK(db.table<views::Richest>().status().code() == Code::overflow);
        REQUIRE(log.size() == 1);
        CHECK(log[0].starts_with("the view `Guilds` fails on the group (null): a sum does not fit"));
        CHECK(compiler::Console(*views_schema(), db).run({"from Richest"}).status().code() == Code::overflow);

        REQUIRE(players.update({.id = 1, .gold = 4}).ok());
        CHECK(db.table<views::Richest>().status().ok());
        CHECK(rows_of(db, "from Richest") == Lines{"null; 5; "});
      },
      {.log = [&](LogLevel, std::string_view message) { log.emplace_back(message); }});
}

TEST_CASE("a restore inside a transaction shows no row that is not committed") {
  on_both_back_ends([](Database& db) {
    REQUIRE(db.spawn(views::Unit{.owner = 1}).ok());
    const Snapshot snapshot = *db.snapshot();
    REQUIRE(db.reset_frame_state().ok());
    REQUIRE_FALSE(db.transaction([&]() -> Status {
                      TIDEPOOL_TRY(db.table<Player>().insert({.id = 1}).status());
                      TIDEPOOL_TRY(db.restore(snapshot));
                      return {Code::refused, "a change of mind"};
                    }).ok());
    CHECK(db.table<views::Army>().empty());
    CHECK(db.table<views::FrameWeakest>().size() == 1);
  });
}

TEST_CASE("views are filled from a save as it opens, and are not in it") {
  const tidepool::testing::Folder folder;
  const std::string path = folder / "save.db";
  {
    views::Database db = *views::Database::open({.path = path});
    REQUIRE(db.table<Player>().insert({.id = 1, .name = "Ada", .level = 4}).ok());
    REQUIRE(db.table<views::Deed>().insert({.id = 8, .text = "Ada"}).ok());
  }
  on_both_back_ends(
      [](Database& db) {
        CHECK(rows_of(db, "from Chronicle") == Lines{"8; ADA!; "});
        CHECK(db.migration_report().changes.empty());
      },
      {.path = path});
}

TEST_CASE("a view that runs out of memory says so, and is right again once there is room") {
  struct Rations {
    int left = -1;
  };
  for (int allowed = 0; allowed < 400; allowed += 7) {
    CAPTURE(allowed);
    Rations rations;
    const Allocator allocator{
        .allocate =
            [](void* context, std::size_t size, std::size_t alignment) {
              return static_cast<Rations*>(context)->left-- == 0
                         ? nullptr
                         : ::operator new (size, std::align_val_t{alignment});
            },
        .deallocate = [](void*, void* block, std::size_t,
                         std::size_t alignment) { ::operator delete (block, std::align_val_t{alignment}); },
        .context = &rations};
    views::Database db =
        *views::Database::open({.allocator = allocator, .log = [](LogLevel, std::string_view) {}});
    rations.left = allowed;
    for (int id = 1; id <= 3; ++id)
      static_cast<void>(db.table<Player>().insert({.id = id, .name = "Ada", .level = 3, .guild = 1}));
    const auto mates = db.table<views::Guildmates>();
    const std::size_t players = db.table<Player>().size();
    CHECK((mates.status().ok() ? mates.size() == players * (players - 1)
                               : mates.status().code() == Code::out_of_memory));
    rations.left = -1;
    REQUIRE(db.table<Player>().insert({.id = 9, .guild = 1}).ok());
    CHECK(mates.size() == (players + 1) * players);
    CHECK(db.table<views::Guilds>().by_guild(1).first()->members == players + 1);
  }
}

TEST_CASE("keeping views current allocates nothing once warm") {
  views::Database db = *views::Database::open();
  REQUIRE(db.table<Player>().insert({.id = 1, .name = "Ada"}).ok());
  const auto units = *db.spawn_many(50, views::Unit{.owner = 1});
  const auto play = [&] {
    for (int frame = 0; frame < 100; ++frame) {
      db.table<views::Unit>().find(units[frame % 50])->health = frame % 7;
      REQUIRE(db.frame().step().ok());
    }
  };
  play();
  play();
  const auto allocated = [&] { return allocations() + db.world().memory().allocations(); };
  const std::uint64_t before = allocated();
  play();
  CHECK(allocated() == before);
}

}  // namespace
}  // namespace tidepool::testing
