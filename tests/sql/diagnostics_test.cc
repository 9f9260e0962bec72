// How diagnostics are placed and printed.
#include "sql/diagnostics.h"

#include <doctest/doctest.h>

#include <set>

namespace tidepool::sql {
namespace {

// Renders an error at the word "bad".
std::string render(const std::string& text, bool colour = false) {
  Diagnostics diagnostics;
  const std::uint32_t file = diagnostics.add_file("a.tide", text);
  const auto begin = static_cast<std::uint32_t>(diagnostics.file_text(file).find("bad"));
  diagnostics.report(Problem::unknown_name, {file, begin, begin + 3}, "no", "fix");
  return diagnostics.render(colour);
}

TEST_CASE("a diagnostic has its place, code, line, caret and help") {
  const std::string expected =
      "a.tide:2:5: error[T0201]: no\n"
      " 2 | x = bad;\n"
      "   |     ^^^\n"
      "   = help: fix\n";
  CHECK(render("first\nx = bad;\nlast") == expected);
  CHECK(render("\xEF\xBB\xBF"
               "first\r\nx = bad;\r\nlast") == expected);
  CHECK(render("\xEF\xBB\xBF"
               "bad")
            .starts_with("a.tide:1:1:"));
  CHECK(render("bad", true).find("\x1b[1;31m^^^\x1b[0m") != std::string::npos);
}

TEST_CASE("the caret lines up with what a terminal shows") {
  CHECK(render("\ta\tbad").find(":1:4: error[T0201]: no\n 1 |     a   bad\n   |         ^^^\n") !=
        std::string::npos);
  CHECK(render("é bad").find(":1:3: error[T0201]: no\n 1 | é bad\n   |   ^^^\n") != std::string::npos);
  CHECK(render("潮池 bad").find(":1:4: error[T0201]: no\n 1 | 潮池 bad\n   |      ^^^\n") !=
        std::string::npos);
  CHECK(render("e\xCC\x81 bad").find("\n   |   ^^^\n") != std::string::npos);
  CHECK(render("\x1b\xFF bad").find(" 1 | \xEF\xBF\xBD\xEF\xBF\xBD bad\n   |    ^^^\n") != std::string::npos);
}

TEST_CASE("a long line is cut to a window") {
  const std::string text = render(std::string(5000, 'x') + "bad" + std::string(5000, 'y'));
  CHECK(text.starts_with("a.tide:1:5001:"));
  CHECK(text.find(" 1 | ..." + std::string(60, 'x') + "bad" + std::string(97, 'y') + "...\n   | " +
                  std::string(63, ' ') + "^^^\n") != std::string::npos);
}

TEST_CASE("errors come in source order, and are capped") {
  Diagnostics diagnostics;
  diagnostics.add_file("a.tide", std::string(200, '\n'));
  diagnostics.report(Problem::missed_events, {0, 199, 199}, "careful");
  CHECK(!diagnostics.has_errors());
  for (std::uint32_t at = 150; at > 0; --at) diagnostics.report(Problem::syntax_error, {0, at, at}, "no");
  CHECK(diagnostics.error_count() == 150);
  CHECK(diagnostics.items().size() == Diagnostics::kMaxKept + 1);
  CHECK(diagnostics.items().front().span.begin == 51);
  CHECK(diagnostics.render().find("warning[T0703]: careful") != std::string::npos);
  CHECK(diagnostics.render().ends_with("errors not shown: 50\n"));
}

TEST_CASE("a span from another compilation is harmless") {
  Diagnostics diagnostics;
  diagnostics.add_file("a.tide", "x");
  diagnostics.report(Problem::constant_fault, {0, 40, 50}, "past the end");
  diagnostics.report(Problem::constant_fault, {7, 1, 2}, "elsewhere");
  CHECK(diagnostics.text_of({0, 40, 50}).empty());
  CHECK(diagnostics.render().ends_with("<unknown>: error[T0311]: elsewhere\n"));
}

TEST_CASE("codes are unique") {
  std::set<std::string_view> codes;
  for (const ProblemInfo& info : all_problems()) CHECK(codes.insert(info.code).second);
}

}  // namespace
}  // namespace tidepool::sql
