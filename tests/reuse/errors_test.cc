// Definitions that cannot be used get an error that says where.
#include <doctest/doctest.h>

#include "src/compiler/driver/compilation.h"

namespace tidepool::testing {
namespace {

constexpr const char* kTables = R"(table Purse { id: int @id; gold: int }
ephemeral table Pawn { id: int @id; hp: int }
event table Hit { n: int }
)";

struct Refusal {
  /// It starts on line 4.
  const char* text;
  const char* code;
  std::vector<const char*> pieces;
};

std::string errors_of(const std::string& text) {
  sql::Diagnostics diagnostics;
  CHECK(compiler::compile("game.tide", kTables + text, {}, diagnostics) == nullptr);
  return diagnostics.render();
}

TEST_CASE("errors name the call and the definition") {
  const std::vector<Refusal> refusals = {
      {"procedure a() { b() }\nprocedure b() { a() }", "T0213", {"game.tide:5:"}},
      {"command a() { a() }", "T0213", {"game.tide:4:"}},
      {"query q() { from q() }", "T0213", {"game.tide:4:"}},
      {"fn f(x: int) = x\nfn f(y: int) = y + 1", "T0210", {"game.tide:5:", "game.tide:4:"}},
      {"fn f(x: int) = x\nextern fn f(y: int) -> int", "T0210", {"game.tide:5:", "game.tide:4:"}},
      {"fn f(a: long, b: int) = 1\nfn f(a: int, b: long) = 2\nconst c = f(1 as int, 1 as int)",
       "T0209",
       {"game.tide:6:", "game.tide:4:", "game.tide:5:"}},
      {"procedure kill(p: Pawn) { delete entity p }\ncommand c() { from Pawn p | kill(p) }",
       "",
       {"game.tide:5:"}},
      {"fn rich() = exists(from Purse)\nconst c = rich()", "", {"game.tide:5:", "game.tide:4:"}},
      {"extern fn noise(x: int) -> int\nconst c = noise(1)", "", {"game.tide:5:", "noise"}},
      {"system s() -> int on call { from Pawn p | set { p.hp = 1 } }", "T0301", {"game.tide:4:", "`return`"}},
      {"system s(phase: update, after: [dlc]) { from Pawn p | set { p.hp = 1 } }",
       "",
       {"game.tide:4:", "dlc"}},
      {"fn f(x: binary) = 1\nfn f(x: byte[]) = 2", "T0210", {"game.tide:5:", "C++"}},
      {"extend domain Thing { Pawn }", "", {"game.tide:4:", "no domain `Thing`"}},
      {"extend table Pwan { mood: int }", "T0203", {"game.tide:4:", "no table `Pwan`"}},
      {"extend table Pawn { hp: int }", "T0210", {"game.tide:4:", "hp"}},
      {"extend table Hit { crit: bool }", "T0105", {"game.tide:4:"}},
      {"extend table Purse { code: string @key }", "", {"game.tide:4:", "`@key`"}},
  };
  for (const Refusal& refusal : refusals) {
    const std::string errors = errors_of(refusal.text);
    INFO(std::string(refusal.text), "\n", errors);
    CHECK(errors.find(std::string("error[") + refusal.code) != std::string::npos);
    for (const char* piece : refusal.pieces)
      CHECK_MESSAGE(errors.find(piece) != std::string::npos, std::string(piece));
  }
}

TEST_CASE("calls that double at each level stop at a limit") {
  const auto chain = [](std::string text, const std::string& link) {
    for (int level = 1; level <= 60; ++level) {
      for (const char letter : link)
        text += letter == '#'   ? std::to_string(level)
                : letter == '<' ? std::to_string(level - 1)
                                : std::string(1, letter);
    }
    return text;
  };
  for (const std::string& text :
       {chain("fn f0(x: int) = x * x\n", "fn f#(x: int) = f<(x) + f<(x + 1)\n"),
        chain("procedure p0() { event Hit { n = 1 } }\n", "procedure p#() { p<(); p<() }\n"),
        chain("command c0() { insert Purse { gold = 1 } }\n", "command c#() { c<(); c<() }\n"),
        chain("query q0() { from Purse p | select p.gold }\n",
              "query q#() { from q<() | union all (from q<()) }\n")}) {
    const std::string errors = errors_of(text);
    CHECK_MESSAGE((errors.starts_with("game.tide:") && errors.find("past the limit") != std::string::npos),
                  errors);
  }
}

}  // namespace
}  // namespace tidepool::testing
