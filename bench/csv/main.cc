// Loading a CSV file into a save, beside the `sqlite3` program's `.import` into a copy of the same empty
// file. The two take turns, and their files must hold the same rows before a figure is printed.
// The same rows as JSON take a turn too.
#include <filesystem>
#include <fstream>
#include <string>

#include "bench/measure.h"
#include "saves.tide.h"
#include "tidepool/sheets.h"

namespace bench {
namespace {

namespace fs = std::filesystem;

constexpr int kTurns = 3;
const std::string kFolder = "bench-csv-files";
const std::string kRows = kFolder + "/players.csv";
const std::string kJson = kFolder + "/players.json";
const std::string kOurs = kFolder + "/tidepool.db";
const std::string kTheirs = kFolder + "/sqlite.db";

void run_sqlite(const std::string& commands) {
  if (std::system(("sqlite3 -bail " + kTheirs + " " + commands).c_str()) != 0)
    require({tidepool::Code::io, "`sqlite3` is not installed, or failed on: " + commands});
}

void write_rows(int rows) {
  std::ofstream csv(kRows);
  std::ofstream json(kJson);
  csv << "id,name,level,gold\n";
  for (int id = 1; id <= rows; ++id) {
    const std::string name = (id % 10 == 0 ? "\"Ada, the " : "\"player") + std::to_string(id) + '"';
    csv << id << ',' << name << ',' << id % 50 << ',' << id * 37LL << '\n';
    json << (id == 1 ? "[" : ",\n") << R"({"id": )" << id << R"(, "name": )" << name << R"(, "level": )"
         << id % 50 << R"(, "gold": )" << id * 37LL << '}';
  }
  json << "]\n";
}

// A CHECK turns a difference into a failure of the program.
void check_files(int rows) {
  run_sqlite("\"ATTACH '" + kOurs +
             "' AS ours; CREATE TEMP TABLE agreed (n CHECK (n = " + std::to_string(rows) +
             ")); INSERT INTO agreed SELECT count(*) FROM main.Player JOIN ours.Player USING (id, name, "
             "level, gold)\"");
}

struct Loads {
  std::vector<double> microseconds;
  std::size_t peak_bytes = 0;

  void take_turn(const std::string& path) {
    fs::remove(kOurs);
    require(saves::Database::open({.path = kOurs}).status());
    microseconds.push_back(microseconds_of([&] {
      saves::Database db = *saves::Database::open({.path = kOurs});
      require(tidepool::load_sheets(db, {{"Player", path}}));
      peak_bytes = db.memory_report().peak_bytes;
    }));
  }
};

double import_with_sqlite() {
  fs::remove(kOurs);
  fs::remove(kTheirs);
  require(saves::Database::open({.path = kOurs})->backup(kTheirs));
  run_sqlite("'PRAGMA journal_mode = WAL' >" + kFolder + "/log");
  return microseconds_of([] { run_sqlite("'.import --csv --skip 1 " + kRows + " Player'"); });
}

void compare(int rows) {
  write_rows(rows);
  Loads csv;
  Loads json;
  std::vector<double> theirs;
  for (int turn = 0; turn < kTurns; ++turn) {
    theirs.push_back(import_with_sqlite());
    csv.take_turn(kRows);
    check_files(rows);
    json.take_turn(kJson);
    check_files(rows);
  }
  std::printf(
      "%8d rows: CSV %.0f ms and %zu MB, JSON %.0f ms and %zu MB, sqlite3 %.0f ms, CSV / sqlite3 %.2f\n",
      rows, median(csv.microseconds) / 1000, csv.peak_bytes >> 20, median(json.microseconds) / 1000,
      json.peak_bytes >> 20, median(theirs) / 1000, median_ratio(csv.microseconds, theirs));
}

}  // namespace
}  // namespace bench

int main() {
  std::filesystem::create_directory(bench::kFolder);
  for (const int rows : {100'000, 1'000'000}) bench::compare(rows);
  std::filesystem::remove_all(bench::kFolder);
}
