// The command line's dealings with save and content files.
#include "tests/cli/shell.h"

namespace tidepool::testing {
namespace {

TEST_CASE("migrate shows its plan, and loses data only when told to") {
  const Shell shell;
  shell.write("v1.tide", "table P { id: int @id; hp: int; note: string }");
  shell.write("v2.tide", "table P { id: int @id; health: long @renamed_from(\"hp\") }");
  check_refusal(shell, "tidepool migrate v1.tide --db save.db", 1, "no file `save.db`");
  REQUIRE(shell.run("tidepool run v1.tide --db save.db -q 'insert P { hp = 3, note = \"a\" }'").status == 0);
  const std::string before = shell.read("save.db");

  const std::string migrate = "tidepool migrate v2.tide --db save.db";
  const Ran refused = shell.run(migrate + " --dry-run");
  CHECK(refused.status == 1);
  CHECK(refused.out ==
        "rename column P.hp to health\nconvert column P.health from int to long\ndrop column P.note\n");
  CHECK(contains(refused.err, "P.note: the schema has no such column"));
  check_refusal(shell, migrate, 1, "--allow-data-loss");
  CHECK(contains(shell.run(migrate + " --dry-run --allow-data-loss").out, "lose P.note"));
  CHECK((shell.read("save.db") == before));

  CHECK(contains(shell.run(migrate + " --allow-data-loss").out, "`save.db` was migrated"));
  CHECK(shell.run(migrate).out == "`save.db` is up to date\n");
  CHECK(shell.run("tidepool run v2.tide --db save.db -q 'from P' --format csv").out == "id,health\n1,3\n");
}

TEST_CASE("run fills a content file, and backs a save up; explain changes neither") {
  const Shell shell;
  const std::string tables =
      "table Kind(source: content) { id: int @id; power: int }\ntable Item { id: int @id";
  shell.write("game.tide", tables + " }");
  shell.write("later.tide", tables + "; extra: int }");
  shell.write("kinds.csv", "id,power\n1,10\n");
  REQUIRE(shell.run("tidepool run game.tide --content content.db --load Kind=kinds.csv").status == 0);
  check_refusal(shell, "tidepool run game.tide --db save.db", 1, "--content");
  const std::string run = "tidepool run game.tide --content content.db --format csv ";
  CHECK(shell.run(run + "--db save.db -q 'insert Item {}' -q '.backup slot.db' -q 'from Kind'").out ==
        "id,power\n1,10\n");
  CHECK(shell.run(run + "--db slot.db -q 'from Item'").out == "id\n1\n");

  const std::string before = shell.read("save.db") + shell.read("content.db");
  const std::string explain = "tidepool explain later.tide -q 'from Kind' --load Kind=kinds.csv ";
  CHECK(shell.run(explain + "--db save.db --content content.db").status == 0);
  CHECK(shell.run(explain + "--db new.db").status == 1);
  CHECK((shell.read("save.db") + shell.read("content.db") == before));
  CHECK(shell.run("ls *.db*").out == "content.db\nsave.db\nslot.db\n");
}

TEST_CASE("a call that starts from no save does not back up over one") {
  const Shell shell;
  shell.write("s.tide", "table T { id: int @id }");
  REQUIRE(
      shell.run("tidepool run s.tide -q '.backup save.db' -q 'insert T {}' -q '.backup save.db'").status ==
      0);
  for (const char* source : {"", "--db typo.db -q 'DELETE FROM T'"})
    check_refusal(shell, std::string("tidepool run s.tide ") + source + " -q '.backup save.db'", 1, "--db");
  CHECK(shell.run("tidepool run s.tide --db save.db --format csv -q 'from T'").out == "id\n1\n");
}

TEST_CASE("a call that only reads a save refuses a path where there is none") {
  const Shell shell;
  shell.write("s.tide", "table T { id: int @id }");
  check_refusal(shell, "tidepool stats s.tide --db typo.db -o s.stats", 1, "there is no file `typo.db`");
  check_refusal(shell, "tidepool explain s.tide -q 'from T' --db typo.db", 1, "there is no file `typo.db`");
}

TEST_CASE("run and shell neither make nor change a save that they only read") {
  const Shell shell;
  shell.write("v1.tide", "table P { id: int @id; gold: long }\nephemeral table U { id: int @id; x: int }");
  shell.write("v2.tide",
              "table P { id: int @id; gold: long; gems: int? }\nephemeral table U { id: int @id; x: int }");
  REQUIRE(shell.run("tidepool run v1.tide --db save.db -q 'insert P { gold = 5 }'").status == 0);
  const std::string before = shell.read("save.db");
  std::string call;
  SUBCASE("run") { call = "cat >script; tidepool run -f script --format csv"; }
  SUBCASE("shell") { call = "tidepool shell --format csv"; }
  const auto with = [&](const std::string& flags, const std::string& statements) {
    return "printf '" + statements + "\\n' | { " + call + " " + flags + "; }";
  };

  for (const char* statements : {".backup save.db", "from P", ".frames 2\\n.backup save.db"})
    check_refusal(shell, with("v1.tide --db typo.db", statements), 1, "there is no file `typo.db`");
  const Ran read = shell.run(with("v2.tide --db save.db", "insert U { x = 1 }; from P;\\n.frames 1"));
  CHECK(read.out + read.err == "id,gold,gems\n1,5,\n");
  CHECK((shell.read("save.db") == before));
  CHECK(shell.run("ls *.db*").out == "save.db\n");

  const Ran written =
      shell.run(with("v2.tide --db save.db", "insert U { x = 7 }; insert P { gold = 6 }; from U | select x"));
  CHECK(written.out == "x\n7\n");
  CHECK(contains(written.err, "`save.db` was migrated"));
  CHECK(contains(written.err, "add column P.gems"));

  check_refusal(shell, with("v2.tide --db save.db", ".backup nodir/b.db\\nDELETE FROM P"), 1,
                "the backup before it failed");
  CHECK(shell.run(with("v2.tide --db save.db", "SELECT count(*) AS n FROM P")).out == "n\n2\n");
  CHECK(shell.run(with("v2.tide --db new.db", "from P; insert P { gold = 1 };\\n.backup slot.db")).status ==
        0);
  CHECK(shell.run("ls *.db*").out == "new.db\nsave.db\nslot.db\n");
}

TEST_CASE("frames write the save only if a system queues calls") {
  const Shell shell;
  shell.write("s.tide", R"(table P { id: int @id }
      command add() { insert P {} }
      system pay(phase: update) { call add() })");
  REQUIRE(shell.run("tidepool run s.tide --db save.db --frames 2").status == 0);
  REQUIRE(shell.run("echo .frames 1 | tidepool shell --db save.db").status == 0);
  CHECK(shell.run("tidepool run s.tide --db save.db -q 'from P' --format csv").out == "id\n1\n2\n3\n");
}

TEST_CASE("verify finds damage, and recover copies the rest") {
  const Shell shell;
  shell.write("s.tide", "table P { id: int @id; name: string }\ntable Q { id: int @id }");
  REQUIRE(
      shell.run("tidepool run s.tide --db save.db -q 'insert P { name = \"marker\" }; insert Q {}'").status ==
      0);
  CHECK(shell.run("tidepool verify --db save.db").out == "`save.db` is whole\n");
  std::string bytes = shell.read("save.db");
  shell.write("save.db", bytes.replace(bytes.find("marker") / 4096 * 4096, 4096, 4096, '\0'));
  check_refusal(shell, "tidepool verify --db save.db", 1, "part of its table P cannot be read");
  check_refusal(shell, "tidepool run s.tide --db save.db -q 'from Q'", 1, "tidepool recover");

  const Ran recovered = shell.run("tidepool recover --db save.db -o new.db");
  CHECK(recovered.status == 0);
  CHECK(recovered.out ==
        "keep P: 0 rows\nkeep Q: 1 row\nlose P: any of its rows may be lost\n`new.db` has what could be read "
        "of `save.db`\n");
  CHECK(shell.run("tidepool run s.tide --db new.db -q 'from Q' --format csv").out == "id\n1\n");
  check_refusal(shell, "tidepool recover --db save.db -o new.db", 1, "give a new name");
  check_refusal(shell, "tidepool verify --db typo.db", 1, "there is no file `typo.db`");
  check_refusal(shell, "tidepool verify --db s.tide", 1, "is not a SQLite database");
}

TEST_CASE("a save with a version is migrated only by a call that gives one") {
  const Shell shell;
  shell.write("v1.tide", "table P { id: int @id }");
  shell.write("v2.tide", "table P { id: int @id; hp: int }");
  REQUIRE(shell.run("tidepool run v1.tide --db save.db --schema-version 1").status == 0);
  check_refusal(shell, "tidepool run v2.tide --db save.db", 1, "--schema-version");
  CHECK(contains(shell.run("tidepool migrate v2.tide --db save.db --schema-version 2").out, "was migrated"));
  check_refusal(shell, "tidepool run v1.tide --db save.db --schema-version 1", 1, "newer schema");
}

TEST_CASE(
    "loading a content table replaces its rows, all or nothing, and erases no row that refers to them") {
  const Shell shell;
  shell.write("game.tide", R"(table Kind(source: content) { id: int @id; power: int }
      table Item { id: int @id; kind: int @relation(references: Kind.id, on_delete: cascade) })");
  shell.write("kinds.csv", "id,power\n1,10\n");
  shell.write("bad.csv", "id,power\n1,20\n2,much\n");
  const std::string run = "tidepool run game.tide --content content.db --db save.db --format csv ";
  REQUIRE(shell.run(run + "--load Kind=kinds.csv -q 'insert Item { kind = 1 }'").status == 0);
  CHECK(shell.run(run + "--load Kind=kinds.csv -q 'from Item'").out == "id,kind\n1,1\n");
  check_refusal(shell, run + "--load Kind=bad.csv", 1, "much");
  CHECK(shell.run(run + "-q 'from Kind'").out == "id,power\n1,10\n");
}

TEST_CASE("no output replaces an input, and a save is not taken for a schema") {
  const Shell shell;
  const std::string part = "table P { id: int @id }";
  shell.write("part.tide", part);
  shell.write("game.tide", "import \"part.tide\"");
  shell.write("p.csv", "id\n1\n");
  for (const char* call :
       {"run game.tide -q '.backup part.tide'", "run game.tide -q '.report ./part.tide'",
        "run game.tide -q '.trace game.tide'", "compile game.tide -o gen --depfile part.tide",
        "stats game.tide -o part.tide", "stats game.tide --load P=p.csv -o p.csv",
        "run game.tide --load P=p.csv -q '.report p.csv'",
        "compile game.tide -o gen --depfile gen/game.tide.h"})
    check_refusal(shell, std::string("tidepool ") + call, 1, "is already in use");
  CHECK(shell.read("part.tide") == part);
  REQUIRE(shell.run("tidepool stats game.tide -o game.tide.cc").status == 0);
  check_refusal(shell, "tidepool compile game.tide -o . --stats game.tide.cc", 1, "is already in use");

  REQUIRE(shell.run("tidepool run game.tide --db save.db").status == 0);
  check_refusal(shell, "tidepool shell save.db", 1, "give a save with --db");
  check_refusal(shell, "tidepool chek game.tide", 2, "`chek` is no subcommand; there are: check, compile");
}

}  // namespace
}  // namespace tidepool::testing
