// The text functions beside SQLite's.
#include "tidepool/detail/text.h"

#include <doctest/doctest.h>
#include <sqlite3.h>

#include <random>
#include <string>
#include <vector>

namespace {

namespace op = tidepool::detail::op;

std::string random_text(std::mt19937& random, const std::vector<std::string>& pieces) {
  std::string text;
  for (std::size_t n = random() % 7; n > 0; --n) text += pieces[random() % pieces.size()];
  return text;
}

TEST_CASE("like, length, trim and substring give SQLite's answers") {
  sqlite3* connection = nullptr;
  REQUIRE(sqlite3_open(":memory:", &connection) == SQLITE_OK);
  sqlite3_stmt* statement = nullptr;
  REQUIRE(sqlite3_prepare_v2(connection, "SELECT ?1 LIKE ?2, length(?1), trim(?1), substr(?1, ?3, ?4)", -1,
                             &statement, nullptr) == SQLITE_OK);
  const auto text_at = [&](int column) {
    return std::string(reinterpret_cast<const char*>(sqlite3_column_text(statement, column)));
  };
  std::mt19937 random(3);
  for (int i = 0; i < 5000; ++i) {
    const std::string text = random_text(random, {"a", "B", "é", " "});
    const std::string pattern = random_text(random, {"A", "b", "é", "%", "%", "_"});
    const int start = static_cast<int>(random() % 17) - 8;
    const int count = static_cast<int>(random() % 17) - 8;
    sqlite3_bind_text(statement, 1, text.c_str(), -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, pattern.c_str(), -1, SQLITE_STATIC);
    sqlite3_bind_int(statement, 3, start);
    sqlite3_bind_int(statement, 4, count);
    REQUIRE(sqlite3_step(statement) == SQLITE_ROW);
    REQUIRE(op::like(text, pattern) == (sqlite3_column_int(statement, 0) != 0));
    REQUIRE(op::character_count(text) == sqlite3_column_int(statement, 1));
    REQUIRE(std::string(op::trim(text)) == text_at(2));
    REQUIRE(std::string(op::substring(text, start, count)) == text_at(3));
    sqlite3_reset(statement);
  }
  sqlite3_finalize(statement);
  sqlite3_close(connection);
}

}  // namespace
