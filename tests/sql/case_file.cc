// Parses and compiles cases.
#include "tests/sql/case_file.h"

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "sql/front_end.h"
#include "tests/sql/print.h"

namespace tidepool::sql::testing {
namespace {

void add_line(Case& test, const std::string& line) {
  if (line.starts_with("!! ")) {
    ExpectedDiagnostic& expected = test.diagnostics.emplace_back();
    std::istringstream words(line.substr(3));
    std::getline(words >> expected.line >> expected.code >> std::ws, expected.words);
  } else if (line.starts_with("== ")) {
    test.tree_parts.push_back(line.substr(3));
  } else if (line.starts_with("> ") && test.source.empty()) {
    test.is_statement = true;
    test.source = line.substr(2) + '\n';
  } else {
    test.source += line + '\n';
  }
}

void read_cases(const std::string& name, std::vector<Case>& cases) {
  std::istringstream lines(read_project_file("tests/sql/cases/" + name));
  const std::size_t earlier = cases.size();
  std::string prelude;
  int number = 0;
  for (std::string line; ++number, std::getline(lines, line);) {
    if (line.starts_with("--- ")) {
      cases.push_back({name + ':' + std::to_string(number) + line.substr(3), prelude});
    } else if (cases.size() == earlier) {
      prelude += line + '\n';
    } else {
      add_line(cases.back(), line);
    }
  }
}

const Schema& schema_of(const std::string& prelude) {
  static std::map<std::string, Schema> schemas;
  if (!schemas.contains(prelude)) {
    Diagnostics diagnostics;
    std::optional<Schema> schema = compile_schema("prelude.tide", prelude, {}, diagnostics);
    REQUIRE_MESSAGE(schema.has_value(), diagnostics.render());
    schemas[prelude] = *std::move(schema);
  }
  return schemas[prelude];
}

}  // namespace

const std::vector<Case>& all_cases() {
  static const std::vector<Case> cases = [] {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(TIDEPOOL_SOURCE_DIR "/tests/sql/cases"))
      names.insert(entry.path().filename().string());
    std::vector<Case> found;
    for (const std::string& name : names) read_cases(name, found);
    return found;
  }();
  return cases;
}

std::optional<std::string> compile_case(const Case& test, const std::string& source,
                                        Diagnostics& diagnostics) {
  if (test.is_statement) {
    const Schema& schema = schema_of(test.prelude);
    const std::optional<Statement> statement = compile_statement(schema, "case", source, diagnostics);
    return statement ? std::optional(print(schema.catalog, *statement)) : std::nullopt;
  }
  const auto read = [&](const std::string& path) -> Result<std::string> {
    if (path != "prelude.tide") return Status(Code::not_found, "no such file");
    return test.prelude;
  };
  const std::optional<Schema> schema =
      compile_schema("case.tide", "import \"prelude.tide\" " + source, read, diagnostics);
  return schema ? std::optional(print(*schema)) : std::nullopt;
}

std::string read_project_file(const std::string& path) {
  std::ifstream file(TIDEPOOL_SOURCE_DIR "/" + path, std::ios::binary);
  REQUIRE_MESSAGE(file.is_open(), path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace tidepool::sql::testing
