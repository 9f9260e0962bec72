// Runs random SQL on SQLite and on Tidepool: on each storage, with and without indexes, with each planner
// rule off, and for a sample through generated code. TIDEPOOL_LONG=1 runs 100,000 queries, and
// TIDEPOOL_SEED=n starts from that seed.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <memory>

#include "src/compiler/driver/console.h"
#include "src/compiler/driver/interpreted.h"
#include "tests/differential/sample.h"
#include "tests/differential/sqlite.h"
#include "tests/scripts/runner/compiled.h"
#include "tests/scripts/runner/script.h"
#include "tests/support/targets.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::differential {
namespace {

constexpr int kQueriesForEachSeed = 25;
constexpr int kQuickQueries = 100;
// A long run spreads the cost of its tables over more queries.
constexpr int kQueriesForEachLongSeed = 100;
constexpr int kLongQueries = 100'000;

constexpr const char* kOverflow = "an overflow";

Rows rows_of(const Catalog& catalog, const Result<compiler::ResultSet>& result) {
  if (!result)
    return {result.status().code() == Code::overflow ? kOverflow : std::string(result.status().message())};
  Rows rows(result->size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t i = 0; i < result->columns().size(); ++i) {
      const Type& type = result->columns()[i].type;
      const std::string value = format_value(catalog, type, result->cell(row, i));
      rows[row] += text({type.is_number() && value != "null" ? spell(std::stod(value)) : value, "|"});
    }
  }
  return rows;
}

bool are_same(const Query& query, Rows expected, Rows actual) {
  if (!query.is_ordered) {
    std::sort(expected.begin(), expected.end());
    std::sort(actual.begin(), actual.end());
  }
  return actual == expected;
}

bool agree(const Query& query, const Rows& expected, const Rows& actual) {
  const bool same = are_same(query, expected, actual);
  CHECK_MESSAGE(same, text({"SQLite:", lines(expected), "\n  Tidepool:", lines(actual)}));
  return same;
}

class Tidepool {
 public:
  explicit Tidepool(std::string schema)
      : schema_(std::move(schema)),
        compilation_(compile()),
        database_(compiler::open_interpreted(compilation_, {})) {
    REQUIRE_MESSAGE(database_, database_.status().message());
  }

  const std::string& schema() const { return schema_; }

  /// `rule_off` may be empty.
  Rows run(const std::string& sql, std::string_view rule_off) {
    compilation_->settings = {};
    compilation_->settings.rules.verify();
    if (!rule_off.empty()) compilation_->settings.disable(rule_off);
    return rows_of(compilation_->catalog(), compiler::Console(*compilation_, *database_).run({sql}));
  }

 private:
  std::shared_ptr<compiler::Compilation> compile() const {
    sql::Diagnostics diagnostics;
    std::shared_ptr<compiler::Compilation> compilation =
        compiler::compile("random.tide", schema_, {}, diagnostics);
    REQUIRE_MESSAGE(compilation, diagnostics.render());
    return compilation;
  }

  std::string schema_;
  std::shared_ptr<compiler::Compilation> compilation_;
  Result<Database> database_;
};

struct Tally {
  int compared = 0;
  int with_rows = 0;
  int faulted = 0;
  /// SQLite 3.40 takes a few valid queries with right joins for wrong ones.
  int refused = 0;
};

class Comparison {
 public:
  /// Unless it is thorough, a query runs once on each storage, and the indexes and the rules that are off
  /// take turns.
  Comparison(std::uint32_t seed, int queries, bool is_thorough, bool may_fault = false)
      : seed_(seed),
        trial_(make_trial(seed, queries, may_fault)),
        sqlite_(sqlite_schema(trial_.tables)),
        is_thorough_(is_thorough),
        may_fault_(may_fault),
        turn_(seed) {
    for (const Storage storage : {Storage::ephemeral, Storage::resident, Storage::disk, Storage::mixed}) {
      for (const bool indexed : {true, false})
        engines_.push_back(std::make_unique<Tidepool>(tidepool_schema(trial_.tables, storage, indexed)));
    }
  }

