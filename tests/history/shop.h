// A game of shop.tide with a save file, on either back end.
#pragma once

#include <sqlite3.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "shop.tide.h"
#include "src/compiler/driver/console.h"
#include "tests/support/folder.h"
#include "tests/support/schemas.h"

namespace tidepool::testing {

using Serials = std::vector<int>;

/// The receipts of a file, in order of serial, as SQLite reads them.
inline Serials receipts_in(const std::string& path) {
  sqlite3* reader = nullptr;
  REQUIRE(sqlite3_open_v2(path.c_str(), &reader, SQLITE_OPEN_READWRITE, nullptr) == SQLITE_OK);
  Serials serials;
  const auto add = [](void* into, int /*columns*/, char** cells, char** /*names*/) {
    static_cast<Serials*>(into)->push_back(std::stoi(cells[0]));
    return 0;
  };
  CHECK(sqlite3_exec(reader, "SELECT serial FROM Receipt ORDER BY serial", add, &serials, nullptr) ==
        SQLITE_OK);
  sqlite3_close(reader);
  return serials;
}

class Shop {
 public:
  explicit Shop(bool is_interpreted, Options options = {}) {
    static const std::shared_ptr<const compiler::Compilation> kSchema =
        compile_file("tests/history/shop.tide");
    options.path = path("save.db");
    options.log = [this](LogLevel /*level*/, std::string_view line) { log.append(line) += '\n'; };
    if (is_interpreted) {
      db_.emplace(*compiler::open_interpreted(kSchema, options));
    } else {
      db_.emplace(*shop::Database::open(options));
    }
    console_.emplace(*kSchema, *db_);
  }
  Shop(const Shop&) = delete;
  Shop& operator=(const Shop&) = delete;
  ~Shop() {
    unlock();
    close();
  }

  Database& db() { return *db_; }
  Scheduler& frame() { return db_->frame(); }
  std::string path(const std::string& name) const { return folder_ / name; }
  void close() {
    console_.reset();
    db_.reset();
  }

  Status run(const std::string& statement) { return console_->run({statement}).status(); }
  /// Runs the command itself, with no `call`.
  Status pay(int serial) { return run("pay(" + std::to_string(serial) + ", \"direct\")"); }
  void order(int serial) { REQUIRE(db_->table<shop::Order>().append({serial})); }
  void step(int frames = 1) {
    for (int i = 0; i < frames; ++i) REQUIRE(frame().step());
  }

  /// Another connection takes the write lock. Meanwhile SQLite counts its waits for it, but does not sleep.
  void lock() {
    REQUIRE(sqlite3_open(path("save.db").c_str(), &locker_) == SQLITE_OK);
    REQUIRE(sqlite3_exec(locker_, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr) == SQLITE_OK);
    sleep_ = std::exchange(sqlite3_vfs_find(nullptr)->xSleep, [](sqlite3_vfs*, int time) { return time; });
  }
  void unlock() {
    if (!is_locked()) return;
    sqlite3_vfs_find(nullptr)->xSleep = sleep_;
    sqlite3_close(std::exchange(locker_, nullptr));
  }
  bool is_locked() const { return locker_ != nullptr; }

  Serials receipts() const { return receipts_in(path("save.db")); }
  Serials swords() {
    Serials serials;
    db_->each<const shop::Sword>([&](auto sword) { serials.push_back(sword.serial); });
    std::ranges::sort(serials);
    return serials;
  }
  bool has_logged(std::string_view text) const { return log.find(text) != std::string::npos; }

  std::string log;

 private:
  Folder folder_;
  std::optional<Database> db_;
  std::optional<compiler::Console> console_;
  sqlite3* locker_ = nullptr;
  int (*sleep_)(sqlite3_vfs*, int) = nullptr;
};

template <class Test>
void in_each_shop(Test test, const Options& options = {}) {
  for (const bool is_interpreted : {false, true}) {
    CAPTURE(is_interpreted);
    Shop shop(is_interpreted, options);
    test(shop);
  }
}

}  // namespace tidepool::testing
