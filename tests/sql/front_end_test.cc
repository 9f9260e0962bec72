// Imports, scripts, and what else the entry points promise beyond the case files.
#include "sql/front_end.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>

#include "tests/sql/case_file.h"
#include "tests/sql/print.h"

namespace tidepool::sql::testing {
namespace {

TEST_CASE("the Arena binds, with nothing to report") {
  Diagnostics diagnostics;
  const auto schema =
      compile_schema("arena.tide", read_project_file("examples/arena/arena.tide"), {}, diagnostics);
  REQUIRE(diagnostics.render() == "");
  const std::string tree = print(*schema);
  CHECK(tree.find("{_, +(%($i, Setting.players), 1:int), 0:handle(Actor), *(+(uint($i), 1:uint), "
                  "2654435761:uint)}") != std::string::npos);
  CHECK(tree.find("join Body corpse same_entity fallen") != std::string::npos);
  CHECK(tree.find("left join Body mark handle key bolt.victim") != std::string::npos);
}

TEST_CASE("imports are relative, read once, and spliced into the source") {
  const std::map<std::string, std::string> files = {
      {"game/lib/a.tide", "import \"../main.tide\"\nimport \"b.tide\"\nconst a = b // last"},
      {"game/lib/b.tide",
       "\xEF\xBB\xBF"
       "const b = 1\n"}};
  int reads = 0;
  const auto read = [&](const std::string& path) -> Result<std::string> { return ++reads, files.at(path); };
  Diagnostics diagnostics;
  const auto schema = compile_schema(
      "./game/main.tide", "import \"lib/a.tide\"; const c = a\nimport \"./lib/b.tide\"", read, diagnostics);
  REQUIRE(diagnostics.render() == "");
  CHECK(reads == 2);
  CHECK(schema->files == std::vector<std::string>{"./game/main.tide", "game/lib/a.tide", "game/lib/b.tide"});
  CHECK(schema->catalog.source == "\nconst b = 1\n\nconst a = b // last\n const c = a\n");
  const auto again = compile_schema("stored", schema->catalog.source, {}, diagnostics);
  REQUIRE(again.has_value());
  CHECK(print(*again) == print(*schema));
}

TEST_CASE("a statement needs only the schema, and has its own lines and spans") {
  const Schema schema = [] {
    Diagnostics gone;
    return *compile_schema(
        "a.tide", "// A long first line, to put the body past the statement's end.\nfn half(x: int) = x / 2",
        {}, gone);
  }();
  Diagnostics diagnostics;
  CHECK(!compile_statement(schema, "script", "select\n  nothing", diagnostics, 40));
  CHECK(diagnostics.where(diagnostics.items().at(0).span) == "script:41:3");
  const auto statement = compile_statement(schema, "script", "select half(8)", diagnostics);
  REQUIRE(statement.has_value());
  const Expr& value =
      std::get<Derive>(std::get<Query>(*statement).pipeline.stages.at(0)).definitions.at(0).value;
  CHECK(diagnostics.text_of(value.operands.at(1).span) == "half(8)");
}

TEST_CASE("a script is cut at semicolons and dot lines") {
  std::string seen;
  for (const ScriptStatement& statement :
       split_script("\xEF\xBB\xBF"
                    "// a; b\r\n.load T it's.csv \r\nselect \";\"; ;\n set { a = 1; b = 2 } // c;\n;  "
                    ".frames 2;\nfrom T\n.x\n// end")) {
    seen += std::to_string(statement.first_line) + '<' + statement.text + '>';
  }
  CHECK(seen == "2<.load T it's.csv>3<select \";\">4<set { a = 1; b = 2 }>5<.frames 2>6<from T\n.x>");
  CHECK(split_script(" // nothing\n;").empty());
}

std::string with_cr(std::string text) {
  std::replace(text.begin(), text.end(), '\n', '\r');
  return text;
}

TEST_CASE("a schema and its imports read with CR line ends as they do with LF") {
  const auto outcome = [](const std::string& text, bool has_cr) {
    const std::string imported =
        "// imported\ntable T { id: int @id\n n: int @index(filter: n > 1 &&\n n < 9) } // last";
    const auto read = [&](const std::string&) -> Result<std::string> {
      return has_cr ? with_cr(imported) : imported;
    };
    Diagnostics diagnostics;
    const auto schema = compile_schema("a.tide", has_cr ? with_cr(text) : text, read, diagnostics);
    return schema
               ? print(*schema) + schema->catalog.source + schema->catalog.tables.at(0).indexes.at(0).filter
               : diagnostics.render();
  };
  const std::string start =
      "\xEF\xBB\xBF// first\nimport \"b.tide\"\nquery q { -- why\n SELECT n /* a\nb */ FROM T }\n";
  for (const auto& [rest, piece] : {std::pair{"", "query q"},
                                    {"\nconst a = nothing\n", "a.tide:7:11"},
                                    {"const a = \"open\nconst b = \"\"", "a.tide:6:11"}}) {
    CHECK(outcome(start + rest, true) == outcome(start + rest, false));
    CHECK(outcome(start + rest, true).find(piece) != std::string::npos);
  }
}

TEST_CASE("a CR ends a script's comments and dot lines, and is data in an SQL string") {
  std::string seen;
  for (const ScriptStatement& statement :
       split_script("// a\r.frames 2\rSELECT -- b\r 'c\rd';\r\n\rselect 1"))
    seen += std::to_string(statement.first_line) + '<' + statement.text + '>';
  CHECK(seen == "2<.frames 2>3<SELECT -- b\r 'c\rd'>7<select 1>");

  Diagnostics diagnostics;
  const auto schema = compile_schema("a.tide", "// a\rquery q { SELECT 'c\rd' }\r", {}, diagnostics);
  REQUIRE(schema.has_value());
  CHECK(schema->catalog.source == "// a\nquery q { SELECT 'c\rd' }\n");
  CHECK(!compile_statement(*schema, "script", "SELECT 'c\rd', -- e\r nothing", diagnostics));
  CHECK(diagnostics.where(diagnostics.items().at(0).span) == "script:3:2");
}

}  // namespace
}  // namespace tidepool::sql::testing
