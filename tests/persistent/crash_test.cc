// Kills a child process at seeded writes and syncs, and checks what it left.
#include <cstdlib>
#include <functional>
#include <random>

#include "tests/persistent/bank.h"
#include "tests/persistent/child.h"
#include "tests/persistent/faulty_disk.h"

namespace tidepool::testing {
namespace {

using Acknowledge = std::function<void(int)>;

constexpr int kEarlierTransfers = 12;

struct Outcome {
  bool killed = false;
  /// The last number that the child sent.
  int number = kEarlierTransfers;
};

template <class Work>
Outcome run_child(const Folder& folder, const Work& work) {
  Child child(folder, work);
  Outcome outcome;
  while (const std::optional<int> number = child.receive()) outcome.number = *number;
  outcome.killed = child.join();
  return outcome;
}

// `work` runs in the child, and passes on each number of transfers that it was told is durable.
template <class Work>
void crash_repeatedly(const Work& work, const std::function<void(const Folder&, int acknowledged)>& check) {
  const int kills = std::getenv("TIDEPOOL_LONG") != nullptr ? 250 : 12;
  const FaultyDisk quick_disk;
  const Folder original;
  found_bank(original / "save.db");
  {
    bank::Database db = must(bank::Database::open({.path = original / "save.db"}));
    for (int i = 0; i < kEarlierTransfers; ++i) must(transfer(db, i % 3 == 0));
  }
  const std::string start = bytes_of(original / "save.db");
  write_bytes(original / "slot.db", start);
  const Outcome whole_run = run_child(original, [work](const Folder& own, const Child::Line& parent) {
    work(own, [](int) {});
    parent.send(static_cast<int>(parent.disk.operations()));
  });

  std::mt19937 random(7);
  for (int killed = 0; killed < kills;) {
    const auto operation = static_cast<std::int64_t>(random() % static_cast<unsigned>(whole_run.number));
    CAPTURE(operation);
    const Folder folder;
    write_bytes(folder / "save.db", start);
    write_bytes(folder / "slot.db", start);
    const Outcome outcome =
        run_child(folder, [work, operation](const Folder& own, const Child::Line& parent) {
          parent.disk.arm(Fault::kill, operation);
          work(own, [&](int number) { parent.send(number); });
        });
    killed += outcome.killed ? 1 : 0;
    check(folder, outcome.number);
  }
}

TEST_CASE("a crash in a sync commit keeps every acknowledged transaction, and at most one more") {
  crash_repeatedly(
      [](const Folder& folder, const Acknowledge& acknowledge) {
        auto db = bank::Database::open({.path = folder / "save.db"});
        for (int done = kEarlierTransfers + 1; done <= 40; ++done) {
          or_exit(transfer(*db, done % 3 == 0));
          acknowledge(done);
        }
      },
      [](const Folder& folder, int acknowledged) {
        const int found = count_transfers(folder / "save.db");
        CHECK(found >= acknowledged);
        CHECK(found <= acknowledged + 1);
      });
}

TEST_CASE("a crash in the queue keeps whole transactions in order, and all that were flushed") {
  crash_repeatedly(
      [](const Folder& folder, const Acknowledge& acknowledge) {
        auto db = bank::Database::open({.path = folder / "save.db", .durability = Durability::background});
        for (int done = kEarlierTransfers + 1; done <= 80; ++done) {
          or_exit(transfer(*db, done % 20 == 0));
          if (done % 7 != 0) continue;
          or_exit(db->flush());
          acknowledge(done);
        }
      },
      [](const Folder& folder, int acknowledged) {
        CHECK(count_transfers(folder / "save.db") >= acknowledged);
      });
}

// Each round steps a frame that changes every row, and commits the world with a row that says which frame it
// has.
TEST_CASE("a crash in saving a world leaves the old one or the new, whole and in step with the saved rows") {
  static constexpr const char* kSchema = R"(
      table Progress { id: int @id; frames: long }
      ephemeral table Cell { id: int @id; age: long }
      command note() { insert Progress { frames = (from Cell c | aggregate { n = max(c.age) }) ?? 0 } }
      system sow(phase: startup) { from generate(5000) i | insert Cell { age = 0 } }
      system age(phase: update) { from Cell c | set { c.age += 1 } })";
  Durability durability = Durability::sync;
  SUBCASE("sync") {}
  SUBCASE("background") { durability = Durability::background; }
  const auto play = [durability](const Folder& folder, const Acknowledge& acknowledge) {
    Interpreted game(kSchema, {.path = folder / "world.db", .durability = durability});
    Database& db = game.database();
    for (int round = 1; round <= 6; ++round) {
      or_exit(db.frame().step());
      or_exit(db.transaction([&]() -> Status {
        TIDEPOOL_TRY(game.attempt("note()"));
        return db.save_world("autosave");
      }));
      if (durability == Durability::background && round % 2 != 0) continue;
      or_exit(db.flush());
      acknowledge(kEarlierTransfers + round);
    }
  };
  const auto check = [](const Folder& folder, int acknowledged) {
    Interpreted game(kSchema, {.path = folder / "world.db"});
    const std::string rounds = game.run("from Progress | aggregate { n = count() }");
    CHECK(std::stoi(rounds) >= acknowledged - kEarlierTransfers);
    CHECK(must(game.database().worlds()).size() == (rounds == "0" ? 0 : 1));
    if (rounds == "0") return;
    REQUIRE_OK(game.database().load_world("autosave"));
    CHECK(game.run("from Cell | group age (aggregate { n = count() })") == rounds + ",5000");
  };
  crash_repeatedly(play, check);
}

TEST_CASE("a crash in a migration leaves the old save or the new one") {
  static constexpr int kMigrated = -1;
  crash_repeatedly(
      [](const Folder& folder, const Acknowledge& acknowledge) {
        const Interpreted later(kLaterBank, {.path = folder / "save.db"});
        or_exit(later.opened());
        acknowledge(kMigrated);
      },
      [](const Folder& folder, int acknowledged) {
        const std::string path = folder / "save.db";
        if (bank::Database::open({.path = path})) {
          CHECK(acknowledged != kMigrated);
          CHECK(count_transfers(path) == kEarlierTransfers);
        }
        Interpreted later(kLaterBank, {.path = path});
        CHECK(later.run("from Account | select { id, coins }") == "1,99988;2,12");
        CHECK(later.run("from Move | aggregate { n = count() }") == "12");
        CHECK(later.run("from Audit | select { move }") == "1;4;7;10");
        CHECK(run_sql(path, "PRAGMA integrity_check") == "ok");
      });
}

TEST_CASE("a crash in a backup leaves the last whole copy") {
  crash_repeatedly(
      [](const Folder& folder, const Acknowledge& acknowledge) {
        auto db = bank::Database::open({.path = folder / "save.db"});
        for (int done = kEarlierTransfers + 1; done <= 18; ++done) {
          or_exit(transfer(*db));
          or_exit(db->backup(folder / "slot.db"));
          acknowledge(done);
        }
      },
      [](const Folder& folder, int acknowledged) {
        CHECK(folder.list().find("slot.db-") == std::string::npos);
        const int found = count_transfers(folder / "slot.db");
        CHECK(found >= acknowledged);
        CHECK(found <= count_transfers(folder / "save.db"));
        must(must(bank::Database::open({.path = folder / "save.db"})).backup(folder / "slot.db"));
        CHECK(folder.list() == "save.db slot.db");
      });
}

}  // namespace
}  // namespace tidepool::testing
