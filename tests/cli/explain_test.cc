// `explain` and `stats`. Each file of plans/ is a command and what it prints; TIDEPOOL_RECORD=1 accepts new
// output.
#include <filesystem>
#include <string>

#include "tests/cli/shell.h"

namespace tidepool::testing {
namespace {

const std::filesystem::path kPlans = TIDEPOOL_SOURCE_DIR "/tests/cli/plans";

struct Shop : Shell {
  Shop() {
    write("shop.tide", read(kPlans / "shop.tide"));
    write("fill.txt",
          "from generate(4000) i | insert Item { owner = i % 400, power = i * 7 % 1000 };\n"
          "from generate(400) i | insert Player { name = \"p\", level = i % 40, gold = 10 };\n");
  }
  void fill() const { REQUIRE(run("tidepool run shop.tide --db save.db -f fill.txt").status == 0); }
};

TEST_CASE("the architecture's tour shows what each stage prints") {
  const Shell shell;
  const std::string page = shell.read(TIDEPOOL_SOURCE_DIR "/docs/architecture.md");
  const std::size_t schema = page.find("```tide\n") + 8;
  shell.write("tour.tide", page.substr(schema, page.find("```", schema) - schema));
  int count = 0;
  for (std::size_t at = page.find("\n$ "); at != std::string::npos; at = page.find("\n$ ", at + 1), ++count) {
    const std::size_t output = page.find('\n', at + 1) + 1;
    const std::size_t end = std::min(page.find("\n$ ", output), page.find("```", output));
    CHECK(shell.run(page.substr(at + 3, output - at - 3)).out == page.substr(output, end - output));
  }
  CHECK(count == 7);

  REQUIRE(shell.run("tidepool compile tour.tide -o .").status == 0);
  const std::string store =
      "cell::Unit_health::set(u, cell::Unit_health::get(u) - cell::Burning_heat::get(b));";
  CHECK(contains(page, store));
  CHECK(contains(shell.read("tour.tide.cc"), store));
}

TEST_CASE("plans, advice and schedules are as their snapshots") {
  const Shop shop;
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(kPlans)) {
    if (file.path().extension() != ".txt") continue;
    const std::string expected = shop.read(file.path());
    const std::string command = expected.substr(0, expected.find('\n') + 1);
    const Ran ran = shop.run(command.substr(2));
    const std::string actual = command + ran.out + ran.err;
    if (std::getenv("TIDEPOOL_RECORD") != nullptr) shop.write(file.path(), actual);
    CHECK(actual == shop.read(file.path()));
    ++count;
  }
  CHECK(count > 0);
}

TEST_CASE("advice can be pasted into the schema, and then changes the plan but not the answer") {
  const Shop shop;
  shop.fill();
  const auto follow = [&](const std::string& query, const std::string& table, const std::string& op) {
    CAPTURE(query);
    const std::string quoted = " --frames 1 -q '" + query + "'";
    const std::string before = shop.run("tidepool explain shop.tide --db save.db --why" + quoted).out;
    const std::size_t start = before.find("@@index");
    REQUIRE_MESSAGE(contains(before, "advice: in " + table + ", add `@@index"), before);
    std::string schema = shop.read("shop.tide");
    schema.insert(schema.find('}', schema.find("table " + table)),
                  "; " + before.substr(start, before.find('`', start) - start));
    shop.write("advised.tide", schema);
    const Ran after =
        shop.run("cp save.db copy.db; tidepool explain advised.tide --db copy.db --why" + quoted);
    CHECK_MESSAGE(contains(after.out, op), after.out, after.err);
    CHECK_FALSE(contains(before, op));
    CHECK_FALSE(contains(after.out, "advice"));
    CHECK(shop.run("tidepool run advised.tide --db copy.db" + quoted).out ==
          shop.run("tidepool run shop.tide --db save.db" + quoted).out);
  };
  follow("from Item i | sort -i.power | take 2", "Item", "IndexRange");
  follow("SELECT sum(i.power) FROM Player p JOIN Item i ON i.owner = p.id WHERE p.id < 4", "Item",
         "IndexProbe");
  follow("SELECT count(*) FROM Player p JOIN Unit u ON u.owner = p.gold * 100 WHERE p.id < 3", "Unit",
         "IndexProbe");
}

TEST_CASE("--stage refuses what it cannot show") {
  const Shop shop;
  check_refusal(shop, "tidepool explain shop.tide burn --stage ast", 2,
                "there are: bound, logical, physical, loops");
  check_refusal(shop, "tidepool explain shop.tide burn --stage loops --format json", 2,
                "only the physical stage");
  check_refusal(shop, "tidepool explain shop.tide --schedule --stage loops", 2, "--schedule");
  check_refusal(shop, "tidepool explain shop.tide nothing --stage bound", 1, "is named `nothing`");
}

TEST_CASE("--analyze runs a command, and leaves the save as it was") {
  const Shop shop;
  shop.fill();
  const std::string save = shop.read("save.db");
  const Ran ran = shop.run("tidepool explain shop.tide --db save.db --analyze --format json -q 'tax(3)'");
  CHECK_MESSAGE(contains(ran.out, R"("actual_rows": 10, "runs": 1, "time_us": )"), ran.out);
  CHECK(shop.read("save.db") == save);
  check_refusal(shop, "tidepool explain shop.tide tax --analyze", 1, "-q 'tax(...)'");
  check_refusal(shop, "tidepool explain shop.tide --analyze -q 'from generate(2) i | select 1 / i'", 1,
                "division by zero");
  check_refusal(shop, "tidepool explain shop.tide --schedule --analyze", 2, "--help");
}

TEST_CASE("an HTML report fetches nothing, and keeps a user's text as text") {
  const Shop shop;
  const std::string plan =
      shop.run(
              R"(tidepool explain shop.tide --why --analyze --format html -q 'from Player p | filter p.name == "</code><script>&"')")
          .out;
  CHECK(contains(plan, "&#60;/code&#62;&#60;script&#62;&#38;"));
  const std::string schedule = shop.run("tidepool explain shop.tide --schedule --format html").out;
  CHECK(contains(schedule, "<title>after burn: mourn has after: [burn]; system `burn` writes Unit.health"));
  for (const char* piece : {"<script", "src=", "href=", "@import", "//"})
    CHECK_FALSE(contains(plan + schedule, piece));
}

TEST_CASE("recorded statistics change a plan, and stale ones are used where they fit") {
  const Shop shop;
  shop.fill();
  REQUIRE(shop.run("tidepool stats shop.tide --db save.db -o shop.stats").status == 0);
  const std::string query = " -q 'from Item i | filter i.power < 100'";
  CHECK(contains(shop.run("tidepool explain shop.tide" + query).out, "rows 20k "));
  const Ran recorded = shop.run("tidepool explain shop.tide --stats shop.stats" + query);
  CHECK(contains(recorded.out, "rows 4"));
  CHECK(recorded.err.empty());
  CHECK(shop.run("tidepool compile shop.tide -o gen --stats shop.stats --depfile deps.d").status == 0);
  CHECK(contains(shop.read("deps.d"), "shop.stats"));

  const Ran stale = shop.run(
      "sed 's/name: string/title: string/' shop.tide > new.tide; tidepool explain new.tide --stats "
      "shop.stats" +
      query);
  CHECK(stale.out == recorded.out);
  CHECK(contains(stale.err, "`shop.stats` is stale"));
  CHECK(contains(stale.err, "`Player.title` is missing"));

  check_refusal(shop,
                "head -c 100 shop.stats > cut.stats; tidepool compile shop.tide -o gen --stats cut.stats", 1,
                "cut.stats");
  check_refusal(shop, "tidepool stats shop.tide --db save.db -o save.db", 1, "is already in use");
}

}  // namespace
}  // namespace tidepool::testing
