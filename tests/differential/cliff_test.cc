// Hunts for bad plans: counts the steps of work that random joins take, beside the steps of SQLite's virtual
// machine. TIDEPOOL_LONG=1 runs 2,000 queries, and TIDEPOOL_SEED=n starts from that seed.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>

#include "src/compiler/driver/interpreted.h"
#include "tests/differential/large_joins.h"
#include "tests/differential/sqlite.h"
#include "tidepool/prepare.h"

namespace tidepool::differential {
namespace {

constexpr int kQueriesForEachSeed = 100;
constexpr int kLongQueries = 2000;
constexpr int kMostTimes = 5;
// SQLite may find at once that a small table has no row to give, where a plan here first scans another on
// vectors.
constexpr std::uint64_t kOneScan = 20'000;
constexpr const char* kNear = "within 5 times and one scan";
constexpr const char* kBeyond = "beyond that";
// A query that takes SQLite longer says nothing of how little it could take, and is left out.
constexpr int kMostSqliteSteps = 3'000'000;

class Hunt {
 public:
  explicit Hunt(std::uint32_t seed)
      : seed_(seed), joins_(seed), sqlite_(joins_.sqlite_schema()), database_(open(1)), shared_(open(3)) {
    for (const std::string& insert : joins_.inserts()) REQUIRE(lines(sqlite_.run(insert)) == "");
    sqlite_.run("ANALYZE");
    sqlite_.limit_steps(kMostSqliteSteps);
  }

  /// Checks the next query's rows, on one worker and on three, and says how many steps it takes.
  std::string next() {
    std::string query;
    Rows expected;
    do {
      expected = sqlite_.run(query = joins_.query());
    } while (expected == Rows{"SQLite fails: interrupted"});
    const auto steps = static_cast<std::uint64_t>(sqlite_.steps());
    INFO("seed ", seed_, ", SQLite's steps ", steps, "\n", query);
    Rows rows = run(database_, query);
    CHECK(lines(run(shared_, query)) == lines(rows));
    std::sort(rows.begin(), rows.end());
    std::sort(expected.begin(), expected.end());
    CHECK(lines(rows) == lines(expected));
    for (const int times : {1, 2, kMostTimes}) {
      if (ends_within(query, times * steps))
        return text({"within ", std::to_string(times), " times SQLite's steps"});
    }
    if (ends_within(query, kMostTimes * steps + kOneScan)) return kNear;
    MESSAGE(prepare(database_, query)->explain());
    return kBeyond;
  }

 private:
  Database open(std::uint32_t workers) const {
    sql::Diagnostics diagnostics;
    auto compilation = compiler::compile("large.tide", joins_.tidepool_schema(), {}, diagnostics);
    REQUIRE_MESSAGE(compilation, diagnostics.render());
    Database database = *compiler::open_interpreted(
        std::move(compilation), {.workers = workers, .min_rows_per_worker = 64, .adapt_workers = false});
    for (const std::string& insert : joins_.inserts()) run(database, insert);
    return database;
  }

  bool ends_within(const std::string& query, std::uint64_t steps) {
    return prepare(database_, query, {.limits = {steps, 0}})->run([](const ResultRow& /*row*/) {}).ok();
  }

  static Rows run(Database& database, const std::string& text) {
    Result<PreparedStatement> statement = prepare(database, text, {.allow_writes = true, .limits = {0, 0}});
    REQUIRE_MESSAGE(statement, statement.status().message());
    Rows rows;
    REQUIRE(statement->run([&](const ResultRow& row) { rows.push_back(text_of(row)); }).message() == "");
    return rows;
  }

  static std::string text_of(const ResultRow& row) {
    std::string line;
    for (std::size_t i = 0; i < row.columns().size(); ++i)
      line += (*row.is_null(i) ? "null" : spell(static_cast<double>(*row.get<std::int64_t>(i)))) + "|";
    return line;
  }

  std::uint32_t seed_;
  LargeJoins joins_;
  Sqlite sqlite_;
  Database database_;
  Database shared_;
};

TEST_CASE("random joins give SQLite's rows, and few take over five times its steps") {
  const char* start = std::getenv("TIDEPOOL_SEED");
  auto seed = static_cast<std::uint32_t>(start != nullptr ? std::strtoul(start, nullptr, 10) : 1);
  const bool is_long = std::getenv("TIDEPOOL_LONG") != nullptr;
  std::map<std::string, int> tally;
  int done = 0;
  for (; done < (is_long ? kLongQueries : kQueriesForEachSeed); done += kQueriesForEachSeed) {
    Hunt hunt(seed++);
    for (int i = 0; i < kQueriesForEachSeed; ++i) ++tally[hunt.next()];
  }
  for (const auto& [verdict, queries] : tally) std::cout << queries << " queries " << verdict << "\n";
  CHECK(tally[kNear] <= done / 50);
  CHECK(tally[kBeyond] <= done / 1000);
}

TEST_CASE("a search for the nearest row takes few steps, and one that finds none about a scan's") {
  sql::Diagnostics diagnostics;
  auto compilation = compiler::compile(
      "dots.tide",
      "ephemeral table Dot { id: int @id; x: float; y: float; @@index(fields: [x, y], kind: grid, cell: 2) }",
      {}, diagnostics);
  REQUIRE_MESSAGE(compilation, diagnostics.render());
  Database database = *compiler::open_interpreted(std::move(compilation), {});
  const auto run = [&](const std::string& statement, std::uint64_t steps) {
    return prepare(database, statement, {.allow_writes = true, .limits = {steps, 0}})
        ->run()
        .status()
        .message();
  };
  REQUIRE(run("from generate(10000) i | insert Dot { x = i % 100, y = (i / 100) as int }", 0) == "");
  const auto nearest = [](const char* test) {
    return text({"from Dot a | filter a.id <= 100 | aggregate sum((from Dot b | filter ", test,
                 " | sort abs(b.x - a.x) + abs(b.y - a.y) | take 1 | select b.id))"});
  };
  CHECK(run(nearest("b.id != a.id"), 10'000 + 100 * 100) == "");
  CHECK(run(nearest("b.x < 0"), 100 * 12'000) == "");
}

}  // namespace
}  // namespace tidepool::differential
