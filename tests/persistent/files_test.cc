// Files that are damaged, foreign, locked, edited or read-only, and content files and backups.
#include <filesystem>
#include <random>

#include "tests/persistent/bank.h"
#include "tests/persistent/faulty_disk.h"
#include "tests/persistent/process.h"

namespace tidepool::testing {
namespace {

constexpr const char* kNotes = "table Note { id: int @id; text: string }";

struct BankFile {
  BankFile() {
    found_bank(path);
    bank::Database db = open();
    for (int i = 0; i < 10; ++i) must(transfer(db, i == 0));
  }

  bank::Database open() const { return must(bank::Database::open({.path = path})); }

  void check_refused(Code code, const std::string& piece) const {
    const std::string before = bytes_of(path);
    check_failure(bank::Database::open({.path = path}).status(), code, piece);
    CHECK((bytes_of(path) == before));
    CHECK(folder.list() == "save.db");
  }

  FaultyDisk disk;
  Folder folder;
  std::string path = folder / "save.db";
};

TEST_CASE_FIXTURE(BankFile, "a file that is no database is refused untouched") {
  for (const std::string& bytes : {std::string("x"), std::string("my notes"), std::string(8192, 'z')}) {
    write_bytes(path, bytes);
    check_refused(Code::corrupt, "is not a SQLite database");
  }
  check_failure(bank::Database::open({.path = folder / ""}).status(), Code::invalid_argument, "is a folder");
  check_failure(bank::Database::open({.path = folder / "absent/save.db"}).status(), Code::io,
                "its folder exists");
}

TEST_CASE_FIXTURE(BankFile, "a truncated file is refused untouched, wherever it was cut") {
  const std::string whole = bytes_of(path);
  for (std::size_t size = 128; size < whole.size(); size += 1984) {
    write_bytes(path, whole.substr(0, size));
    check_refused(Code::corrupt, "damaged or truncated");
  }
  write_bytes(path, whole.substr(0, whole.size() - 1));
  check_refused(Code::corrupt, "damaged or truncated");
}

TEST_CASE_FIXTURE(BankFile, "a file with damaged pages is refused untouched, or still reads") {
  const std::string whole = bytes_of(path);
  std::mt19937 random(3);
  int refusals = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::string damaged = whole;
    const std::size_t page = random() % (whole.size() / 4096) * 4096;
    for (int i = 0; i < 8; ++i)
      damaged[page + (trial % 2 == 0 ? random() % 24 : 4095 - random() % 500)] = static_cast<char>(random());
    write_bytes(path, damaged);
    const Status opened = bank::Database::open({.path = path}).status();
    if (opened) continue;
    ++refusals;
    CHECK(opened.message().find("save.db") != std::string::npos);
    CHECK((bytes_of(path) == damaged));
  }
  CHECK(refusals > 30);
}

TEST_CASE_FIXTURE(BankFile,
                  "a save that lost a table or its description, or has a newer format, is refused") {
  SUBCASE("table") {
    run_sql(path, "DROP TABLE Move");
    check_refused(Code::corrupt, "has lost its table Move");
  }
  SUBCASE("description") {
    run_sql(
        path,
        "UPDATE tidepool_meta SET value = replace(value, 'long', 'long[4000000000]') WHERE key = 'catalog'");
    check_refused(Code::corrupt, "damaged table `tidepool_meta`");
  }
  SUBCASE("format") {
    run_sql(path, "UPDATE tidepool_meta SET value = 3 WHERE key = 'format'");
    check_refused(Code::incompatible, "newer file format 3");
  }
}

TEST_CASE_FIXTURE(BankFile, "another program's database is refused untouched") {
  std::filesystem::remove(detail::path_of(path));
  run_sql(path, "CREATE TABLE cookies (host TEXT)");
  check_refused(Code::incompatible, "another program's database");
  run_sql(path, "CREATE TABLE account (login TEXT)");
  check_refused(Code::incompatible, "has no `id` column");
}

TEST_CASE_FIXTURE(BankFile,
                  "a commit against a lock is busy with nothing changed, and a retry applies it once") {
  bank::Database db = open();
  const OtherProgram other(path);
  other.run("BEGIN IMMEDIATE");
  check_failure(transfer(db), Code::busy, "locked by another connection");
  check_failure(transfer(db, true), Code::busy, "locked by another connection");
  CHECK(count_transfers(db) == 10);
  other.run("ROLLBACK");
  must(transfer(db));
  CHECK(count_transfers(path) == 11);
}

TEST_CASE_FIXTURE(BankFile, "a file that is locked against readers is busy at open") {
  const OtherProgram other(path);
  other.run("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE");
  check_failure(bank::Database::open({.path = path}).status(), Code::busy, "locked by another connection");
}

TEST_CASE("another program's edit is noticed, unless it left the schema's tables alone") {
  const Folder folder;
  const std::string path = folder / "save.db";
  Interpreted game(kNotes, {.path = path});
  game.run(
      R"(insert Note { text = "a" }; insert Note { text = "b" }; from Note n | filter n.id == 2 | delete n)");
  run_sql(path, "CREATE TABLE Mine (x); INSERT INTO Mine VALUES (1); PRAGMA wal_checkpoint(TRUNCATE)");
  game.run(R"(from Note n | set { n.text = "c" })");

  run_sql(path, "UPDATE Note SET text = 'theirs'");
  for (int attempt = 0; attempt < 2; ++attempt)
    check_failure(game.attempt(R"(from Note n | set { n.text = "ours" })"), Code::conflict,
                  "another program changed");
  CHECK(run_sql(path, "SELECT text FROM Note") == "theirs");
  CHECK(game.run("from Note") == "1,c");
}

TEST_CASE_FIXTURE(BankFile, "a save that is deleted while open takes no more commits, and can be backed up" *
                                doctest::skip(!has_posix_files())) {
  bank::Database db = must(bank::Database::open({.path = path, .log = [](LogLevel, std::string_view) {}}));
  std::filesystem::remove(detail::path_of(path));
  check_failure(transfer(db), Code::conflict, "deleted or replaced");
  must(db.backup(folder / "rescue.db"));
  CHECK(count_transfers(folder / "rescue.db") == 10);
}

TEST_CASE_FIXTURE(BankFile, "read_only changes nothing, on any media and across schemas") {
  const std::string before = bytes_of(path);
  SUBCASE("writable media") {}
  SUBCASE("read-only media") {
    disk.read_only = true;
    check_refused(Code::io, "save.db");
  }
  {
    bank::Database db = must(bank::Database::open({.path = path, .read_only = true}));
    CHECK(count_transfers(db) == 10);
    check_failure(transfer(db), Code::refused, "`read_only`");
    CHECK(Interpreted(kLaterBank, {.path = path, .read_only = true}).run("from Account | select { coins }") ==
          "99990;10");
  }
  check_failure(bank::Database::open({.path = folder / "absent.db", .read_only = true}).status(),
                Code::not_found, "absent.db");
  CHECK((bytes_of(path) == before));
  CHECK(folder.list() == "save.db");
}

TEST_CASE_FIXTURE(BankFile, "with no durability, writes go to a copy") {
  const std::string before = bytes_of(path);
  {
    bank::Database db = must(bank::Database::open({.path = path, .durability = Durability::none}));
    must(transfer(db, true));
    CHECK(count_transfers(db) == 11);
    must(bank::Database::open({.path = folder / "absent.db", .durability = Durability::none}));
  }
  CHECK((bytes_of(path) == before));
  CHECK(folder.list() == "save.db");
}

TEST_CASE_FIXTURE(BankFile, "a backup is one whole file, even with unmerged pages on either side") {
  const std::string slot = folder / "slot.db";
  bank::Database db = open();
  must(transfer(db, true));
  write_bytes(slot, bytes_of(path));
  write_bytes(slot + "-wal", bytes_of(path + "-wal"));
  must(transfer(db));
  must(db.backup(slot));
  CHECK(folder.list() == "save.db save.db-shm save.db-wal slot.db");
  CHECK(count_transfers(slot) == 12);

  const bank::Database in_use = must(bank::Database::open({.path = slot}));
  check_failure(db.backup(slot), Code::busy, "locked by another connection");
  check_failure(db.backup(folder / "./save.db"), Code::invalid_argument, "not in use");
  check_failure(db.backup(folder / "absent/slot.db"), Code::io, "cannot back up");
}

TEST_CASE_FIXTURE(BankFile, "a backup replaces only a save, whole or damaged") {
  const std::string slot = folder / "slot.db";
  bank::Database db = open();
  run_sql(folder / "theirs.db", "CREATE TABLE cookies (host TEXT)");
  for (const std::string& theirs :
       {std::string("my notes"), std::string(4096, 'z'), bytes_of(folder / "theirs.db")}) {
    write_bytes(slot, theirs);
    check_failure(db.backup(slot), Code::already_exists, "is no save");
    CHECK((bytes_of(slot) == theirs));
  }
  const std::string save = bytes_of(path);
  for (const std::string& damaged : {save.substr(0, 7), save.substr(0, 5000), std::string(save.size(), '\0'),
                                     std::string(save).replace(0, 4096, 4096, 'z')}) {
    write_bytes(slot, damaged);
    must(db.backup(slot));
    CHECK(count_transfers(slot) == 10);
  }
}

TEST_CASE_FIXTURE(BankFile,
                  "nobody can read a backup who could not read the save, or the file that it replaces" *
                      doctest::skip(!has_posix_files())) {
  namespace fs = std::filesystem;
  const std::string slot = folder / "slot.db";
  const auto private_mode = static_cast<fs::perms>(0600);
  fs::permissions(detail::path_of(path), private_mode);
  for (const Durability durability : {Durability::sync, Durability::none}) {
    must(must(bank::Database::open({.path = path, .durability = durability})).backup(slot));
    CHECK(fs::status(detail::path_of(slot)).permissions() == private_mode);
    fs::permissions(detail::path_of(slot), static_cast<fs::perms>(0644));
  }
  must(must(bank::Database::open({.path = slot, .read_only = true})).backup(path));
  CHECK(fs::status(detail::path_of(path)).permissions() == private_mode);
}

TEST_CASE("a database in memory can be backed up, with the ids that it has used") {
  const Folder folder;
  Interpreted(kNotes).run(
      R"(insert Note { text = "a" }; insert Note { text = "b" }; from Note n | filter n.id == 2 | delete n;
                             .backup )" +
      folder / "slot.db");
  CHECK(Interpreted(kNotes, {.path = folder / "slot.db"}).run(R"(insert Note { text = "c" }; from Note)") ==
        "1,a;3,c");
}

