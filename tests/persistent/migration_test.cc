// Opening a save with another schema than it was made with.
#include <vector>

#include "tests/persistent/faulty_disk.h"
#include "tests/persistent/support.h"
#include "tidepool/detail/concat.h"

namespace tidepool::testing {
namespace {

using detail::concat;

struct Migrating {
  Interpreted open(const std::string& schema, MigrationOptions migration = {}) const {
    return Interpreted(schema, {.path = path, .migration = std::move(migration)});
  }

  void check_refused(const std::string& schema, const std::string& piece,
                     MigrationOptions migration = {}) const {
    const std::string before = bytes_of(path);
    check_failure(open(schema, std::move(migration)).opened(), Code::incompatible, piece);
    CHECK((bytes_of(path) == before));
    CHECK(folder.list() == "save.db");
  }

  FaultyDisk quick_disk;
  Folder folder;
  std::string path = folder / "save.db";
};

TEST_CASE_FIXTURE(Migrating,
                  "a rebuild keeps every row and every used id, and a second open changes nothing") {
  const std::string item =
      "table Item { id: int @id; owner: int @relation(references: Player.id, on_delete: cascade) }";
  open("table Player { id: int @id; strength: short }" + item)
      .run(R"(from generate(3) i | insert Player { strength = (i + 10) as short }; insert Item { owner = 1 };
              insert Item { owner = 1 }; from Player p | filter p.id == 3 | delete p)");
  const std::string later = R"(table Player { id: int @id; title: string @default("new")
                                              power: long @renamed_from("strength") @index(kind: sorted_set) }
                               table Pet { id: int @id })" +
                            item;
  CHECK(open(later).database().migration_report().changes ==
        std::vector<std::string>{"add table Pet", "add column Player.title",
                                 "rename column Player.strength to power",
                                 "convert column Player.power from short to long", "add index Player.power"});
  const std::string migrated = bytes_of(path);
  CHECK(open(later).database().migration_report().changes.empty());
  CHECK((bytes_of(path) == migrated));

  Interpreted game = open(later);
  CHECK(game.run("insert Player { power = 5 }; from Player | sort power") == "4,new,5;1,new,10;2,new,11");
  CHECK(game.run("from Item") == "1,1;2,1");
  CHECK(run_sql(path, "SELECT value FROM tidepool_meta WHERE key = 'source'") ==
        game.database().catalog().source);
}

TEST_CASE_FIXTURE(Migrating,
                  "many tables are rebuilt at once, with their ids, indexes and others' additions") {
  const auto schema = [](int tables, const std::string& columns) {
    std::string text;
    for (int table = 0; table < tables; ++table)
      text += concat("table T", table, " { id: int @id; ", columns, " }\n");
    return text;
  };
  {
    Interpreted game = open(schema(270, "n: int @index; m: int @index"));
    for (const char* table : {"T1", "T2", "T259"})
      game.run(concat("from generate(3) i | insert ", table, " { n = i, m = 0 }; from ", table,
                      " t | filter t.id == 3 | delete t"));
  }
  run_sql(path, "CREATE INDEX theirs ON T2 (n); CREATE VIEW seen AS SELECT n FROM T1");
  check_refused(schema(260, "n: int @index; m: int @unique; k: int @default(4)"), "unique index T1.m",
                {.schema_version = 1});
  {
    Interpreted game = open(schema(260, "n: int @index; m: int; k: int @default(4)"), {.schema_version = 1});
    REQUIRE_OK(game.opened());
    for (const char* table : {"T1", "T2", "T259"})
      CHECK(game.run(concat("insert ", table, " { n = 9, m = 9 }; from ", table)) ==
            "1,0,0,4;2,1,0,4;4,9,9,4");
  }
  CHECK(run_sql(path, "PRAGMA integrity_check") == "ok");
  CHECK(run_sql(path, "SELECT sum(n) FROM seen") == "10");
  CHECK(
      run_sql(
          path,
          "SELECT count(*), sum(name = 'theirs') FROM sqlite_master WHERE type = 'index' AND sql NOT NULL") ==
      "261,1");
  CHECK(run_sql(path, "SELECT count(*), sum(seq) FROM sqlite_sequence") == "260,12");
}

