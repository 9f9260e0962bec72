// Indexes beside absl::btree_multimap, the slowest insert into a growing table, and how draining one grows.
#include <absl/container/btree_map.h>

#include <ctime>
#include <filesystem>
#include <random>

#include "bench/measure.h"
#include "indexes.tide.h"

namespace bench {
namespace {

constexpr int kMillion = 1'000'000;

void check(bool holds, const char* name) {
  if (!holds) require({tidepool::Code::corrupt, std::string("a wrong answer in: ") + name});
}

std::vector<int> random_keys(int count) {
  std::mt19937 random(1);
  std::vector<int> keys(count);
  for (int& key : keys) key = static_cast<int>(random() >> 1);
  return keys;
}

template <class Ours, class Theirs>
void race(const char* name, const std::vector<int>& keys, const Ours& ours, const Theirs& theirs) {
  constexpr int kTurns = 15;
  constexpr int kProbes = 200'000;
  std::mt19937 random(2);
  std::vector<int> probes(kProbes);
  std::array<std::vector<double>, 2> times;
  for (int turn = 0; turn < kTurns; ++turn) {
    for (int& probe : probes) probe = keys[random() % keys.size()];
    std::int64_t difference = 0;
    times[0].push_back(microseconds_of([&] {
      for (const int probe : probes) difference += ours(probe);
    }));
    times[1].push_back(microseconds_of([&] {
      for (const int probe : probes) difference -= theirs(probe);
    }));
    check(difference == 0, name);
  }
  std::printf("  %-14s %9zu %10.1f %10.1f %10.2f\n", name, keys.size(), median(times[0]) * 1000 / kProbes,
              median(times[1]) * 1000 / kProbes, median_ratio(times[0], times[1]));
}

// Both sides find rows by key, and read their ids from a column.
void race_with_abseil(int rows) {
  indexes::Database db = *indexes::Database::open();
  const auto scores = db.table<indexes::Score>();
  const std::vector<int> keys = random_keys(rows);
  absl::btree_multimap<int, std::uint32_t> map;
  std::vector<int> ids;
  for (const int key : keys) {
    map.emplace(key, static_cast<std::uint32_t>(ids.size()));
    ids.push_back(*scores.insert({0, key}));
  }
  race(
      "probe", keys, [&](int key) { return scores.by_points(key).first()->id; },
      [&](int key) { return ids[map.lower_bound(key)->second]; });
  race(
      "ten-row walk", keys,
      [&](int key) {
        std::int64_t total = 0;
        scores.by_points().at_least(key).take(10).each([&](const auto& score) { total += score.id; });
        return total;
      },
      [&](int key) {
        std::int64_t total = 0;
        int left = 10;
        for (auto at = map.lower_bound(key); at != map.end() && left-- > 0; ++at) total += ids[at->second];
        return total;
      });
}

// The thread's own time, which leaves out any that the machine gave to other work.
template <class Work>
double processor_microseconds_of(const Work& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
  };
  const double start = now();
  work();
  return now() - start;
}

// `grow(time)` fills a new table, and passes each insert to `time`. A slow insert that is the table's doing
// is slow in every run, so each counts with the lesser of its two times. The worst of either is shown too.
template <class Grow>
void report_slowest(const char* name, const Grow& grow) {
  std::vector<double> least(kMillion, 1e300);
  double worst = 0;
  for (int run = 0; run < 2; ++run) {
    grow([&](int row, const auto& insert) {
      const double time = processor_microseconds_of(insert);
      least[row] = std::min(least[row], time);
      worst = std::max(worst, time);
    });
  }
  std::printf("  %-34s %10.2f %10.0f %10.0f\n", name, median(least), *std::ranges::max_element(least), worst);
}

void grow_saved(const char* name, bool has_sparse_ids) {
  const std::vector<int> keys = random_keys(kMillion);
  const std::string path = "bench-indexes.db";
  report_slowest(name, [&](const auto& time) {
    std::filesystem::remove(path);
    indexes::Database db = *indexes::Database::open({.path = path});
    const auto accounts = db.table<indexes::Account>();
    const tidepool::Status ended = db.transaction([&] {
      for (int row = 0; row < kMillion; ++row) {
        const std::int64_t id = has_sparse_ids ? std::int64_t{keys[row]} << 24 | row : 0;
        const indexes::Account account{id, "player" + std::to_string(row), keys[row], row % 1000};
        time(row, [&] { require(accounts.insert(account).status()); });
      }
      check(accounts.size() == kMillion && accounts.by_guild(7).size() == kMillion / 1000, name);
      return tidepool::Status(tidepool::Code::interrupted, "the commit is not measured");
    });
    check(ended.code() == tidepool::Code::interrupted && accounts.empty(), name);
  });
  std::filesystem::remove(path);
}

void grow_frame_table() {
  const std::vector<int> keys = random_keys(kMillion);
  report_slowest("frame table, two indexes", [&](const auto& time) {
    indexes::Database db = *indexes::Database::open();
    for (int row = 0; row < kMillion; ++row)
      time(row, [&] {
        require(db.spawn(indexes::Job{static_cast<std::uint8_t>(row % 4), keys[row]}).status());
      });
    check(db.table<indexes::Job>().by_state(3).size() == kMillion / 4, "growing a frame table");
  });
}

indexes::Database open_jobs(int rows) {
  indexes::Database db = *indexes::Database::open();
  require(db.spawn_many(rows, indexes::Job{}).status());
  return db;
}

double claim_jobs(int rows) {
  indexes::Database db = open_jobs(rows);
  const double time = processor_microseconds_of([&] { require(db.frame().step()); });
  check(std::ssize(db.table<indexes::Job>().by_state(1)) == rows, "claiming jobs");
  return time;
}

double drain_key(int rows) {
  indexes::Database db = open_jobs(rows);
  const auto jobs = db.table<indexes::Job>();
  const double time = processor_microseconds_of([&] {
    while (const auto job = jobs.by_site(0).first()) require(db.destroy(jobs.handle_of(job->id)));
  });
  check(jobs.empty(), "draining a key");
  return time;
}

// Half from the front, and half from anywhere.
double erase_letters(int rows) {
  indexes::Database db = *indexes::Database::open();
  const auto letters = db.table<indexes::Letter>();
  for (int row = 0; row < rows; ++row) require(letters.insert({}).status());
  std::mt19937 random(3);
  return processor_microseconds_of([&] {
    for (int oldest = 1, step = 0; step < rows / 2; ++step) {
      require(letters.erase(step % 2 == 0 ? oldest : static_cast<int>(1 + random() % rows)).status());
      while (!letters.find(oldest)) ++oldest;
      require(db.oldest_letter([&](const auto& letter) { check(letter.id == oldest, "the oldest letter"); }));
    }
  });
}

void report_growth(const char* name, double (*cost)(int rows)) {
  const auto least = [&](int rows) { return std::min({cost(rows), cost(rows), cost(rows)}) / 1000; };
  const double small = least(10'000);
  const double large = least(100'000);
  std::printf("  %-46s %10.2f %10.2f %10.1f\n", name, small, large, large / small);
}

}  // namespace
}  // namespace bench

int main() {
  using namespace bench;
  std::printf("An ordered index on an int, median ns\n  %-14s %9s %10s %10s %10s\n", "case", "rows",
              "Tidepool", "Abseil", "ratio");
  for (const int rows : {1000, 30'000, kMillion}) race_with_abseil(rows);
  std::printf("One insert while a table grows to a million rows, us\n  %-34s %10s %10s %10s\n", "table",
              "median", "slowest", "either run");
  grow_saved("saved table, three indexes", false);
  grow_saved("the same with scattered 64-bit ids", true);
  grow_frame_table();
  std::printf("Growth, ms\n  %-46s %10s %10s %10s\n", "case", "10,000", "100,000", "ratio");
  report_growth("a system probes a bucket and changes that key", claim_jobs);
  report_growth("a host drains a key with first() and destroy", drain_key);
  report_growth("erase a saved row, then `sort id | take 1`", erase_letters);
}
