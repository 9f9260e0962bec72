// One world through ten releases of its schema, and other changes that only frame state can have.
#include <algorithm>
#include <stdexcept>

#include "src/compiler/driver/console.h"
#include "tests/persistent/support.h"

namespace tidepool::testing {
namespace {

constexpr const char* kRelease = R"(
  enum Job: byte { Idle, Farm, Mine, Hunt }
  struct Vec { x: float; y: float }
  ephemeral table Pawn(track: changes) {
    id: int @id; hp: int; job: Job; at: Vec; hunger: int; stash: handle(Chest) @default(none) @on_delete(clear)
  }
  ephemeral table Pet { id: int @id; owner: handle(Pawn) @on_delete(destroy) }
  entity domain Actor { Pawn, Pet }
  ephemeral table Chest { id: int @id; gold: long }
  singleton table Colony { wealth: long; day: int }
  event table Raid { size: int }
  system brace(phase: update, every: 100) { from Raid r | set { Colony.day += r.size } }
)";

struct Patch {
  /// Pairs of a piece of the last schema and what takes its place.
  std::vector<std::pair<std::string, std::string>> edits;
  /// What it loses, and the SQL that deals with that.
  std::string loss = {};
  std::string sql = {};
};

// A step sees today's tables, so the SQL for an early patch names a column as the latest schema has it.
const std::vector<Patch> kPatches = {
    {{{"hp: int", "hp: float"}}},
    {{{"Farm, Mine, Hunt", "Farm, Hunt"}},
     "Pawn.job",
     "UPDATE Pawn SET job = 1 WHERE id IN (SELECT id FROM tidepool_old_Pawn WHERE job = 2)"},
    {{{"hunger: int;", ""},
      {"entity domain Actor { Pawn,",
       "ephemeral table Need { id: int @id; food: int }\nentity domain Actor { Pawn, Need,"}},
     "Pawn.hunger",
     "INSERT INTO Need SELECT id, 100 - hunger FROM tidepool_old_Pawn"},
    {{{"Pet }", "Pet, Chest }"}}, "Chest.id"},
    {{{"domain Actor", "domain Thing(renamed_from: \"Actor\")"}}},
    {{{"x: float;", "east: double @renamed_from(\"x\");"}}},
    {{{"hp: float", "health: float @renamed_from(\"hp\")"}}},
    {{{"health: float @renamed_from(\"hp\")", "life: float @renamed_from([\"hp\", \"health\"])"}}},
    {{{"wealth: long;", "rich: bool;"}},
     "Colony.wealth",
     "UPDATE Colony SET rich = (SELECT wealth > 100 FROM tidepool_old_Colony)"},
    {{{"table Raid {", "table Attack(renamed_from: \"Raid\") {"}, {"from Raid", "from Attack"}}},
};

std::string schema_at(std::size_t patches) {
  std::string schema = kRelease;
  for (std::size_t patch = 0; patch < patches; ++patch) {
    for (const auto& [before, after] : kPatches[patch].edits)
      schema.replace(schema.find(before), before.size(), after);
  }
  return schema;
}

// The build that has the first `patches`, with a step for all of them but `forgotten`.
Interpreted build(const std::string& path, std::uint32_t patches, std::size_t forgotten = kPatches.size()) {
  const auto step = [=](MigrationStep& world) {
    for (std::size_t patch = world.from_version() - 1; patch < patches; ++patch) {
      if (patch == forgotten) continue;
      world.execute(kPatches[patch].sql);
      world.accept_loss(kPatches[patch].loss);
    }
  };
  return Interpreted(schema_at(patches),
                     {.path = path, .migration = {.schema_version = patches + 1, .world_step = step}});
}

void found_colony(const std::string& path) {
  build(path, 0).run(R"(
    insert Pawn { hp = 7, job = Job.Mine, at = Vec { x = 1.5, y = 2 }, hunger = 30 };
    insert Pawn { hp = 9, job = Job.Hunt, at = Vec { x = 3, y = 4 }, hunger = 10 };
    .scene 4
    from generate(3) i | insert Chest { gold = 10 * (i + 1) };
    .scene 0
    from Pawn p | join Chest c on scan (c.gold == 20 && p.hp == 9) | set { p.stash = entity_handle(c) };
    from Pawn p | filter p.hp == 7 | insert Pet { owner = entity_handle(p) };
    set { Colony.wealth = 500 };
    .frames 1
    event Raid { size = 3 };
    from Pawn p | filter p.hp == 7 | disable entity p;
    .save_world colony)");
}

void check_latest(Interpreted& game) {
  CHECK(game.run("from Pawn p | join Need n (n.id == p.id) | join Chest c on ref (p.stash) "
                 "| select { p.life, p.job, p.at.east, n.food, c.gold }") == "9,Hunt,3,90,20");
  CHECK(game.run("from Pawn p including disabled | enable entity p; "
                 "from Pawn p | join Need n (n.id == p.id) | filter p.id == 1 | select { p.life, p.job, "
                 "p.at.east, n.food }") == "7,Farm,1.5,70");
  CHECK(game.run(".frames 100\n from Colony | select { rich, day }") == "true,3");
  CHECK(game.database().memory_report().domains[0].rows == 6);
  CHECK(game.run(".unload 4\n from Pawn | select stash") == "none;none");
  CHECK(game.run("from Pawn p | filter p.id == 1 | delete entity p; from Pet") == "");
  CHECK(game.database().memory_report().domains[0].rows == 1);
}

TEST_CASE(
    "a world crosses ten patches one at a time, and each loss is refused by name until a step deals with "
    "it") {
  const Folder folder;
  found_colony(folder / "save.db");
  for (std::uint32_t patches = 1; patches <= kPatches.size(); ++patches) {
    CAPTURE(patches);
    if (const std::string& loss = kPatches[patches - 1].loss; !loss.empty())
      CHECK_FAILS(incompatible, "\n  " + loss + ": ",
                  build(folder / "save.db", patches, patches - 1).attempt(".load_world colony"));
    build(folder / "save.db", patches).run(".load_world colony\n.save_world colony");
  }
  Interpreted game = build(folder / "save.db", 10);
  MigrationReport report;
  REQUIRE_OK(game.database().load_world("colony", {.report = &report}));
  CHECK(report.changes.empty());
  check_latest(game);
}

TEST_CASE("a world crosses ten patches at once, and loading it rewrites nothing") {
  const Folder folder;
  found_colony(folder / "save.db");
  const auto stored = [&] {
    return run_sql(folder / "save.db", "SELECT part, hex(bytes) FROM tidepool_world_parts");
  };
  const std::string before = stored();
  for (std::size_t patch = 0; patch < kPatches.size(); ++patch) {
    if (kPatches[patch].loss.empty()) continue;
    CHECK_FAILS(incompatible, "\n  " + kPatches[patch].loss + ": ",
                build(folder / "save.db", 10, patch).attempt(".load_world colony"));
  }
  Interpreted game = build(folder / "save.db", 10);
  MigrationReport report;
  REQUIRE_OK(game.database().load_world("colony", {.report = &report}));
  for (const char* change :
       {"rename domain Actor to Thing", "move table Chest to domain Thing", "rename column Pawn.hp to life",
        "convert column Pawn.life from int to float", "rename field Vec.x to east in Pawn.at",
        "drop column Pawn.hunger", "add table Need", "rename table Raid to Attack"})
    CHECK_MESSAGE(std::ranges::count(report.changes, change) == 1, std::string(change));
  CHECK(report.losses.size() == 4);
  check_latest(game);
  CHECK((stored() == before));
}

/// Saves a world under one schema, and loads it under others.
class Upgrade {
 public:
  Upgrade(const std::string& schema, const std::string& script) {
    Interpreted(schema, {.path = folder_ / "save.db"}).run(script + "\n.save_world w");
  }

