// The language server, message by message. neovim.lua drives it through a real client.
#include <doctest/doctest.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "sql/parse/lexer.h"
#include "src/base/files.h"
#include "tests/support/checks.h"
#include "tests/tools/lsp_client.h"

namespace tidepool::lsp {
namespace {

using testing::must;

const std::string kTables =
    "enum Side { red, blue }\nstruct Spot { x: float; y: float }\nconst kTop = 9\nfn twice(n: int) = 2 * n\n"
    "ephemeral table Unit { id: int @id; health: int; at: Spot; side: Side; prey: handle(Unit) }\n";

std::vector<std::string> example_files() {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(TIDEPOOL_SOURCE_DIR "/examples")) {
    if (entry.path().extension() == ".tide") paths.push_back(entry.path().generic_string());
  }
  REQUIRE(paths.size() > 10);
  return paths;
}

TEST_CASE("completion offers what may stand at the cursor, in text that is unfinished") {
  Client client("untitled:one");
  const auto offers = [&](const std::string& text, const std::string& name) {
    return client.completions(kTables + text).contains(name);
  };
  CHECK(client.completions(kTables + "query q() { from Unit u | filter u.$") ==
        std::set<std::string>{"at", "health", "id", "prey", "side"});
  CHECK(client.completions(kTables + "query q() { from Unit u | select u.at.$ }") ==
        std::set<std::string>{"x", "y"});
  CHECK(offers("query q() { from U$ }", "Unit"));
  CHECK(offers("query q() { from Unit u | fi$", "filter"));
  CHECK(offers("query q(least: int) { from Unit u | filter u.health > @$ }", "@least"));
  CHECK(offers("query q() { from Unit u | filter u.side == Side.$ }", "blue"));
  CHECK(offers("query q() { from Unit u | select tw$ }", "twice"));
  CHECK(offers("query q() { from Unit u | filter (u.prey.hea$\nquery r() { select kTop }", "health"));
  CHECK(offers("query q() { SELECT u.$ FROM Unit u }", "health"));
  CHECK(offers("system s(phase: update) { from Unit u | set { u.$ } }", "health"));
  CHECK(offers("system s(phase: update) { insert Unit { $ } }", "side"));
  CHECK(client.completions(kTables + "event table Hit { n: int }\nsystem s(phase: update) { event $ }") ==
        std::set<std::string>{"Hit"});
  CHECK(offers("system s(phase: $) { }", "late_update"));
  CHECK(offers("table T { id: int @id; at: $ }", "Spot"));
  CHECK(offers("table T { id: $ }", "long"));
  CHECK(offers("table T { id: int @$ }", "@id"));
  CHECK(offers("sys$", "system"));
  CHECK(client.completions(kTables + "// about u.$").empty());
}

TEST_CASE("completion reaches options and calls, and references reach ORDER BY") {
  Client client("/nowhere/game.tide");
  const std::string text = kTables + "command pay() { return 1 }\nsystem one(phase: update) { print(1) }\n";
  CHECK(client.completions(text + "system two(phase: $").contains("late_update"));
  CHECK(client.completions(text + "system two(phase: update, after: [$").contains("one"));
  CHECK(client.completions(text + "system two(phase: update) { from Unit u | call $").contains("pay"));
  client.type(text + "query q() { SELECT u.hea$lth FROM Unit u ORDER BY health }");
  CHECK(client.ask("references", {{"context", {{"includeDeclaration", true}}}}).size() == 3);
}

TEST_CASE("a rename is refused where it would change a meaning") {
  Client client("untitled:one");
  client.type(
      kTables +
      "query q() { from Unit u | let le$ft = 1 | let right = 2 | select { a = left + right + kTop } }");
  const auto refusal = [&](const std::string& name) {
    const Json answer = client.ask("rename", {{"newName", name}});
    return answer.is_string() ? answer.get<std::string>() : "";
  };
  CHECK(refusal("first").empty());
  CHECK(refusal("2x").starts_with("a name has"));
  CHECK_FALSE(refusal("right").empty());
  CHECK_FALSE(refusal("kTop").empty());
  client.type(kTables + "query q() { from Un$it u | filter }");
  CHECK(refusal("Pawn").find("has errors") != std::string::npos);
  CHECK(client.ask("definition")["range"]["start"] == Json{{"line", 4}, {"character", 16}});
}

// A rename binds the schema again, so it fails if a use of the name was missed.
TEST_CASE("each name that the examples declare can be renamed") {
  const std::size_t stride = std::getenv("TIDEPOOL_LONG") != nullptr ? 1 : 17;
  std::size_t words = 0;
  std::size_t renamed = 0;
  for (const std::string& path : example_files()) {
    const std::string text = must(read_file(path));
    Client client(path);
    sql::Lexer lexer(text);
    for (sql::Token token = lexer.next(); token.kind != sql::TokenKind::end; token = lexer.next()) {
      if (token.kind != sql::TokenKind::word || ++words % stride != 0) continue;
      client.type(std::string(text).insert(token.text.data() - text.data(), "$"));
      if (client.ask("prepareRename").is_string()) continue;
      const Json answer = client.ask("rename", {{"newName", "renamed_by_test"}});
      CHECK_MESSAGE(answer.is_object(), path, ": ", std::string(token.text), ": ", answer.dump());
      ++renamed;
    }
  }
  CHECK(renamed > words / stride / 3);
}

TEST_CASE("it answers at the end of every prefix of each example") {
  const std::size_t stride = std::getenv("TIDEPOOL_LONG") != nullptr ? 1 : 211;
  for (const std::string& path : example_files()) {
    const std::string text = must(read_file(path));
    Client client(path);
    for (std::size_t size = 0; size <= text.size(); size += stride) {
      client.type(text.substr(0, size));
      for (const char* method : {"completion", "hover", "definition", "references", "documentSymbol"}) {
        client.ask(method);
        REQUIRE_MESSAGE(client.last.contains("result"), path, " at ", size, ": ", client.last.dump());
      }
    }
  }
}

TEST_CASE("a message that is malformed gets an error, and the session goes on") {
  std::string script;
  for (const std::string message :
       {R"({"id": 1, "method": )", R"({"id": 2, "method": "textDocument/hover", "params": {}})",
        R"({"id": 3, "method": "nothing"})", R"({"method": "textDocument/didOpen"})", "[]",
        R"({"id": 4, "method": "shutdown"})", R"({"method": "exit"})"})
    script += detail::concat("Content-Length: ", message.size(), "\r\nContent-Type: text\r\n\r\n", message);
  std::istringstream input(script);
  std::ostringstream output;
  CHECK(serve(input, output) == 0);
  for (const char* piece : {"-32700", "-32602", "-32601", R"("id":4)"})
    CHECK(output.str().find(piece) != std::string::npos);
}

TEST_CASE("a path goes to a URI and back") {
  const std::string path = std::filesystem::current_path().root_name().string() + "/a b%/\xE6\xB0\xB4#.tide";
  CHECK(uri_of_path(path).ends_with("/a%20b%25/%e6%b0%b4%23.tide"));
  CHECK(path_of_uri(uri_of_path(path)) == path);
}

}  // namespace
}  // namespace tidepool::lsp
