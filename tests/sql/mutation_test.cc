// Damages the cases at random. Whatever comes of it must be refused with an error or keep the contract.
// TIDEPOOL_MUTATIONS sets the number of rounds, for a longer run.
#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

#include "sql/front_end.h"
#include "sql/parse/lexer.h"
#include "tests/sql/case_file.h"

namespace tidepool::sql::testing {
namespace {

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  Lexer lexer(text);
  do {
    tokens.push_back(lexer.next());
  } while (tokens.back().kind != TokenKind::end);
  return tokens;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  template <class T>
  const T& pick(const std::vector<T>& items) {
    return items[random_() % items.size()];
  }

  std::string mutate(std::string text, const std::string& donor) {
    const Token victim = pick(tokens_of(text));
    const std::size_t at = victim.text.data() - text.data();
    switch (random_() % 10) {
      case 0: return text.erase(at, victim.text.size());
      case 1: return text.insert(at, 1, static_cast<char>(random_()));
      case 2: return text.substr(0, at);
      case 3: return text.insert(at, donor.substr(random_() % (donor.size() + 1), random_() % 40));
      default: return text.replace(at, victim.text.size(), token_like(victim, donor + text));
    }
  }

 private:
  // One of the same kind mostly leaves the text well formed, and so reaches the binder.
  std::string token_like(const Token& victim, const std::string& text) {
    const std::vector<Token> tokens = tokens_of(text);
    Token token = pick(tokens);
    for (int tries = 0; tries < 8 && token.kind != victim.kind; ++tries) token = pick(tokens);
    return std::string(token.text);
  }

  std::mt19937 random_;
};

TEST_CASE("no damaged input crashes, fails silently or breaks the contract") {
  const char* setting = std::getenv("TIDEPOOL_MUTATIONS");
  const int rounds = setting != nullptr ? std::atoi(setting) : 3000;
  std::vector<Case> seeds = all_cases();
  seeds.push_back({.name = "arena", .source = read_project_file("examples/arena/arena.tide")});
  Mutator mutator(1);
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    const Case& seed = mutator.pick(seeds);
    std::string source = seed.source;
    for (int edit = 0; edit <= round % 3; ++edit) source = mutator.mutate(source, mutator.pick(seeds).source);
    INFO(seed.name, '\n', source);
    Diagnostics diagnostics;
    const bool compiled = compile_case(seed, source, diagnostics).has_value();
    CHECK(compiled != diagnostics.has_errors());
    CHECK(diagnostics.render().empty() == diagnostics.items().empty());
    for (const ScriptStatement& statement : split_script(source))
      CHECK(source.find(statement.text) != std::string::npos);
    accepted += compiled;
  }
  CHECK(accepted > rounds / 200);
}

}  // namespace
}  // namespace tidepool::sql::testing
