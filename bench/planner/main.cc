// Measures the planner: its cost constants, the quality of its choices, and the time that it takes.
//
//   bench-planner [calibration | quality | plans | time]      `plans` is `quality` with a line for every plan
#include <cmath>

#include "bench/planner/cases.h"
#include "bench/realm/turns.h"
#include "src/compiler/driver/folding.h"
#include "src/compiler/driver/live.h"
#include "src/compiler/driver/statements.h"
#include "tidepool/detail/concat.h"
#include "tidepool/prepare.h"

namespace bench {
namespace {

using namespace tidepool;
using detail::concat;

std::vector<double> time_plans(Database& database, const std::vector<GeneratedPlan>& plans, int turns) {
  std::vector<std::function<void()>> contenders;
  contenders.reserve(plans.size());
  for (const GeneratedPlan& plan : plans) {
    contenders.emplace_back([&] {
      Checksum rows;
      require(plan.run(database, rows));
    });
  }
  return time_in_turns(contenders, turns);
}

void calibrate(const GeneratedPlans& plans) {
  std::printf("\nCost constants, in nanoseconds\n%-14s %10s %10s\n", "constant", "measured", "costs.h");
  const std::vector<Calibration> all = calibrations();
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::vector<double> times = time_plans(*plans.database, plans.calibrations[i], 15);
    std::printf("%-14s %10.2f %10.2f\n", all[i].constant.c_str(), (times[0] - times[1]) * 1000 / all[i].units,
                all[i].value);
  }
}

void require_agreement(Database& database, const std::vector<GeneratedPlan>& plans, const std::string& text) {
  Checksum expected;
  require(plans[0].run(database, expected));
  for (const GeneratedPlan& plan : plans) {
    Checksum rows;
    require(plan.run(database, rows));
    if (rows != expected || rows.rows() == 0)
      require({Code::corrupt, concat("`", text, "` differs when ", plan.label)});
  }
}

void rate_choices(const GeneratedPlans& plans, bool lists_plans) {
  const std::vector<std::string> texts = mixed_queries();
  for (std::size_t i = 0; i < texts.size(); ++i) require_agreement(*plans.database, plans.mixed[i], texts[i]);
  std::printf("\nThe chosen plan beside the others, in microseconds\n%5s %5s %9s %9s %9s %6s  %s\n", "query",
              "plans", "chosen", "best", "worst", "ratio", "the best");
  std::size_t close = 0;
  std::size_t timed = 0;
  double worst_ratio = 1;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::vector<double> times = time_plans(*plans.database, plans.mixed[i], 5);
    const auto [best, worst] = std::minmax_element(times.begin(), times.end());
    const double ratio = times[0] / *best;
    std::printf("%5zu %5zu %9.1f %9.1f %9.1f %6.2f  %s\n", i + 1, times.size(), times[0], *best, *worst,
                ratio, plans.mixed[i][static_cast<std::size_t>(best - times.begin())].label.c_str());
    for (std::size_t plan = 0; lists_plans && plan < times.size(); ++plan)
      std::printf("%21.1f  %s\n", times[plan], plans.mixed[i][plan].shape.c_str());
    close += ratio <= 1.5 ? 1 : 0;
    timed += times.size();
    worst_ratio = std::max(worst_ratio, ratio);
  }
  std::printf(
      "%zu plans. %zu of %zu choices are within 1.5 times the best, and the worst takes %.2f times as "
      "long.\n",
      timed, close, texts.size(), worst_ratio);
}

// Each table is joined to the one before it, or to the first.
std::string large_join(int tables, bool is_star) {
  std::string from = "SELECT count(*) FROM Player p0";
  std::string where = " WHERE p0.level = 5";
  for (int i = 1; i < tables; ++i) {
    from += concat(", Player p", i);
    where += concat(" AND p", i, ".id = p", is_star ? 0 : i - 1, i % 2 == 0 ? ".guild" : ".seen");
  }
  return from + where;
}

void time_planning(Database& database) {
  const std::vector<std::pair<const char*, std::string>> joins = {
      {"5 tables",
       "SELECT g.name, sum(i.power) FROM Unit u JOIN Body b ON b.id = u.id JOIN Player p ON p.id = u.hero "
       "JOIN Guild g ON "
       "g.id = p.guild JOIN Item i ON i.owner = p.id WHERE u.health < 30 AND b.x > 500 AND p.level > 40 "
       "GROUP BY g.name"},
      {"64 in a chain", large_join(64, false)},
      {"64 in a star", large_join(64, true)}};
  const auto schema = compiler::live_schema(database);
  require(schema.status());
  std::printf("\nPlanning time, in microseconds\n%-14s %10s %18s\n", "join", "planner", "all of prepare()");
  for (const auto& join : joins) {
    sql::Diagnostics diagnostics;
    const Result<sql::Statement> bound = compiler::bind_or_name(**schema, {join.second}, diagnostics);
    require(bound.status());
    const planner::Statistics statistics = compiler::live_statistics(database);
    const planner::Environment environment = compiler::with_folding({**schema, statistics});
    const std::vector<double> times =
        time_in_turns({[&] { planner::plan_query(environment, std::get<sql::Query>(*bound)); },
                       [&] { require(prepare(database, join.second).status()); }});
    std::printf("%-14s %10.0f %18.0f\n", join.first, times[0], times[1]);
  }
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  const auto wants = [&](std::string_view part) { return count < 2 || arguments[1] == part; };
  const bench::GeneratedPlans plans = bench::generated_plans();
  bench::fill_realm(*plans.database);
  if (wants("calibration")) bench::calibrate(plans);
  if (wants("quality") || wants("plans")) bench::rate_choices(plans, !wants("quality"));
  if (wants("time")) bench::time_planning(*plans.database);
}
