// Runs random SQL on SQLite and on the interpreter: on each storage, with and without indexes, and with each
// planner rule off. TIDEPOOL_LONG=1 runs many more seeds, and TIDEPOOL_SEED=n starts from that one.
#include <doctest/doctest.h>
#include <sqlite3.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "src/compiler/console.h"
#include "src/compiler/interpreted.h"
#include "tests/differential/statements.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::differential {
namespace {

constexpr int kQueriesForEachSeed = 25;
constexpr int kQueriesForEachChange = 6;
constexpr std::uint32_t kQuickSeeds = 4;
constexpr std::uint32_t kLongSeeds = 400;

using Rows = std::vector<std::string>;

// Every number is spelt as a double, and -0 as 0.
std::string spell(double number) { return std::to_string(number + 0.0); }

std::string lines(const Rows& rows) {
  std::string all;
  for (const std::string& row : rows) all += "\n    " + row;
  return all;
}

class Sqlite {
 public:
  explicit Sqlite(const std::string& schema) {
    sqlite3* opened = nullptr;
    REQUIRE(sqlite3_open(":memory:", &opened) == SQLITE_OK);
    database_.reset(opened);
    REQUIRE(sqlite3_exec(opened, schema.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  }

  Rows run(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr);
    if (statement == nullptr) return {text({"SQLite refuses it: ", sqlite3_errmsg(database_.get())})};
    Rows rows;
    while (sqlite3_step(statement) == SQLITE_ROW) {
      std::string& row = rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement); ++i) {
        const int type = sqlite3_column_type(statement, i);
        row += text({type == SQLITE_NULL   ? "null"
                     : type == SQLITE_TEXT ? reinterpret_cast<const char*>(sqlite3_column_text(statement, i))
                                           : spell(sqlite3_column_double(statement, i)),
                     "|"});
      }
    }
    if (sqlite3_finalize(statement) != SQLITE_OK)
      return {text({"SQLite fails: ", sqlite3_errmsg(database_.get())})};
    return rows;
  }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};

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
    compilation_->rules = {};
    if (!rule_off.empty()) compilation_->rules.disable(*planner::find_rule(rule_off));
    const Result<compiler::ResultSet> result = compiler::Console(*compilation_, *database_).run({sql});
    if (!result) return {std::string(result.status().message())};
    Rows rows(result->size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t i = 0; i < result->columns().size(); ++i) {
        const Type& type = result->columns()[i].type;
        const std::string value = format_value(compilation_->catalog(), type, result->cell(row, i));
        rows[row] += text({type.is_number() && value != "null" ? spell(std::stod(value)) : value, "|"});
      }
    }
    return rows;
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

class Trial {
 public:
  explicit Trial(std::uint32_t seed)
      : seed_(seed), dice_(seed), tables_(make_tables(dice_)), sqlite_(sqlite_schema(tables_)) {
    for (const Storage storage : {Storage::ephemeral, Storage::resident, Storage::disk, Storage::mixed}) {
      for (const bool indexed : {true, false})
        engines_.push_back(std::make_unique<Tidepool>(tidepool_schema(tables_, storage, indexed)));
    }
    for (const Table& table : tables_) {
      if (!table.insert.empty()) change(table.insert, table);
    }
  }

  /// Returns how many of its queries gave rows.
  int run() {
    int answered = 0;
    for (int i = 1; i <= kQueriesForEachSeed; ++i) {
      answered += compare(make_query(dice_, tables_), true) ? 1 : 0;
      if (i % kQueriesForEachChange != 0) continue;
      const Table& target = tables_[dice_.below(static_cast<int>(tables_.size()))];
      change(make_change(dice_, tables_, target, 10 * i), target);
    }
    return answered;
  }

 private:
  void change(const std::string& statement, const Table& table) {
    changes_ += statement + ";\n";
    compare({statement}, false);
    compare({"SELECT * FROM " + table.name}, false);
  }

  bool compare(const Query& query, bool varies_rules) {
    Rows expected = sqlite_.run(query.text);
    if (!query.is_ordered) std::sort(expected.begin(), expected.end());
    const auto agrees = [&](Tidepool& engine, std::string_view rule_off) {
      Rows actual = engine.run(query.text, rule_off);
      if (!query.is_ordered) std::sort(actual.begin(), actual.end());
      const bool same = actual == expected;
      CHECK_MESSAGE(same, text({"seed ", std::to_string(seed_), ", rule off: ", std::string(rule_off), "\n",
                                engine.schema(), changes_, "query: ", query.text,
                                "\n  SQLite:", lines(expected), "\n  Tidepool:", lines(actual)}));
      return same;
    };
    bool agreed = true;
    for (const std::unique_ptr<Tidepool>& engine : engines_) agreed = agreed && agrees(*engine, "");
    for (std::size_t i = 0; varies_rules && i < planner::kRuleNames.size(); ++i)
      agreed = agreed && agrees(*engines_[(turn_ + i) % engines_.size()], planner::kRuleNames[i]);
    ++turn_;
    return !expected.empty();
  }

  std::uint32_t seed_;
  Dice dice_;
  std::vector<Table> tables_;
  Sqlite sqlite_;
  std::vector<std::unique_ptr<Tidepool>> engines_;
  /// Each rule is off on one engine for a query, and on another for the next.
  std::size_t turn_ = 0;
  std::string changes_;
};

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

TEST_CASE("random SQL gives SQLite's answers") {
  const char* start = std::getenv("TIDEPOOL_SEED");
  const auto first = static_cast<std::uint32_t>(start != nullptr ? std::strtoul(start, nullptr, 10) : 1);
  const std::uint32_t seeds = std::getenv("TIDEPOOL_LONG") != nullptr ? kLongSeeds : kQuickSeeds;
  std::uint32_t answered = 0;
  for (std::uint32_t seed = first; seed < first + seeds; ++seed) answered += Trial(seed).run();
  // Queries that give no rows would agree whatever the engine did.
  CHECK(answered > seeds * kQueriesForEachSeed / 3);
}

}  // namespace
}  // namespace tidepool::differential
