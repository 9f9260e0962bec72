// Saves and worlds keep the data of a file that the schema has lost, until it returns.
#include <initializer_list>

#include "tests/persistent/support.h"
#include "tidepool/recovery.h"

namespace tidepool::testing {
namespace {

constexpr const char* kBase = R"(
enum Class { Knight = 1, Mage }
table Player { id: int @id; name: string; class: Class }
ephemeral table Pawn(track: changes) { id: int @id; name: string; class: Class @default(Class.Mage) }
entity domain Thing { Pawn }
ephemeral table Camp { id: int @id; size: int }
singleton table Weather { rain: int }
)";

constexpr const char* kMagic = R"(
extend table Player { mana: int @default(5); motto: string?; mentor: int? @relation(references: Player.id) }
table Spell { id: int @id; of: int @relation(references: Player.id, on_delete: cascade); name: string @unique }
table Rune { id: int @id; spell: int @relation(references: Spell.id, on_delete: cascade) }
table Debt { id: int @id; to: int @relation(references: Player.id) }
extend table Pawn { focus: int @default(1) @index(kind: sorted_set); chant: string @default("") }
extend table Weather { aurora: string @default("none"); ley: int }
ephemeral table Aura { id: int @id; power: int; bound: handle(Thing) @default(none) @on_delete(clear) }
extend domain Thing { Aura }
ephemeral table Portal { id: int @id; camp: handle(Camp) @on_delete(cascade); keeper: handle(Thing) }
event table Omen { text: string }
singleton table Moon { phase: int; heard: string }
system hear(phase: update) { from Omen o | set { Moon.heard += o.text } }
)";

// It builds on the other DLC.
constexpr const char* kGates = R"(
table Toll { id: int @id; price: int }
ephemeral table Gate { id: int @id; portal: handle(Portal) @on_delete(clear) }
ephemeral table Beard { id: int @id; length: int }
extend domain Thing { Beard }
)";

class Game {
 public:
  Game() {
    write("base", kBase);
    write("magic", kMagic);
    write("gates", kGates);
  }

  void write(const std::string& name, const std::string& text) const {
    write_bytes(folder_ / (name + ".tide"), text);
  }
  std::string save() const { return folder_ / "save.db"; }

  Interpreted open(std::initializer_list<const char*> files, const MigrationOptions& migration = {}) const {
    std::string schema;
    for (const std::string name : files) schema += "import \"" + folder_ / name + ".tide\"\n";
    return Interpreted(schema, {.path = save(), .migration = migration});
  }

 private:
  Folder folder_;
};

void fill_save(const Game& game) {
  game.open({"base", "magic"}).run(R"(
      INSERT INTO Player (name, class, mana, motto) VALUES ('Ada', 'Mage', 40, 'onward'), ('Bo', 'Knight', 7, NULL);
      UPDATE Player SET mentor = 2 WHERE id = 1;
      INSERT INTO Spell (of, name) VALUES (1, 'Spark'), (2, 'Mend'), (1, 'Gone'); DELETE FROM Spell WHERE id = 3;
      INSERT INTO Rune (spell) VALUES (1), (2); INSERT INTO Debt ("to") VALUES (2))");
}

