// The colony of `tools/dev bench colony`, at a size that still crosses the end of a chunk.
#include <doctest/doctest.h>

#include "colony.tide.h"
#include "tests/support/allocations.h"
#include "tests/support/schemas.h"
#include "tests/support/targets.h"

namespace tidepool {
namespace {

Database open_colony(const Options& options) {
  return *compiler::open_interpreted(testing::compile_file("bench/colony/colony.tide"), options);
}

std::uint64_t play(Database& database, int frames) {
  database.singleton<colony::Setting>().creatures = 4500;
  for (int frame = 0; frame < frames; ++frame) REQUIRE(database.frame().step());
  return database.digest();
}

TEST_CASE("both back ends end on the same bits") {
  constexpr int kFrames = 300;
  colony::Database generated = *colony::Database::open();
  const std::uint64_t digest = play(generated, kFrames);
  const auto& ledger = generated.singleton<const colony::Ledger>();
  for (const std::int64_t total : {ledger.meals, ledger.stored, ledger.stings, ledger.cured, ledger.revived})
    CHECK(total != 0);
  testing::on_each_target([&](const std::string& target, bool force_scalar) {
    CAPTURE(target);
    Database interpreted = open_colony({.force_scalar = force_scalar});
    CHECK(play(interpreted, kFrames) == digest);
  });
  Database shared = open_colony({.workers = 3, .min_rows_per_worker = 1, .adapt_workers = false});
  CHECK(play(shared, kFrames) == digest);
}

TEST_CASE("a warm interpreted frame allocates nothing") {
  Database database = open_colony({});
  play(database, 200);
  const std::uint64_t before = testing::allocations();
  bool all_ran = true;
  for (int frame = 0; frame < 50; ++frame) all_ran &= database.frame().step().ok();
  CHECK(testing::allocations() == before);
  CHECK(all_ran);
}

}  // namespace
}  // namespace tidepool
