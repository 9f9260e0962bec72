// Keeps the language's pages true.
#include <doctest/doctest.h>

#include "sql/front_end.h"
#include "tests/sql/case_file.h"
#include "tests/sql/print.h"
#include "tidepool/detail/concat.h"

namespace tidepool::sql::testing {
namespace {

TEST_CASE("docs/diagnostics.md has the table of problems") {
  std::string rows;
  for (const ProblemInfo& info : all_problems()) {
    rows +=
        detail::concat("| ", info.code, " | `", info.name, "` | ",
                       info.severity == Severity::error ? "error" : "warning", " | ", info.summary, " |\n");
  }
  const std::string page = read_project_file("docs/diagnostics.md");
  CHECK(page.substr(page.find("| T0")) == rows);
}

TEST_CASE("each example in the language's pages binds, after those before it") {
  std::string page = read_project_file("docs/language.md");
  for (const char* topic : {"values", "tables", "queries", "systems", "reuse"})
    page += read_project_file(detail::concat("docs/language/", topic, ".md"));
  constexpr std::string_view kFence = "```tide\n";
  std::string text;
  for (std::size_t at = page.find(kFence); at != std::string::npos; at = page.find(kFence, at)) {
    at += kFence.size();
    text += page.substr(at, page.find("```", at) - at);
    Diagnostics diagnostics;
    const auto schema = compile_schema("language.md", text, {}, diagnostics);
    REQUIRE(diagnostics.render() == "");
    print(*schema);
  }
  CHECK(!text.empty());
}

}  // namespace
}  // namespace tidepool::sql::testing