TEST_CASE("a save keeps the tables and columns of an absent DLC") {
  const Game game;
  fill_save(game);
  for (int visit = 0; visit < 2; ++visit) {
    Interpreted base = game.open({"base"}, {.allow_data_loss = visit == 0});
    base.run(
        "INSERT INTO Player (name, class) VALUES ('Cy', 'Knight'); UPDATE Player SET name = name || '!' "
        "WHERE id = "
        "1");
    CHECK(base.database().migration_report().losses.empty());
  }
  CHECK(run_sql(game.save(), "SELECT name FROM Spell") == "Spark;Mend");
  REQUIRE_OK(verify(game.save()));

  SUBCASE("all of it returns") {
    Interpreted full = game.open({"base", "magic"});
    CHECK(full.run("SELECT name, mana, motto, mentor FROM Player ORDER BY id") ==
          "Ada!!,40,onward,2;Bo,7,null,null;Cy,5,null,null;Cy,5,null,null");
    CHECK(
        full.run("INSERT INTO Spell (of, name) VALUES (3, 'New'); SELECT id, name FROM Spell ORDER BY id") ==
        "1,Spark;2,Mend;4,New");
    CHECK_FAILS(already_exists, "Spark", full.attempt("INSERT INTO Spell (of, name) VALUES (3, 'Spark')"));
    CHECK(run_sql(game.save(), "SELECT name FROM sqlite_master WHERE name LIKE '%+%'").empty());
  }
  SUBCASE("it follows the deletes that it missed") {
    game.open({"base"}).run("DELETE FROM Player WHERE id = 2");
    Interpreted full = game.open({"base", "magic"});
    CHECK(full.run("SELECT (SELECT count(*) FROM Spell), (SELECT sum(spell) FROM Rune), (SELECT count(*) "
                   "FROM Debt), "
                   "(SELECT count(mentor) FROM Player)") == "1,1,1,0");
  }
  SUBCASE("both are patched meanwhile") {
    game.write(
        "base",
        "enum Class { Mage = 1, Knight }\n"
        "table Hero(renamed_from: \"Player\") { id: int @id; name: string; class: Class; level: int }");
    CHECK(game.open({"base"}, {.schema_version = 2}).run("SELECT count(*) FROM Hero") == "4");
    game.write("magic", R"(
        extend table Hero { power: float @default(0) @renamed_from("mana"); motto: string?; mentor: int? }
        table Spell { id: int @id; of: int; name: string; cost: int @default(3) }
        table Rune { id: int @id; spell: int })");
    CHECK_FAILS(incompatible, "Debt", game.open({"base", "magic"}, {.schema_version = 3}).opened());
    Interpreted full = game.open({"base", "magic"}, {.schema_version = 3, .allow_data_loss = true});
    CHECK(full.run("SELECT class, power, cost FROM Hero JOIN Spell ON of = Hero.id ORDER BY 2") ==
          "Knight,7,3;Mage,40,3");
  }
  SUBCASE("another mod may use the name of one of its columns") {
    game.write("other", "extend table Player { motto: int @default(3) } table Ship { id: int @id }");
    CHECK(game.open({"base", "other"}).run("SELECT max(motto) FROM Player") == "3");
    CHECK(game.open({"base", "magic"}).run("SELECT max(motto) FROM Player") == "onward");
  }
  SUBCASE("a table cannot continue both it and another") {
    game.write("other", "table Ship { id: int @id }");
    must(game.open({"base", "other"}).opened());
    game.write("other", "table Ship(renamed_from: \"Rune\") { id: int @id }");
    CHECK_FAILS(incompatible, "the dormant Rune", game.open({"base", "other"}).opened());
  }
  SUBCASE("a backup has it") {
    const Game copy;
    must(game.open({"base"}).database().backup(copy.save()));
    CHECK(copy.open({"base", "magic"}).run("SELECT sum(mana) FROM Player") == "57");
  }
}

TEST_CASE("a table that its own file has dropped is still a loss") {
  const Game game;
  fill_save(game);
  game.write("magic", "table Spell { id: int @id; of: int; name: string }");
  CHECK_FAILS(incompatible, "Player.mana", game.open({"base", "magic"}).opened());
  game.write("magic", "table Charm { id: int @id; name: string }");
  CHECK_FAILS(incompatible, "Spell", game.open({"base", "magic"}).opened());
  game.write("other", "table Ship { id: int @id }");
  CHECK_FAILS(incompatible, "Spell", game.open({"other"}).opened());
}

TEST_CASE("a step may move the rows out of a file that is gone for good") {
  const Game game;
  fill_save(game);
  const auto step = [](MigrationStep& migration) {
    migration.execute("INSERT INTO Player (name, class) SELECT name, 2 FROM tidepool_old_Spell");
    migration.accept_loss("Spell");
  };
  CHECK(game.open({"base"}, {.schema_version = 2, .step = step}).run("SELECT count(*) FROM Player") == "4");
  CHECK(run_sql(game.save(), "SELECT name FROM sqlite_master WHERE name IN ('Spell', 'Rune')") == "Rune");
}

constexpr const char* kAuras =
    "from Aura a | sort a.power | select { entity_handle(a).name, a.power, a.bound.name, a.bound.power }";

void fill_world(const Game& game) {
  Interpreted full = game.open({"gates", "base", "magic"});
  full.run(R"(
      INSERT INTO Pawn (name, focus, chant) VALUES ('Ada', 9, 'om'), ('Bo', 3, ''), ('Cy', 4, 'hum');
      insert Aura { power = 99 };
      from Pawn p | join Aura ghost (ghost.power == 99) | upsert Aura for p { power = p.focus, bound = entity_handle(ghost) };
      from Aura a | filter a.power == 99 | join Pawn p (p.name == "Bo") | set { a.bound = entity_handle(p) };
      from generate(2) i | insert Camp { size = i };
      from Camp c | join Aura a (a.power == 99) | insert Portal { camp = entity_handle(c), keeper = entity_handle(a) };
      from Portal p | insert Gate { portal = entity_handle(p) };
      from Pawn p | filter p.name == "Cy" | upsert Beard for p { length = 8 };
      set { Moon.phase = 3, Weather.aurora = "green", Weather.ley = 6 };
      event Omen { text = "crows" })");
  must(full.database().save_world("w"));
}

