// Runs statements given as text against an open database.
#pragma once

#include <string>

#include "src/compiler/compilation.h"
#include "src/compiler/result_set.h"
#include "tidepool/database.h"

namespace tidepool::compiler {

/// One statement, and where it came from, for messages.
struct StatementText {
  std::string text;
  std::string origin = "statement";
  std::uint32_t line = 1;
};

/// The failure for diagnostics that hold an error. Its message is all of them, rendered.
Status compile_failure(const sql::Diagnostics& diagnostics);

/// Plans a statement, or the query, command or system that it names or calls, without running it.
Result<planner::Explanation> explain(const Compilation& compilation, const planner::Statistics& statistics,
                                     const StatementText& statement);

class Console {
 public:
  /// The database must be of the compilation's schema, on either back end. Both must outlive the console.
  Console(const Compilation& compilation, Database& database)
      : compilation_(compilation), database_(database) {}

  /// A pipeline, an effect, a call or a dot line. A new pipeline is planned against the live row counts.
  Result<ResultSet> run(const StatementText& statement);
  Status step(std::uint64_t frames);

 private:
  Result<ResultSet> run_dot_line(const StatementText& statement);
  Result<ResultSet> call(const loop::Program& program, const std::byte* arguments);
  Result<ResultSet> invoke(const sql::Invocation& invocation, sql::Diagnostics& diagnostics);
  ResultSet lines(const std::string& column, std::string_view text) const;
  ResultSet tables() const;

  const Compilation& compilation_;
  Database& database_;
};

}  // namespace tidepool::compiler