TEST_CASE("a change of type is automatic where every value fits, and refused where one does not") {
  struct Case {
    std::string before, value, after;
    /// Empty if the value is lost.
    std::string expected;
  };
  const std::vector<Case> cases = {{"int", "-5", "long", "-5"},
                                   {"long", "300", "short", "300"},
                                   {"long", "300", "byte", ""},
                                   {"int", "-1", "ulong", ""},
                                   {"ulong", "18446744073709551615", "long", ""},
                                   {"int", "7", "double", "7"},
                                   {"long", "9007199254740993", "double", ""},
                                   {"float", "0.5", "double", "0.5"},
                                   {"double", "0.1", "float", ""},
                                   {"double", "1.5", "int", ""},
                                   {"int", "3", "decimal", "3"},
                                   {"fixed32", "1.25", "fixed64", "1.25"},
                                   {"decimal", "1.25", "int", ""},
                                   {"decimal", "0.1", "double", "0.1"},
                                   {"int", "4", "int?", "4"},
                                   {"int?", "4", "int", "4"},
                                   {"int?", "null", "int", ""},
                                   {"string(3)", "\"abc\"", "string", "abc"},
                                   {"string", "\"abcd\"", "string(3)", ""},
                                   {"int", "1", "string", ""},
                                   {"long", "1", "datetime", ""},
                                   {"int[2]", "[1, 2]", "long[3]", "[1, 2, 0]"},
                                   {"int[2]", "[1, 2]", "int[1]", ""}};
  for (const Case& change : cases) {
    const auto schema = [](const std::string& type) {
      return concat("table T { id: int @id; v: ", type, " }");
    };
    CAPTURE(concat(change.before, " to ", change.after));
    const Migrating save;
    save.open(schema(change.before)).run(concat("insert T { v = ", change.value, " }"));
    if (change.expected.empty()) {
      save.check_refused(schema(change.after),
                         concat("T.v: its value does not fit ", change.after, " in 1 row"));
    } else {
      CHECK(save.open(schema(change.after), {.schema_version = 1}).run("from T | select { v }") ==
            change.expected);
    }
  }
}

TEST_CASE_FIXTURE(Migrating, "enum members and struct fields are matched by name") {
  const std::string table = "table T { id: int @id; tier: Tier; gear: Gear?; bag: Gear[70] }";
  open("enum Tier: byte { Low, Mid, High }\nstruct Gear { tier: Tier; x: short }" + table)
      .run(R"(insert T { tier = Tier.High, gear = Gear { tier = Tier.Low, x = 3 }, bag = [)" + [] {
        std::string items;
        for (int i = 0; i < 70; ++i) items += concat("Gear { tier = Tier.High, x = ", i, " },");
        return items;
      }() + "] }");
  check_refused("enum Tier: byte { Low, Mid }\nstruct Gear { tier: Tier; x: short }" + table,
                "T.tier: its value does not fit");
  check_refused("enum Tier: byte { Low, Mid, High }\nstruct Gear { tier: Tier }" + table,
                "T.gear: its value does not fit");
  CHECK(open("enum Tier: int { High = 1000, Low = 2 }\nstruct Gear { x: long; extra: bool; tier: Tier }" +
                 table,
             {.schema_version = 1})
            .run("from T | select { tier, gear, last = bag[69] }") ==
        "High,{x = 3, extra = false, tier = Low},{x = 69, extra = false, tier = High}");
}

TEST_CASE_FIXTURE(Migrating, "a rename is applied once, even when its old name is used again") {
  open("table A { id: int @id; x: int; y: int }").run("insert A { x = 1, y = 2 }");
  const std::string swapped =
      R"(table B(renamed_from: "A") { id: int @id; x: int @renamed_from("y"); y: int @renamed_from("x") })";
  CHECK(open(swapped).run("from B") == "1,2,1");
  CHECK(open(swapped + "table A { id: int @id }").run("from B") == "1,2,1");
  CHECK(open(swapped + "table A { id: int @id; z: int }").run("from B") == "1,2,1");
}

