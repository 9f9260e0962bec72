// Background durability: the queue, its bound, and what becomes of a write that fails.
#include <thread>
#include <vector>

#include "tests/persistent/bank.h"
#include "tests/persistent/faulty_disk.h"
#include "tests/support/waiting.h"

namespace tidepool::testing {
namespace {

struct Background {
  Background() { found_bank(path); }

  bank::Database open(std::size_t queue_limit = 1 << 20) {
    return must(
        bank::Database::open({.path = path,
                              .durability = Durability::background,
                              .write_queue_limit = queue_limit,
                              .log = [this](LogLevel, std::string_view line) { log.emplace_back(line); }}));
  }

  FaultyDisk disk;
  Folder folder;
  std::string path = folder / "save.db";
  std::vector<std::string> log;
};

TEST_CASE_FIXTURE(Background, "background commits and frames never wait for the disk, and closing does") {
  {
    bank::Database db = open();
    const std::int64_t before = disk.operations_here();
    disk.stalled = true;
    for (int i = 0; i < 50; ++i) {
      must(transfer(db));
      must(db.frame().step());
    }
    disk.stalled = false;
    CHECK(disk.operations_here() == before);
  }
  CHECK(count_transfers(path) == 50);
  CHECK(log.empty());
}

TEST_CASE_FIXTURE(Background, "background commits reach the file without a flush") {
  bank::Database db = open();
  const OtherProgram reader(path);
  reader.run("PRAGMA busy_timeout = 10000");
  for (const char* count : {"1", "2"}) {
    must(transfer(db));
    wait_until([&] { return reader.run("SELECT count(*) FROM Move") == count; });
  }
  CHECK(count_transfers(db) == 2);
}

TEST_CASE_FIXTURE(Background, "a full background queue refuses the commit, with nothing changed") {
  bank::Database db = open(20000);
  disk.stalled = true;
  int accepted = 0;
  Status status;
  while ((status = transfer(db))) ++accepted;
  disk.stalled = false;
  check_failure(status, Code::busy, "queue is full");
  CHECK(accepted > 3);
  CHECK(count_transfers(db) == accepted);

  must(db.flush());
  must(db.table<bank::Account>().insert({.name = std::string(50000, 'x'), .gold = -1}));
  must(db.flush());
  CHECK(count_transfers(path) == accepted);
}

TEST_CASE_FIXTURE(Background, "a failed background write is logged once, kept, and can be backed up") {
  bank::Database db = open();
  disk.arm(Fault::disk_full, 0);
  must(transfer(db));
  wait_until([&] { return must(db.frame().step()), !log.empty(); });
  must(transfer(db));
  check_failure(db.flush(), Code::io, "free some disk space");
  check_failure(transfer(db, true), Code::io, "free some disk space");
  must(db.frame().step());
  REQUIRE(log.size() == 1);
  CHECK(log[0].find("kept for another try") != std::string::npos);

  const OtherProgram other(path);
  other.run("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
  disk.disarm();
  check_failure(db.flush(), Code::busy, "locked");
  must(db.backup(folder / "rescue.db"));
  CHECK(count_transfers(folder / "rescue.db") == 2);
  other.run("ROLLBACK");
  must(db.flush());
  CHECK(count_transfers(path) == 2);
}

TEST_CASE_FIXTURE(Background, "closing with background commits unwritten says so") {
  {
    bank::Database db = open();
    disk.arm(Fault::disk_full, 0);
    must(transfer(db));
  }
  disk.disarm();
  REQUIRE(!log.empty());
  CHECK(log.back().find("closed with commits that are not saved") != std::string::npos);
  CHECK(count_transfers(path) == 0);
}

TEST_CASE_FIXTURE(Background, "a background transaction that touches a disk table is durable at once") {
  bank::Database db = open();
  for (int done = 5; done <= 100; done += 5) {
    for (int i = 0; i < 4; ++i) must(transfer(db));
    must(transfer(db, true));
    CHECK(!disk.has_unsynced_writes());
    CHECK(run_sql(path, "SELECT count(*) FROM Move") == std::to_string(done));
  }
  CHECK(count_transfers(path) == 100);
}

TEST_CASE_FIXTURE(Background, "the background writer does not write over another program's edit") {
  bank::Database db = open();
  run_sql(path, "UPDATE Account SET gold = 7 WHERE id = 2");
  must(transfer(db));
  check_failure(db.flush(), Code::conflict, "another program changed");
  check_failure(transfer(db), Code::conflict, "another program changed");
  CHECK(run_sql(path, "SELECT gold FROM Account WHERE id = 2") == "7");
  must(db.backup(folder / "rescue.db"));
  CHECK(count_transfers(folder / "rescue.db") == 1);
}

TEST_CASE_FIXTURE(Background, "a failed background write is tried again while the game is idle") {
  bank::Database db = open();
  const OtherProgram other(path);
  other.run("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
  must(transfer(db));
  check_failure(db.flush(), Code::busy, "locked");
  other.run("ROLLBACK");
  wait_until([&] { return other.run("SELECT count(*) FROM Move") == "1"; });
  CHECK(count_transfers(path) == 1);
}

}  // namespace
}  // namespace tidepool::testing
