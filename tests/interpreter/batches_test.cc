// Batches must give what going row by row does: the same rows in the same order, the same fault at the same
// row, and the same stores left standing. TIDEPOOL_LONG=1 tries far more seeds.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>

#include "src/compiler/driver/console.h"
#include "src/compiler/driver/interpreted.h"
#include "tests/interpreter/random_loops.h"
#include "tests/support/targets.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::differential {
namespace {

using detail::concat;

struct Outcome {
  /// The failure's message, or else a query's rows.
  std::string text;
  bool failed = false;
  std::uint64_t digest = 0;
};

class Trial {
 public:
  Trial(const RandomLoops& loops, const std::vector<std::string_view>& switched_off, const Options& options)
      : compilation_(compile(loops, switched_off)),
        database_(*compiler::open_interpreted(compilation_, options)),
        console_(*compilation_, database_) {
    for (const std::string& statement : loops.setup) require(statement);
    require(".snapshot");
  }

  Outcome run_system(std::size_t which) {
    require(concat("set { S.which = ", which, " }"));
    const Status status = database_.frame().step();
    const Outcome outcome{status.message(), !status.ok(), database_.digest()};
    require(".restore");
    return outcome;
  }

  Outcome run_query(const std::string& query) {
    const Result<compiler::ResultSet> rows = console_.run({query});
    REQUIRE_MESSAGE(rows.status().code() != Code::compile, rows.status().message());
    Outcome outcome{rows.status().message(), !rows};
    for (std::size_t row = 0; rows && row < rows->size(); ++row) {
      for (std::size_t i = 0; i < rows->columns().size(); ++i)
        outcome.text += format_value(database_.catalog(), rows->columns()[i].type, rows->cell(row, i)) + " ";
    }
    return outcome;
  }

  std::size_t batched_systems() const {
    return std::count_if(
        compilation_->systems.begin(), compilation_->systems.end(), [](const compiler::Routine& system) {
          bool found = false;
          loop::for_each_statement(system.program.body, [&](const loop::Statement& statement) {
            const auto* node = std::get_if<loop::Loop>(&statement.node);
            found |= node != nullptr && node->batches != nullptr;
          });
          return found;
        });
  }

 private:
  static std::shared_ptr<const compiler::Compilation> compile(
      const RandomLoops& loops, const std::vector<std::string_view>& switched_off) {
    compiler::Settings settings;
    settings.rules.verify();
    for (const std::string_view name : switched_off) REQUIRE(settings.disable(name));
    sql::Diagnostics diagnostics;
    auto compilation = compiler::compile("loops.tide", loops.schema, settings, diagnostics);
    REQUIRE_MESSAGE(compilation, diagnostics.render());
    return compilation;
  }

  void require(const std::string& statement) {
    const Status status = console_.run({statement}).status();
    REQUIRE_MESSAGE(status.ok(), status.message());
  }

  std::shared_ptr<const compiler::Compilation> compilation_;
  Database database_;
  compiler::Console console_;
};

void check_seed(std::uint32_t seed, int count) {
  CAPTURE(seed);
  const RandomLoops loops = make_random_loops(seed, count);
  Trial by_row(loops, {"batch"}, {});
  CHECK(by_row.batched_systems() == 0);
  std::vector<Outcome> systems;
  std::vector<Outcome> queries;
  for (std::size_t i = 0; i < loops.systems.size(); ++i) {
    systems.push_back(by_row.run_system(i));
    queries.push_back(by_row.run_query(loops.queries[i]));
  }
  for (const std::vector<Outcome>* outcomes : {&systems, &queries}) {
    const auto faults =
        std::count_if(outcomes->begin(), outcomes->end(), [](const Outcome& item) { return item.failed; });
    CHECK(faults > 0);
    CHECK(faults < count / 2);
  }

  const auto compare = [&](const std::string& mode, const std::vector<std::string_view>& switched_off,
                           const Options& options) {
    Trial trial(loops, switched_off, options);
    CHECK(trial.batched_systems() > loops.systems.size() / 2);
    for (std::size_t i = 0; i < loops.systems.size(); ++i) {
      const Outcome outcome = trial.run_system(i);
      CHECK_MESSAGE(outcome.text == systems[i].text, mode, ": ", loops.systems[i]);
      // Other slices go on after one has failed.
      if (!outcome.failed || options.workers == 1)
        CHECK_MESSAGE(outcome.digest == systems[i].digest, mode, ": ", loops.systems[i]);
      if (options.workers == 1)
        CHECK_MESSAGE((trial.run_query(loops.queries[i]).text == queries[i].text), mode, ": ",
                      loops.queries[i]);
    }
  };
  testing::on_each_target([&](const std::string& target, bool force_scalar) {
    compare(target, {}, {.force_scalar = force_scalar});
  });
  compare("batches of any size", {"small_loops"}, {});
  compare("three workers", {}, {.workers = 3, .min_rows_per_worker = 1, .adapt_workers = false});
}

TEST_CASE("random systems and queries do the same in batches as row by row") {
  const std::uint32_t seeds = std::getenv("TIDEPOOL_LONG") != nullptr ? 40 : 1;
  for (std::uint32_t seed = 1; seed <= seeds; ++seed) check_seed(seed, 120);
}

}  // namespace
}  // namespace tidepool::differential
