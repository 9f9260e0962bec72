// The persistent store beside raw SQLite, each on its own copy of one file. The two take turns, and must
// agree on what they read and wrote before a figure is printed.
#include <filesystem>
#include <functional>
#include <random>

#include "bench/saves/raw.h"
#include "saves.tide.h"

namespace bench {
namespace {

namespace fs = std::filesystem;

const std::string kFolder = "bench-saves-files";
const std::string kOurs = kFolder + "/tidepool.db";
const std::string kTheirs = kFolder + "/sqlite.db";

saves::Database open(tidepool::Durability durability = tidepool::Durability::sync) {
  return *saves::Database::open({.path = kOurs, .durability = durability});
}

void make_files(int players) {
  fs::remove_all(kFolder);
  fs::create_directory(kFolder);
  saves::Database db = open();
  require(db.transaction([&]() -> tidepool::Status {
    for (int id = 1; id <= players; ++id) {
      TIDEPOOL_TRY(
          db.table<saves::Player>().insert({id, "player" + std::to_string(id), id % 50, id}).status());
    }
    return {};
  }));
  require(db.backup(kTheirs));
}

void check(bool agrees, const char* name) {
  if (!agrees) require({tidepool::Code::corrupt, std::string("the two sides disagree on: ") + name});
}

// Each side's turn does `operations` of something, and returns a checksum.
using Turn = std::function<std::int64_t(int turn)>;

struct Timing {
  double ours = 0;
  double theirs = 0;
};

Timing race(
    const char* name, int turns, int operations, const Turn& ours, const Turn& theirs,
    const std::function<void()>& between = [] {}) {
  std::vector<double> our_times;
  std::vector<double> their_times;
  for (int turn = 0; turn < turns; ++turn) {
    std::int64_t difference = 0;
    our_times.push_back(microseconds_of([&] { difference += ours(turn); }) / operations);
    between();
    their_times.push_back(microseconds_of([&] { difference -= theirs(turn); }) / operations);
    check(difference == 0, name);
  }
  return {median(our_times), median(their_times)};
}

void print(const char* name, Timing timing) {
  std::printf("  %-42s %12.4f %12.4f %10.4f\n", name, timing.ours, timing.theirs,
              timing.ours / timing.theirs);
}

void compare_lookups(int players) {
  std::mt19937 random(1);
  std::vector<int> ids(100'000);
  for (int& id : ids) id = 1 + static_cast<int>(random() % players);
  const saves::Database db = open();
  const RawSqlite raw(kTheirs, "FULL");
  const RawSqlite::Statement select = raw.prepare("SELECT level FROM Player WHERE id = ?");
  raw.execute("PRAGMA cache_size = -200000; BEGIN");
  const Turn ours = [&](int) {
    std::int64_t sum = 0;
    const auto table = db.table<saves::Player>();
    for (const int id : ids) sum += table.find(id)->level;
    return sum;
  };
  const Turn theirs = [&](int) {
    std::int64_t sum = 0;
    for (const int id : ids) {
      sqlite3_bind_int(select.get(), 1, id);
      if (raw.step(select)) sum += sqlite3_column_int(select.get(), 0);
      sqlite3_reset(select.get());
    }
    return sum;
  };
  const std::string name = "id lookup, " + std::to_string(players) + " rows";
  print(name.c_str(), race(name.c_str(), 15, static_cast<int>(ids.size()), ours, theirs));
}

std::int64_t total_gold(const std::string& path) {
  const RawSqlite raw(path, "FULL");
  const RawSqlite::Statement sum = raw.prepare("SELECT sum(gold) FROM Player");
  return raw.step(sum) ? sqlite3_column_int64(sum.get(), 0) : 0;
}

// Each commit changes one row.
void compare_commits(const char* name, tidepool::Durability durability, const std::string& synchronous,
                     int turns, int commits) {
  saves::Database db = open(durability);
  const RawSqlite raw(kTheirs, synchronous);
  const RawSqlite::Statement update = raw.prepare("UPDATE Player SET gold = ? WHERE id = ?");
  const auto id_of = [&](int turn, int commit) { return 1 + (turn * commits + commit) * 7919 % 10'000; };
  const Turn ours = [&](int turn) {
    for (int commit = 0; commit < commits; ++commit) {
      saves::Player player = *db.table<saves::Player>().find(id_of(turn, commit));
      player.gold = -turn - commits;
      require(db.table<saves::Player>().update(player));
    }
    return 0;
  };
  const Turn theirs = [&](int turn) {
    for (int commit = 0; commit < commits; ++commit) {
      sqlite3_bind_int64(update.get(), 1, -turn - commits);
      sqlite3_bind_int(update.get(), 2, id_of(turn, commit));
      raw.step(update);
      sqlite3_reset(update.get());
    }
    return 0;
  };
  // The writer thread is waited for off the clock, so that it does not compete with SQLite's turn.
  const Timing timing = race(name, turns, commits, ours, theirs, [&] { require(db.flush()); });
  check(total_gold(kOurs) == total_gold(kTheirs), name);
  print(name, timing);
}

void compare_opening() {
  std::optional<saves::Database> db;
  const Turn ours = [&](int) {
    db = open();
    std::int64_t sum = 0;
    db->table<saves::Player>().each(
        [&](const auto& row) { sum += row.id + std::ssize(row.name) + row.level + row.gold; });
    return sum;
  };
  const Turn theirs = [&](int) {
    const RawSqlite raw(kTheirs, "FULL");
    const RawSqlite::Statement select = raw.prepare("SELECT * FROM Player");
    std::int64_t sum = 0;
    for (sqlite3_stmt* row = select.get(); raw.step(select);) {
      sum += sqlite3_column_int(row, 0) + sqlite3_column_int(row, 2) + sqlite3_column_int64(row, 3);
      if (sqlite3_column_text(row, 1) != nullptr) sum += sqlite3_column_bytes(row, 1);
    }
    return sum;
  };
  const char* name = "open and read a million rows / SELECT *";
  print(name, race(name, 9, 1, ours, theirs, [&] { db.reset(); }));
}

}  // namespace
}  // namespace bench

int main() {
  using namespace bench;
  std::printf("Saves, median us for one operation\n  %-42s %12s %12s %10s\n", "case", "Tidepool", "SQLite",
              "ratio");
  make_files(10'000);
  compare_lookups(10'000);
  compare_commits("sync commit / synchronous=FULL", tidepool::Durability::sync, "FULL", 1500, 1);
  compare_commits("background commit / synchronous=NORMAL", tidepool::Durability::background, "NORMAL", 300,
                  20);
  compare_commits("the same, one at a time to an idle writer", tidepool::Durability::background, "NORMAL",
                  600, 1);
  make_files(1'000'000);
  compare_lookups(1'000'000);
  compare_opening();
  fs::remove_all(kFolder);
}
