// `tidepool shell`, on a terminal and from a pipe, and schemas as editors save them.
#include "tests/cli/terminal.h"

namespace tidepool::testing {
namespace {

class Game : public Shell {
 public:
  Game() {
    write("game.tide", R"(
table Player { id: int @id; name: string; level: int @default(1); length: int @default(0) }
singleton table Clock { ticks: long }
system tick(phase: update) { from Clock c | set { c.ticks += 1 } }
)");
  }
};

TEST_CASE("the shell edits, completes, recalls and times statements") {
  const Game game;
  {
    Terminal terminal(game, "shell game.tide --db save.db");
    terminal.answer("insert pla\t {\r");
    terminal.answer("na\t = \"剣士;\" };\r", "...> ");
    terminal.expect(" ms)");
    // Ctrl-A goes to the start of the line.
    terminal.answer(
        "Player p | select { p.name, p.lev\t };\x01"
        "from \r");
    terminal.expect("name   level\r\n-----  -----\r\n剣士;      1\r\n(1 row)");
    terminal.answer("\x1b[A\r");
    terminal.expect("(1 row)");
    terminal.answer("from Player p | select p.le\t");
    terminal.expect("length  level");
    terminal.type("\x15.qu\t\r");
    CHECK(terminal.exit_status() == 0);
  }
  Terminal again(game, "shell --db save.db");
  again.answer("\x1b[A\x1b[A\r");
  again.expect("剣士;      1");
  again.answer("\x04");
  CHECK(again.exit_status() == 0);
}

TEST_CASE("Ctrl-C drops what was typed or stops what is running, and the shell goes on") {
  const Game game;
  Terminal terminal(game, "shell game.tide");
  terminal.answer("insert Player { name = \"never\" }\r");
  terminal.answer("ha\x03", "...> ");
  terminal.answer(".frames 100000000000\r");
  terminal.expect("Running frames 0%");
  terminal.type("\x03");
  terminal.expect("interrupted between two frames");
  terminal.answer(
      "select 6 * 7; from generate(2000000000) a | join generate(2000000000) b (a * b < -1 && a < 0) | "
      "aggregate { n = count() };\r");
  terminal.expect(" ms)");
  terminal.type("\x03");
  terminal.answer("SELECT count(*) + 500 AS n FROM Player;\r");
  terminal.expect("---\r\n500\r\n");
}

TEST_CASE("errors are coloured on a terminal, unless NO_COLOR is set") {
  const Game game;
  for (const bool is_coloured : {true, false}) {
    Terminal terminal(game, "shell game.tide", is_coloured ? "" : "NO_COLOR=1");
    terminal.answer("from Plyer;\r");
    terminal.expect("Plyer;");
    CHECK(contains(terminal.expect("tidepool> "), "\x1b[0m") == is_coloured);
  }
}

TEST_CASE("a piped shell prints results alone, and reports a failure by its line") {
  const Game game;
  game.write("in", "insert Player {\n name = \"Ada\" };\n.frames 3\nfrom Nowhere;\nfrom Clock");
  const Ran ran = game.run("tidepool shell game.tide --format csv <in");
  CHECK(ran.status == 1);
  CHECK(ran.out == "ticks\n3\n");
  CHECK(ran.err.starts_with("input:4:6: error"));
  check_refusal(game, "tidepool shell", 2, "A SCHEMA or --db FILE");
  check_refusal(game, "tidepool shell --db lost.db", 1, "there is no file `lost.db`");
  CHECK(!game.has("lost.db"));
}

TEST_CASE("the shell opens a versioned save with no schema, and leaves it as it was") {
  const Game game;
  const Ran ran = game.run(
      "tidepool run game.tide --db save.db --schema-version 7 -q 'insert Player { name = \"Ada\" }' && cp "
      "save.db copy.db && "
      "echo 'SELECT name FROM Player' | tidepool shell --db save.db --format csv && cmp save.db copy.db");
  CHECK(ran.status == 0);
  CHECK(ran.out == "name\nAda\n");
}

TEST_CASE("each subcommand's help has an example") {
  const Shell shell;
  for (const std::string name : {"check", "compile", "explain", "run", "shell", "stats", "migrate"})
    CHECK(contains(shell.run("tidepool " + name + " --help").out, "Example:\ntidepool " + name));
}

TEST_CASE("a schema and its import may have a BOM, CRLF, tabs and any letters") {
  const Shell shell;
  shell.write(
      "part.tide",
      "\xEF\xBB\xBF// Größe\r\ntable Sign {\r\n\tid: int @id\r\n\ttext: string @default(\"剣 é\")\r\n}\r\n");
  shell.write("game.tide", "\xEF\xBB\xBFimport \"part.tide\"\r\nquery all() {\r\n\tfrom Sign // ☃\r\n}\r\n");
  shell.write("script", "\xEF\xBB\xBFinsert Sign { };\r\n.frames 1\r\n");
  const Ran ran = shell.run(
      "tidepool run game.tide --db save.db -f script && echo 'all()' | tidepool shell --db save.db --format "
      "csv");
  CHECK(ran.err == "");
  CHECK(ran.out == "id,text\n1,剣 é\n");

  shell.write("bad.tide", "\xEF\xBB\xBF// é\r\n\tconst a: string = \"剣é\" + nope\r\n");
  const std::string message = shell.run("tidepool check bad.tide").err;
  CAPTURE(message);
  CHECK(contains(message,
                 " 2 |     const a: string = \"剣é\" + nope\n   | " + std::string(30, ' ') + "^^^^\n"));
}

}  // namespace
}  // namespace tidepool::testing
