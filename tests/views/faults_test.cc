// Views in which some rows divide by zero, in each kind of step, beside their queries run afresh.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "tests/views/back_ends.h"
#include "tidepool/detail/concat.h"

namespace tidepool::testing {
namespace {

using detail::concat;

struct Shape {
  std::string_view body;
  /// What its fault names while A holds (1, 7, 0), and B holds (2, 7, 0).
  std::string_view place;
};

// In each, a division is reached by the same rows under every plan.
constexpr std::array kShapes = {
    Shape{"from A a | select { a.id, r = 60 / a.n }", "row 1 of `A`:"},
    Shape{"from A a | lookup B b on id (a.k - 5) | select { a.id, r = 60 / (a.n - b.n) }",
          "row 1 of `A` with row 2 of `B`:"},
    Shape{"from A a | join B b (b.k == a.k) | select { r = 60 / (a.n - b.n) }",
          "row 1 of `A` with row 2 of `B`:"},
    Shape{"from A a | left join B b (b.k == a.k && 60 / (a.n - b.n) > 0) | select { a.id, b.n }",
          "row 1 of `A` with row 2 of `B`:"},
    Shape{"from A a | left join B b (b.id == a.k - 5 && 60 / (a.n - b.n) > 0) | select { a.id, b.n }",
          "row 1 of `A` with row 2 of `B`:"},
    Shape{"from A a | group a.k (aggregate { total = sum(a.n) }) | select { k, r = 60 / total }",
          "the group (7):"},
    Shape{"from A a | aggregate { total = sum(a.n) } | select { r = 60 / total }", "the total of its rows:"},
    Shape{"from A a | sort { -a.k, a.id } | take 2 | select { a.id, r = 60 / a.n }", "row 1 of `A`:"},
    Shape{"from V0 v | group v.r (aggregate { n = count() })", "`V0` fails on row 1 of `A`:"},
};

class Faulty {
 public:
  Faulty()
      : schema_(compile()),
        db_(*compiler::open_interpreted(schema_, {.log = [](LogLevel, std::string_view) {}})) {}

  Database& db() { return db_; }
  Result<compiler::ResultSet> run(const std::string& statement) {
    return compiler::Console(*schema_, db_).run({statement});
  }

  /// Its sorted rows, or the kind of its failure.
  Lines outcome(const std::string& statement) {
    const Result<compiler::ResultSet> result = run(statement);
    if (!result) return {std::string(result.status().name())};
    Lines rows(result->size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t column = 0; column < result->columns().size(); ++column)
        rows[row] +=
            format_value(db_.catalog(), result->columns()[column].type, result->cell(row, column)) + "; ";
    }
    std::sort(rows.begin(), rows.end());
    return rows;
  }

 private:
  static std::shared_ptr<const compiler::Compilation> compile() {
    std::string text = "table A { id: int @id; k: int; n: int }\ntable B { id: int @id; k: int; n: int }\n";
    for (std::size_t i = 0; i < kShapes.size(); ++i)
      text += concat("view V", i, " { ", kShapes[i].body, " }\n");
    sql::Diagnostics diagnostics;
    auto compilation = compiler::compile("faults.tide", text, {}, diagnostics);
    REQUIRE_MESSAGE(compilation, diagnostics.render());
    return compilation;
  }

  std::shared_ptr<const compiler::Compilation> schema_;
  Database db_;
};

TEST_CASE("a view's fault names the rows that cause it") {
  Faulty world;
  REQUIRE(world.run("INSERT INTO A VALUES (1, 7, 0)").ok());
  REQUIRE(world.run("INSERT INTO B VALUES (2, 7, 0)").ok());
  for (std::size_t i = 0; i < kShapes.size(); ++i) {
    const Status status = world.run(concat("from V", i)).status();
    CHECK(status.code() == Code::division_by_zero);
    CHECK_MESSAGE(status.message().find(kShapes[i].place) != std::string::npos, status.message());
  }
}

TEST_CASE("a view faults when its query does, and otherwise has its rows") {
  Faulty world;
  std::mt19937 random(5);
  const int rounds = std::getenv("TIDEPOOL_LONG") != nullptr ? 20000 : 250;
  std::array<int, kShapes.size()> faults{};
  for (int round = 0; round < rounds; ++round) {
    const char* const table = random() % 2 == 0 ? "A" : "B";
    const auto id = 1 + random() % 5;
    const auto key = 6 + random() % 3;
    const int number = static_cast<int>(random() % 5) - 2;
    REQUIRE(world
                .run(random() % 3 == 0
                         ? concat("DELETE FROM ", table, " WHERE id = ", id, " OR n = ", number)
                         : concat("upsert ", table, " { id = ", id, ", k = ", key, ", n = ", number, " }"))
                .ok());
    for (std::size_t i = 0; i < kShapes.size(); ++i) {
      const Lines expected = world.outcome(std::string(kShapes[i].body));
      REQUIRE_MESSAGE(world.outcome(concat("from V", i)) == expected, "V", i, " in round ", round);
      faults[i] += expected == Lines{"division_by_zero"} ? 1 : 0;
    }
  }
  for (const int count : faults) CHECK((count > 0 && count < rounds));
}

TEST_CASE("a fault, a change beside it and its mending each touch one row of the view") {
  Faulty world;
  REQUIRE(world.run("from generate(1000) i | insert A { k = i, n = 1 }").ok());
  int deltas = 0;
  REQUIRE(world.db()
              .world()
              .subscribe(*world.db().catalog().find_table("V0"),
                         [&](detail::RowRef, detail::RowRef) { ++deltas; })
              .ok());
  for (const char* change : {"0 WHERE id = 500", "2 WHERE id = 7", "3 WHERE id = 500"}) {
    REQUIRE(world.run(concat("UPDATE A SET n = ", change)).ok());
    CHECK(std::exchange(deltas, 0) == 1);
  }
  CHECK(world.outcome("from V0 v | aggregate { sum(v.r) }") == Lines{"59930; "});
}

}  // namespace
}  // namespace tidepool::testing
