// Runs reports through generated code, through prepare(), on SQLite and on DuckDB, and then on two workers.
// Every value of every row is read, and the answers must agree.
//
//   bench-reports [NAME...]
#include "bench/realm/declared.h"
#include "bench/realm/sqlite_copy.h"
#include "bench/realm/turns.h"
#include "bench/reports/duckdb_copy.h"
#include "bench/reports/reports.h"

namespace bench {
namespace {

constexpr std::size_t kLongest = 5;

reports::Database open_economy(std::uint32_t workers) {
  auto database = reports::Database::open({.workers = workers});
  require(database.status());
  require(database->fill());
  require(database->frame().step());
  check_statistics(*database, TIDEPOOL_SOURCE_DIR "/bench/reports/economy.stats");
  return *std::move(database);
}

// The microseconds of each arm.
std::vector<double> compare(const Report& report, const std::vector<PreparedQuery>& arms, int turns) {
  std::vector<Checksum> answers(arms.size());
  std::vector<std::function<void()>> calls;
  for (std::size_t i = 0; i < arms.size(); ++i) calls.emplace_back([&, i] { arms[i](answers[i] = {}); });
  std::vector<double> times = time_in_turns(calls, turns);
  if (answers[0].rows() == 0 || std::ranges::count(answers, answers[0]) != std::ssize(answers))
    require({tidepool::Code::corrupt, std::string("the engines disagree on ") + report.name});
  return times;
}

PreparedQuery compiled(reports::Database& database, const Report& report) {
  return [&](Checksum& rows) { require(report.compiled(database, rows)); };
}

PreparedQuery interpreted(reports::Database& database, const Report& report) {
  auto prepared = tidepool::prepare(database, text_of(database.catalog(), report.name));
  require(prepared.status());
  return [statement = std::make_shared<tidepool::PreparedStatement>(*std::move(prepared))](Checksum& rows) {
    read_rows(*statement, rows);
  };
}

struct Timed {
  const Report* report;
  /// Compiled, interpreted, SQLite, and DuckDB if it is there.
  std::vector<double> times;
};

std::vector<Timed> compare_engines(reports::Database& database, std::span<char*> names) {
  const SqliteCopy sqlite(database);
  const Preparer duckdb = copy_to_duckdb(database);
  std::printf("\nMilliseconds a call\n%-18s %10s %11s %10s %10s\n", "report", "compiled", "interpreted",
              "SQLite", duckdb ? "DuckDB" : "");
  std::vector<Timed> all;
  for (const Report& report : kReports) {
    if (!names.empty() && std::ranges::count(names, std::string_view(report.name)) == 0) continue;
    const std::string text = text_of(database.catalog(), report.name);
    const SqliteCopy::Statement statement = sqlite.prepare(text);
    std::vector<PreparedQuery> arms = {compiled(database, report), interpreted(database, report),
                                       [&](Checksum& rows) { sqlite.run(statement.get(), rows); }};
    if (duckdb) arms.push_back(duckdb(text));
    all.push_back({&report, compare(report, arms, 3)});
    std::printf("%-18s", report.name);
    for (const double time : all.back().times) std::printf(" %10.3f", time / 1000);
    std::printf("\n");
    std::fflush(stdout);
  }
  return all;
}

void summarise(const std::vector<Timed>& all) {
  for (const std::size_t own : {0, 1}) {
    for (std::size_t other = 2; other < all[0].times.size(); ++other) {
      std::vector<double> speedups;
      speedups.reserve(all.size());
      for (const Timed& timed : all) speedups.push_back(timed.times[other] / timed.times[own]);
      bench::summarise(own == 0 ? "Compiled" : "Interpreted", other == 2 ? "SQLite" : "DuckDB", speedups);
    }
  }
}

void compare_workers(reports::Database& alone, std::vector<Timed> all) {
  std::ranges::sort(all, std::greater(), [](const Timed& timed) { return timed.times[0]; });
  all.resize(std::min(all.size(), kLongest));
  reports::Database shared = open_economy(2);
  std::printf("\nThe longest, on two workers: times as fast as on one\n%-18s %10s %11s\n", "report",
              "compiled", "interpreted");
  for (const Timed& timed : all) {
    const Report& report = *timed.report;
    const std::vector<double> times = compare(report,
                                              {compiled(alone, report), compiled(shared, report),
                                               interpreted(alone, report), interpreted(shared, report)},
                                              9);
    std::printf("%-18s %10.2f %11.2f\n", report.name, times[0] / times[1], times[2] / times[3]);
  }
}

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  using namespace bench;
  reports::Database database = open_economy(1);
  const std::vector<Timed> all = compare_engines(database, {words + 1, words + count});
  if (all.empty()) require({tidepool::Code::not_found, "no report has that name"});
  summarise(all);
  compare_workers(database, all);
}