TEST_CASE_FIXTURE(Migrating, "every loss is listed, and happens only if it is allowed") {
  open(
      "table P { id: int @id; gold: long; note: string; unused: int? }\ntable Q { id: int @id }\ntable Empty "
      "{ id: int @id }")
      .run(R"(insert P { gold = 5, note = "a" }; insert P { gold = 70000, note = "b" }; insert Q {})");
  const std::string later = "table P { id: int @id; gold: short @default(-1) }";
  for (const char* loss :
       {"Q: the schema saves no such table, but it has 1 row", "P.note: the schema has no such column",
        "P.gold: its value does not fit short in 1 row, such as id 2"}) {
    check_refused(later, loss);
  }
  Interpreted game = open(later, {.allow_data_loss = true});
  CHECK(game.run("from P") == "1,5;2,-1");
  CHECK(game.database().migration_report().losses.size() == 5);
}

TEST_CASE_FIXTURE(Migrating, "a step moves data across, inside the migration's transaction") {
  open("table Player { id: int @id; copper: long }", {.schema_version = 1})
      .run("insert Player { copper = 1234 }");
  const std::string later = "table Player { id: int @id; silver: long; change: int }";
  const auto with_step = [](auto step) { return MigrationOptions{.schema_version = 2, .step = step}; };
  check_refused(later, "Player.copper", with_step([](MigrationStep&) {}));
  check_refused(later, "no such column: typo",
                with_step([](MigrationStep& step) { step.execute("SELECT typo FROM Player"); }));
  check_refused(later, "the migration step failed",
                with_step([](MigrationStep& step) { step.execute("COMMIT"); }));
  check_refused(later, "not today", with_step([](MigrationStep& step) {
                  step.fail({Code::incompatible, "not today"});
                }));

  tidepool::Options options{.path = path};
  options.migration.schema_version = 2;
  options.migration.step = [](tidepool::MigrationStep& step) {
    if (step.from_version() >= 2) return;
    step.execute(
        "UPDATE Player SET silver = old.copper / 100, change = old.copper % 100 "
        "FROM tidepool_old_Player AS old WHERE old.id = Player.id");
    step.accept_loss("Player.copper");
  };
  CHECK(Interpreted(later, options).run("from Player") == "1,12,34");
  CHECK(run_sql(path, "SELECT count(*) FROM sqlite_master WHERE name LIKE 'tidepool_old%'") == "0");
}

TEST_CASE_FIXTURE(Migrating, "rows that break a new constraint stop the migration until a step mends them") {
  std::string table;
  SUBCASE("in memory") { table = "table T { id: int @id; "; }
  SUBCASE("on disk") { table = "table T(residency: disk) { id: int @id; "; }
  open(table + "k: int }").run("insert T { k = 7 }; insert T { k = 7 }");
  check_refused(table + "k: int @unique }", "repeat a key of the unique index T.k",
                {.allow_data_loss = true});
  check_refused(table + "k: int @relation(references: T.id) }", "T.k of row 1 refers to no T");
  const std::string partial = table + "k: int; @@unique(fields: [k], filter: k > 0) }";
  const std::string before = bytes_of(path);
  check_failure(open(partial).opened(), Code::already_exists, "T 1 already has k = 7");
  CHECK((bytes_of(path) == before));
  CHECK(open(partial, {.step = [](MigrationStep& step) { step.execute("UPDATE T SET k = id"); }})
            .run("from T") == "1,1;2,2");
}

TEST_CASE_FIXTURE(Migrating, "a save from a newer schema is refused untouched") {
  const std::string first = "table T { id: int @id; v: int }";
  const std::string second = "table T { id: int @id; w: long @renamed_from(v) }";
  open(first).run("insert T { v = 1 }");
  must(open(second).opened());
  check_refused(first, "newer schema");
  must(open(second, {.schema_version = 5}).opened());
  check_refused(second, "its schema_version is 5 and this build's is 4",
                {.schema_version = 4, .allow_data_loss = true});
  CHECK(open("table T { id: int @id; v: int @renamed_from(w) }", {.schema_version = 6}).run("from T") ==
        "1,1");
}

