// The baseline: SQLite through its own C API, with every statement prepared once.
#pragma once

#include <sqlite3.h>

#include <memory>
#include <string>

#include "bench/measure.h"

namespace bench {

class RawSqlite {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  RawSqlite(const std::string& path, const std::string& synchronous) {
    expect(sqlite3_open_v2(path.c_str(), &connection_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr));
    execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = " + synchronous);
  }
  RawSqlite(const RawSqlite&) = delete;
  RawSqlite& operator=(const RawSqlite&) = delete;
  ~RawSqlite() { sqlite3_close_v2(connection_); }

  void execute(const std::string& sql) const {
    expect(sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr));
  }

  Statement prepare(const std::string& sql) const {
    sqlite3_stmt* statement = nullptr;
    expect(sqlite3_prepare_v2(connection_, sql.c_str(), -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
  }

  /// Returns whether there is a row.
  bool step(const Statement& statement) const { return expect(sqlite3_step(statement.get())) == SQLITE_ROW; }

 private:
  int expect(int result) const {
    if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
      require({tidepool::Code::io, sqlite3_errmsg(connection_)});
    }
    return result;
  }

  sqlite3* connection_ = nullptr;
};

}  // namespace bench