  /// The rows of `query`, or the failure's message.
  std::string under(const std::string& schema, const std::string& query,
                    MigrationOptions migration = {}) const {
    Interpreted game(schema, {.path = folder_ / "save.db",
                              .durability = Durability::none,
                              .migration = std::move(migration),
                              .log = [](LogLevel, std::string_view) {}});
    const Status loaded = game.attempt(".load_world w");
    return loaded ? game.run(query) : loaded.message();
  }

 private:
  Folder folder_;
};

MigrationOptions step_that_runs(const std::string& sql, const std::vector<std::string>& losses = {}) {
  return {.schema_version = 1, .world_step = [=](MigrationStep& step) {
            step.execute(sql);
            for (const std::string& loss : losses) step.accept_loss(loss);
          }};
}

bool has(const std::string& text, const char* piece) { return text.find(piece) != std::string::npos; }

TEST_CASE("a step joins a table's rows to the entities of its new domain") {
  const Upgrade world(R"(ephemeral table Unit { id: int @id; name: string(4) }
                         ephemeral table Armour { id: int @id; wearer: handle(Unit); rating: int })",
                      R"(insert Unit { name = "Ada" }; insert Unit { name = "Bo" };
                         from Unit u | filter u.id == 2 | insert Armour { wearer = entity_handle(u), rating = 5 };)");
  const std::string later = R"(ephemeral table Unit { id: int @id; name: string(4) }
                               ephemeral table Armour { id: int @id; rating: int }
                               entity domain Actor { Unit, Armour })";
  const MigrationOptions migration{
      .schema_version = 2, .world_step = [](MigrationStep& step) {
        if (step.from_version() >= 2) return;
        step.execute(
            "DELETE FROM Armour;"
            "INSERT INTO Armour (id, rating) SELECT wearer & 0xFFFFFFFF, rating FROM tidepool_old_Armour");
        step.accept_loss("Armour.id");
        step.accept_loss("Armour.wearer");
      }};
  CHECK(world.under(later, "from Unit u | join Armour a (a.id == u.id) | select { u.name, a.rating }",
                    migration) == "Bo,5");
  // The entity that the row would have had by itself is gone, so its id is free.
  CHECK(world.under(later, "insert Unit { name = \"Cy\" }; from Unit | filter name == \"Cy\" | select id",
                    migration) == "3");
  CHECK(world.under(later, "from Armour | select { moved = id > 2, rating }", {.allow_data_loss = true}) ==
        "true,5");
}

