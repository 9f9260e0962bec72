// Who may write a save, and which log is played into it, whatever other programs do to its files.
#include <filesystem>
#include <functional>
#include <vector>

#include "tests/persistent/bank.h"
#include "tests/persistent/child.h"
#include "tests/persistent/faulty_disk.h"

namespace tidepool::testing {
namespace {

namespace fs = std::filesystem;

// The files of a folder's save, for a test or its child.
struct Save {
  Save(const Folder& folder) : path(folder / "save.db") {}

  Result<bank::Database> open(Durability durability = Durability::sync) {
    return bank::Database::open({.path = path,
                                 .durability = durability,
                                 .log = [this](LogLevel, std::string_view line) { log.emplace_back(line); }});
  }

  std::string path;
  std::string wal = path + "-wal";
  std::string shm = path + "-shm";
  std::vector<std::string> log;
};

void play(bank::Database& db, int transfers) {
  for (int i = 0; i < transfers; ++i) or_exit(transfer(db, i % 2 == 1));
  or_exit(db.flush());
}

struct Machine {
  FaultyDisk disk;
  Folder folder;
};

struct Owned : Machine, Save {
  Owned() : Save(folder) { found_bank(path); }

  void crash_after(int transfers) {
    crash(folder, [transfers](Save save, const Child::Line& parent) {
      bank::Database db = *save.open();
      play(db, transfers);
      parent.pause();
    });
  }
};

TEST_CASE_FIXTURE(Owned, "a game that reads its own files keeps its log from a reader that comes and goes") {
  Child game(folder, [](Save save, const Child::Line& parent) {
    bank::Database db = *save.open();
    play(db, 2);
    for (const std::string& file : {save.path, save.wal, save.shm}) bytes_of(file);
    parent.pause();
    play(db, 2);
    parent.pause();
  });
  game.await();
  CHECK(run_sql(path, "SELECT count(*) FROM Move") == "2");
  CHECK(fs::exists(detail::path_of(wal)));
  game.resume();
  game.await();
  game.kill();
  CHECK(count_transfers(path) == 4);
}

TEST_CASE_FIXTURE(Owned, "opening and closing a save drops no lock of the host's own SQLite connection") {
  Child game(folder, [](Save save, const Child::Line& parent) {
    const OtherProgram own(save.path);
    {
      bank::Database db = *save.open();
      own.run("BEGIN IMMEDIATE");
    }
    parent.pause();
  });
  game.await();
  check_failure(transfer(*std::make_unique<bank::Database>(must(open()))), Code::busy, "locked");
}

TEST_CASE_FIXTURE(Owned, "the next commit or flush brings back a log that was deleted or replaced" *
                             doctest::skip(!has_posix_files())) {
  std::function<void()> damage;
  SUBCASE("both") {
    damage = [&] { fs::remove(detail::path_of(wal)), fs::remove(detail::path_of(shm)); };
  }
  SUBCASE("log") {
    damage = [&] { fs::remove(detail::path_of(wal)); };
  }
  SUBCASE("index") {
    damage = [&] { fs::remove(detail::path_of(shm)), run_sql(path, "PRAGMA wal_checkpoint(TRUNCATE)"); };
  }
  SUBCASE("replaced") {
    damage = [&] {
      write_bytes(folder / "other", "other"),
          fs::rename(detail::path_of(folder / "other"), detail::path_of(wal));
    };
  }
  int transfers = 0;
  for (const Durability durability : {Durability::sync, Durability::background}) {
    for (const int later : {0, 1, 2}) {
      Child game(folder, [durability, later](Save save, const Child::Line& parent) {
        bank::Database db = *save.open(durability);
        play(db, 3);
        parent.pause();
        if (later == 1 && durability == Durability::sync) {
          or_exit(transfer(db));
        } else {
          play(db, later);
        }
        parent.pause();
      });
      game.await();
      damage();
      game.resume();
      game.await();
      game.kill();
      CHECK(count_transfers(path) == (transfers += 3 + later));
    }
  }
}

TEST_CASE_FIXTURE(Owned, "a log that is deleted in the middle of a transaction is brought back with it" *
                             doctest::skip(!has_posix_files())) {
  crash(folder, [](Save save, const Child::Line& parent) {
    bank::Database db = *save.open();
    play(db, 2);
    or_exit(db.transaction([&] {
      or_exit(transfer(db, true));
      fs::remove(detail::path_of(save.wal));
      return Status();
    }));
    parent.pause();
  });
  CHECK(count_transfers(path) == 3);
}

TEST_CASE_FIXTURE(Owned, "while another connection has a deleted log open, commits fail and none is lost" *
                             doctest::skip(!has_posix_files())) {
  {
    bank::Database db = must(open());
    play(db, 2);
    std::optional<OtherProgram> reader(path);
    reader->run("SELECT count(*) FROM Move");
    check_failure(db.transaction([&] {
      must(transfer(db, true));
      fs::remove(detail::path_of(wal));
      return Status();
    }),
                  Code::io, "cannot be put back yet");
    check_failure(transfer(db), Code::busy, "cannot be put back yet");
    check_failure(db.flush(), Code::busy, "cannot be put back yet");
    SUBCASE("until it closes") {
      reader.reset();
      must(db.flush());
      CHECK(count_transfers(path) == 2);
    }
    SUBCASE("or the game does") { const bank::Database closed = std::move(db); }
  }
  CHECK(count_transfers(path) >= 2);
}

TEST_CASE("once a log has been emptied where it lies, no commit succeeds, and a backup has them all") {
  const Folder folder;
  const std::string schema = "table P { id: int @id }";
  Interpreted game(schema, {.path = folder / "save.db", .log = [](LogLevel, std::string_view) {}});
  game.run("insert P {}; insert P {}");
  fs::resize_file(detail::path_of(folder / "save.db-wal"), 0);
  // Elsewhere the log cannot be replaced while it is open, which is found first.
  const auto [code, piece] = has_posix_files() ? std::pair(Code::conflict, "backup()")
                                               : std::pair(Code::io, "was deleted or damaged");
  check_failure(game.attempt("insert P {}"), code, piece);
  check_failure(game.database().flush(), code, piece);
  must(game.database().backup(folder / "rescue.db"));
  CHECK(Interpreted(schema, {.path = folder / "rescue.db"}).run("from P") == "1;2");
}

TEST_CASE_FIXTURE(Owned, "a crash's log is set aside when the file is replaced by another machine's") {
  const std::string cloud = folder / "cloud.db";
  write_bytes(cloud, bytes_of(path));
  SUBCASE("that played on") {
    bank::Database db = must(bank::Database::open({.path = cloud}));
    must(db.table<bank::Account>().insert({.name = "elsewhere", .gold = -1}));
  }
  SUBCASE("that was edited") { run_sql(cloud, "INSERT INTO Account VALUES (3, 'elsewhere', -1)"); }
  SUBCASE("that is a backup") {
    bank::Database db = must(open());
    must(db.table<bank::Account>().insert({.name = "elsewhere", .gold = -1}));
    must(db.backup(cloud));
  }
  crash_after(3);
  const std::string crashed = bytes_of(wal);
  write_bytes(path, bytes_of(cloud));

  const auto check_opens_unblended = [&](bank::Database db) {
    CHECK(count_transfers(db) == 0);
    CHECK(db.table<bank::Account>().size() == 3);
    check_failure(db.lost_commits(), Code::conflict, "another version");
    CHECK(log.back() == db.lost_commits().message());
  };
  check_opens_unblended(must(open(Durability::none)));
  CHECK((bytes_of(wal) == crashed));
  check_opens_unblended(must(open()));
  CHECK((bytes_of(wal + ".unmerged") == crashed));
  must(must(open()).lost_commits());
  CHECK(folder.list() == "cloud.db save.db save.db-wal.unmerged");
}

TEST_CASE_FIXTURE(Owned, "a log with no file is set aside, and never over an earlier one") {
  for (int round = 0; round < 2; ++round) {
    crash_after(1);
    fs::remove(detail::path_of(path));
    check_failure(must(open()).lost_commits(), Code::conflict, "is kept as");
    found_bank(path);
  }
  CHECK(count_transfers(path) == 0);
  CHECK(folder.list() == "save.db save.db-wal.unmerged save.db-wal.unmerged.2");
}

TEST_CASE_FIXTURE(Owned, "the log or journal of another program's crash is played into its own file only") {
  static constexpr std::array kScripts = {
      "UPDATE Account SET gold = 7 WHERE id = 2; UPDATE Move SET memo = ''",
      "PRAGMA journal_mode = DELETE; PRAGMA cache_size = 1; BEGIN; UPDATE Account SET gold = 7;"
      "CREATE TABLE Spill AS SELECT zeroblob(100000)"};
  std::size_t script = 0;
  int gold = 0;
  SUBCASE("log") { gold = 7; }
  SUBCASE("journal") { script = 1; }
  const std::string other = folder / "other.db";
  found_bank(other);
  must(must(bank::Database::open({.path = other})).table<bank::Account>().update({2, "taker", 99}));
  for (const bool is_replaced : {false, true}) {
    fs::remove(detail::path_of(path));
    found_bank(path);
    crash(folder, [script](const Save& save, const Child::Line& parent) {
      const OtherProgram editor(save.path);
      editor.run(kScripts[script]);
      parent.pause();
    });
    if (is_replaced) write_bytes(path, bytes_of(other));
    const bank::Database db = must(open());
    CHECK(db.table<bank::Account>().find(2)->gold == (is_replaced ? 99 : gold));
    CHECK(db.lost_commits().ok() != is_replaced);
  }
}

TEST_CASE_FIXTURE(Owned, "reading a save after a crash sees its log, and changes nothing") {
  crash_after(3);
  SUBCASE("with its index") {}
  SUBCASE("without") { fs::remove(detail::path_of(shm)); }
  SUBCASE("on read-only media") { disk.read_only = true; }
  const auto files = [&] { return folder.list() + bytes_of(path) + bytes_of(wal) + bytes_of(shm); };
  const std::string before = files();
  bank::Database reader = must(bank::Database::open({.path = path, .read_only = true}));
  CHECK(count_transfers(reader) == 3);
  CHECK((files() == before));
  disk.read_only = false;
  must(open().status());
}

TEST_CASE_FIXTURE(Owned, "a second writer is busy, by any name, until the first closes or crashes") {
  std::vector<std::string> names = {"save.db", "./save.db", "twin.db"};
  fs::create_hard_link(detail::path_of(path), detail::path_of(folder / "twin.db"));
  if (has_posix_files())
    fs::create_symlink(detail::path_of("save.db"), detail::path_of(folder / names.emplace_back("link.db")));
  const auto check_owned = [&] {
    for (const std::string& name : names)
      check_failure(bank::Database::open({.path = folder / name}).status(), Code::busy, "open for writing");
    CHECK(count_transfers(path) == 1);
  };
  SUBCASE("in this process") {
    bank::Database db = must(open(Durability::background));
    play(db, 1);
    check_owned();
  }
  SUBCASE("in another") {
    Child game(folder, [](Save save, const Child::Line& parent) {
      bank::Database db = *save.open();
      play(db, 1);
      bytes_of(save.path);
      parent.pause();
    });
    game.await();
    check_owned();
  }
  must(open().status());
}

TEST_CASE_FIXTURE(Owned, "a symbolic link stands for its file, to a backup as to a new save" *
                             doctest::skip(!has_posix_files())) {
  const std::string link = folder / "link.db";
  fs::create_symlink(detail::path_of("save.db"), detail::path_of(link));
  bank::Database slot = must(bank::Database::open({.path = folder / "slot.db"}));
  {
    const bank::Database db = must(bank::Database::open({.path = link}));
    check_failure(slot.backup(link), Code::busy, "open for writing");
  }
  must(slot.backup(link));
  CHECK(fs::is_symlink(detail::path_of(link)));
  CHECK(must(open()).table<bank::Account>().size() == 0);

  fs::remove(detail::path_of(path));
  found_bank(link);
  CHECK(fs::is_symlink(detail::path_of(link)));
  CHECK(count_transfers(path) == 0);
}

TEST_CASE_FIXTURE(Owned, "another program's checkpoint or table is no conflict, even with a disk table") {
  bank::Database db = must(open());
  for (const char* script :
       {"PRAGMA wal_checkpoint(TRUNCATE)", "CREATE TABLE Mine (x); PRAGMA wal_checkpoint(RESTART)",
        "UPDATE Audit SET memo = memo; PRAGMA wal_checkpoint(FULL)",
        "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"}) {
    must(transfer(db, true));
    run_sql(path, script);
  }
  must(transfer(db, true));
  CHECK(count_transfers(path) == 5);
  run_sql(path, "UPDATE Audit SET move = 0; PRAGMA wal_checkpoint(TRUNCATE)");
  check_failure(transfer(db), Code::conflict, "another program changed");
  must(db.flush());
}

TEST_CASE_FIXTURE(Owned, "an earlier copy of the open save that is put back over it is a conflict") {
  bank::Database db = must(open());
  must(transfer(db));
  const std::string earlier = bytes_of(path);
  must(transfer(db));
  run_sql(path, "PRAGMA wal_checkpoint(PASSIVE)");
  write_bytes(path, earlier);
  check_failure(transfer(db), Code::conflict, "another program overwrote");
}

TEST_CASE_FIXTURE(Owned, "a save that was write-protected opens once it no longer is" *
                             doctest::skip(!has_posix_files())) {
  const auto as_player = [&](const auto& work) {
    crash(folder, [work](const Folder& own, const Child::Line& parent) {
      if (!become_player(own.path(), Save(own).path)) std::_Exit(1);
      work(own);
      parent.pause();
    });
  };
  fs::permissions(detail::path_of(path), static_cast<fs::perms>(0444));
  as_player([](Save save) {
    if (save.open().status().code() != Code::io) std::_Exit(1);
    or_exit(bank::Database::open({.path = save.path, .read_only = true}).status());
  });
  CHECK(folder.list() == "save.db");
  as_player([](const Save& save) { run_sql(save.path, "SELECT count(*) FROM Move"); });
  fs::permissions(detail::path_of(path), static_cast<fs::perms>(0644));
  as_player([](Save save) {
    bank::Database db = *save.open();
    play(db, 1);
  });
  CHECK(count_transfers(path) == 1);
}

TEST_CASE_FIXTURE(Owned, "a crash while a save is made leaves a whole one or none") {
  fs::remove(detail::path_of(path));
  for (int operation = 0;; ++operation) {
    Child game(folder, [operation](Save save, const Child::Line& parent) {
      parent.disk.arm(Fault::kill, operation);
      or_exit(save.open().status());
    });
    const bool was_killed = game.join();
    CHECK((!fs::exists(detail::path_of(path)) || fs::file_size(detail::path_of(path)) > 0));
    found_bank(path);
    CHECK(folder.list() == "save.db");
    fs::remove(detail::path_of(path));
    if (!was_killed) break;
  }
}

}  // namespace
}  // namespace tidepool::testing
