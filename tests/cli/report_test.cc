// The report and the trace of a running world, and what `.frames` says of failed calls.
#include <sqlite3.h>

#include <string>

#include "tests/cli/shell.h"

namespace tidepool::testing {
namespace {

struct RunningShop : Shell {
  Ran play(const std::string& options) const {
    return run("tidepool run \"$SOURCE/tests/cli/plans/shop.tide\" " + options);
  }
};

// SQLite's JSON reader is the judge. The trace's events are the table `e`.
std::string ask_of_trace(const std::string& trace, const std::string& question) {
  const std::string text =
      "WITH e AS MATERIALIZED (SELECT value->>'name' AS name, value->>'cat' AS cat, round(value->>'ts' * "
      "1000) AS start, "
      "round((value->>'ts' + (value->>'dur')) * 1000) AS stop FROM json_each(?, '$.traceEvents')) " +
      question;
  sqlite3* connection = nullptr;
  sqlite3_stmt* statement = nullptr;
  REQUIRE(sqlite3_open(":memory:", &connection) == SQLITE_OK);
  REQUIRE(sqlite3_prepare_v2(connection, text.c_str(), -1, &statement, nullptr) == SQLITE_OK);
  sqlite3_bind_text(statement, 1, trace.c_str(), -1, nullptr);
  REQUIRE(sqlite3_step(statement) == SQLITE_ROW);
  std::string answer = reinterpret_cast<const char*>(sqlite3_column_text(statement, 0));
  sqlite3_finalize(statement);
  sqlite3_close(connection);
  return answer;
}

TEST_CASE("a report has the last frames, the tables and the schedule, and fetches nothing") {
  const RunningShop shop;
  REQUIRE(shop.play("-q '.report before.html' -q '.frames 320' -q '.report after.html'").status == 0);
  CHECK_FALSE(contains(shop.read("before.html"), "<h2>Frames"));
  CHECK(contains(shop.read("before.html"), "<td>Unit<td>ephemeral<td>0<td><td>"));
  const std::string page = shop.read("after.html");
  CHECK(contains(page, "<span>frame 20</span><span>frame 319</span>"));
  CHECK(contains(page, "</span>burn<td>update<td>"));
  CHECK(contains(page, "<td>Burning<td>ephemeral<td>1000<td>9"));
  CHECK(contains(page, "system `burn` writes Unit.health"));
  for (const char* piece : {"<script", "src=", "href=", "@import", "//"}) CHECK_FALSE(contains(page, piece));
}

TEST_CASE("a trace is JSON whose systems lie within their frames") {
  const RunningShop shop;
  REQUIRE(shop.play("-q '.trace none.json' -q '.frames 10' -q '.trace ten.json'").status == 0);
  CHECK(ask_of_trace(shop.read("none.json"), "SELECT count(*) FROM e") == "0");
  const std::string trace = shop.read("ten.json");
  CHECK(ask_of_trace(trace, "SELECT count(DISTINCT name) FROM e WHERE cat = 'frame'") == "10");
  CHECK(ask_of_trace(trace, "SELECT count(*) FROM e WHERE name = 'mourn' AND cat = 'update'") == "5");
  CHECK(ask_of_trace(trace,
                     "SELECT count(*) FROM e WHERE 1 != (SELECT count(*) FROM e AS f WHERE f.cat = 'frame' "
                     "AND f.start <= e.start AND e.stop <= f.stop)") == "0");
}

TEST_CASE("a report never replaces a save") {
  const RunningShop shop;
  REQUIRE(shop.play("--db save.db -q 'insert Item { owner = 1, power = 77 }'").status == 0);
  for (const std::string line : {".report save.db", ".trace ./save.db"}) {
    const Ran ran = shop.play("--db save.db -q '" + line + "'");
    CHECK(ran.status == 1);
    CHECK(contains(ran.err, "it holds a save"));
  }
  CHECK(shop.play("--db save.db --format csv -q 'SELECT power FROM Item'").out == "power\n77\n");
}

TEST_CASE("stepping frames warns once of the queued calls that failed") {
  const Shell shell;
  shell.write("mint.tide", R"(
table Coin { id: int @id; serial: int @unique }
command mint(serial: int) { insert Coin { serial = @serial } }
system press(phase: update) { from generate(1) i | call mint(serial = i) }
)");
  CHECK(shell.run("tidepool run mint.tide --frames 1").err.empty());
  const Ran ran = shell.run("tidepool run mint.tide -q '.frames 4'");
  CHECK(ran.status == 0);
  CHECK_MESSAGE(contains(ran.err, "a queued call of `mint` failed in frame 1"), ran.err);
  CHECK(contains(ran.err, "(and 2 more failed)"));
}

}  // namespace
}  // namespace tidepool::testing
