// Fails the Nth write or sync, for every N, and checks that memory and the file still agree.
#include <functional>

#include "tests/persistent/bank.h"
#include "tests/persistent/faulty_disk.h"

namespace tidepool::testing {
namespace {

/// `attempt` gets a fresh copy of a bank with one transfer, and a call that arms the fault. It returns
/// whether the fault was reached.
using Attempt = std::function<bool(const Folder&, FaultyDisk&, const std::function<void()>& arm)>;

void fail_each_operation(const Attempt& attempt) {
  FaultyDisk disk;
  const Folder original;
  found_bank(original / "save.db");
  {
    bank::Database db = must(bank::Database::open({.path = original / "save.db"}));
    must(transfer(db, true));
  }
  for (const Fault fault : {Fault::error_once, Fault::error_from_then_on, Fault::disk_full}) {
    int operation = 0;
    for (bool reached = true; reached; ++operation) {
      CAPTURE(static_cast<int>(fault));
      CAPTURE(operation);
      const Folder folder;
      write_bytes(folder / "save.db", bytes_of(original / "save.db"));
      reached = attempt(folder, disk, [&] { disk.arm(fault, operation); });
    }
    CHECK(operation > 5);
  }
}

TEST_CASE("a commit that cannot be written fails, changes nothing, and can be tried again") {
  int failures = 0;
  fail_each_operation([&](const Folder& folder, FaultyDisk& disk, const auto& arm) {
    bank::Database db = must(bank::Database::open({.path = folder / "save.db"}));
    int committed = 1;
    arm();
    for (const bool audited : {false, true}) {
      const Status status = transfer(db, audited);
      if (!status) check_failure(status, Code::io, "save.db");
      ++(status ? committed : failures);
    }
    const bool reached = disk.disarm();
    CHECK(count_transfers(db) == committed);
    CHECK(count_transfers(folder / "save.db") == committed);
    must(transfer(db, true));
    CHECK(count_transfers(folder / "save.db") == committed + 1);
    return reached;
  });
  CHECK(failures > 50);
}

TEST_CASE("closing on a disk that still fails leaves whole transactions") {
  fail_each_operation([](const Folder& folder, FaultyDisk& disk, const auto& arm) {
    int committed = 1;
    {
      bank::Database db = must(bank::Database::open({.path = folder / "save.db"}));
      arm();
      committed += transfer(db) ? 1 : 0;
    }
    const bool reached = disk.disarm();
    // Where the disk refuses even to take a written commit back, it may survive, whole.
    const int found = count_transfers(folder / "save.db");
    CHECK(found >= committed);
    CHECK(found <= (disk.fault() == Fault::error_from_then_on ? 2 : committed));
    return reached;
  });
}

TEST_CASE("a background write that fails is kept until a flush succeeds") {
  int failures = 0;
  fail_each_operation([&](const Folder& folder, FaultyDisk& disk, const auto& arm) {
    bank::Database db = must(bank::Database::open({.path = folder / "save.db",
                                                   .durability = Durability::background,
                                                   .log = [](LogLevel, std::string_view) {}}));
    arm();
    for (int round = 0; round < 2; ++round) {
      must(transfer(db));
      const Status flushed = db.flush();
      if (!flushed) check_failure(flushed, Code::io, "save.db");
      failures += flushed ? 0 : 1;
    }
    const bool reached = disk.disarm();
    must(db.flush());
    CHECK(count_transfers(db) == 3);
    CHECK(count_transfers(folder / "save.db") == 3);
    return reached;
  });
  CHECK(failures > 50);
}

TEST_CASE("a migration that cannot be written leaves the old save") {
  fail_each_operation([](const Folder& folder, FaultyDisk& disk, const auto& arm) {
    arm();
    const Status opened = Interpreted(kLaterBank, {.path = folder / "save.db"}).opened();
    const bool reached = disk.disarm();
    if (!opened) check_failure(opened, Code::io, "save.db");
    if (bank::Database::open({.path = folder / "save.db"})) {
      CHECK(!opened);
      CHECK(count_transfers(folder / "save.db") == 1);
    }
    CHECK(Interpreted(kLaterBank, {.path = folder / "save.db"}).run("from Account | select { coins }") ==
          "99999;1");
    return reached;
  });
}

TEST_CASE("a backup that cannot be written leaves the old copy, and no draft") {
  fail_each_operation([](const Folder& folder, FaultyDisk& disk, const auto& arm) {
    write_bytes(folder / "slot.db", bytes_of(folder / "save.db"));
    bank::Database db = must(bank::Database::open({.path = folder / "save.db"}));
    must(transfer(db));
    arm();
    const Status saved = db.backup(folder / "slot.db");
    const bool reached = disk.disarm();
    if (!saved) check_failure(saved, Code::io, "slot.db");
    CHECK(folder.list() == "save.db save.db-shm save.db-wal slot.db");
    CHECK(count_transfers(folder / "slot.db") == (saved ? 2 : 1));
    return reached;
  });
}

TEST_CASE("a new save that cannot be written can be made on the next try") {
  fail_each_operation([](const Folder& folder, FaultyDisk& disk, const auto& arm) {
    arm();
    const Status opened = bank::Database::open({.path = folder / "new.db"}).status();
    const bool reached = disk.disarm();
    if (!opened) check_failure(opened, Code::io, "new.db");
    found_bank(folder / "new.db");
    CHECK(count_transfers(folder / "new.db") == 0);
    return reached;
  });
}

TEST_CASE("a sync commit and a backup return with nothing unsynced") {
  const FaultyDisk disk;
  const Folder folder;
  found_bank(folder / "save.db");
  bank::Database db = must(bank::Database::open({.path = folder / "save.db"}));
  for (const bool audited : {false, true, false}) {
    const std::int64_t before = disk.operations();
    must(transfer(db, audited));
    CHECK(disk.operations() > before);
    CHECK(!disk.has_unsynced_writes());
  }
  must(db.backup(folder / "slot.db"));
  CHECK(!disk.has_unsynced_writes());
}

TEST_CASE("a failed write to a disk table dooms its transaction, even if the failure is ignored") {
  FaultyDisk disk;
  const Folder folder;
  found_bank(folder / "save.db");
  bank::Database db = must(bank::Database::open({.path = folder / "save.db"}));
  const Status status = db.transaction([&] {
    must(transfer(db, true));
    disk.arm(Fault::error_once, 0);
    // Larger than SQLite's cache, so it is written before the commit.
    CHECK(db.table<bank::Audit>().insert({.memo = std::string(8 << 20, 'x')}).status().code() == Code::io);
    CHECK(transfer(db).code() == Code::io);
    return Status();
  });
  check_failure(status, Code::io, "save.db");
  CHECK(count_transfers(db) == 0);
  must(transfer(db, true));
  CHECK(count_transfers(folder / "save.db") == 1);
}

}  // namespace
}  // namespace tidepool::testing
