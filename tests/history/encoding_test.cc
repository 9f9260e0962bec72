// Encoded snapshots under changed schemas, and damaged.
#include <xxhash.h>

#include <fstream>
#include <iterator>
#include <random>

#include "src/compiler/driver/console.h"
#include "tests/support/schemas.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::testing {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr DecodeOptions kAllowLoss{.allow_data_loss = true};

constexpr std::string_view kFirst = R"(
  struct Vec { x: float; y: float }
  ephemeral table Unit(track: changes) {
    id: int @id; hp: short @index; at: Vec; name: string(8); bonus: int?; junk: bool
    boss: handle(Unit) @default(none) @parent(depth: depth, max_depth: 3); depth: int
  }
  ephemeral table Gone { id: int @id }
  entity domain Actor { Unit, Gone }
  event table Hit { damage: int }
  singleton table Score { points: int }
  system count(phase: update, every: 4) { from Hit h | set { Score.points += h.damage } }
  system heal(phase: update, every: 4) { from Unit u | filter changed(u) | set { u.hp += 1 } }
)";

class Game {
 public:
  explicit Game(std::string_view schema, MigrationOptions migration = {})
      : compilation_(compiled(schema)), migration_(std::move(migration)) {}

  Database& db() { return db_; }
  std::string run(const std::string& statement) {
    const Result<compiler::ResultSet> rows = console_.run({statement});
    REQUIRE_MESSAGE(rows, rows.status().message());
    std::string text;
    for (std::size_t row = 0; row < rows->size(); ++row) {
      for (std::size_t i = 0; i < rows->columns().size(); ++i)
        text += format_value(db_.catalog(), rows->columns()[i].type, rows->cell(row, i)) + " ";
    }
    return text;
  }
  Status load(const Bytes& bytes, const DecodeOptions& options = {}) {
    TIDEPOOL_TRY_VALUE(snapshot, db_.decode(bytes, options));
    return db_.restore(snapshot);
  }

  std::string log;

 private:
  static std::shared_ptr<const compiler::Compilation> compiled(std::string_view schema) {
    sql::Diagnostics diagnostics;
    auto compilation = compiler::compile("game.tide", std::string(schema), {}, diagnostics);
    REQUIRE_MESSAGE(compilation, diagnostics.render());
    return compilation;
  }

  std::shared_ptr<const compiler::Compilation> compilation_;
  MigrationOptions migration_;
  Database db_ = *compiler::open_interpreted(
      compilation_,
      {.migration = migration_, .log = [this](LogLevel, std::string_view line) { log += line; }});
  compiler::Console console_{*compilation_, db_};
};

Bytes first_snapshot() {
  Game game(kFirst);
  game.run(R"(insert Unit { hp = -5, at = Vec { x = 1.5, y = 2 }, name = "Ada", bonus = 3, junk = true })");
  game.run(R"(insert Unit { hp = 9, at = Vec { x = 0, y = 0 }, name = "Brunhild", junk = false })");
  game.run(".scene 6");
  game.run("insert Gone {}");
  game.run(".scene 0");
  game.run(".frames 1");
  game.run("from Unit a | join Unit b on scan (a.id == 1 && b.id == 2) | set { a.boss = entity_handle(b) }");
  game.run("event Hit { damage = 4 }");
  return *game.db().encode(*game.db().snapshot());
}

std::string changed_schema(std::string_view from, std::string_view to) {
  std::string schema(kFirst);
  return schema.replace(schema.find(from), from.size(), to);
}

