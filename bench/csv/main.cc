// Loading a CSV file into a save, beside the `sqlite3` program's `.import` into a copy of the same empty
// file. The two take turns, and their files must hold the same rows before a figure is printed.
#include <filesystem>
#include <fstream>
#include <string>

#include "bench/measure.h"
#include "saves.tide.h"
#include "tidepool/csv.h"

namespace bench {
namespace {

namespace fs = std::filesystem;

constexpr int kTurns = 3;
const std::string kFolder = "bench-csv-files";
const std::string kRows = kFolder + "/players.csv";
const std::string kOurs = kFolder + "/tidepool.db";
const std::string kTheirs = kFolder + "/sqlite.db";

void run_sqlite(const std::string& commands) {
  if (std::system(("sqlite3 -bail " + kTheirs + " " + commands).c_str()) != 0)
    require({tidepool::Code::io, "`sqlite3` is not installed, or failed on: " + commands});
}

void write_rows(int rows) {
  std::ofstream file(kRows);
  file << "id,name,level,gold\n";
  for (int id = 1; id <= rows; ++id)
    file << id << (id % 10 == 0 ? ",\"Ada, the " : ",\"player") << id << "\"," << id % 50 << ',' << id * 37LL
         << '\n';
}

// A CHECK turns a difference into a failure of the program.
void check_files(int rows) {
  run_sqlite("\"ATTACH '" + kOurs +
             "' AS ours; CREATE TEMP TABLE agreed (n CHECK (n = " + std::to_string(rows) +
             ")); INSERT INTO agreed SELECT count(*) FROM main.Player JOIN ours.Player USING (id, name, "
             "level, gold)\"");
}

void compare(int rows) {
  write_rows(rows);
  std::vector<double> ours;
  std::vector<double> theirs;
  std::size_t peak_bytes = 0;
  for (int turn = 0; turn < kTurns; ++turn) {
    fs::remove(kOurs);
    fs::remove(kTheirs);
    require(saves::Database::open({.path = kOurs})->backup(kTheirs));
    run_sqlite("'PRAGMA journal_mode = WAL' >" + kFolder + "/log");
    ours.push_back(microseconds_of([&] {
      saves::Database db = *saves::Database::open({.path = kOurs});
      require(tidepool::load_csv(db, "Player", kRows));
      peak_bytes = db.memory_report().peak_bytes;
    }));
    theirs.push_back(microseconds_of([] { run_sqlite("'.import --csv --skip 1 " + kRows + " Player'"); }));
  }
  check_files(rows);
  std::printf("%8d rows: Tidepool %.0f ms and %zu MB, sqlite3 %.0f ms, Tidepool / sqlite3 %.2f\n", rows,
              median(ours) / 1000, peak_bytes >> 20, median(theirs) / 1000, median_ratio(ours, theirs));
}

}  // namespace
}  // namespace bench

int main() {
  std::filesystem::create_directory(bench::kFolder);
  for (const int rows : {100'000, 1'000'000}) bench::compare(rows);
  std::filesystem::remove_all(bench::kFolder);
}
