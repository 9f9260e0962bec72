// Schemas written for files that have none.
#include <sqlite3.h>

#include "tests/cli/shell.h"

namespace tidepool::testing {
namespace {

std::string inferred(const Shell& shell, const std::string& arguments) {
  const Ran ran = shell.run("tidepool infer " + arguments + " > s.tide && cat s.tide");
  INFO(ran.err, shell.read("s.tide"));
  CHECK(ran.status == 0);
  return ran.out;
}

void make_database(const Shell& shell, const std::string& sql) {
  sqlite3* connection = nullptr;
  sqlite3_open((shell.folder() + "/old.db").c_str(), &connection);
  CHECK(sqlite3_exec(connection, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  sqlite3_close(connection);
}

TEST_CASE("each column of a sheet gets the narrowest type that holds it") {
  const Shell shell;
  shell.write(
      "2 weapons.csv",
      "Weapons of the realm\n\nID;HPMax;HP %;hp;Цена;null;Zip;Big;Exact;Rare?;Made;At;Tags;Note;# todo\n"
      "int;int;float;int;int;str;str;long;float;bool;date;vector2;int[];str;\n"
      "axe;1;15%;1;3;x;007;5000000000;0,123456789;yes;2026-03-01;Vector2(1, 2.5);[1, 2];[old] one;x\n"
      "bow;2;2,5%;;4;y;12;1;1;no;2026-03-02;Vector2(0, 0);[];(new);\n");
  CHECK(inferred(shell, "'2 weapons.csv'") == R"(struct At { x: float; y: float }

// --load Sheet_2Weapons="2 weapons.csv"
table Sheet_2Weapons(source: content) {
    row_id: int @id
    id: string @key
    hp_max: int
    hp: float @heading("HP %")
    hp_2: int? @heading("hp")
    column: int @heading("Цена")
    column_null: string @heading("null")
    zip: string
    big: long
    exact: double
    rare: bool
    made: datetime
    at: At
    tags: int[]
    note: string
}
)");
}

TEST_CASE("JSON gives structs and lists, and a heading's text stays text") {
  const Shell shell;
  shell.write("foes.json", R"({"rat": {"drops": [{"item": "tail", "odds": [1, 2]}], "mixed": 1, "a\"\n}": 1},
                               "bat": {"drops": [], "mixed": [1], "prey": "rat"}})");
  CHECK(inferred(shell, "foes.json") == R"(struct Drops { item: string(16); odds: int[2] }

// --load Foes="foes.json"
table Foes(source: content) {
    id: int @id
    code: string @key
    drops: Drops[]
    // No one type holds the values of "mixed".
    a: int?
    prey: int? @relation(references: Foes.id)
}
)");
}

TEST_CASE("a schema that its files do not load with is printed, with the cause") {
  const Shell shell;
  shell.write("days.csv", "name,day\na,1/2/2026\n");
  check_refusal(shell, "tidepool infer days.csv", 1, "the day or the month may come first");
  CHECK(contains(inferred(shell, "days.csv --dates day-first"), "day: datetime"));
}

TEST_CASE("the schema for an SQLite file adopts it whole, with text and composite keys") {
  const Shell shell;
  make_database(shell, R"(
      CREATE TABLE hero (hero_id INTEGER PRIMARY KEY, name TEXT UNIQUE, "hit points" REAL, alive BOOLEAN, face BLOB);
      CREATE TABLE "the items" (id TEXT PRIMARY KEY, gold INTEGER) WITHOUT ROWID;
      CREATE TABLE carries (hero INTEGER REFERENCES hero ON DELETE CASCADE, item TEXT REFERENCES "the items", n, PRIMARY KEY (item, hero));
      CREATE TABLE log (line TEXT);
      CREATE INDEX by_gold ON "the items" (gold);
      INSERT INTO hero VALUES (7, 'Ada', 0.1, 1, x'00'), (9, NULL, 2, 0, NULL);
      INSERT INTO "the items" VALUES ('rope', 5000000000), ('lamp', 5);
      INSERT INTO carries VALUES (9, 'rope', 2), (7, 'rope', 1);
      INSERT INTO log VALUES ('b'), ('a'))");
  CHECK(inferred(shell, "old.db") == R"(table carries {
    id: int @id
    hero: int @relation(references: hero.hero_id, on_delete: cascade)
    item: string
    n: int
    @@unique(fields: [item, hero])
}

table hero {
    hero_id: int @id
    name: string?
    hit_points: double @renamed_from("hit points")
    alive: bool
    face: binary?
    @@unique(fields: [name])
}

table log {
    id: int @id
    line: string
}

table the_items(renamed_from: "the items") {
    row_id: int @id
    id: string @key
    gold: long
    @@index(fields: [gold], kind: sorted_set)
}
)");
  REQUIRE(shell.run("tidepool migrate s.tide --db old.db && tidepool verify --db old.db").status == 0);
  const std::string run = "tidepool run s.tide --db old.db --format csv ";
  CHECK(shell.run(run + "-q 'from carries; from the_items; from log'").out ==
        "id,hero,item,n\n1,7,rope,1\n2,9,rope,2\n\nrow_id,id,gold\n1,lamp,5\n2,rope,5000000000\n\nid,line\n1,"
        "b\n2,a\n");
  check_refusal(shell, run + "-q 'insert carries { hero = 7, item = \"rope\", n = 1 }'", 1, "must be unique");
  CHECK(shell.run("tidepool infer old.db").out == shell.read("s.tide"));
}

TEST_CASE("a table's primary key must stay unique for it to be given ids") {
  const Shell shell;
  make_database(shell,
                "CREATE TABLE Item (id TEXT PRIMARY KEY, gold INTEGER); INSERT INTO Item VALUES ('rope', 3)");
  shell.write("s.tide", "table Item { id: int @id; code: string @renamed_from(\"id\"); gold: int }");
  check_refusal(shell, "tidepool migrate s.tide --db old.db", 1,
                "whose primary key the schema would not keep unique");
  shell.write("s.tide", "table Item { id: int @id; code: string @key @renamed_from(\"id\"); gold: int }");
  CHECK(shell.run("tidepool run s.tide --db old.db --format csv -q 'from Item'").out ==
        "id,code,gold\n1,rope,3\n");
}

}  // namespace
}  // namespace tidepool::testing