Bytes fixture(const std::string& format) {
  std::ifstream file(TIDEPOOL_SOURCE_DIR "/tests/history/format-" + format + ".snapshot", std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_CASE("equal states encode to equal bytes, which are those of the latest format") {
  CHECK((first_snapshot() == fixture("3")));
}

TEST_CASE("a snapshot of each format still opens") {
  for (const std::string format : {"1", "2", "3"}) {
    const Bytes bytes = fixture(format);
    CHECK(std::to_string(bytes.at(8)) == format);
    Game game(kFirst);
    REQUIRE(game.load(bytes));
    game.run(".frames 4");
    CHECK(game.run("from Unit | select { hp, name, depth, Score.points }") == "-3 Ada 1 4 10 Brunhild 0 4 ");
    CHECK(game.db().scenes() == std::vector<Scene>{{0}, {6}});

    Game later(changed_schema("x: float; y: float", "y: int; east: double @renamed_from(x)"));
    REQUIRE(later.load(bytes));
    CHECK(later.run("from Unit | select { at.east, at.y }") == "1.5 2 0 0 ");
  }
}

TEST_CASE("tables and columns are matched by name") {
  Game game(R"(
    struct Vec { z: float; x: double }
    singleton table Score { lives: int @default(3); points: long }
    ephemeral table Unit {
      id: int @id; title: string(20)? @renamed_from("name"); mana: int @default(7); at: Vec; hp: long?; bonus: int?
    }
    entity domain Actor { Unit }
  )");
  REQUIRE(game.load(first_snapshot(), kAllowLoss));
  CHECK(game.run("from Unit | select { id, title, mana, at.x, at.z, hp, b = bonus ?? -1, Score.lives }") ==
        "1 Ada 7 1.5 0 -4 3 3 2 Brunhild 7 0 0 10 -1 3 ");
  CHECK(game.db().memory_report().domains[0].rows == 2);
}

TEST_CASE("a schema that cannot hold the snapshot refuses it by name") {
  const Bytes bytes = first_snapshot();
  const auto refusal = [&](std::string_view from, std::string_view to) {
    Game game(changed_schema(from, to));
    const std::uint64_t digest = game.db().digest();
    const Status status = game.load(bytes);
    CHECK(game.db().digest() == digest);
    return status.message();
  };
  CHECK(refusal("bonus: int?", "bonus: int").find("Unit.bonus: its value does not fit int in 1 row") !=
        std::string::npos);
  CHECK(refusal("hp: short", "hp: ushort").find("Unit.hp: its value does not fit ushort") !=
        std::string::npos);
  CHECK(refusal("string(8)", "string(4)")
            .find("Unit.name: its value does not fit string(4) in 1 row, such as id 2") != std::string::npos);
  CHECK(refusal("at: Vec", "at: float").find("Unit.at: its value does not fit float") != std::string::npos);
  CHECK(refusal("track: changes", "track: changes, max_capacity: 1").find("max_capacity") !=
        std::string::npos);
}

TEST_CASE("an enum's members are matched by name") {
  const std::string table = "singleton table Foe { now: Kind; next: Kind[2]; last: Kind? }";
  Game old("enum Kind: byte { Imp, Bat, Orc }" + table);
  old.run("set { Foe.now = Kind.Bat, Foe.next = [Kind.Orc, Kind.Bat] }");
  const Bytes bytes = *old.db().encode(*old.db().snapshot());
  const auto under = [&](const std::string& kind) {
    Game game(kind + table);
    const Status loaded = game.load(bytes);
    return loaded ? game.run("from Foe | select { now, a = next[0], b = next[1], gone = last == null }")
                  : loaded.message();
  };
  CHECK(under("enum Kind: int { Orc = -5, Imp, Bat = 300 }") == "Bat Orc Bat true ");
  CHECK(under("enum Kind: byte { Imp, Orc, Vampire @renamed_from(Bat) }") == "Vampire Orc Vampire true ");
  CHECK(under("enum Kind: byte { Imp, Vampire, Orc }").find("Foe.now: its value does not fit Kind") !=
        std::string::npos);
  CHECK(under("enum Kind: byte { Bat, Orc }") == "Bat Orc Bat true ");
  CHECK(under("enum Kind: byte { Imp, Bat }").find("Foe.next: its value does not fit Kind[2]") !=
        std::string::npos);
}

TEST_CASE("a new enum column needs a default, unless it starts as null or a member") {
  const auto schema = [](const std::string& fields, const std::string& columns) {
    return "enum K { Axe = 1, Bow }\nstruct S { x: int" + fields +
           " }\nephemeral table A(track: changes) { id: int @id; s: S?; never: S?" + columns +
           " }\nsystem mourn(phase: update, every: 9) { from removed(A) a | event Gone {} }\nevent table "
           "Gone { n: int? }";
  };
  Game old(schema("", ""));
  old.run("from generate(2) i | insert A { s = S { x = 1 } }");
  old.run("from A a | filter a.id == 1 | delete a");
  const Bytes bytes = *old.db().encode(*old.db().snapshot());
  const auto refusal = [&](const std::string& text) { return Game(text).load(bytes).message(); };
  CHECK(refusal(schema("", "; k: K")).find("fits A.k, and 0 is no member of K") != std::string::npos);
  CHECK(refusal(schema("; k: K", "")).find("fits A.s, and 0 is no member of K") != std::string::npos);
  Game game(schema("; k: K?", "; k: K @default(K.Bow); spare: K?"));
  REQUIRE(game.load(bytes));
  CHECK(game.run("from A | select { k, gone = spare == null }") == "Bow true ");
}

TEST_CASE("a column may take the name of one that is gone, and a table that does is refused by name") {
  Game old("ephemeral table A { id: int @id; a: int; b: int }\nephemeral table B { id: int @id }");
  old.run("insert A { a = 1, b = 2 } | insert B {}");
  const Bytes bytes = *old.db().encode(*old.db().snapshot());
  Game game(R"(ephemeral table A { id: int @id; b: int @renamed_from("a") }
               ephemeral table B { id: int @id })");
  CHECK(game.load(bytes).message().find("A.b: the schema has no such column") != std::string::npos);
  REQUIRE(game.load(bytes, kAllowLoss));
  REQUIRE(game.load(*game.db().encode(*game.db().snapshot())));
  CHECK(game.run("from A | select b") == "1 ");
  const Status refused = Game(R"(ephemeral table B(renamed_from: "A") { id: int @id })").load(bytes);
  CHECK(refused.code() == Code::incompatible);
  CHECK(refused.message().find("B: the schema saves no such table, but it has 1 row") != std::string::npos);
}

TEST_CASE("a renamed table keeps its rows and its handles, and one that is gone is a loss") {
  Game old(R"(
    ephemeral table Monster(track: changes) { id: int @id; hp: int; foe: handle(Monster) @default(none) }
    singleton table Score { points: int }
    event table Hit { damage: int }
    system mourn(phase: update) { from removed(Monster) m | set { Score.points += m.hp } }
  )");
  old.run("from generate(3) i | insert Monster { hp = i + 1 }");
  old.run(
      "from Monster a | join Monster b on scan (a.id == 1 && b.id == 2) | set { a.foe = entity_handle(b) }");
  old.run("from Monster m | filter m.id == 3 | delete m");
  old.run("event Hit { damage = 4 }");
  old.run("set { Score.points = 10 }");
  const Bytes bytes = *old.db().encode(*old.db().snapshot());

  Game renamed(R"(
    ephemeral table Beast(track: changes, renamed_from: "Monster") { id: int @id; hp: int; foe: handle(Beast) }
    singleton table Tally(renamed_from: "Score") { points: int }
    event table Blow(renamed_from: "Hit") { damage: int }
    system mourn(phase: update) { from removed(Beast) m | set { Tally.points += m.hp } }
  )");
  REQUIRE(renamed.load(bytes));
  CHECK(renamed.run("from Blow") == "4 ");
  renamed.run(".frames 1");
  CHECK(renamed.run("from Beast | select { hp, foe, Tally.points }") == "1 2:1 13 2 none 13 ");
  CHECK(renamed.log.empty());

  Game unaware("ephemeral table Beast { id: int @id; hp: int }");
  const std::string refusal = unaware.load(bytes).message();
  CHECK(refusal.find("Monster: the schema saves no such table, but it has 2 rows") != std::string::npos);
  CHECK(refusal.find("Hit: the schema saves no such table, but it has 1 unread event") != std::string::npos);
}

TEST_CASE("values that the schema has no place for are listed, and left out only when that is allowed") {
  const auto schema = [](const std::string& unit, const std::string& mind = "") {
    return "struct S { x: int }\nephemeral table Unit { id: int @id; " + unit + " }\n" +
           "ephemeral table Mind { id: int @id; " + mind + " }\nentity domain Actor { Unit, Mind }\n";
  };
  Game old(schema("hp: int; bag: int[4]; pet: S?") + "ephemeral table Empty { id: int @id; a: int }");
  old.run("insert Unit { hp = 5, bag = [1, 2, 3, 4] }");
  const Bytes bytes = *old.db().encode(*old.db().snapshot());
  const auto refuses = [&](const std::string& text, std::string_view part) {
    const Status status = Game(text).load(bytes);
    return status.code() == Code::incompatible && status.message().find(part) != std::string::npos;
  };
  CHECK(refuses(schema("health: int; bag: int[4]"), "\n  Unit.hp: the schema has no such column"));
  CHECK(refuses(schema("bag: int[4]", "hp: int"), "\n  Unit.hp: the schema has no such column"));
  CHECK(refuses(schema("hp: int; bag: int[2]"), "\n  Unit.bag: its value does not fit int[2]"));
  CHECK(refuses(schema("hp: int; bag: int[4]; pet: S"), "Unit.pet: its value does not fit S"));
  // Nothing is lost with a column of nulls, or a table of no rows.
  CHECK(Game(schema("hp: int; bag: int[4]")).load(bytes));

  Game game(schema("health: int; bag: int[2]"));
  REQUIRE(game.load(bytes, kAllowLoss));
  CHECK(game.run("from Unit | select { health, last = bag[1] }") == "0 2 ");
  for (const char* lost : {"Unit.hp", "Unit.bag"}) CHECK(game.log.find(lost) != std::string::npos);
  CHECK(Game(schema("health: int"), {.allow_data_loss = true}).load(bytes));
}

TEST_CASE("a reader under a new name does not silently get its events a second time") {
  const auto schema = [](const std::string& reader) {
    return "event table Hit { n: int }\nsingleton table Got { n: int; slow: int }\n"
           "system later() on call { from Hit h | set { Got.slow += h.n } }\nsystem " +
           reader + "(phase: update) { from Hit h | set { Got.n += h.n } }";
  };
  Game old(schema("count"));
  old.run("event Hit { n = 1 }");
  CHECK(Game(schema("tally")).load(*old.db().encode(*old.db().snapshot())));
  old.run(".frames 1");
  const Status refused = Game(schema("tally")).load(*old.db().encode(*old.db().snapshot()));
  CHECK(refused.message().find("Hit: system `tally` is new") != std::string::npos);
}

TEST_CASE("a column that gains a rule for deletes applies it to handles that are dead already") {
  const auto schema = [](const std::string& rule) {
    return "ephemeral table Unit { id: int @id; depth: int; foe: handle(Unit) @default(none) " + rule + " }";
  };
  Game old(schema(""));
  old.run("from generate(4) i | insert Unit { depth = 0 }");
  old.run(
      "from Unit a | lookup Unit b on id (a.id - 1) | filter a.id < 4 | set { a.foe = entity_handle(b) }");
  old.run("from Unit u | filter u.id == 1 | delete u");
  const Bytes bytes = *old.db().encode(*old.db().snapshot());
  const auto under = [&](const std::string& rule) {
    Game game(schema(rule));
    REQUIRE(game.load(bytes));
    return game.run("from Unit | select { id, foe }");
  };
  const std::string parent = "@parent(depth: depth, max_depth: 3)";
  CHECK(under("") == "2 1:1 3 2:1 4 none ");
  CHECK(under("@on_delete(clear)") == "2 none 3 2:1 4 none ");
  CHECK(under(parent) == "2 none 3 2:1 4 none ");
  CHECK(under("@on_delete(cascade)") == "4 none ");
  CHECK(under(parent + " @on_delete(cascade)") == "4 none ");
}

TEST_CASE("a former name that a domain or a table of removals has does not spoil a snapshot") {
  Game game(R"(
    ephemeral table Body(renamed_from: "Unit", track: changes) { id: int @id; x: int }
    ephemeral table Part { id: int @id }
    entity domain Unit { Part }
    event table removed_Unit { x: int }
  )");
  game.run("insert Body { x = 1 } | insert Part {} | event removed_Unit { x = 2 }");
  const std::uint64_t digest = game.db().digest();
  REQUIRE(game.load(*game.db().encode(*game.db().snapshot())));
  CHECK(game.db().digest() == digest);
}

TEST_CASE("damaged bytes are refused, and those with a forged checksum do no harm") {
  Bytes bytes;
  SUBCASE("in today's format") { bytes = first_snapshot(); }
  SUBCASE("in format 2") { bytes = fixture("2"); }
  Game game(kFirst);
  std::mt19937 random(1);
  int accepted = 0;
  for (std::size_t position = 0; position < bytes.size(); ++position) {
    const std::uint64_t digest = game.db().digest();
    Bytes damaged = bytes;
    damaged[position] ^= static_cast<std::uint8_t>(1 << random() % 8);
    REQUIRE(game.load(damaged).code() == Code::corrupt);
    REQUIRE(game.load({bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(position)}).code() ==
            Code::corrupt);
    REQUIRE(game.db().digest() == digest);

    const std::uint64_t checksum = XXH3_64bits(damaged.data(), damaged.size() - 8);
    std::memcpy(&damaged[damaged.size() - 8], &checksum, 8);
    if (!game.load(damaged)) continue;
    ++accepted;
    REQUIRE(game.db().frame().step());
  }
  CHECK(accepted > 100);
}

TEST_CASE("the console keeps one snapshot") {
  Game game(kFirst);
  game.run("set { Score.points = 1 }");
  game.run(".snapshot");
  game.run("set { Score.points = 2 }");
  game.run(".restore");
  CHECK(game.run("from Score | select points") == "1 ");
}

}  // namespace
}  // namespace tidepool::testing
