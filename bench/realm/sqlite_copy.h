// SQLite in memory, holding the same rows and indexes as a Tidepool database.
#pragma once

#include <sqlite3.h>

#include <memory>
#include <string>

#include "bench/realm/checksum.h"
#include "tidepool/database.h"

namespace bench {

class SqliteCopy {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  /// It has been analysed, takes no mutex, and stays in one read transaction.
  explicit SqliteCopy(tidepool::Database& source);

  Statement prepare(const std::string& sql) const;
  /// Steps a statement whose parameters are bound, and resets it.
  void run(sqlite3_stmt* statement, Checksum& rows) const;

 private:
  void execute(const std::string& sql) const;
  void copy(tidepool::Database& source, const tidepool::TableInfo& table) const;
  [[noreturn]] void fail() const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};

}  // namespace bench
