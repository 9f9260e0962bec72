// One database in two shared libraries. Every compiler, processor and vector unit must end on the same
// digest.
#include <doctest/doctest.h>

#include "tests/portability/modules.h"
#include "tests/support/targets.h"

namespace {

TEST_CASE("two libraries play one Arena to its known outcome and digest") {
  tidepool::testing::on_each_target([](const std::string& target, bool force_scalar) {
    MESSAGE("on ", target);
    int bodies = 0;
    arena::Database db = engine::open(force_scalar);
    REQUIRE(plugin::enrol_players(db));
    REQUIRE(plugin::watch(db, bodies));
    REQUIRE(engine::play(db, 200));
    CHECK(plugin::outcome(db) == arena::outcome::Row{12635, 849, 4479, 2404, 439, 996, 26925, 15857789});
    CHECK(bodies == 996);
    CHECK(db.digest() == 0x766630abd77f7830U);
  });
}

}  // namespace
