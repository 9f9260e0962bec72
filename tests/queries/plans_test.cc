// Statistics: what they record, how they change plans, and that they never change answers.
#include <cstdlib>
#include <map>

#include "tests/queries/guild.h"

namespace tidepool::testing {
namespace {

const ColumnStatistics& column_of(const Statistics& statistics, std::size_t table, std::string_view name) {
  for (const ColumnStatistics& column : statistics.tables.at(table).columns) {
    if (column.name == name) return column;
  }
  FAIL("no such column");
  std::abort();
}

// The table on the first line of a plan that names one.
std::string driver_of(const std::string& plan) {
  return plan.find(" Player ") < plan.find(" Unit ") ? "Player" : "Unit";
}

TEST_CASE("statistics hold row counts, distinct counts, null shares, histograms and common values") {
  Guild rows;
  rows.change("UPDATE Unit SET health = 7 WHERE id <= 200");
  const Statistics statistics = required(rows.db.statistics());
  CHECK(statistics.tables.at(0).rows == 400);
  CHECK(column_of(statistics, 0, "name").distinct == doctest::Approx(97));
  CHECK(column_of(statistics, 0, "mentor").null_share == doctest::Approx(0.75));
  const std::vector<double>& gold = column_of(statistics, 0, "gold").histogram;
  CHECK(gold.front() == 1);
  CHECK(gold[gold.size() / 2] == doctest::Approx(200).epsilon(0.05));
  CHECK(gold.back() == 400);
  CHECK(column_of(statistics, 1, "health").common.at(0).value == 7);
  CHECK(column_of(statistics, 1, "health").common.at(0).share == doctest::Approx(0.505));
}

TEST_CASE("a statistics file reads back, and a damaged or later one is refused") {
  const std::string text = required(Guild().db.statistics()).to_text();
  const char* recorded = TIDEPOOL_SOURCE_DIR "/tests/queries/guild.stats";
  if (std::getenv("TIDEPOOL_RECORD") != nullptr)
    REQUIRE(required(Statistics::parse(text)).save(recorded).ok());
  CHECK(required(Statistics::load(recorded)).to_text() == text);
  for (std::size_t size = 0; size + 1 < text.size(); size += 13)
    CHECK(Statistics::parse(text.substr(0, size)).status().code() == Code::corrupt);
  CHECK(Statistics::parse("tidepool-statistics 2\nend\n").status().code() == Code::incompatible);
}

TEST_CASE("a histogram turns a scan into a walk of an index") {
  Guild rows(3000, 1);
  const std::string query = "SELECT sum(level) FROM Player WHERE gold > 2995";
  CHECK(contains(rows.plan(query), "IndexRange"));
  CHECK(contains(rows.plan("SELECT sum(level) FROM Player WHERE gold > 5"), "TableScan"));
  rows.change("UPDATE Player SET gold = gold + 3000");
  // The size has not changed, so the table is sampled again only after some statements.
  for (int statement = 0; statement < 60; ++statement) rows.plan(query);
  CHECK(contains(rows.plan(query), "TableScan"));
}

TEST_CASE("a common value is scanned for, and a rare one is probed") {
  Guild rows(300, 300);
  for (int i = 0; i < 2700; ++i) REQUIRE(rows.db.spawn(guild::Unit{.owner = 1}).ok());
  CHECK(contains(rows.plan("SELECT sum(health) FROM Unit WHERE owner = 1"), "ChunkScan"));
  CHECK(contains(rows.plan("SELECT sum(health) FROM Unit WHERE owner = 2"), "IndexProbe"));
}

TEST_CASE("either store drives a join, according to the row counts") {
  const std::string query = "SELECT sum(p.gold + u.health) FROM Unit u JOIN Player p ON p.id = u.owner";
  CHECK(driver_of(Guild(2000, 20).plan(query)) == "Unit");
  Guild rows(2000, 2000);
  rows.change("DELETE FROM Player WHERE id > 10");
  CHECK(driver_of(rows.plan(query)) == "Player");
}

TEST_CASE("a dear test of a small table makes a bitmap join") {
  Guild rows(100, 4000);
  const std::string query =
      "SELECT count(*) FROM Unit u JOIN Player p ON p.id = u.health WHERE p.name LIKE '%7%'";
  CHECK(contains(rows.plan(query), "BitmapJoin"));
  CHECK(rows.number(query) == 40 * 18);
}

TEST_CASE("code that was compiled for levels 1 to 5 finds a level of 50") {
  Guild rows;
  CHECK(required(rows.db.at_level_50()).n == 0);
  PreparedStatement prepared = required(prepare(rows.db, "by_level"));
  CHECK(contains(prepared.explain(), "DenseAggregate"));
  rows.change(
      "INSERT INTO Player (name, level, gold, role) VALUES ('a', 50, 0, 'Tank'), ('b', -3, 0, 'Tank'), ('c', "
      "-3, 0, 'Tank')");
  CHECK(required(rows.db.at_level_50()).n == 1);

  const std::map<int, std::int64_t> expected = {{-3, 2}, {1, 80}, {2, 80}, {3, 80},
                                                {4, 80}, {5, 80}, {50, 1}};
  std::map<int, std::int64_t> compiled;
  for (const auto& row : required(rows.db.by_level())) compiled[row.level] += row.n;
  CHECK(compiled == expected);
  std::map<int, std::int64_t> interpreted;
  for (const ResultRow& row : required(prepared.run()))
    interpreted[*row.get<int>("level")] += *row.get<std::int64_t>("n");
  CHECK(interpreted == expected);
}

TEST_CASE("a compiled query with two plans gives one answer on each side of its choice") {
  for (const int kept : {400, 1}) {
    Guild rows;
    rows.change("DELETE FROM Player WHERE id > " + std::to_string(kept));
    CHECK(*required(rows.db.army_gold()).gold == kept * (kept + 1) / 2);
  }
}

}  // namespace
}  // namespace tidepool::testing