TEST_CASE("a table that leaves its domain keeps its ids, and handles follow it") {
  const std::string tables =
      "ephemeral table A { id: int @id; pal: handle(B) @default(none) }\n"
      "ephemeral table B { id: int @id; n: int }\n";
  const Upgrade world(tables + "entity domain D { A, B }", R"(
      let a = insert A {} | upsert B for a { n = 1 };
      let b = insert B { n = 2 } | insert A { pal = b };)");
  CHECK(world.under(tables, "from A a | join B b on ref (a.pal) | select b.n") == "2");
  CHECK(world.under(tables, "from A a | delete entity a; from B | select n") == "1;2");
}

TEST_CASE("a step makes entities and handles, and its mistakes fail the load") {
  const std::string before = "ephemeral table Unit { id: int @id; boss: int }\nevent table Hit { n: int }\n";
  const Upgrade world(before, "insert Unit { boss = 2 }; insert Unit { boss = 0 }; event Hit { n = 1 };");
  const std::string later =
      "ephemeral table Unit { id: int @id; boss: handle(Unit) @on_delete(cascade) }\n"
      "event table Hit { n: int }\nephemeral table Flag { id: int @id; on: bool @unique }";
  CHECK(has(world.under(later, ""), "Unit.boss: its value does not fit handle(Unit) in 2 rows"));
  const auto after = [&](const std::string& sql, const std::string& query) {
    return world.under(later, query, step_that_runs(sql, {"Unit.boss"}));
  };
  CHECK(after("UPDATE Unit SET boss = tidepool_handle('Unit', old.boss) FROM tidepool_old_Unit old WHERE "
              "old.id = Unit.id",
              "from Unit | select boss") == "2:1;none");
  CHECK(after("UPDATE Unit SET boss = tidepool_handle('Unit', 2) WHERE id = 1; DELETE FROM Unit WHERE id = 2",
              "from Unit") == "");
  CHECK(after("INSERT INTO Flag (\"on\") VALUES (1)", "from Flag") == "1,true");
  CHECK(after("INSERT INTO Hit (n) VALUES (tidepool_new_id('Unit', 2))",
              ".frames 1\nfrom Unit | aggregate { n = count() }") == "2");
  CHECK(after("UPDATE Hit SET n = n + 4", "from Hit") == "5");
  CHECK(has(after("UPDATE Ghost SET a = 1", ""), "no such table: Ghost"));
  CHECK(has(after("INSERT INTO Flag VALUES (1, 7)", ""), "Flag.on of row 1 holds the integer 7"));
  CHECK(has(after("INSERT INTO Flag VALUES (0, 1)", ""), "the id 0"));
  CHECK(has(after("INSERT INTO Flag VALUES (1, 1), (2, 1)", ""), "cannot load the world `w`"));
  CHECK(has(world.under(later, "", {.world_step = [](MigrationStep&) { throw std::runtime_error("oops"); }}),
            "oops"));
}