  void run(Tally& tally) {
    for (const Query& query : trial_.statements) {
      const Rows expected = sqlite_.run(query.text);
      if (query.is_random &&
          expected == Rows{"SQLite refuses it: ON clause references tables to its right"}) {
        ++tally.refused;
        continue;
      }
      // SQLite goes on in floats. So the first run says whether it is a fault, and the others must agree.
      const bool faults =
          may_fault_ && query.is_random && engines_[0]->run(query.text, "") == Rows{kOverflow};
      compare(query, faults ? Rows{kOverflow} : expected);
      tally.faulted += faults ? 1 : 0;
      tally.compared += query.is_random ? 1 : 0;
      tally.with_rows += query.is_random && !expected.empty() ? 1 : 0;
    }
  }

 private:
  // The optimiser of SQLite 3.40 gets about one of these queries in 20,000 wrong, always with an outer join.
  // So where the first answer differs, SQLite is asked again without it.
  void compare(const Query& query, Rows expected) {
    bool may_ask_again = query.is_random && expected != Rows{kOverflow};
    bool agreed = true;
    const auto run_on = [&](std::size_t position, std::string_view rule_off) {
      Tidepool& engine = *engines_[position % engines_.size()];
      INFO("seed ", seed_, ", rule off: ", std::string(rule_off), "\n", engine.schema(), changes_,
           "query: ", query.text);
      const Rows actual = engine.run(query.text, rule_off);
      if (std::exchange(may_ask_again, false) && !are_same(query, expected, actual))
        expected = sqlite_.run_unoptimised(query.text);
      agreed = agreed && agree(query, expected, actual);
    };
    const auto rule = [](std::size_t position) {
      return planner::kRuleNames[position % planner::kRuleNames.size()];
    };
    if (is_thorough_ || !query.is_random) {
      for (std::size_t i = 0; i < engines_.size(); ++i) run_on(i, "");
      for (std::size_t i = 0; query.is_random && i < planner::kRuleNames.size(); ++i)
        run_on(turn_ + i, rule(i));
    } else {
      for (std::size_t i = 0; i < engines_.size() / 2; ++i)
        run_on(2 * (turn_ + i) + (turn_ / 4 + i) % 2, i < 2 ? "" : rule(turn_ / 8 * 2 + i));
    }
    if (!query.is_random && !query.text.starts_with("SELECT")) changes_ += query.text + ";\n";
    turn_ += query.is_random ? 1 : 0;
  }

  std::uint32_t seed_;
  Trial trial_;
  Sqlite sqlite_;
  std::vector<std::unique_ptr<Tidepool>> engines_;
  bool is_thorough_;
  bool may_fault_;
  std::size_t turn_;
  std::string changes_;
};

void compare_generated(const Sample& sample, const scripts::CompiledScript& compiled) {
  const Trial trial = make_trial(sample.seed, sample.queries);
  const Result<scripts::Prepared> prepared =
      scripts::prepare(*scripts::read_script(text({TIDEPOOL_SAMPLE_DIR "/", sample.name(), ".script"})));
  testing::on_each_target([&](const std::string& target, bool force_scalar) {
    Sqlite sqlite(sqlite_schema(trial.tables));
    const std::shared_ptr<Database> database = *compiled.open({.force_scalar = force_scalar});
    std::size_t step = 0;
    const auto run = [&](const Query& query) -> Result<compiler::ResultSet> {
      if (!query.is_compiled) return compiler::Console(*prepared->compilation, *database).run({query.text});
      compiler::ResultSet rows(
          prepared->compilation->routine(prepared->calls.at(step).value().routine).program.outputs);
      TIDEPOOL_TRY(compiled.run(*database, step++, rows));
      return rows;
    };
    for (const Query& query : trial.statements) {
      INFO(sample.name(), " on ", target, ": ", query.text);
      const Rows actual = rows_of(database->catalog(), run(query));
      const Rows expected = sqlite.run(query.text);
      agree(query,
            !query.is_random || are_same(query, expected, actual) ? expected
                                                                  : sqlite.run_unoptimised(query.text),
            actual);
    }
  });
}

TEST_CASE("random SQL gives SQLite's answers through generated code") {
  const std::vector<scripts::CompiledScript> compiled = scripts::compiled_scripts();
  REQUIRE(compiled.size() == kSamples.size());
  for (std::size_t i = 0; i < kSamples.size(); ++i) compare_generated(kSamples[i], compiled[i]);
}

