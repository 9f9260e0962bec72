// A real game commits as fast as it can, while other programs do random things to its files and then kill it.
#include <sqlite3.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "src/base/platform/os_file.h"
#include "tests/persistent/bank.h"
#include "tests/persistent/child.h"
#include "tests/persistent/faulty_disk.h"
#include "tidepool/recovery.h"

namespace tidepool::testing {
namespace {

/// Shared with the game. A promise is a sync commit or a flush.
struct Progress {
  std::atomic<int> promises_begun;
  /// The number of the last promise that was kept, and then the transfers that it covered.
  std::atomic<std::uint64_t> kept;

  int last_kept() const { return static_cast<int>(kept >> 32); }
  int transfers() const { return static_cast<int>(kept & 0xFFFFFFFF); }
};

detail::OsFile progress_file(const Folder& folder) {
  detail::OsFile file = *detail::OsFile::open(folder / "progress", detail::OsFile::Access::create);
  must(file.extend(sizeof(Progress)));
  return file;
}

Progress& progress_in(detail::OsFile& file) {
  return *static_cast<Progress*>(*file.map({0, sizeof(Progress)}));
}

void play_until_killed(const Folder& folder, bool in_background, const Child::Line& parent) {
  const std::string path = folder / "save.db";
  detail::OsFile shared = progress_file(folder);
  Progress& progress = progress_in(shared);
  Result<bank::Database> db =
      bank::Database::open({.path = path,
                            .durability = in_background ? Durability::background : Durability::sync,
                            .log = [](LogLevel, std::string_view) {}});
  or_exit(db.status());
  // As an uploader in the game's own process does.
  std::thread([&] {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      for (const char* suffix : {"", "-wal", "-shm"}) std::ifstream(detail::path_of(path + suffix)).get();
    }
  }).detach();
  parent.send(0);
  for (std::uint64_t promise = 1;; ++promise) {
    ++progress.promises_begun;
    Status status = transfer(*db, promise % 5 == 0);
    for (int i = 0; in_background && status && i < 3; ++i) status = transfer(*db);
    if (in_background && status) status = db->flush();
    // A neighbour may stand in the way for a while, but none gives cause for a conflict.
    if (status.code() != Code::busy && status.code() != Code::io) or_exit(status);
    if (status) progress.kept = promise << 32 | db->table<bank::Move>().size();
  }
}

// It may well fail, as when its log is deleted.
void try_sql(const std::string& path, const std::string& sql) {
  sqlite3* connection = nullptr;
  sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
  sqlite3_busy_timeout(connection, 5);
  sqlite3_exec(connection, sql.c_str(), nullptr, nullptr, nullptr);
  sqlite3_close(connection);
}

struct Tally {
  int deletions = 0;
  int survived_deletions = 0;
  int replacements = 0;
};

class Round {
 public:
  Round(unsigned seed, Tally& tally) : random_(seed), tally_(tally) {}

  void play() {
    found_bank(path_);
    const std::string founded = bytes_of(path_);
    const bool in_background = random_() % 2 == 0;
    Child game(folder_, [in_background](const Folder& own, const Child::Line& parent) {
      play_until_killed(own, in_background, parent);
    });
    game.await();
    for (unsigned visits = 1 + random_() % 8; visits > 0; --visits) {
      visit();
      std::this_thread::sleep_for(std::chrono::microseconds(random_() % 4000));
    }
    game.kill();

    const bool may_have_lost = deleted_during_ >= progress_.last_kept();
    tally_.survived_deletions += deleted_during_ >= 0 && !may_have_lost ? 1 : 0;
    if (random_() % 5 == 0) {
      check_replaced_by_other_history(founded);
    } else if (may_have_lost) {
      check_whole_or_refused(path_);
    } else {
      bank::Database db =
          must(bank::Database::open({.path = path_, .log = [](LogLevel, std::string_view) {}}));
      CHECK(count_transfers(db) >= progress_.transfers());
      must(verify(path_));
    }
    if (std::filesystem::exists(detail::path_of(copy_))) check_whole_or_refused(copy_);
  }

 private:
  void visit() {
    constexpr std::array kModes = {"PASSIVE", "FULL", "RESTART", "TRUNCATE"};
    switch (random_() % 8) {
      case 0: return try_sql(path_, "SELECT sum(gold), (SELECT count(*) FROM Move) FROM Account");
      case 1: {
        Result<bank::Database> reader = bank::Database::open({.path = path_, .durability = Durability::none});
        if (deleted_during_ < 0) must(reader.status());
        if (deleted_during_ < 0) count_transfers(*reader);
        return;
      }
      case 2:
      case 3: return try_sql(path_, detail::concat("PRAGMA wal_checkpoint(", kModes[random_() % 4], ")"));
      case 4: return write_bytes(copy_, bytes_of(path_));
      case 5:
        // Each takes as long as a lock is waited for.
        if (random_() % 4 == 0)
          check_failure(bank::Database::open({.path = path_}).status(), Code::busy, "open for writing");
        return;
      default: {
        if (!has_posix_files()) return;
        const unsigned which = 1 + random_() % 3;
        if ((which & 1) != 0) std::filesystem::remove(detail::path_of(path_ + "-wal"));
        if ((which & 2) != 0) std::filesystem::remove(detail::path_of(path_ + "-shm"));
        deleted_during_ = progress_.promises_begun;
        ++tally_.deletions;
      }
    }
  }

  // A file without its log may have been caught in the middle of a checkpoint.
  static void check_whole_or_refused(const std::string& path) {
    Result<bank::Database> db =
        bank::Database::open({.path = path, .log = [](LogLevel, std::string_view) {}});
    if (!db) return check_failure(db.status(), Code::corrupt, "");
    CHECK(db->table<bank::Account>().find(2)->gold == db->table<bank::Move>().size());
    if (verify(path)) count_transfers(*db);
  }

  void check_replaced_by_other_history(const std::string& founded) {
    const std::string other = folder_ / "other.db";
    write_bytes(other, founded);
    {
      bank::Database db = must(bank::Database::open({.path = other}));
      must(db.table<bank::Account>().insert({.name = "elsewhere", .gold = -1}));
      must(transfer(db, true));
    }
    write_bytes(path_, bytes_of(other));
    bank::Database db = must(bank::Database::open({.path = path_, .log = [](LogLevel, std::string_view) {}}));
    CHECK(count_transfers(db) == 1);
    CHECK(db.table<bank::Account>().size() == 3);
    ++tally_.replacements;
  }

  std::mt19937 random_;
  Tally& tally_;
  Folder folder_;
  detail::OsFile shared_ = progress_file(folder_);
  Progress& progress_ = progress_in(shared_);
  std::string path_ = folder_ / "save.db";
  std::string copy_ = folder_ / "copy.db";
  /// The promise that was under way when a side file was last deleted.
  int deleted_during_ = -1;
};

TEST_CASE("among random neighbours, no acknowledged commit is lost and no open gives a blend") {
  const int rounds = std::getenv("TIDEPOOL_LONG") != nullptr ? 1000 : 60;
  const FaultyDisk quick_disk;
  Tally tally;
  for (int seed = 0; seed < rounds; ++seed) {
    CAPTURE(seed);
    Round(static_cast<unsigned>(seed), tally).play();
  }
  MESSAGE(tally.deletions, " deletions; in ", tally.survived_deletions,
          " rounds a later commit had to bring the log back");
  if (has_posix_files()) CHECK(tally.deletions > rounds / 2);
  CHECK(tally.replacements > rounds / 10);
}

}  // namespace
}  // namespace tidepool::testing
