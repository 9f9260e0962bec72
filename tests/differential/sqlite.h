// SQLite as the oracle: its rows as text.
#pragma once

#include <doctest/doctest.h>
#include <sqlite3.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/differential/dice.h"

namespace tidepool::differential {

using Rows = std::vector<std::string>;

// Every number is spelt as a double, and -0 as 0.
inline std::string spell(double number) { return std::to_string(number + 0.0); }

inline std::string lines(const Rows& rows) {
  std::string all;
  for (const std::string& row : rows) all += "\n    " + row;
  return all;
}

class Sqlite {
 public:
  explicit Sqlite(const std::string& schema) {
    sqlite3* opened = nullptr;
    REQUIRE(sqlite3_open(":memory:", &opened) == SQLITE_OK);
    database_.reset(opened);
    REQUIRE(sqlite3_exec(opened, schema.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  }

  Rows run(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr);
    if (statement == nullptr) return {text({"SQLite refuses it: ", sqlite3_errmsg(database_.get())})};
    Rows rows;
    while (sqlite3_step(statement) == SQLITE_ROW) {
      std::string& row = rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement); ++i) {
        const int type = sqlite3_column_type(statement, i);
        row += text({type == SQLITE_NULL   ? "null"
                     : type == SQLITE_TEXT ? reinterpret_cast<const char*>(sqlite3_column_text(statement, i))
                                           : spell(sqlite3_column_double(statement, i)),
                     "|"});
      }
    }
    steps_ = sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 0);
    if (sqlite3_finalize(statement) != SQLITE_OK)
      return {text({"SQLite fails: ", sqlite3_errmsg(database_.get())})};
    return rows;
  }

  Rows run_unoptimised(const std::string& sql) {
    sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, database_.get(), ~0U);
    Rows rows = run(sql);
    sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, database_.get(), 0U);
    return rows;
  }

  /// Of the last statement's virtual machine.
  int steps() const { return steps_; }
  /// From now on a statement fails at about this many.
  void limit_steps(int most) {
    sqlite3_progress_handler(
        database_.get(), most, [](void* /*context*/) { return 1; }, nullptr);
  }

 private:
  int steps_ = 0;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};

}  // namespace tidepool::differential