TEST_CASE("content is read from its own file, which a patch replaces without touching the save") {
  const std::string schema = R"(
      table Kind(source: content) { id: int @id; power: int }
      table Lore(source: content, residency: disk) { id: int @id; text: string }
      table Item { id: int @id; kind: int @relation(references: Kind.id) })";
  const Folder folder;
  const Options options{.path = folder / "save.db", .content = folder / "content.db"};
  const auto build_content = [&](const std::string& kinds) {
    std::filesystem::remove(detail::path_of(options.content));
    write_bytes(folder / "kinds.csv", "id,power\n" + kinds);
    write_bytes(folder / "lore.csv", "text\nonce\n");
    Interpreted(schema, {.content = options.content, .write_content = true})
        .run(detail::concat(".load Kind ", folder / "kinds.csv", "\n.load Lore ", folder / "lore.csv"));
  };
  const std::string query =
      "from Item i | join Kind k (k.id == i.kind) | join Lore l (l.id == 1) | select { k.power, l.text }";
  check_failure(Interpreted(schema, options).opened(), Code::not_found, "content.db");
  check_failure(Interpreted(schema, {.path = options.path}).opened(), Code::invalid_argument,
                "give the content file");
  build_content("1,10\n");
  {
    Interpreted game(schema, options);
    CHECK(game.run("insert Item { kind = 1 };" + query) == "10,once");
    check_failure(game.attempt("insert Item { kind = 2 }"), Code::constraint, "refers to Kind 2");
    check_failure(game.attempt(".load Kind " + folder / "kinds.csv"), Code::refused, "`source: content`");
  }
  const std::string save = bytes_of(options.path);
  build_content("1,99\n");
  CHECK(Interpreted(schema, options).run(query) == "99,once");
  CHECK((bytes_of(options.path) == save));
  CHECK(folder.list() == "content.db kinds.csv lore.csv save.db");
}

