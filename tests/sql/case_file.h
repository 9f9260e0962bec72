// Reads the case files in tests/sql/cases. A file opens with a schema that all of its cases import, and
// each case is:
//
//   --- its title
//   declarations, or one console statement after `> `
//   !! LINE CODE part of the message or the help     (one for each diagnostic, in order)
//   == part of the printed bound tree                (any number)
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sql/diagnostics.h"

namespace tidepool::sql::testing {

struct ExpectedDiagnostic {
  std::uint32_t line = 0;
  std::string code;
  std::string words;
};

struct Case {
  /// "file:line title".
  std::string name;
  std::string prelude;
  std::string source;
  bool is_statement = false;
  std::vector<ExpectedDiagnostic> diagnostics;
  std::vector<std::string> tree_parts;
};

const std::vector<Case>& all_cases();

/// Compiles `source` in the way that the case does, and prints the tree if there is one.
std::optional<std::string> compile_case(const Case& test, const std::string& source,
                                        Diagnostics& diagnostics);

/// `path` is from the project's root.
std::string read_project_file(const std::string& path);

}  // namespace tidepool::sql::testing
