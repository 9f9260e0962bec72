// The subcommands, their formats and their exit statuses.
#include <vector>

#include "tests/cli/shell.h"

namespace tidepool::testing {
namespace {

const std::string kArena = " \"$SOURCE/examples/arena/arena.tide\" ";
const std::string kPlayers = " --load Player=\"$SOURCE/examples/arena/players.csv\" ";

TEST_CASE("run loads, steps and queries the Arena") {
  const Shell shell;
  shell.write("setting.csv", "units,shots_per_tick\n1000,64\n");
  const Ran ran = shell.run("tidepool run" + kArena + kPlayers +
                            "--load Setting=setting.csv --frames 200 -q 'outcome()' --format csv");
  CHECK(ran.status == 0);
  CHECK(ran.out ==
        "fired,hits,expired,lost,deaths,units,health,position\n12635,849,4479,2404,439,996,26925,15857789\n");
}

TEST_CASE("run keeps persistent tables in --db, and takes -q and -f in the order given") {
  const Shell shell;
  REQUIRE(shell.run("tidepool run" + kArena + kPlayers + "--db save.db").status == 0);
  shell.write("script.txt",
              "// Promote.\nfrom Player p\n| filter p.id == 2\n| set { p.level *= 10 };\n.frames 0\n");
  const std::string show = " -q 'from Player p | filter p.id <= 2 | sort p.id'";
  const Ran ran = shell.run("tidepool run" + kArena +
                            "--db save.db -q 'from Player p | set { p.level += 1 }' -f script.txt" + show);
  CHECK(ran.out ==
        "id  name        level\n"
        "--  ----------  -----\n"
        " 1  player0001      3\n"
        " 2  player0002     40\n"
        "(2 rows)\n");
  CHECK(shell.run("tidepool run" + kArena + "--db save.db" + show).out == ran.out);
}

TEST_CASE("json has a line for each statement, and later ones still run") {
  const Shell shell;
  shell.write("s.tide",
              "struct V { x: float; y: int[2] }\nephemeral table T { id: int @id; v: V; h: handle(T) }");
  const Ran ran = shell.run(
      R"(tidepool run s.tide --format json -q 'insert T { v = V { x = 0.1, y = [1, 2] }, h = none }; from T; select 1 / 0' )"
      R"(-q 'select { a = "q\"\n", b = 1.0 / 0.0, c = 0.0 / 0.0, d = 9007199254740993, e = true }' -q '.frames 1')");
  CHECK(ran.status == 1);
  CHECK(ran.out ==
        R"({"columns": [], "rows": []}
{"columns": ["id", "v", "h"], "rows": [[1, {"x": 0.1, "y": [1, 2]}, "none"]]}
{"error": {"code": "division_by_zero", "message": "-q:1:8: division by zero in 1 / 0; test the divisor first", "kind": "division_by_zero"}}
{"columns": ["a", "b", "c", "d", "e"], "rows": [["q\"\n", "Infinity", "NaN", 9007199254740993, true]]}
{"columns": [], "rows": []}
)");
}

TEST_CASE("explain shows a costed plan across both stores") {
  const Shell shell;
  const Ran text = shell.run("tidepool explain" + kArena + "wounded_veterans --why");
  CHECK(text.status == 0);
  for (const char* piece :
       {"TopN @n by u.health, b.seat", "AlignedJoin", "ChunkScan Unit u", "Player p",
        "[persistent, in memory]", "[ephemeral]", "rejected HashJoin: cost", "rows 10 "}) {
    CHECK_MESSAGE(contains(text.out, piece), piece);
  }
  CHECK(shell.run("tidepool explain" + kArena + "wounded_veterans --format json")
            .out.starts_with(R"({"op": "TopN", "table": null)"));
  CHECK(contains(
      shell
          .run("tidepool explain" + kArena + "wounded_veterans --disable direct_lookup --disable bitmap_join")
          .out,
      "HashJoin"));
  CHECK(contains(shell.run("tidepool explain" + kArena + "--schedule").out, "bury"));
  CHECK(contains(
      shell.run("tidepool explain" + kArena + R"(--format dot -q 'from Player p | filter p.name == "<\"&"')")
          .out,
      R"(p.name == \"<\\\"&amp;\")"));
}

TEST_CASE("compile writes both files and a depfile, and leaves unchanged ones alone") {
  const Shell shell;
  shell.write("my-game.tide", "import \"more parts.tide\"");
  shell.write("more parts.tide", "singleton table S { n: int }");
  const std::string compile = "env -u MAKELEVEL tidepool compile my-game.tide -o gen/deep --depfile deps.d";
  REQUIRE(shell.run(compile).status == 0);
  CHECK(contains(shell.read("gen/deep/my-game.tide.h"), "namespace my_game {"));
  CHECK(shell.read("deps.d") ==
        "gen/deep/my-game.tide.h gen/deep/my-game.tide.cc: my-game.tide more\\ parts.tide\n"
        "my-game.tide:\nmore\\ parts.tide:\n");
  CHECK(shell
            .run("touch -t 200001010000 gen/deep/*; touch -t 200101010000 mark; " + compile +
                 "; find gen -type f -newer mark")
            .out.empty());
  REQUIRE(shell.run("cp my-game.tide time.tide && tidepool compile time.tide -o gen").status == 0);
  CHECK(contains(shell.read("gen/time.tide.h"), "namespace time_ {"));
  check_refusal(shell, compile + " --namespace 'a b'", 1, "cannot name a C++ namespace");
}

TEST_CASE("compile gives the same bytes from any folder, and an edit leaves the other parts alone") {
  const Shell shell;
  const std::string compile = " --parts 4 -o ";
  REQUIRE(shell
              .run("mkdir first; for folder in . first; do (cd $folder; cp" + kArena +
                   ".; tidepool compile arena.tide" + compile + "second); done")
              .status == 0);
  CHECK(shell.run("diff -r first/second second").status == 0);
  const Ran edited = shell.run(
      "unset MAKELEVEL; touch -t 200001010000 second/*; touch -t 200101010000 mark; sed 's/b.fuse -= "
      "1/b.fuse -= 2/'" +
      kArena + "> arena.tide; tidepool compile arena.tide" + compile +
      "second; find second -type f -newer mark | sort");
  // The first part holds the schema's text.
  CHECK(edited.out == "second/arena.tide.2.cc\nsecond/arena.tide.cc\n");
  check_refusal(shell, "tidepool compile arena.tide -o gen --parts 0", 2, "--parts");
}

TEST_CASE("Make and Ninja run the compiler once for each change to a schema or its imports") {
  const Shell shell;
  const std::string compile = "tidepool compile game.tide -o gen --parts 2 --depfile gen/game.d && echo ran";
  shell.write("Makefile", "gen/game.tide.h gen/game.tide.cc gen/game.tide.1.cc: game.tide\n\t@" + compile +
                              "\n-include gen/game.d\n");
  shell.write("build.ninja",
              "rule tide\n  command = " + compile +
                  "\n  description = tide\n  depfile = gen/game.d\n  restat = 1\n"
                  "build gen/game.tide.h gen/game.tide.cc gen/game.tide.1.cc: tide game.tide\n");
  std::string build;
  SUBCASE("Make") { build = "make gen/game.tide.h gen/game.tide.cc gen/game.tide.1.cc"; }
  SUBCASE("Ninja") { build = "env -u MAKELEVEL ninja"; }
  const auto builds_once_after = [&](const std::string& edit, const std::string& file) {
    CAPTURE(edit);
    // File times are coarse, so the edited file is touched until it is newer than the last build.
    const std::string settle =
        "until [ -n \"$(find " + file + " -newer built)\" ]; do touch " + file + "; done";
    REQUIRE(shell.run("touch built; " + edit + "; " + settle).status == 0);
    for (const bool is_due : {true, false}) {
      const Ran ran = shell.run(build);
      CAPTURE(ran.err);
      CHECK(ran.status == 0);
      CHECK(contains(ran.out, "ran\n") == is_due);
    }
  };
  shell.write("a:b #$.tide", "const pace = 2\n");
  builds_once_after("echo 'import \"a:b #$.tide\"' > game.tide", "game.tide");
  builds_once_after("echo '// a comment' >> game.tide", "game.tide");
  builds_once_after("echo 'const luck = 7' >> 'a:b #$.tide'", "a:b*");
  CHECK(contains(shell.read("gen/game.tide.h"), "luck"));
  builds_once_after("rm a:b*; echo 'const other = 1' > game.tide", "game.tide");
  CHECK_FALSE(contains(shell.read("gen/game.tide.h"), "luck"));
}

TEST_CASE("a default outside its column's buckets does not compile") {
  const Shell shell;
  const auto with_column = [&](const std::string& column) {
    shell.write("a.tide", "enum Side { Left, Right = 4 }\nephemeral table U { id: int @id; side: " + column +
                              " @index(kind: bucketed, buckets: 4) }");
    return "tidepool check a.tide";
  };
  check_refusal(shell, with_column("int @default(2 + 2)"), 1, "`side`, 4, is outside its buckets, 0 to 3");
  check_refusal(shell, with_column("sbyte @default(-1)"), 1, "T0407");
  check_refusal(shell, with_column("Side @default(Side.Right)"), 1, "`side`, Right, is outside");
  CHECK(shell.run(with_column("int @default(3)")).status == 0);
}

TEST_CASE("bad input gets a clear message and status 1") {
  const Shell shell;
  shell.write("typo.tide", "table T { id: int @id; health: int }\nquery q() { from T t | select t.helth }");
  check_refusal(shell, "tidepool check typo.tide", 1, "typo.tide:2:33: error");
  check_refusal(shell, "tidepool check typo.tide", 1, "did you mean `health`?");
  shell.write("type.tide",
              "singleton table S { n: int }\nsystem s(phase: update) { set { S.n = \"three\" } }");
  check_refusal(shell, "tidepool compile type.tide -o gen", 1, "`int`");
  CHECK_FALSE(shell.has("gen"));
  check_refusal(shell, "tidepool check absent.tide", 1, "cannot read `absent.tide`");
  check_refusal(shell, "tidepool check .", 1, "cannot read `.`");
  check_refusal(shell, "tidepool run" + kArena + "--db new.db -f absent.txt", 1, "cannot read `absent.txt`");
  CHECK_FALSE(shell.has("new.db"));
  check_refusal(shell, "tidepool run" + kArena + "--load Playr=x.csv", 1, "the schema has: Player");
  check_refusal(shell, "tidepool explain" + kArena + "wounded", 1, "wounded_veterans");
  check_refusal(shell, "tidepool run" + kArena + "-q '.frames many'", 1, "`.frames N`");

  shell.write("notes.db",
              "These are my notes, and they are long enough to fill the header of a database file. Keep them "
              "as they are.");
  const std::string notes = shell.read("notes.db");
  check_refusal(shell, "tidepool run" + kArena + "--db notes.db", 1, "notes.db");
  CHECK(shell.read("notes.db") == notes);
}

TEST_CASE("what only planning or scheduling finds is reported at its place") {
  const Shell shell;
  const auto refuses = [&](const std::string& declarations, const std::string& piece) {
    shell.write(
        "s.tide",
        "ephemeral table T { id: int @id; a: int @index(kind: lookup); b: int @index(kind: lookup) }\n" +
            declarations);
    check_refusal(shell, "tidepool check s.tide", 1, piece);
  };
  const std::string writer = "{ from T t | set { t.a = 1 } }\n";
  refuses("system one(phase: update) " + writer + "system two(phase: update) " + writer,
          "s.tide:3:8: error[T0701]");
  refuses("system one(phase: update, after: [two]) " + writer + "system two(phase: update, after: [one]) " +
              writer,
          "error[T0702]");
  refuses("system s(phase: update) { join T t on index (t.id > 1) | delete t }", "error[T0612]");
  refuses("system s(phase: update) { join T t on index (t.a == 1) pin (b) | delete t }", "error[T0613]");
  refuses("system s(phase: update) { join T t on index (t.a == 1) | set { t.a = 2 } }", "error[T0614]");
  refuses(
      "table S { id: int @id; n: int @relation(references: N.id) }\ntable N(persistence: none) { id: int @id "
      "}",
      "which is not saved");
  refuses("const c: int = [1, 2][(5.5 as int)]", "the array index 5 is not from 0 to 1");
}

TEST_CASE("a wrong call has status 2") {
  const Shell shell;
  for (const std::string& call :
       std::vector<std::string>{"", "frobnicate", "check", "compile" + kArena, "explain" + kArena,
                                "run" + kArena + "--frames -1", "run" + kArena + "--format xml",
                                "run" + kArena + "--load Player", "run" + kArena + "--disable nothing"}) {
    check_refusal(shell, "tidepool " + call, 2, "--help");
  }
  CHECK(shell.run("tidepool run --help").status == 0);
}

TEST_CASE("the README's example flies for a second, with a new save and with an old one") {
  const Shell shell;
  for (int run = 0; run < 2; ++run) CHECK(shell.run("\"$BUILD/examples/race/race\"").out == "Ada is at 30\n");
}

TEST_CASE("the Arena's host saves its players, and finds them again") {
  const Shell shell;
  const std::string play = "\"$BUILD/examples/arena/arena\" save.db 1000 64 200";
  const Ran first = shell.run(play);
  CHECK(contains(first.out, "Saved 1000 players"));
  CHECK(contains(first.out,
                 "fired 12635, hits 849, expired 4479, lost 2404, deaths 439, units alive 996, health 26925, "
                 "position 15857789"));
  CHECK(contains(shell.run(play).out, "Loaded 1000 players"));
  CHECK(shell.run("tidepool run" + kArena + "--db save.db --format csv -q 'from Player p | sort p.id'").out ==
        shell.run("cat \"$SOURCE/examples/arena/players.csv\"").out);
}

TEST_CASE("the tutorial builds outside the project with pkg-config alone, and prints what its page says") {
  const Shell shell;
  const Ran ran = shell.run(R"(set -e
cp "$SOURCE/examples/tutorial/main.cc" "$SOURCE/examples/tutorial/meadow.tide" .
export PKG_CONFIG_PATH="$BUILD/meson-uninstalled"
tidepool compile meadow.tide -o gen
c++ -std=c++20 -Wall -Werror -Igen main.cc gen/meadow.tide.cc $(pkg-config --cflags --libs tidepool) -o meadow
./meadow)");
  CAPTURE(ran.err);
  REQUIRE(ran.status == 0);
  CHECK(contains(shell.run("cat \"$SOURCE/docs/tutorial.md\"").out, "```text\n" + ran.out + "```"));
}

TEST_CASE("a statement's unique keys are checked when it ends, so it can shift or swap them") {
  const Shell shell;
  shell.write("s.tide", "ephemeral table Seat { id: int @id; place: int @unique }");
  const Ran ran = shell.run(
      "tidepool run s.tide --format csv -q 'from generate(3) i | insert Seat { place = i }' "
      "-q 'from Seat s | set { s.place += 1 }' -q 'UPDATE Seat SET place = 3 - place WHERE place < 3' "
      "-q 'from Seat s | set { s.place = s.place / 2 }' -q 'from Seat'");
  CHECK(ran.out == "id,place\n1,2\n2,1\n3,3\n");
  CHECK(contains(ran.err, "Seat 3 already has place = 1, which must be unique (in row 1 of Seat)"));
}

}  // namespace
}  // namespace tidepool::testing