TEST_CASE("a comma join of 64 tables gives SQLite's answer") {
  std::string query = "SELECT x0.id, x63.id FROM t x0";
  std::string where = " WHERE x31.id < 3";
  for (int i = 1; i < 64; ++i) {
    query += ", t x" + std::to_string(i);
    where += text({" AND x", std::to_string(i - 1), ".next = x", std::to_string(i), ".id"});
  }
  query += where + " ORDER BY 1";
  const std::string insert = "INSERT INTO t VALUES (1, 2), (2, 3), (3, 4), (4, 1)";
  const Rows expected = Sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY, next INTEGER);" + insert).run(query);
  Tidepool engine("table t { id: int @id; next: int }");
  CHECK(engine.run(insert, "").empty());
  CHECK(expected.size() == 2);
  CHECK(lines(engine.run(query, "")) == lines(expected));
}

std::uint32_t first_seed() {
  const char* start = std::getenv("TIDEPOOL_SEED");
  return static_cast<std::uint32_t>(start != nullptr ? std::strtoul(start, nullptr, 10) : 1);
}

TEST_CASE("random upserts give SQLite's rows and return the same") {
  for (const char* options : {"", "(residency: disk)"}) {
    Sqlite sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY, k INTEGER UNIQUE, n INTEGER NOT NULL, s TEXT)");
    Tidepool engine(text({"table t", options, " { id: int @id; k: int? @unique; n: int; s: string? }"}));
    Dice dice(first_seed());
    const auto small = [&] { return std::to_string(dice.below(12)); };
    const auto values = [&](int id) {
      return text({"(", std::to_string(id), ", ", dice.one_in(6) ? "NULL" : small(), ", ", small(), ", ",
                   make_literal(dice, Kind::text), ")"});
    };
    for (int i = 1; i <= 150; ++i) {
      const std::string change =
          dice.one_in(5)   ? "DELETE FROM t WHERE n % 12 = " + small()
          : dice.one_in(5) ? "UPDATE t SET n = n + 1, s = NULL WHERE k > " + small()
          : dice.one_in(5)
              ? text({"INSERT INTO t (id, n) SELECT id, n + 1 FROM t WHERE k < ", small(),
                      " ON CONFLICT (id) DO UPDATE SET n = excluded.n"})
              : text({"INSERT INTO t VALUES ", values(2 * i), ", ", values(2 * i + 1), " ON CONFLICT (k) DO ",
                      dice.pick({"NOTHING", "UPDATE SET n = n + excluded.n",
                                 "UPDATE SET (n, s) = (0, t.s || excluded.s) WHERE excluded.n > n"})});
      for (const std::string& statement : {change + dice.pick({"", " RETURNING *", " RETURNING n * 2, s"}),
                                           std::string("SELECT * FROM t")}) {
        INFO(statement);
        REQUIRE(agree({statement}, sqlite.run(statement), engine.run(statement, "")));
      }
    }
  }
}

TEST_CASE("a random query faults alike on each storage and with each rule off") {
  const bool is_long = std::getenv("TIDEPOOL_LONG") != nullptr;
  Tally tally;
  for (std::uint32_t seed = first_seed(); tally.compared < (is_long ? kLongQueries / 50 : kQuickQueries / 2);
       ++seed)
    Comparison(seed, kQueriesForEachSeed, true, true).run(tally);
  CHECK(tally.faulted > tally.compared / 50);
  CHECK(tally.faulted < tally.compared / 2);
}

TEST_CASE("random SQL gives SQLite's answers") {
  const bool is_long = std::getenv("TIDEPOOL_LONG") != nullptr;
  Tally tally;
  for (std::uint32_t seed = first_seed(); tally.compared < (is_long ? kLongQueries : kQuickQueries); ++seed) {
    Comparison(seed, is_long ? kQueriesForEachLongSeed : kQueriesForEachSeed, !is_long).run(tally);
    if (is_long && seed % 50 == 0)
      std::cout << "seed " << seed << ": " << tally.compared << " queries" << std::endl;
  }
  if (is_long)
    std::cout << tally.compared << " compared, " << tally.with_rows << " with rows, " << tally.refused
              << " refused by SQLite\n";
  // Queries that give no rows would agree whatever the engine did.
  CHECK(tally.with_rows > tally.compared / 3);
  CHECK(tally.refused <= tally.compared / 1000);
}

}  // namespace
}  // namespace tidepool::differential