TEST_CASE_FIXTURE(Migrating,
                  "two builds with no version take turns, for as long as each can hold the values") {
  const std::string narrow = "table T { id: int @id; v: int }";
  const std::string wide =
      "table T { id: int @id; v: long; extra: int @default(5); at: float[2]? }\ntable U { id: int @id }";
  open(narrow).run("insert T { v = 1 }");
  CHECK(open(wide).run("insert T { v = 2 }; from T") == "1,1,5,null;2,2,5,null");
  for (int turn = 0; turn < 2; ++turn) {
    CHECK(open(narrow).run("from T") == "1,1;2,2");
    CHECK(open(wide).run("from T") == "1,1,5,null;2,2,5,null");
  }
  SUBCASE("a value") {
    open(wide).run("from T t | filter t.id == 2 | set { t.extra = 0 }");
    check_refused(narrow, "T.extra: the schema has no such column, but it has a value in 1 row");
  }
  SUBCASE("a row") {
    open(wide).run("insert U {}");
    check_refused(narrow, "U: the schema saves no such table");
  }
  SUBCASE("a step, which would run twice") {
    must(open(wide + "table V { id: int @id }",
              {.step = [](MigrationStep& step) { step.execute("UPDATE T SET v = v * 100"); }})
             .opened());
    check_refused(narrow, "a rename or a step");
  }
}

TEST_CASE_FIXTURE(Migrating, "a foreign file whose tables fit is adopted, and the rest of it is left alone") {
  run_sql(path, R"(
      CREATE TABLE player (ID INTEGER PRIMARY KEY, name VARCHAR(20), speed REAL);
      CREATE INDEX theirs ON player (name);
      CREATE TABLE Log (player REFERENCES player (ID) ON DELETE CASCADE, line);
      CREATE VIEW Names AS SELECT name FROM player;
      INSERT INTO player VALUES (5, 'Ada', 2); INSERT INTO Log VALUES (5, 'hello'); PRAGMA user_version = 9)");
  check_refused("table Player { id: int @id; name: string }", "Player.speed: the schema has no such column");
  check_refused("table Player { id: int @id; name: string; speed: float; hp: int }",
                "Player.hp: the table lacks this column");
  check_failure(open("table Player { id: int @id; name: int; speed: float }").opened(), Code::corrupt,
                "name of row 5");

  const std::string fitting = "table Player { id: int @id; name: string; speed: float; hp: int @default(3) }";
  CHECK(open(fitting).run(R"(insert Player { name = "Bo", speed = 1 }; from Player)") ==
        "5,Ada,2,3;6,Bo,1,3");
  must(open(fitting + "table More { id: int @id }").opened());
  CHECK(run_sql(path,
                "SELECT * FROM Log; SELECT * FROM Names ORDER BY name; PRAGMA user_version; PRAGMA "
                "foreign_key_check;"
                "SELECT name FROM sqlite_master WHERE name = 'theirs'") == "5,hello;Ada;Bo;9;theirs");
}

TEST_CASE_FIXTURE(Migrating,
                  "an index that another program dropped comes back, and residency may change freely") {
  open("table T { id: int @id; v: int @index }").run("insert T { v = 4 }");
  run_sql(path, R"(DROP INDEX "tidepool:T.v")");
  CHECK(open("table T(residency: disk) { id: int @id; v: int @index }").run("from T | filter v == 4") ==
        "1,4");
  CHECK(run_sql(path, "SELECT count(*) FROM sqlite_master WHERE name = 'tidepool:T.v'") == "1");
}

