// Worlds in the save: transactions, background writes, what is written, and damage.
#include <random>

#include "tests/persistent/support.h"
#include "tidepool/recovery.h"

namespace tidepool::testing {
namespace {

const std::string kShop = R"(
  table Purse { id: int @id; gold: long }
  ephemeral table Unit { id: int @id; hp: int; at: float }
  singleton table Bag { swords: int }
  event table Bought { n: int }
  command buy() { insert Purse { gold = -10 }
      event Bought { n = 1 } }
  system give(phase: update) { from Bought b | set { Bag.swords += b.n } }
  system tip(phase: update) { from Unit u | filter u.hp == 13 | call buy() }
)";

std::string names_in(Database& db) {
  std::string names;
  for (const SavedWorld& world : must(db.worlds())) names += world.name + " ";
  return names;
}

template <class Test>
void with_each_durability(Test test) {
  for (const Durability durability : {Durability::sync, Durability::background, Durability::none}) {
    CAPTURE(static_cast<int>(durability));
    const Folder folder;
    Interpreted game(
        kShop, {.path = folder / "save.db", .durability = durability, .migration = {.schema_version = 3}});
    test(game, game.database(), folder);
  }
}

TEST_CASE("worlds are saved, listed, replaced and erased by name") {
  with_each_durability([](Interpreted& game, Database& db, const Folder& folder) {
    CHECK_FAILS(not_found, "none has been saved", db.load_world("a"));
    game.run(
        "from generate(9000) i | insert Unit { hp = 1, at = i };\n.frames 2\n.save_world b\n.save_world it's "
        "\"a\"");
    const std::uint64_t digest = db.digest();
    game.run("from Unit u | filter u.id > 5 | delete u;\n.frames 1\n.save_world b");
    const std::vector<SavedWorld> worlds = must(db.worlds());
    REQUIRE(names_in(db) == "b it's \"a\" ");
    CHECK((worlds[0].frame == 3 && worlds[1].frame == 2 && worlds[0].schema_version == 3));
    CHECK((worlds[0].saved_at.microseconds >= worlds[1].saved_at.microseconds &&
           worlds[1].saved_at.microseconds > 0));
    CHECK(worlds[1].bytes > worlds[0].bytes + 8000 * 8);

    REQUIRE_OK(db.load_world("it's \"a\""));
    CHECK((db.digest() == digest && db.frame().time().frame == 2));
    CHECK_FAILS(not_found, "there are: `b`, `it's", db.load_world("c"));
    CHECK_FAILS(not_found, "no saved world named `c`", db.erase_world("c"));
    CHECK_FAILS(invalid_argument, "from 1 to 255 bytes", db.save_world(""));
    CHECK(db.digest() == digest);
    REQUIRE_OK(db.erase_world("it's \"a\""));
    REQUIRE_OK(db.backup(folder / "copy.db"));
    CHECK(run_sql(folder / "copy.db", "SELECT DISTINCT name FROM tidepool_world_parts") == "b");
    Interpreted copy(kShop, {.path = folder / "copy.db", .read_only = true});
    CHECK(copy.run(".load_world b\nfrom Unit | aggregate { n = count() }") == "5");
    CHECK_FAILS(refused, "read_only", copy.database().save_world("b"));
  });
}

TEST_CASE("a world commits and rolls back with its transaction, and has that transaction's events") {
  with_each_durability([](Interpreted& game, Database& db, const Folder& /*folder*/) {
    const Status failure(Code::refused, "no");
    REQUIRE_OK(db.transaction([&]() -> Status {
      game.run("buy();\n.save_world kept\nbuy()");
      CHECK(!db.transaction([&] { return game.run(".save_world inner\n.erase_world kept"), failure; }));
      return {};
    }));
    CHECK(!db.transaction([&] {
      game.run(".save_world undone\n.erase_world kept\n.load_world undone");
      CHECK(names_in(db) == "undone ");
      CHECK_FAILS(not_found, "`kept`", db.load_world("kept"));
      return failure;
    }));
    CHECK(names_in(db) == "kept ");
    CHECK(game.run(".frames 3\n.load_world kept\n.frames 1\nfrom Bag | select swords") == "2");
  });
}

TEST_CASE("a world is not saved ahead of its frames' calls, or in the midst of a frame") {
  Interpreted game(kShop);
  game.run("insert Unit { hp = 13, at = 0 };\n.hold on\n.frames 1");
  CHECK_FAILS(refused, "confirm those frames", game.attempt(".save_world a"));
  game.run(".confirm 0\n.save_world a");
  REQUIRE_OK(game.database().frame().frame_start(0));
  CHECK_FAILS(refused, "while a frame is open", game.database().save_world("a"));
  CHECK_FAILS(refused, "while a frame is open", game.database().load_world("a"));
}

TEST_CASE("tables with `persistence: none` are in snapshots, and not in saved worlds") {
  Interpreted game(R"(
    ephemeral table Body { id: int @id; glow: handle(Spark) @default(none) @on_delete(clear) }
    ephemeral table Spark(persistence: none, track: changes) { id: int @id; heat: int }
    entity domain Thing { Body, Spark }
    singleton table Camera(persistence: none) { zoom: int @default(1) }
    event table Click(persistence: none) { at: int })");
  game.run(
      R"(let s = insert Spark { heat = 1 } | let b = insert Body { glow = s } | upsert Spark for b { heat = 2 };
              set { Camera.zoom = 5 }; event Click { at = 1 };)");
  Database& db = game.database();
  const std::uint64_t digest = db.digest();
  game.run(".save_world w");
  REQUIRE_OK(db.restore(must(db.decode(must(db.encode(must(db.snapshot())))))));
  CHECK(db.digest() == digest);
  CHECK(game.run(".load_world w\nfrom Body | select { glow, Camera.zoom }") == "none,1");
  CHECK(game.run("from Spark") + game.run("from Click") == "");
  CHECK(db.memory_report().domains[0].rows == 1);
}

TEST_CASE("saving again writes only the columns of the chunks that changed") {
  const Folder folder;
  Interpreted game(kShop, {.path = folder / "save.db"});
  game.run("from generate(100000) i | insert Unit { hp = 1, at = i };\n.save_world w");
  REQUIRE(run_sql(folder / "save.db", "PRAGMA wal_checkpoint(TRUNCATE)") == "0,0,0");
  game.run("from Unit u | filter u.id == 50000 | set { u.hp = 2 };\n.save_world w");
  CHECK(bytes_of(folder / "save.db-wal").size() < must(game.database().worlds())[0].bytes / 20);
  CHECK(game.run(".load_world w\nfrom Unit | filter hp == 2 | select id") == "50000");
}

TEST_CASE("a column of more than a piece is stored in several, and in fewer once it shrinks") {
  const Folder folder;
  Interpreted game("ephemeral table Page { id: int @id; words: string }", {.path = folder / "save.db"});
  const auto pieces_after = [&](const std::string& change) {
    game.run(change + ";\n.save_world w");
    const std::uint64_t digest = game.database().digest();
    game.run("from Page p | delete p;\n.load_world w");
    CHECK(game.database().digest() == digest);
    return run_sql(folder / "save.db", "SELECT count(*) FROM tidepool_world_parts WHERE part = 'Page.words'");
  };
  CHECK(pieces_after("from generate(3000) i | insert Page { words = \"" + std::string(997, 'a') + "z\" }") ==
        "3");
  CHECK(pieces_after("from Page p | filter p.id > 1500 | delete p") == "2");
}

TEST_CASE("a world that the background queue cannot write is still read, backed up and written later") {
  const Folder folder;
  Interpreted game(kShop, {.path = folder / "save.db",
                           .durability = Durability::background,
                           .log = [](LogLevel, std::string_view) {}});
  Database& db = game.database();
  const OtherProgram other(folder / "save.db");
  other.run("BEGIN IMMEDIATE");
  game.run(
      "set { Bag.swords = 1 };\n.save_world w\nset { Bag.swords = 2 };\n.save_world w\nset { Bag.swords = 3 "
      "}");
  CHECK_FAILS(busy, "locked", db.flush());
  CHECK(game.run(".load_world w\nfrom Bag") == "2");
  REQUIRE_OK(db.backup(folder / "copy.db"));
  CHECK(Interpreted(kShop, {.path = folder / "copy.db"}).run(".load_world w\nfrom Bag") == "2");
  other.run("ROLLBACK");
  REQUIRE_OK(db.flush());
  CHECK(other.run("SELECT name FROM tidepool_worlds") == "w");
}

TEST_CASE("commits that differ only in their worlds have different stamps, so no log fits the wrong file") {
  const Folder folder;
  Interpreted(kShop, {.path = folder / "a.db"}).run("");
  write_bytes(folder / "b.db", bytes_of(folder / "a.db"));
  Interpreted(kShop, {.path = folder / "a.db"}).run(".save_world w");
  Interpreted(kShop, {.path = folder / "b.db"}).run("set { Bag.swords = 1 };\n.save_world w");
  const std::string stamp = "SELECT stamp FROM tidepool_checksums";
  CHECK(run_sql(folder / "a.db", stamp) != run_sql(folder / "b.db", stamp));
}

TEST_CASE("a damaged, cut or newer world is refused, and the running world stays") {
  const Folder folder;
  const std::string path = folder / "save.db";
  Interpreted(kShop, {.path = path})
      .run("insert Unit { hp = 5, at = 1 };\n.save_world good\n.save_world bad");
  std::string damage;
  SUBCASE("a value") {
    damage = "UPDATE tidepool_world_parts SET bytes = x'06000000' WHERE part = 'Unit.hp' AND";
  }
  SUBCASE("a part cut short") { damage = "UPDATE tidepool_world_parts SET bytes = substr(bytes, 2) WHERE"; }
  SUBCASE("a part missing") { damage = "DELETE FROM tidepool_world_parts WHERE part = 'Unit' AND"; }
  run_sql(path, damage + " name = 'bad'");
  CHECK_FAILS(corrupt, "its world `bad` is not as it was saved", verify(path));
  const RecoveryReport rescued = must(recover(path, folder / "rescued.db"));
  REQUIRE(rescued.losses.size() == 1);
  CHECK(rescued.losses[0].subject == "world bad");
  CHECK(Interpreted(kShop, {.path = folder / "rescued.db"}).run(".load_world good\nfrom Unit | select hp") ==
        "5");
  {
    Interpreted game(kShop, {.path = path, .migration = {.schema_version = 1}});
    game.run(".load_world good");
    const std::uint64_t digest = game.database().digest();
    CHECK_FAILS(corrupt, "its world `bad` is not as it was saved", game.database().load_world("bad"));
    CHECK(game.database().digest() == digest);
    // The parts that have not changed are written again if they are not what they should be.
    game.run(".save_world bad\n.load_world bad");
  }
  REQUIRE_OK(verify(path));

  Interpreted newer(kShop, {.migration = {.schema_version = 2}});
  const auto bytes = must(newer.database().encode(must(newer.database().snapshot())));
  CHECK_FAILS(incompatible, "its schema_version is 2",
              Interpreted(kShop, {.path = path}).database().decode(bytes));
}

TEST_CASE("with any bit of the file flipped, a world loads as it was saved or not at all") {
  const Folder folder;
  std::uint64_t digest = 0;
  {
    Interpreted game(kShop, {.path = folder / "save.db"});
    game.run("from generate(3000) i | insert Unit { hp = i, at = i };\n.save_world w");
    digest = game.database().digest();
  }
  const std::string whole = bytes_of(folder / "save.db");
  std::mt19937 random(5);
  int refused = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::string bytes = whole;
    bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
    write_bytes(folder / "flipped.db", bytes);
    Interpreted game(kShop, {.path = folder / "flipped.db", .read_only = true});
    const Status loaded = game.opened() ? game.database().load_world("w") : game.opened();
    refused += loaded ? 0 : 1;
    CHECK_MESSAGE((loaded ? game.database().digest() == digest : loaded.code() == Code::corrupt),
                  loaded.message());
  }
  CHECK(refused > 10);
}

TEST_CASE("a world of the first format still loads") {
  Interpreted game(kShop, {.path = TIDEPOOL_SOURCE_DIR "/tests/worlds/world-3.db", .read_only = true});
  CHECK(game.run(".load_world fixture\n.frames 1\nfrom Unit | select { hp, at, Bag.swords }") == "5,1.5,1");
  CHECK(game.run(".load_scene fixture 2\nfrom Unit | aggregate { n = count() }") == "2");
}

}  // namespace
}  // namespace tidepool::testing
