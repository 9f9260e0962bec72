// Opens saves and statistics of every format. The snapshots' fixtures are in tests/history.
#include <cstdlib>
#include <filesystem>

#include "tests/support/folder.h"
#include "tests/support/schemas.h"
#include "tidepool/prepare.h"
#include "tidepool/recovery.h"

namespace tidepool::testing {
namespace {

std::string rows_of(Database& db, std::string_view text) {
  Result<PreparedStatement> statement = prepare(db, text, {.allow_writes = true});
  REQUIRE_MESSAGE(statement, statement.status().message());
  std::string cells;
  REQUIRE(statement->run([&](const ResultRow& row) {
    for (std::size_t i = 0; i < row.columns().size(); ++i) cells += *row.format(i) + " ";
  }));
  return cells;
}

TEST_CASE("a save of each format opens whole, and so does one with the log of a crash") {
  std::string name;
  bool has_log = false;
  SUBCASE("1") { name = "save-1.db"; }
  SUBCASE("1, crashed") { name = "crashed-1.db", has_log = true; }
  SUBCASE("2") { name = "save-2.db"; }
  SUBCASE("2, crashed") { name = "crashed-2.db", has_log = true; }
  const testing::Folder folder;
  const std::string fixture = TIDEPOOL_SOURCE_DIR "/tests/api/formats/" + name;
  const std::string path = folder / "save.db";
  std::filesystem::copy_file(detail::path_of(fixture), detail::path_of(path));
  if (has_log) std::filesystem::copy_file(detail::path_of(fixture + "-wal"), detail::path_of(path + "-wal"));
  CHECK(verify(path));
  for (const bool read_only : {true, false}) {
    Database db = *compiler::open_interpreted(compile_file("tests/api/formats/world.tide"),
                                              {.path = path, .read_only = read_only});
    CHECK(db.lost_commits());
    CHECK(db.migration_report().earlier_format == (!read_only && name.ends_with("1.db") ? 1 : 0));
    if (has_log) CHECK(rows_of(db, "from Player | filter id > 1 | select name") == "Logged ");
    CHECK(db.migration_report().changes.empty());
    CHECK(rows_of(db,
                  "from Player | filter id == 1 | select { id, name, tier, awake, big, luck, pay, part, "
                  "since, played }") ==
          "1 Zoë High true 18446744073709551615 NaN 19.99 -1.5 2026-03-01T12:30:00Z 01:30:00 ");
    CHECK(rows_of(db,
                  "from Player | filter id == 1 | select { key, badge, tag, home, slots, last = map[69] }") ==
          "123e4567-e89b-12d3-a456-426614174000 00ff null 1.5 -2 3 -4 7 ");
    CHECK(rows_of(db, "from Item | sort -power | select { id, power }") == "2 9 1 0.5 ");
    if (read_only) continue;
    // Item 3 was deleted, and its id is not used again.
    rows_of(db, "insert Item { owner = 1, power = 1 }");
    CHECK(rows_of(db, "SELECT max(id) FROM Item") == "4 ");
  }
  CHECK(verify(path));
}

TEST_CASE("statistics of the first format still load") {
  const Statistics statistics =
      *Statistics::load(TIDEPOOL_SOURCE_DIR "/tests/api/formats/statistics-1.stats");
  REQUIRE(statistics.tables.size() == 2);
  const TableStatistics& items = statistics.tables[1];
  CHECK(items.name == "Item");
  CHECK(items.rows == 2);
  CHECK(items.columns.at(1).distinct == 1);
  CHECK(items.columns.at(2).type == "float");
  CHECK(items.columns.at(2).histogram.front() == 0.5);
  CHECK(items.columns.at(2).histogram.back() == 9);
}

}  // namespace
}  // namespace tidepool::testing
