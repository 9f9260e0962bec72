// Runs the case files.
#include <doctest/doctest.h>

#include <set>

#include "tests/sql/case_file.h"

namespace tidepool::sql::testing {
namespace {

bool matches(const Diagnostics& diagnostics, const std::vector<ExpectedDiagnostic>& expected) {
  if (diagnostics.items().size() != expected.size()) return false;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Diagnostic& item = diagnostics.items()[i];
    if (item.code() != expected[i].code || diagnostics.locate(item.span).line != expected[i].line)
      return false;
    if ((item.message + ' ' + item.help).find(expected[i].words) == std::string::npos) return false;
  }
  return true;
}

TEST_CASE("each case gives exactly its diagnostics and its tree") {
  for (const Case& test : all_cases()) {
    INFO(test.name);
    CHECK_MESSAGE(test.diagnostics.size() + test.tree_parts.size() > 0, "the case expects nothing");
    Diagnostics diagnostics;
    const std::optional<std::string> tree = compile_case(test, test.source, diagnostics);
    CHECK(tree.has_value() != diagnostics.has_errors());
    CHECK_MESSAGE(matches(diagnostics, test.diagnostics), diagnostics.render());
    for (const std::string& part : test.tree_parts) {
      CHECK_MESSAGE(tree.value_or("").find(part) != std::string::npos, "wanted ", part, "\nin ",
                    tree.value_or(""));
    }
  }
}

TEST_CASE("every problem that the front end reports has a case") {
  const std::set<Problem> reported_by_later_stages = {
      Problem::constant_fault,      Problem::unmaintainable_view,     Problem::no_index_for_join,
      Problem::pinned_index_unused, Problem::walked_index_key_stored, Problem::schedule_conflict,
      Problem::schedule_cycle};
  std::set<std::string_view> tested;
  for (const Case& test : all_cases()) {
    for (const ExpectedDiagnostic& expected : test.diagnostics) tested.insert(expected.code);
  }
  for (const ProblemInfo& info : all_problems()) {
    CHECK_MESSAGE(tested.contains(info.code) != reported_by_later_stages.contains(info.problem),
                  std::string(info.name));
  }
}

}  // namespace
}  // namespace tidepool::sql::testing