void visit(const Game& game, std::initializer_list<const char*> files, const std::string& script) {
  Interpreted lesser = game.open(files);
  must(lesser.opened());
  MigrationReport report;
  must(lesser.database().load_world("w", {.report = &report}));
  CHECK(report.losses.empty());
  lesser.run(script);
  must(lesser.database().save_world("w"));
}

TEST_CASE("a world keeps the frame state of an absent DLC") {
  for (int variant = 0; variant < 8; ++variant) {
    CAPTURE(variant);
    const bool domain_keeps_two_tables = (variant & 1) != 0;
    const bool go_in_turn = (variant & 2) != 0;
    const bool return_in_turn = (variant & 4) != 0;
    const Game game;
    fill_world(game);
    if (domain_keeps_two_tables)
      game.write("base",
                 kBase + std::string("ephemeral table Hat { id: int @id } extend domain Thing { Hat }"));
    if (go_in_turn) visit(game, {"base", "magic"}, "select 1");
    visit(game, {"base"},
          R"(from Pawn p | filter p.name == "Bo" | delete entity p; insert Pawn { name = "Di" };
                           from Camp c | filter c.size == 0 | delete c; set { Weather.rain = 2 })");
    visit(game, {"base"}, R"(insert Pawn { name = "Ed" })");
    if (return_in_turn) visit(game, {"base", "magic"}, "select 1");

    Interpreted full = game.open({"gates", "base", "magic"});
    must(full.database().load_world("w"));
    CHECK(full.run("from Pawn p | sort { p.focus, p.name } | select { p.name, p.focus, p.chant, "
                   "entity_handle(p).Beard.length }") == "Di,1,,null;Ed,1,,null;Cy,4,hum,8;Ada,9,om,null");
    CHECK(full.run(kAuras) == "Cy,4,null,99;Ada,9,null,99;null,99,null,null");
    CHECK(full.run("from Aura a | filter a.power == 99 | select a.bound == none") == "true");
    CHECK(full.run("from Portal p | select { p.camp.size, p.keeper.power }") == "1,99");
    CHECK(full.run("from Gate g | sort g.id | select { g.portal == none, g.portal.camp.size }") ==
          "true,null;false,1");
    must(full.database().frame().step());
    CHECK(full.run("select { Moon.phase, Moon.heard, Weather.rain, Weather.aurora, Weather.ley }") ==
          "3,crows,2,green,6");
  }
}

TEST_CASE("the base game's handles to an entity of the DLC's stay good") {
  const Game game;
  game.write("base", kBase + std::string(R"(
      ephemeral table Oath { id: int @id; rank: int; to: handle(Thing) @on_delete(cascade) }
      ephemeral table Memo { id: int @id; rank: int; of: handle(Thing) })"));
  {
    Interpreted full = game.open({"base", "magic"});
    full.run(R"(from generate(3) i | insert Aura { power = i };
                from Aura a | insert Oath { rank = a.power, to = entity_handle(a) }
                            | insert Memo { rank = a.power, of = entity_handle(a) })");
    must(full.database().save_world("w"));
  }
  visit(game, {"base"},
        R"(insert Pawn { name = "Ada" }; from Memo m | filter m.rank == 0 | delete entity m.of)");
  visit(game, {"base"}, R"(from Memo m | join Pawn p on ref (m.of) | delete m;
                           from Memo m | filter m.rank == 2 | upsert Pawn for m.of { name = "Bo" })");
  Interpreted full = game.open({"base", "magic"});
  must(full.database().load_world("w"));
  CHECK(full.run("from Oath o | sort o.rank | select o.to.power") == "1;2");
  CHECK(full.run("from Memo m | sort m.rank | select { m.of.power, m.of.name }") == "null,null;1,null;2,Bo");
}

TEST_CASE("dormant frame state goes with its world") {
  const Game game;
  fill_world(game);
  {
    Interpreted base = game.open({"base"});
    Database& db = base.database();
    const Snapshot empty = must(db.snapshot());
    must(db.load_world("w"));
    const std::vector<std::uint8_t> bytes = must(db.encode(must(db.snapshot())));
    must(db.restore(empty));
    must(db.save_world("restored"));
    must(db.restore(must(db.decode(bytes))));
    must(db.save_world("decoded"));
    must(db.reset_frame_state());
    must(db.save_world("reset"));
  }
  Interpreted full = game.open({"base", "magic"});
  for (const std::string name : {"restored", "decoded", "reset"}) {
    must(full.database().load_world(name));
    CHECK(full.run("select Moon.phase") == (name == "decoded" ? "3" : "0"));
  }
}

}  // namespace
}  // namespace tidepool::testing