TEST_CASE("a file that is copied over the open save is noticed, and is left whole") {
  const Folder folder;
  const std::string path = folder / "save.db";
  Interpreted(kNotes, {.path = path}).run(R"(insert Note { text = "a" })");
  write_bytes(folder / "cloud.db", bytes_of(path));
  Interpreted(kNotes, {.path = folder / "cloud.db"}).run(R"(from Note n | set { n.text = "b" })");
  const std::string cloud = bytes_of(folder / "cloud.db");
  std::filesystem::last_write_time(
      detail::path_of(path), std::filesystem::last_write_time(detail::path_of(path)) - std::chrono::hours(1));
  {
    Interpreted game(kNotes, {.path = path});
    game.run(R"(insert Note { text = "ours" })");
    write_bytes(path, cloud);
    SUBCASE("at closing") {}
    SUBCASE("at a commit") {
      check_failure(game.attempt(R"(insert Note { text = "c" })"), Code::conflict,
                    "another program overwrote");
      must(game.database().backup(folder / "rescue.db"));
      CHECK(Interpreted(kNotes, {.path = folder / "rescue.db"}).run("from Note") == "1,a;2,ours");
    }
  }
  CHECK((bytes_of(path) == cloud));
  CHECK(Interpreted(kNotes, {.path = path}).run("from Note") == "1,b");
}

