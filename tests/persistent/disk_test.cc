// What `residency: disk` adds: push-down, one snapshot for a query, and flat memory.
#include <sqlite3.h>

#include <cmath>
#include <vector>

#include "saves.tide.h"
#include "tests/persistent/support.h"

namespace tidepool::testing {
namespace {

using detail::Pushdown;
using saves::DiskThing;
using Ids = std::vector<std::int64_t>;

constexpr ColumnIndex kName = 1;
constexpr ColumnIndex kScore = 3;
constexpr ColumnIndex kRank = 4;

struct Things {
  void fill(int count, std::size_t name_size) {
    must(db.transaction([&] {
      for (int i = 1; i <= count; ++i) {
        must(things.insert({.name = std::string(name_size, 'n') + std::to_string(i),
                            .team = i % 3,
                            .score = i * 0.5,
                            .rank = i}));
      }
      return Status();
    }));
  }

  Ids scan(const std::vector<Pushdown::Condition>& conditions) {
    const std::array columns = {kRank};
    const Pushdown pushdown{columns, conditions};
    detail::SavedCursor cursor(db.world().saved(detail::TraitsOf<DiskThing>::kIndex), &pushdown);
    Ids ranks;
    while (const detail::RowRef row = cursor.next()) {
      CHECK(detail::load<detail::TextCell>(row.external_cell(kName, 0)).size == 0);
      ranks.push_back(detail::load<std::int32_t>(row.external_cell(kRank, 0)));
    }
    must(cursor.status());
    return ranks;
  }

  Folder folder;
  saves::Database db = must(saves::Database::open({.path = folder / "save.db"}));
  PersistentTable<DiskThing> things = db.table<DiskThing>();
};

TEST_CASE_FIXTURE(Things,
                  "SQLite applies the conditions that it evaluates alike, and fetches what is asked") {
  using enum Pushdown::Comparison;
  fill(5, 1);
  CHECK(scan({{kRank, greater, std::int64_t{1}}, {kScore, less_equal, 2.0}}) == Ids{2, 3, 4});
  CHECK(scan({{kName, equal, std::string_view("n3")}}) == Ids{3});
  CHECK(scan({{kName, equal, std::string_view("' OR 1 --")}}).empty());
  CHECK(scan({{kRank, less, ~std::uint64_t{0}}, {0, greater_equal, std::int64_t{4}}}) == Ids{4, 5});
  CHECK(scan({{kRank, less, 1.5}, {kScore, equal, double{NAN}}}).size() == 5);
  check_failure(things.find(6).status(), Code::not_found, "no row with id 6");
}

TEST_CASE_FIXTURE(Things, "a query reads one snapshot, and then notices the edit") {
  fill(4, 1);
  std::string names;
  must(db.pairs([&](const auto& row) {
    names += row.name;
    run_sql(folder / "save.db", "UPDATE DiskThing SET name = name || '!'");
  }));
  CHECK(names == "n2n3n4");
  check_failure(db.pairs().status(), Code::conflict, "another program changed");
}

TEST_CASE_FIXTURE(Things, "a large disk table takes little memory, and its ranges need no sort") {
  constexpr std::int64_t kBudget = 8 << 20;
  const std::int64_t before = sqlite3_memory_used();
  fill(6000, 1500);
  CHECK(bytes_of(folder / "save.db-wal").size() > 3 * kBudget);
  std::size_t rows = 0;
  must(things.by_all().each([&](const auto&) { ++rows; }));
  CHECK(rows == 6000);
  CHECK(sqlite3_memory_used() - before < kBudget);
  CHECK(db.memory_report().bytes < 1 << 20);

  // A sort inside SQLite would have to hold the rows.
  sqlite3_memory_highwater(1);
  const std::int64_t settled = sqlite3_memory_used();
  CHECK(must(things.by_all(1).descending().first()).rank == 5998);
  CHECK(must(things.by_all(1, 2.0).first()).rank == 4);
  CHECK(must(things.by_score().below(2000).descending().first()).rank == 3999);
  CHECK(must(things.by_best().descending().first()).rank == 5999);
  CHECK(sqlite3_memory_highwater(0) - settled < 200000);
}

}  // namespace
}  // namespace tidepool::testing
