// One changed row of 100,000: the update of a view, beside its compiled query run again.
#include <random>

#include "bench/measure.h"
#include "views.tide.h"

namespace bench {
namespace {

constexpr int kRows = 100'000;
constexpr int kKeys = 1000;
constexpr int kRounds = 101;
constexpr int kWrites = 200;

std::mt19937 random_numbers(1);
int below(int limit) { return static_cast<int>(random_numbers() % static_cast<unsigned>(limit)); }
int any_value() { return below(1'000'000); }

template <class Change>
double time_each(Change& change) {
  return microseconds_of([&] {
           for (int write = 0; write < kWrites; ++write) change();
         }) /
         kWrites;
}

// `change` writes a random row and updates the view. `sign` makes a number of a row, so that every cell is
// read.
template <class View, class Change, class Query, class Sign>
void compare(views::Database& db, const char* name, Change change, Query query, Sign sign) {
  std::vector<double> updates;
  std::vector<double> runs;
  for (int round = 0; round < kRounds; ++round) {
    updates.push_back(time_each(change));
    std::uint64_t afresh = 0;
    runs.push_back(microseconds_of([&] { require(query([&](const auto& row) { afresh += sign(row); })); }));
    std::uint64_t stored = 0;
    db.table<View>().each([&](const auto& row) { stored += sign(row); });
    if (stored != afresh) require({tidepool::Code::corrupt, "a view differs from its query"});
  }
  std::printf("%-32s write and update %6.0f ns   query %7.1f us   %6.0f x\n", name, median(updates) * 1000,
              median(runs), median_ratio(runs, updates));
}

std::uint64_t mix(std::int64_t key, std::int64_t value) {
  return static_cast<std::uint64_t>(key + 1) * static_cast<std::uint64_t>(value);
}

// A row is its id, a key and a value.
template <class Row>
auto fill(views::Database& db) {
  require(db.transaction([&]() -> tidepool::Status {
    for (int id = 1; id <= kRows; ++id)
      TIDEPOOL_TRY(db.table<Row>().insert({id, id % kKeys, any_value()}).status());
    return {};
  }));
  return [table = db.table<Row>()] {
    const int id = 1 + below(kRows);
    require(table.update({id, id % kKeys, any_value()}));
  };
}

void compare_all() {
  views::Database db = *views::Database::open();
  auto plain_write = fill<views::Unwatched>(db);
  std::vector<double> writes(kRounds);
  for (double& time : writes) time = time_each(plain_write);
  std::printf("A write to a table that has no view takes %.0f ns\n", median(writes) * 1000);

  compare<views::Regions>(
      db, "Count and sum by key", fill<views::Account>(db), [&](auto visit) { return db.regions(visit); },
      [](const auto& row) { return mix(row.region, row.accounts + *row.gold); });
  compare<views::Records>(
      db, "Minimum by key", fill<views::Lap>(db), [&](auto visit) { return db.records(visit); },
      [](const auto& row) { return mix(row.track, *row.best); });
  compare<views::Podium>(
      db, "Top ten", fill<views::Score>(db), [&](auto visit) { return db.podium(visit); },
      [](const auto& row) { return mix(row.id, row.kills); });
  compare<views::Low>(
      db, "A filter that keeps a tenth", fill<views::Stock>(db), [&](auto visit) { return db.low(visit); },
      [](const auto& row) { return mix(row.id, row.count); });

  for (int id = 1; id <= kRows / 10; ++id)
    require(db.table<views::Player>().insert({id, id % kKeys}).status());
  const auto units = *db.spawn_many(kRows, [](std::size_t) {
    return views::Unit{1 + below(kRows / 10), any_value()};
  });
  require(db.frame().step());
  const auto wound = [&] {
    db.table<views::Unit>().find(units[below(kRows)])->health = any_value();
    require(db.frame().step());
  };
  compare<views::Armies>(
      db, "Mixed join, then sum (a frame)", wound, [&](auto visit) { return db.armies(visit); },
      [](const auto& row) { return mix(row.guild, row.units + *row.health); });
}

}  // namespace
}  // namespace bench

int main() { bench::compare_all(); }