TEST_CASE("a save that is renamed over the open one does not get its log" *
          doctest::skip(!has_posix_files())) {
  const Folder folder;
  const std::string path = folder / "save.db";
  Interpreted(kNotes, {.path = folder / "cloud.db"}).run(R"(insert Note { text = "theirs" })");
  {
    Interpreted game(kNotes, {.path = path});
    game.run(R"(insert Note { text = "ours" })");
    std::filesystem::rename(detail::path_of(folder / "cloud.db"), detail::path_of(path));
  }
  CHECK(Interpreted(kNotes, {.path = path}).run("from Note") == "1,theirs");
}

TEST_CASE_FIXTURE(BankFile, "a touch or a checkpoint is not taken for an overwrite") {
  bank::Database db = open();
  for (int round = 0; round < 3; ++round) {
    must(transfer(db, true));
    run_sql(path, "SELECT count(*) FROM Move; PRAGMA wal_checkpoint(PASSIVE)");
    must(transfer(db));
    std::filesystem::last_write_time(
        detail::path_of(path),
        std::filesystem::last_write_time(detail::path_of(path)) - std::chrono::hours(1));
  }
  const auto size = std::filesystem::file_size(detail::path_of(path));
  for (int i = 0; i < 300; ++i) must(transfer(db));
  CHECK(std::filesystem::file_size(detail::path_of(path)) > size);
  CHECK(count_transfers(path) == 316);
}

TEST_CASE_FIXTURE(BankFile, "a damaged save does not replace a good backup") {
  const std::string slot = folder / "slot.db";
  must(open().backup(slot));
  const std::string good = bytes_of(slot);
  run_sql(path, "CREATE TABLE Unread (x)");
  std::string damaged = bytes_of(path);
  const std::string page = run_sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'Unread'");
  damaged.replace((std::stoul(page) - 1) * 4096, 16, 16, 'x');
  write_bytes(path, damaged);
  check_failure(open().backup(slot), Code::corrupt, "save.db` is damaged");
  CHECK((bytes_of(slot) == good));
  CHECK(folder.list() == "save.db slot.db");
}

TEST_CASE_FIXTURE(BankFile, "a backup may not take the name of a file beside the save") {
  bank::Database db = open();
  must(transfer(db));
  for (const char* name : {"save.db-wal", "save.db-shm", "./save.db-journal"})
    check_failure(db.backup(folder / name), Code::invalid_argument, "not in use");
  CHECK(count_transfers(path) == 11);
}

Status restore(const std::string& slot_path, const std::string& save_path) {
  auto slot = bank::Database::open({.path = slot_path, .read_only = true});
  if (!slot) return slot.status();
  return slot->backup(save_path);
}

TEST_CASE_FIXTURE(BankFile, "restoring a backup over a crashed save discards that save's log") {
  const std::string crashed = folder / "crashed.db";
  {
    bank::Database db = open();
    must(db.backup(folder / "slot.db"));
    must(transfer(db, true));
    write_bytes(crashed, bytes_of(path));
    write_bytes(crashed + "-wal", bytes_of(path + "-wal"));
  }
  SUBCASE("whole") {}
  SUBCASE("damaged") { write_bytes(crashed, std::string(8192, 'z')); }
  SUBCASE("empty") { write_bytes(crashed, ""); }
  SUBCASE("missing") { std::filesystem::remove(detail::path_of(crashed)); }
  must(restore(folder / "slot.db", crashed));
  CHECK(count_transfers(crashed) == 10);
}

TEST_CASE_FIXTURE(BankFile, "another program's unique index is refused, unless the schema has that key") {
  run_sql(path, "CREATE UNIQUE INDEX same ON Account (name); CREATE UNIQUE INDEX theirs ON Account (gold)");
  check_refused(Code::incompatible, "unique index `theirs` on Account");
  run_sql(path, "DROP INDEX theirs; CREATE UNIQUE INDEX caseless ON Account (name COLLATE NOCASE)");
  check_refused(Code::incompatible, "unique index `caseless`");
  run_sql(path, "DROP INDEX caseless");
  CHECK(count_transfers(path) == 10);
}

TEST_CASE_FIXTURE(BankFile, "another program's trigger stops neither a commit nor a backup") {
  run_sql(path, "CREATE TRIGGER veto BEFORE INSERT ON Move BEGIN SELECT raise(ABORT, 'no'); END");
  bank::Database db = must(bank::Database::open({.path = path, .durability = Durability::background}));
  must(transfer(db));
  must(db.flush());
  must(db.backup(folder / "slot.db"));
  CHECK(count_transfers(folder / "slot.db") == 11);
}

TEST_CASE_FIXTURE(BankFile, "a content file that lacks a content table is refused") {
  write_bytes(folder / "empty.db", "");
  for (const std::string& content : {folder / "empty.db", path}) {
    check_failure(Interpreted("table Kind(source: content) { id: int @id }", {.content = content}).opened(),
                  Code::incompatible, "has no content table Kind");
  }
}

}  // namespace
}  // namespace tidepool::testing
