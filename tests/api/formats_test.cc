// Opens a save and statistics of the first formats. tests/history/format-1.snapshot is the snapshot's.
#include <cstdlib>
#include <filesystem>

#include "tests/support/schemas.h"
#include "tidepool/prepare.h"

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

TEST_CASE("a save of the first format still opens") {
  std::string folder = (std::filesystem::temp_directory_path() / "tidepool-XXXXXX").string();
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  std::filesystem::copy_file(TIDEPOOL_SOURCE_DIR "/tests/api/formats/save-1.db", folder + "/save.db");
  {
    Database db = *compiler::open_interpreted(compile_file("tests/api/formats/world.tide"),
                                              {.path = folder + "/save.db"});
    CHECK(db.migration_report().changes.empty());
    CHECK(
        rows_of(db, "from Player | select { id, name, tier, awake, big, luck, pay, part, since, played }") ==
        "1 Zoë High true 18446744073709551615 NaN 19.99 -1.5 2026-03-01T12:30:00Z 01:30:00 ");
    CHECK(rows_of(db, "from Player | select { key, badge, tag, home, slots, last = map[69] }") ==
          "123e4567-e89b-12d3-a456-426614174000 00ff null 1.5 -2 3 -4 7 ");
    CHECK(rows_of(db, "from Item | sort -power | select { id, power }") == "2 9 1 0.5 ");
    // Item 3 was deleted, and its id is not used again.
    rows_of(db, "insert Item { owner = 1, power = 1 }");
    CHECK(rows_of(db, "SELECT max(id) FROM Item") == "4 ");
  }
  std::filesystem::remove_all(folder);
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