TEST_CASE_FIXTURE(Migrating, "names that SQL reserves, and a table too wide to spread, are saved") {
  std::string schema = R"(table order { index: int @id; where: string @index(name: "a \"b\"; --"); )";
  for (int i = 0; i < 40; ++i) schema += concat("c", i, ": int[60]?; ");
  open(schema + "}").run(R"(insert order { where = "x" })");
  CHECK(open(schema + "limit: int }")
            .run(R"(from order o | filter o.where == "x" | select { o.index, o.c39 })") == "1,null");
}

TEST_CASE_FIXTURE(Migrating, "only a higher version drops or narrows what holds no value") {
  open("table P { id: int @id; gold: long; title: string? }\ntable Q { id: int @id }")
      .run("insert P { gold = 1 }");
  const std::string older = "table P { id: int @id; gold: int }";
  for (const char* change : {"P.gold: the schema's int is narrower", "P.title: the schema has no such column",
                             "Q: the schema saves no such table"}) {
    check_refused(older, change);
  }
  CHECK(open(older, {.schema_version = 1}).run("from P") == "1,1");
}

TEST_CASE_FIXTURE(Migrating, "a save with a version is not migrated by a schema with none") {
  const std::string schema = "table T { id: int @id }";
  open(schema, {.schema_version = 3}).run("insert T {}");
  check_refused(schema + "table U { id: int @id }", "--schema-version", {.allow_data_loss = true});
  CHECK(open(schema).run("from T") == "1");
}

TEST_CASE_FIXTURE(Migrating, "an index may come and go without making the save newer") {
  open("table T { id: int @id; v: int }").run("insert T { v = 4 }");
  for (const char* index : {"@index", "", "@index"})
    CHECK(open(concat("table T { id: int @id; v: int ", index, " }")).run("from T") == "1,4");
}

TEST_CASE_FIXTURE(Migrating, "adoption reports a real that a float cannot hold") {
  run_sql(path, R"(CREATE TABLE T (id INTEGER PRIMARY KEY, v REAL, "a[0]" REAL);
                   INSERT INTO T VALUES (1, 0.5, 0.1), (2, 16777217.0, 1), (3, 1e-60, 1), (4, 1e300, 1))");
  const std::string schema = "table T { id: int @id; v: float; a: float[1] }";
  check_refused(schema, "T.v: its value does not fit float in 3 rows");
  check_refused(schema, "T.a: its value does not fit float[1] in 1 row");
}

TEST_CASE_FIXTURE(Migrating, "neither a loss nor a step may leave a relation dangling") {
  const auto schema = [](const char* type) {
    return concat("table P { id: long @id }\ntable C { id: int @id; p: ", type,
                  " @relation(references: P.id) }");
  };
  open(schema("long?")).run("insert P {}; insert C { p = 1 }; insert C {}");
  check_refused(schema("long"), "C.p of row 2 refers to no P", {.allow_data_loss = true});
  check_refused(schema("long?"), "C.p of row 1 refers to no P",
                {.schema_version = 1, .step = [](MigrationStep& step) { step.execute("DELETE FROM P"); }});
}

TEST_CASE_FIXTURE(Migrating,
                  "a renamed enum member is reported, and no row is given a value that is no member") {
  open("enum W: byte { Sword, Axe, Bow }\ntable T { id: int @id; w: W }").run("insert T { w = W.Axe }");
  const std::string later =
      "enum W: byte { Sword, Potion @renamed_from(\"Axe\"), Bow }\nenum Tier: byte { Low = 1 }\ntable T { "
      "id: int @id; w: W; tier: "
      "Tier";
  check_refused(later + " }", "T.tier, and 0 is no member of Tier; give it a `@default`");
  Interpreted game = open(later + " @default(Tier.Low) }");
  CHECK(game.run("from T") == "1,Potion,Low");
  CHECK(game.database().migration_report().changes ==
        std::vector<std::string>{"convert column T.w to the new W",
                                 "rename enum member W.Axe to Potion in T.w", "add column T.tier"});
}

