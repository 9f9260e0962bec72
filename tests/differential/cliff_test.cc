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
// A query that takes SQLite longer says nothing of how little it could take, and is left out.
constexpr int kMostSqliteSteps = 3'000'000;

class Hunt {
 public:
  explicit Hunt(std::uint32_t seed)
      : seed_(seed), joins_(seed), sqlite_(joins_.sqlite_schema()), database_(open()) {
    for (const std::string& insert : joins_.inserts()) {
      REQUIRE(lines(sqlite_.run(insert)) == "");
      Result<PreparedStatement> statement =
          prepare(database_, insert, {.allow_writes = true, .limits = {0, 0}});
      REQUIRE_MESSAGE(statement, statement.status().message());
      REQUIRE(statement->run().status().message() == "");
    }
    sqlite_.run("ANALYZE");
    sqlite_.limit_steps(kMostSqliteSteps);
  }

  /// How many times SQLite's steps the next query needs at most: 1, 2, 5, 10 and so on.
  int next() {
    std::string query;
    Rows expected;
    do {
      expected = sqlite_.run(query = joins_.query());
    } while (expected == Rows{"SQLite fails: interrupted"});
    for (const int times : {1, 2, kMostTimes, 10, 100, 1000}) {
      const auto steps = static_cast<std::uint64_t>(times) * static_cast<std::uint64_t>(sqlite_.steps());
      Result<PreparedStatement> statement = prepare(database_, query, {.limits = {steps, 0}});
      REQUIRE_MESSAGE(statement, text({query, "\n", std::string(statement.status().message())}));
      Rows rows;
      const Status status = statement->run([&](const ResultRow& row) { rows.push_back(text_of(row)); });
      if (status.code() == Code::limit_exceeded && times < 1000) continue;
      const std::string report =
          text({"seed ", std::to_string(seed_), ", SQLite's steps ", std::to_string(sqlite_.steps()), "\n",
                query, "\n", statement->explain()});
      std::sort(rows.begin(), rows.end());
      std::sort(expected.begin(), expected.end());
      if (status.ok()) CHECK_MESSAGE(lines(rows) == lines(expected), report);
      CHECK_MESSAGE(times <= kMostTimes, report);
      CHECK((status.ok() || times > kMostTimes));
      return times;
    }
    return 0;
  }

 private:
  Database open() const {
    sql::Diagnostics diagnostics;
    auto compilation = compiler::compile("large.tide", joins_.tidepool_schema(), {}, diagnostics);
    REQUIRE_MESSAGE(compilation, diagnostics.render());
    return *compiler::open_interpreted(std::move(compilation), {});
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
};

TEST_CASE("no random join takes over five times SQLite's steps") {
  const char* start = std::getenv("TIDEPOOL_SEED");
  auto seed = static_cast<std::uint32_t>(start != nullptr ? std::strtoul(start, nullptr, 10) : 1);
  const bool is_long = std::getenv("TIDEPOOL_LONG") != nullptr;
  std::map<int, int> tally;
  for (int done = 0; done < (is_long ? kLongQueries : kQueriesForEachSeed); done += kQueriesForEachSeed) {
    Hunt hunt(seed++);
    for (int i = 0; i < kQueriesForEachSeed; ++i) ++tally[hunt.next()];
  }
  for (const auto& [times, queries] : tally)
    std::cout << queries << " queries within " << times << " times SQLite's steps\n";
}

}  // namespace
}  // namespace tidepool::differential