// The rows of `SELECT v` after a value of one type is taken to another, in a save and in a world alike.
std::string converted(const std::string& before, const std::string& value, const std::string& after) {
  const auto schema = [](const char* kind, const std::string& types, const std::string& type) {
    return types + kind + " T { id: int @id; v: " + type + " }";
  };
  const std::string old_types = "enum K { Axe = 1, Bow, Club }\nstruct S { a: byte; b: int }\n";
  const std::string new_types =
      "enum K { Club = 1, Axe }\nstruct S { c: long @renamed_from(\"b\"); a: short }\n";
  const std::string insert = "insert T { v = " + value + " };";
  const Upgrade world(schema("ephemeral table", old_types, before), insert);
  const std::string later = schema("ephemeral table", new_types, after);
  const bool is_loss = has(world.under(later, ""), "T.v: its value does not fit");
  const std::string rows = world.under(later, "from T | select v", {.allow_data_loss = true});

  const Folder folder;
  Interpreted(schema("table", old_types, before), {.path = folder / "save.db"}).run(insert);
  Interpreted save(schema("table", new_types, after),
                   {.path = folder / "save.db", .migration = {.schema_version = 1, .allow_data_loss = true}});
  CHECK(save.run("from T | select v") == rows);
  CHECK(save.database().migration_report().losses.size() == (is_loss ? 1 : 0));
  return (is_loss ? "loss " : "") + rows;
}

TEST_CASE("text and lists convert alike in a save and in a world") {
  CHECK(converted("int[]", "[1, -2]", "double[]") == "[1, -2]");
  CHECK(converted("int[]", "[1, 300, 2]", "byte[]") == "loss [1, 0, 2]");
  CHECK(converted("int[2]", "[1, 2]", "long[]") == "[1, 2]");
  CHECK(converted("int[]", "[1, 2]", "long[3]") == "[1, 2, 0]");
  CHECK(converted("int[]", "[1, 2]", "int[1]") == "loss [1]");
  CHECK(converted("int[]", "[]", "float[]?") == "[]");
  CHECK(converted("K[]", "[K.Club, K.Axe]", "K[]") == "[Club, Axe]");
  CHECK(converted("K[]", "[K.Club, K.Bow, K.Axe]", "K[]") == "loss [Club, Axe]");
  CHECK(converted("S[]", "[S { a = 1, b = 2 }]", "S[]") == "[{c = 2, a = 1}]");
  CHECK(converted("byte[]", "[65]", "string") == "loss ");
  CHECK(converted("string(4)", "\"rope\"", "string") == "rope");
  CHECK(converted("string", "\"rope\"", "string(4)?") == "rope");
  CHECK(converted("string?", "\"ropes\"", "string(4)") == "loss ");
}

