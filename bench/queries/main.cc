// Runs game queries through generated code, through prepare(), and on SQLite. Every value of every row is
// read.
//
//   bench-queries [KIND | NAME | frame]
#include <array>

#include "bench/queries/by_hand.h"
#include "bench/queries/cases.h"
#include "bench/realm/declared.h"
#include "bench/realm/sqlite_copy.h"
#include "bench/realm/turns.h"
#include "tidepool/detail/concat.h"
#include "tidepool/prepare.h"

namespace bench {
namespace {

using tidepool::detail::concat;

// A quick query is called with this many different arguments, so that it cannot live on a few cache lines.
constexpr std::size_t kManyCalls = 1000;
constexpr std::size_t kFewCalls = 2;
constexpr double kQuickMicroseconds = 50;

std::vector<Arguments> make_arguments() {
  std::vector<Arguments> all;
  std::uint32_t state = 1;
  const auto roll = [&](int count) { return tidepool::rand_int(tidepool::draw(state), count); };
  while (all.size() < kManyCalls) {
    const int id = 1 + roll(kPlayers);
    all.push_back({id, id * 7919, 1 + roll(kGuilds), roll(kScores), 40 + roll(20), roll(15), 30 + roll(60),
                   player_name(id)});
  }
  return all;
}

int Arguments::*number_named(std::string_view name) {
  return name == "id"        ? &Arguments::id
         : name == "account" ? &Arguments::account
         : name == "guild"   ? &Arguments::guild
         : name == "score"   ? &Arguments::score
         : name == "level"   ? &Arguments::level
         : name == "region"  ? &Arguments::region
         : name == "day"     ? &Arguments::day
                             : nullptr;
}

// One query on each engine. It has at most one parameter.
class Arms {
 public:
  Arms(queries::Database& database, const SqliteCopy& sqlite, const Case& query)
      : database_(database),
        sqlite_(sqlite),
        query_(query),
        statement_(sqlite.prepare(text_of(database.catalog(), query.name))),
        prepared_(*tidepool::prepare(database, query.name)),
        parameter_(prepared_.parameters().empty() ? "" : prepared_.parameters()[0].name),
        number_(number_named(parameter_)) {}

  Checksum compiled(std::span<const Arguments> calls) const {
    Checksum rows;
    for (const Arguments& with : calls) require(query_.compiled(database_, with, rows));
    return rows;
  }

  Checksum interpreted(std::span<const Arguments> calls) {
    Checksum rows;
    for (const Arguments& with : calls) {
      if (!parameter_.empty())
        require(number_ != nullptr ? prepared_.bind(parameter_, with.*number_)
                                   : prepared_.bind(parameter_, with.name));
      read_rows(prepared_, rows);
    }
    return rows;
  }

  Checksum on_sqlite(std::span<const Arguments> calls) const {
    Checksum rows;
    for (const Arguments& with : calls) {
      if (number_ != nullptr) {
        sqlite3_bind_int(statement_.get(), 1, with.*number_);
      } else if (!parameter_.empty()) {
        sqlite3_bind_text(statement_.get(), 1, with.name.data(), static_cast<int>(with.name.size()),
                          SQLITE_STATIC);
      }
      sqlite_.run(statement_.get(), rows);
    }
    return rows;
  }

 private:
  queries::Database& database_;
  const SqliteCopy& sqlite_;
  const Case& query_;
  SqliteCopy::Statement statement_;
  tidepool::PreparedStatement prepared_;
  std::string parameter_;
  int Arguments::*number_;
};

// How many times as fast as SQLite.
struct Speedups {
  double compiled = 0;
  double interpreted = 0;
};

Speedups compare(queries::Database& database, const SqliteCopy& sqlite, const Case& query,
                 std::span<const Arguments> calls) {
  Arms arms(database, sqlite, query);
  const double trial = microseconds_of([&] { arms.on_sqlite(calls.first(kFewCalls)); }) / kFewCalls;
  if (trial > kQuickMicroseconds)
    calls = calls.first(trial > 20 * kQuickMicroseconds ? kFewCalls : kManyCalls / 20);
  const Checksum expected = arms.on_sqlite(calls);
  if (expected.rows() == 0 || arms.compiled(calls) != expected || arms.interpreted(calls) != expected)
    require({tidepool::Code::corrupt, concat("the engines disagree on ", query.name)});
  const std::vector<double> times = time_in_turns(
      {[&] { arms.compiled(calls); }, [&] { arms.interpreted(calls); }, [&] { arms.on_sqlite(calls); }}, 5);
  const auto count = static_cast<double>(calls.size());
  std::printf("%-15s %-19s %7.0f %10.3f %11.3f %10.2f %9.1f %11.1f\n", query.kind.c_str(), query.name.c_str(),
              static_cast<double>(expected.rows()) / count, times[0] / count, times[1] / count,
              times[2] / count, times[2] / times[0], times[2] / times[1]);
  return {times[2] / times[0], times[2] / times[1]};
}

void compare_with_a_loop(queries::Database& database, const Arguments& with) {
  alignas(64) static std::array<std::int32_t, kUnits> health;
  std::size_t filled = 0;
  database.table<const queries::Unit>().each([&](auto unit) { health.at(filled++) = unit.health; });
  const Case query = filter_and_count();
  Checksum compiled;
  Checksum by_hand;
  const auto run_compiled = [&] { require(query.compiled(database, with, compiled)); };
  const auto run_by_hand = [&] {
    by_hand.add(count_below(health, with.level));
    by_hand.end_row();
  };
  run_compiled();
  run_by_hand();
  if (compiled != by_hand) require({tidepool::Code::corrupt, "the loops disagree"});
  const std::vector<double> times = time_in_turns({run_compiled, run_by_hand}, 51);
  std::printf("Filter and count of %d rows: %.2f us compiled, %.2f us by hand, a ratio of %.2f\n", kUnits,
              times[0], times[1], times[0] / times[1]);
}

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  using namespace bench;
  const auto wants = [&](const Case& query) {
    return count < 2 || words[1] == query.kind || words[1] == query.name;
  };
  auto database = queries::Database::open({});
  require(database.status());
  fill_realm(*database);
  const SqliteCopy sqlite(*database);
  const std::vector<Arguments> calls = make_arguments();

  std::printf("\nMicroseconds a call, and times as fast as SQLite\n%-15s %-19s %7s %10s %11s %10s %9s %11s\n",
              "kind", "query", "rows", "compiled", "interpreted", "SQLite", "compiled", "interpreted");
  std::vector<double> compiled;
  std::vector<double> interpreted;
  for (const Case& query : game_queries()) {
    if (!wants(query)) continue;
    const Speedups speedups = compare(*database, sqlite, query, calls);
    compiled.push_back(speedups.compiled);
    interpreted.push_back(speedups.interpreted);
  }
  if (wants(mixed_join())) compare(*database, sqlite, mixed_join(), calls);
  if (!compiled.empty()) {
    summarise("Compiled", "SQLite", compiled);
    summarise("Interpreted", "SQLite", interpreted);
  }
  if (wants(filter_and_count())) compare_with_a_loop(*database, calls[0]);
}
