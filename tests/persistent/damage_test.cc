// Damage is told from an edit, and what it leaves can be recovered.
#include <filesystem>
#include <random>

#include "tests/persistent/bank.h"
#include "tests/persistent/child.h"
#include "tests/persistent/faulty_disk.h"
#include "tidepool/recovery.h"

namespace tidepool::testing {
namespace {

using detail::concat;

constexpr std::size_t kPage = 4096;
constexpr const char* kRealm = R"(
    enum Tier: byte { Low, Mid, High }
    struct Vec { x: float; y: float }
    table Hero { id: int @id; name: string @unique; gold: long @index; tier: Tier; at: Vec?; born: datetime @default("2026-03-01T00:00:00Z") }
    table Item { id: long @id; hero: int @relation(references: Hero.id); power: double @default(0); note: string? })";

void flip(std::string& bytes, std::size_t bit) {
  bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
}

struct Realm {
  Realm() {
    Interpreted game(kRealm, {.path = path});
    for (int i = 0; i < 40; ++i)
      game.run(concat("insert Hero { name = \"hero ", i, "\", gold = ", i * 7919,
                      ", tier = Tier.High, at = Vec { x = 0.25, y = ", i, " } }"));
    game.run(concat(
        "from generate(2000) i | insert Item { hero = i % 40 + 1, power = i * 0.5, note = \"a note\" };"
        "insert Item { hero = 1, note = \"",
        std::string(9000, 'n'),
        "\" }; insert Item { hero = 1 };"
        "from Item i | filter i.id == 2002 | delete i"));
    rows = rows_of(game);
  }

  static std::string rows_of(Interpreted& game) {
    return game.run("from Hero") + "\n" + game.run("from Item");
  }

  std::size_t root_of(const std::string& name) const {
    return std::stoul(run_sql(path, "SELECT rootpage FROM sqlite_master WHERE name = '" + name + "'"));
  }
  void zero_page(std::size_t page) const {
    write_bytes(path, bytes_of(path).replace((page - 1) * kPage, kPage, kPage, '\0'));
  }
  // The first may be a stale copy in a page that has been split.
  void change_bytes(const std::string& from, const std::string& to) const {
    std::string bytes = bytes_of(path);
    write_bytes(path, bytes.replace(bytes.rfind(from), from.size(), to));
  }

  /// The losses, as lines.
  std::string rescue() const {
    std::filesystem::remove(detail::path_of(rescued));
    const std::string before = bytes_of(path);
    std::string losses;
    for (const MigrationReport::Loss& loss : must(recover(path, rescued)).losses)
      losses += concat(loss.subject, ": ", loss.reason, "\n");
    CHECK((bytes_of(path) == before));
    return losses;
  }