TEST_CASE("a list that gains `@on_delete` loses the handles that are dead already, and a step sees text") {
  const auto schema = [](const std::string& rule) {
    return "ephemeral table U { id: int @id; name: string; pals: handle(U)[] " + rule + " }";
  };
  const Upgrade world(schema(""), R"(
      let a = insert U { name = "a" } | let b = insert U { name = "b" } | insert U { name = "c", pals = [a, b] };
      from U u | filter u.name == "a" | delete u;)");
  const std::string query = "from U | filter id == 3 | select { name, pals }";
  CHECK(world.under(schema("@on_delete(clear)"), query) == "c,[2:1]");
  CHECK(world.under(schema(""), query, step_that_runs("UPDATE U SET name = upper(name) || length(pals)")) ==
        "C16,[1:1, 2:1]");
}

TEST_CASE("a save follows lists of former names, and renamed fields") {
  const Folder folder;
  const Options options{.path = folder / "save.db"};
  Interpreted("struct V { a: int }\ntable P { id: int @id; hp: int; at: V }", options)
      .run("insert P { hp = 3, at = V { a = 4 } }");
  const std::string later = R"(struct V { c: long @renamed_from("a", "b") }
      table R(renamed_from: ["P", "Q"]) { id: int @id; life: int @renamed_from("hp", "health"); at: V)";
  CHECK(Interpreted(later + "}", options).run("from R | select { life, at.c }") == "3,4");
  // The save has seen those renames, so an old name is free to be used again.
  Interpreted(later + "; hp: int @default(8) }", options).run("");
  CHECK(Interpreted(later + "; hp: int; more: int }", options).run("from R | select { life, hp }") == "3,8");
}

TEST_CASE("an event is read once across a change of its lifetime") {
  const auto schema = [](const std::string& lifetime, const std::string& every) {
    return "singleton table Total { sum: int }\nevent table Hit(lifetime: " + lifetime +
           ") { size: int }\nsystem add(phase: update" + every +
           ") { from Hit h | set { Total.sum += h.size } }";
  };
  const Folder folder;
  const Options options{.path = folder / "save.db"};
  const std::string play_on = ".load_world w\n.frames 3\nfrom Total t | select t.sum";
  Interpreted(schema("until_read", ", every: 100"), options)
      .run(".frames 2\nevent Hit { size = 5 };\n.frames 2\n.save_world w");
  CHECK(Interpreted(schema("next_frame", ""), options).run(play_on) == "5");
  Interpreted(schema("next_frame", ""), options).run("event Hit { size = 7 };\n.frames 1\n.save_world w");
  CHECK(Interpreted(schema("until_read", ""), options).run(play_on) == "7");
}

TEST_CASE("the console does not save over a world that it failed to load") {
  const Folder folder;
  const Options options{.path = folder / "save.db"};
  Interpreted("ephemeral table Unit { id: int @id; hp: int }", options)
      .run("insert Unit { hp = 3 };\n.save_world w");
  Interpreted later("ephemeral table Unit { id: int @id }", options);
  compiler::Console console(later.compilation(), later.database());
  CHECK_FAILS(incompatible, "Unit.hp", console.run({".load_world w"}));
  CHECK_FAILS(refused, "the world `w` failed to load", console.run({".save_world w"}));
}

}  // namespace
}  // namespace tidepool::testing
