// The callback form of a query allocates nothing once warm, whatever its plan keeps, on both back ends.
#include "tests/queries/guild.h"
#include "tests/support/allocations.h"

namespace tidepool::testing {
namespace {

// `run` takes a callback for the rows. Returns how many there were.
template <class Run>
std::size_t check_warm_runs(Guild& rows, Run run) {
  std::size_t count = 0;
  const auto visit = [&count](const auto& /*row*/) { ++count; };
  const auto total = [&] { return allocations() + rows.db.world().memory().allocations(); };
  REQUIRE(run(visit).ok());
  const std::size_t first = std::exchange(count, 0);
  const std::uint64_t warm = total();
  const bool succeeded = run(visit).ok() && run(visit).ok();
  const std::uint64_t made = total() - warm;
  CHECK(succeeded);
  CHECK(made == 0);
  CHECK(count == 2 * first);
  return first;
}

TEST_CASE("grouping, sorting, hash joins, windows and set operations allocate nothing once warm") {
  Guild rows;
  const auto check = [&](const std::string& name, const char* op, auto compiled) {
    CAPTURE(name);
    PreparedStatement statement = required(prepare(rows.db, name));
    CHECK_MESSAGE(contains(statement.explain(), op), statement.explain());
    const std::uint64_t cold = allocations();
    const std::size_t count = check_warm_runs(rows, [&](auto visit) { return statement.run(visit); });
    // The first run shows that its scratch memory is counted, if its plan has any.
    CHECK((allocations() > cold || contains(statement.explain(), "never allocates")));
    CHECK(count > 0);
    CHECK(check_warm_runs(rows, compiled) == count);
  };
  check("hash_groups", "HashAggregate", [&](auto visit) { return rows.db.hash_groups(visit); });
  check("by_level", "DenseAggregate", [&](auto visit) { return rows.db.by_level(visit); });
  check("sorted", "Sort", [&](auto visit) { return rows.db.sorted(visit); });
  check("top", "TopN", [&](auto visit) { return rows.db.top(visit); });
  check("hash_join", "HashJoin", [&](auto visit) { return rows.db.hash_join(visit); });
  check("full_join", "HashJoin full", [&](auto visit) { return rows.db.full_join(visit); });
  check("bitmap_join", "Join", [&](auto visit) { return rows.db.bitmap_join(visit); });
  check("windows", "Window", [&](auto visit) { return rows.db.windows(visit); });
  check("sets", "BitmapSetOperation", [&](auto visit) { return rows.db.sets(visit); });
  check("hash_sets", "HashSetOperation", [&](auto visit) { return rows.db.hash_sets(visit); });
  check("subqueries", "HashedLookup", [&](auto visit) { return rows.db.subqueries(visit); });
}

}  // namespace
}  // namespace tidepool::testing