  FaultyDisk disk;
  Folder folder;
  std::string path = folder / "save.db";
  std::string rescued = folder / "rescued.db";
  std::string rows;
};

TEST_CASE_FIXTURE(Realm, "a save with one flipped bit has the right values or is corrupt") {
  const std::string whole = bytes_of(path);
  const bool is_long = std::getenv("TIDEPOOL_LONG") != nullptr;
  std::mt19937 random(5);
  int refusals = 0;
  const auto try_flipping = [&](std::size_t bit) {
    CAPTURE(bit);
    std::string damaged = whole;
    flip(damaged, bit);
    write_bytes(path, damaged);
    Interpreted game(kRealm, {.path = path, .log = [](LogLevel, std::string_view) {}});
    if (!game.opened()) return ++refusals, check_failure(game.opened(), Code::corrupt, "save.db");
    CHECK((rows_of(game) == rows));
    if (bit % 8 != 0 || !game.database().backup(rescued)) return;
    must(verify(rescued));
  };
  const int trials = is_long ? 5000 : 400;
  for (int trial = 0; trial < trials; ++trial) try_flipping(random() % (whole.size() * 8));
  MESSAGE(refusals, " of ", trials, " flips in ", whole.size(), " bytes were refused");
  CHECK(refusals > trials / 4);
  // The header, the declarations and the description decide how all the rest is read.
  for (std::size_t bit = 0; bit < 800; bit += is_long ? 1 : 5) try_flipping(bit);
  // A declaration's row starts with the types of its cells, and then has its kind and name.
  for (const char* start : {"triggertidepool:Hero", "indextidepool:Hero"}) {
    REQUIRE(whole.find(start) != std::string::npos);
    for (std::size_t bit = 0; bit < 56; ++bit) try_flipping((whole.find(start) - 7) * 8 + bit);
    // The case of a letter.
    for (const std::size_t at : {0, 8}) try_flipping((whole.find(start) + at) * 8 + 5);
  }
  const std::size_t catalog = whole.find("enum Tier byte");
  for (int trial = 0; trial < trials / 4; ++trial)
    try_flipping(trial % 2 == 0 ? random() % (kPage * 8) : catalog * 8 + random() % 1600);
}

TEST_CASE_FIXTURE(Realm, "an edit with sqlite3 opens, and the edited table is checked again from then on") {
  for (const char* edit : {"UPDATE Hero SET gold = 5, \"at.x\" = 0.1, \"at.y\" = 2 WHERE id = 2",
                           "DELETE FROM Item WHERE id > 5", "INSERT INTO Item VALUES (9000, 1, 3, 'new')",
                           "REPLACE INTO Item VALUES (1, 1, 3, 'unmistakable')",
                           "DROP TRIGGER \"tidepool:Hero:UPDATE\"; UPDATE Hero SET gold = gold + 1",
                           "ALTER TABLE Hero ADD COLUMN theirs DEFAULT 4; VACUUM"}) {
    CAPTURE(edit);
    run_sql(path, edit);
    must(verify(path));
    CHECK(Interpreted(kRealm, {.path = path, .read_only = true}).opened());
    Interpreted(kRealm, {.path = path}).run("from Hero h | filter h.id == 2 | set { h.gold += 1 }");
    must(verify(path));
  }
  CHECK(Interpreted(kRealm, {.path = path}).run("from Hero | filter id == 2 | select { gold, at }") ==
        "12,{x = 0.1, y = 2}");
  change_bytes("unmistakable", "unmistakably");
  check_failure(Interpreted(kRealm, {.path = path}).opened(), Code::corrupt, "the rows of Item");
}

TEST_CASE_FIXTURE(Realm, "a migration does not make damage look right") {
  change_bytes("a note", "a nose");
  const std::string later = std::string(kRealm).insert(std::string(kRealm).rfind('}'), "; more: int");
  check_failure(Interpreted(later, {.path = path}).opened(), Code::corrupt, "the rows of Item");
}

TEST_CASE("a disk table's checksum follows savepoints, and its damage stops a backup") {
  const FaultyDisk disk;
  const Folder folder;
  const std::string path = folder / "save.db";
  found_bank(path);
  {
    bank::Database db = must(bank::Database::open({.path = path}));
    auto audits = db.table<bank::Audit>();
    must(db.transaction([&] {
      must(audits.insert({.memo = "unmistakable"}));
      must(audits.insert({.memo = "short-lived"}));
      CHECK(!db.transaction([&] {
        return must(audits.update({1, 4, "undone"})), Status(Code::refused, "no");
      }));
      return audits.erase(2).status();
    }));
    must(db.backup(folder / "slot.db"));
  }
  must(verify(path));
  const std::string good = bytes_of(folder / "slot.db");
  std::string bytes = bytes_of(path);
  flip(bytes, bytes.find("unmistakable") * 8);
  write_bytes(path, bytes);
  check_failure(verify(path), Code::corrupt, "the rows of Audit");
  check_failure(must(bank::Database::open({.path = path})).backup(folder / "slot.db"), Code::corrupt,
                "is damaged");
  CHECK((bytes_of(folder / "slot.db") == good));
}

TEST_CASE_FIXTURE(Realm, "a save whose index is damaged is backed up from memory") {
  zero_page(root_of("tidepool:Hero.name"));
  check_failure(verify(path), Code::corrupt, "is damaged");
  std::string warning;
  Interpreted game(kRealm, {.path = path, .log = [&](LogLevel, std::string_view line) { warning = line; }});
  must(game.database().backup(rescued));
  CHECK(warning.find("rows in memory") != std::string::npos);
  Interpreted restored(kRealm, {.path = rescued});
  CHECK((rows_of(restored) == rows));
}

TEST_CASE("the host is told of the commits that a damaged log has lost") {
  const FaultyDisk disk;
  const Folder folder;
  const std::string path = folder / "save.db";
  const std::string wal = path + "-wal";
  found_bank(path);
  bool was_merged = false;
  SUBCASE("in the log alone") {}
  SUBCASE("unless the file has them") { was_merged = true; }
  crash(folder, [was_merged](const Folder& own, const Child::Line& parent) {
    auto db = bank::Database::open({.path = own / "save.db"});
    for (int i = 0; i < 6; ++i) or_exit(transfer(*db, i == 2));
    if (was_merged) run_sql(own / "save.db", "PRAGMA wal_checkpoint(PASSIVE)");
    parent.pause();
  });
  const std::string file = bytes_of(path);
  const std::string log = bytes_of(wal);
  std::mt19937 random(9);
  for (int trial = 0; trial < 150; ++trial) {
    const std::size_t bit = random() % ((trial % 3 == 0 ? 56 : log.size()) * 8);
    CAPTURE(bit);
    std::string damaged = log;
    flip(damaged, bit);
    write_bytes(path, file);
    write_bytes(wal, damaged);
    CHECK(verify(path).ok() == was_merged);
    std::string told;
    bank::Database db = must(
        bank::Database::open({.path = path, .log = [&](LogLevel, std::string_view line) { told = line; }}));
    const int lost = 6 - count_transfers(db);
    CHECK((lost == 0) == was_merged);
    CHECK(told == db.lost_commits().message());
    if (was_merged) continue;
    check_failure(db.lost_commits(), Code::corrupt, "lost");
    // A flip in a frame's header can also make it look like the end of a commit.
    if (trial % 3 != 0 && (bit / 8 - 32) % (kPage + 24) >= 24)
      CHECK(told.find(concat("last ", lost, " commit")) != std::string::npos);
    CHECK((bytes_of(wal + ".unmerged") == damaged));
    std::filesystem::remove(detail::path_of(wal + ".unmerged"));
  }
}

TEST_CASE("the host is told when a crash's log has been cut short") {
  const Folder folder;
  const std::string path = folder / "save.db";
  found_bank(path);
  crash(folder, [](const Folder& own, const Child::Line& parent) {
    auto db = bank::Database::open({.path = own / "save.db"});
    for (int i = 0; i < 6; ++i) or_exit(transfer(*db, false));
    parent.pause();
  });
  const std::string file = bytes_of(path);
  const std::string log = bytes_of(path + "-wal");
  const std::string index = bytes_of(path + "-shm");
  for (const std::size_t size : {log.size(), log.size() - 1, log.size() / 2, std::size_t{100}}) {
    CAPTURE(size);
    write_bytes(path, file);
    write_bytes(path + "-wal", log.substr(0, size));
    write_bytes(path + "-shm", index);
    CHECK(verify(path).ok() == (size == log.size()));
    bank::Database db = must(bank::Database::open({.path = path}));
    CHECK((count_transfers(db) == 6) == (size == log.size()));
    if (size != log.size()) check_failure(db.lost_commits(), Code::corrupt, "cut short");
  }
}

TEST_CASE("a reader's backup beside a running game is the save at one moment") {
  const Folder folder;
  const std::string path = folder / "save.db";
  found_bank(path);
  bank::Database game = must(bank::Database::open({.path = path}));
  bank::Database reader = must(bank::Database::open({.path = path, .read_only = true}));
  must(transfer(game, true));
  must(reader.backup(folder / "slot.db"));
  bank::Database slot = must(bank::Database::open({.path = folder / "slot.db"}));
  CHECK(count_transfers(slot) == 1);
}

TEST_CASE_FIXTURE(Realm, "an empty save is corrupt, however it is opened, and can be restored over") {
  must(Interpreted(kRealm, {.path = path}).database().backup(rescued));
  write_bytes(path, "");
  for (const Options& options : {Options{.path = path}, Options{.path = path, .read_only = true},
                                 Options{.path = path, .durability = Durability::none}})
    check_failure(Interpreted(kRealm, options).opened(), Code::corrupt, "is empty");
  check_failure(verify(path), Code::corrupt, "is empty");
  check_failure(recover(path, folder / "none.db").status(), Code::corrupt, "no table");
  must(Interpreted(kRealm, {.path = rescued}).database().backup(path));
  must(verify(path));
  CHECK(folder.list() == "rescued.db save.db");
}

TEST_CASE_FIXTURE(Realm, "whichever page is zeroed, recover gives every row that was on another") {
  run_sql(path,
          "CREATE TABLE Theirs (a TEXT, b REAL, c); CREATE VIEW Seen AS SELECT a FROM Theirs; INSERT INTO "
          "Theirs VALUES ('x', 2, x'00')");
  CHECK(rescue().empty());
  CHECK(run_sql(rescued, "SELECT * FROM Seen; SELECT b FROM Theirs") == "x;2.0");
  CHECK(Interpreted(kRealm, {.path = rescued})
            .run("insert Item { hero = 1 }; from Item | aggregate { last = max(id) }") == "2003");

  const std::string whole = bytes_of(path);
  const std::size_t item_root = root_of("Item");
  write_bytes(folder / "whole.db", whole);
  for (std::size_t page = 1; page <= whole.size() / kPage; ++page) {
    CAPTURE(page);
    write_bytes(path, whole);
    zero_page(page);
    check_failure(verify(path), Code::corrupt, "save.db");
    const std::string losses = rescue();
    CAPTURE(losses);
    const auto count_only_in = [&](const std::string& one, const std::string& other) {
      return std::stoul(run_sql(
          one, concat("ATTACH '", other,
                      "' AS other; SELECT (SELECT count(*) FROM (SELECT * FROM main.Hero EXCEPT SELECT * "
                      "FROM other.Hero)) +"
                      "(SELECT count(*) FROM (SELECT * FROM main.Item EXCEPT SELECT * FROM other.Item))")));
    };
    CHECK(count_only_in(rescued, folder / "whole.db") == 0);
    const std::size_t missing = count_only_in(folder / "whole.db", rescued);
    // The page's own count of its rows. One of a long row's pages, which has none, loses that row.
    const std::string_view bytes = std::string_view(whole).substr((page - 1) * kPage);
    const std::size_t cells = static_cast<std::uint8_t>(bytes[3]) << 8 | static_cast<std::uint8_t>(bytes[4]);
    CHECK(missing <= (bytes[0] == 13 ? cells : bytes[0] == 0 ? 1 : 0));
    CHECK((missing != 0) ==
          (losses.find("Hero: ") != std::string::npos || losses.find("Item: ") != std::string::npos));
    if (page == item_root) CHECK(losses.empty());
    must(Interpreted(kRealm, {.path = rescued,
                              .migration = {.allow_data_loss = losses.find("adopts") != std::string::npos}})
             .opened());
    must(verify(rescued));
  }
}

TEST_CASE_FIXTURE(Realm, "recover says which table has a wrong value, and which ids a cut has lost") {
  const std::string whole = bytes_of(path);
  change_bytes("a note", "a nose");
  CHECK(rescue() == "Item: a row is missing or has a wrong value, and nothing tells which\n");
  write_bytes(path, whole.substr(0, whole.size() - 6 * kPage - 100));
  CHECK(rescue().starts_with("Item: rows are lost among the ids "));
  check_failure(recover(path, rescued).status(), Code::already_exists, "give a new name");
  check_failure(recover(path, path + "-wal").status(), Code::invalid_argument, "give another name");
  check_failure(recover(folder / "absent.db", folder / "new.db").status(), Code::not_found, "absent.db");
}

TEST_CASE_FIXTURE(Realm, "recover never fails or makes a damaged file, whatever bytes are changed") {
  const std::string whole = bytes_of(path);
  std::mt19937 random(11);
  for (int trial = 0; trial < (std::getenv("TIDEPOOL_LONG") != nullptr ? 2000 : 60); ++trial) {
    CAPTURE(trial);
    std::string damaged = whole;
    for (int i = 0; i < 6; ++i) {
      const std::size_t page = random() % (whole.size() / kPage) * kPage;
      damaged[page + (i % 2 == 0 ? random() % 32 : kPage - 1 - random() % 600)] = static_cast<char>(random());
    }
    write_bytes(path, damaged);
    if (rescue().find("adopts") == std::string::npos) must(verify(rescued));
  }
}

Status offer_recovery(const std::string& path, const std::string& new_path, std::vector<std::string>& shown) {
  if (tidepool::verify(path).code() != tidepool::Code::corrupt) return {};
  TIDEPOOL_TRY_VALUE(report, tidepool::recover(path, new_path));
  for (const auto& loss : report.losses) shown.push_back(loss.subject + ": " + loss.reason);
  return {};
}

TEST_CASE_FIXTURE(Realm, "recover takes the commits in a crash's log, and waits for no running game") {
  crash(folder, [](const Folder& own, const Child::Line& parent) {
    Interpreted game(kRealm, {.path = own / "save.db"});
    game.run("from Hero h | set { h.gold = 1 }");
    if (recover(own / "save.db", own / "new.db").status().code() != Code::busy || !verify(own / "save.db"))
      std::_Exit(1);
    parent.pause();
  });
  change_bytes("a note", "a nose");
  std::vector<std::string> shown;
  must(offer_recovery(path, rescued, shown));
  CHECK(shown.size() == 1);
  CHECK(Interpreted(kRealm, {.path = rescued}).run("from Hero | aggregate { gold = sum(gold) }") == "40");
}

}  // namespace
}  // namespace tidepool::testing