TEST_CASE_FIXTURE(Migrating,
                  "an enum member inherits rows only from an alias, or one that it is renamed from") {
  const std::string table = "\ntable T { id: int @id; w: W }";
  open("enum W { Sword, First = 0, Bow }" + table).run("insert T { w = W.Bow }; insert T { w = W.Sword }");
  check_refused("enum W { Sword, Wand }" + table, "if a member was renamed, say so with `@renamed_from`");
  const std::string members = "enum W { Longbow = 7 @renamed_from(\"Bow\"), Axe, Sword";
  CHECK(open(members + " }" + table).run("insert T { w = W.Axe }; from T") == "1,Longbow;2,Sword;3,Axe");
  CHECK(open(members + " @renamed_from(Blade), Wand }" + table).run("from T") == "1,Longbow;2,Sword;3,Axe");
  CHECK(open("enum W { Wand, Longbow, Sword @renamed_from(Axe) }" + table).run("from T") ==
        "1,Longbow;2,Sword;3,Sword");
}

TEST_CASE_FIXTURE(Migrating,
                  "a marker such as `Last` does not take the rows of the member whose value it had") {
  const auto schema = [](const char* members) {
    return concat("enum W { ", members, " }\ntable T { id: int @id; w: W }");
  };
  open(schema("First, Axe = 0, Bow, Last = 1")).run("insert T { w = W.Axe }; insert T { w = W.Bow }");
  for (const char* members : {"First, Axe = 0, Last = 0", "First, Axe = 0, Gun, Last = 1",
                              "First, Axe = 0, Last", "First, Bow = 0, Last = 0"})
    check_refused(schema(members), "T.w: its value does not fit");
  const std::string numbers = "from T t | select { w = t.w as int }";
  CHECK(open(schema("First, Dart = 0, Axe, Bow, Gun, Last = 3")).run(numbers) == "1;2");
  CHECK(open(schema("Axe = 5, Bow, Best = 6"), {.schema_version = 1}).run(numbers) == "5;6");
}

TEST_CASE_FIXTURE(Migrating, "no part of a struct or an array is given an enum value that is no member") {
  const auto schema = [](const char* members, const char* fields, const char* list) {
    return concat("enum K { ", members, " }\nstruct S { ", fields,
                  " }\ntable T { id: int @id; s: S; never: S?; list: ", list, " }");
  };
  open(schema("Axe = 1, Bow", "x: int", "K[2]")).run("insert T { s = S { x = 4 }, list = [K.Axe, K.Bow] }");
  check_refused(schema("Axe = 1, Bow", "x: int", "K[3]"), "T.list, and 0 is no member of K");
  check_refused(schema("Axe = 1, Bow", "x: int; k: K", "K[2]"), "T.s, and 0 is no member of K");
  check_refused(schema("Axe = 1", "x: int", "K[2]"), "T.list, and 0 is no member of K",
                {.allow_data_loss = true});
  CHECK(open(schema("Axe = 1, Bow", "x: int; k: K?", "K[3] @default(K.Axe)"))
            .run("from T | select { s.x, list }") == "4,[Axe, Bow, Axe]");
}

TEST_CASE_FIXTURE(Migrating, "a new file with hundreds of tables is what SQLite would have made") {
  std::string schema;
  for (int table = 0; table < 150; ++table)
    schema += concat("table T", table, " { id: int @id; x: int @unique }\n");
  Interpreted(schema, {.path = path}).run("insert T0 { x = 1 }; insert T149 { x = 2 }");
  CHECK(run_sql(path, "PRAGMA integrity_check") == "ok");

  // A migration makes its tables one by one.
  const std::string other = folder / "other.db";
  Interpreted(schema.substr(0, schema.find('\n')), {.path = other}).run("from T0");
  Interpreted(schema, {.path = other}).run("from T0");
  const std::string listing =
      "SELECT type, name, tbl_name, typeof(rootpage), quote(sql) FROM sqlite_master ORDER BY name";
  CHECK((run_sql(path, listing) == run_sql(other, listing)));

  Interpreted game = open(schema);
  CHECK(game.database().migration_report().changes.empty());
  CHECK(game.run("insert T149 { x = 3 }; from T149") == "1,2;2,3");
}

}  // namespace
}  // namespace tidepool::testing
