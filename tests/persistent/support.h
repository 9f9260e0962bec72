// Another program's view of a file, and schemas given as text.
#pragma once

#include <doctest/doctest.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "tests/support/checks.h"
#include "tests/support/folder.h"
#include "tidepool/database.h"

struct sqlite3;

namespace tidepool::compiler {
struct Compilation;
}

namespace tidepool::testing {

std::string bytes_of(const std::string& path);
void write_bytes(const std::string& path, const std::string& bytes);

/// A plain SQLite connection.
class OtherProgram {
 public:
  explicit OtherProgram(const std::string& path);
  OtherProgram(const OtherProgram&) = delete;
  OtherProgram& operator=(const OtherProgram&) = delete;
  ~OtherProgram();

  /// Cells are separated by commas and rows by semicolons.
  std::string run(const std::string& sql) const;

 private:
  sqlite3* connection_ = nullptr;
};

inline std::string run_sql(const std::string& path, const std::string& text) {
  return OtherProgram(path).run(text);
}

/// A database on the interpreter.
class Interpreted {
 public:
  explicit Interpreted(const std::string& schema, Options options = {});

  const Status& opened() const { return database_.status(); }
  Database& database() { return *database_; }
  const compiler::Compilation& compilation() const { return *compilation_; }
  Status attempt(const std::string& statement);
  /// Runs a script that must succeed, and gives its last rows as OtherProgram::run() does.
  std::string run(const std::string& script);

 private:
  std::shared_ptr<const compiler::Compilation> compilation_;
  Result<Database> database_;
};

}  // namespace tidepool::testing
