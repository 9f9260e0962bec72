// What a generated header promises whatever the file that includes it does.
#include <doctest/doctest.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "tests/support/allocations.h"

// A game's own macros, with the names of a column and a member.
#define badge (1 + 1)
#define Gremlin )
#include "api.tide.h"
static_assert(badge == 2);
#undef badge
#undef Gremlin

namespace tidepool::testing {
namespace {

using api::Player;

TEST_CASE("an enum member that is also a macro can be named with an underscore, and the macro is as it was") {
  CHECK(Player().fault == api::Fault::EPIPE_);
  CHECK(static_cast<int>(api::Fault::ETIME_) == 0);
  CHECK(static_cast<int>(api::Fault::Gremlin) == 2);
  CHECK(std::make_error_code(std::errc::broken_pipe).value() == EPIPE);
}

Guid token_of(std::uint8_t last) {
  Guid token;
  token.bytes.back() = last;
  return token;
}

// Each key is changed in place once its range is made, so a range that only pointed at it would find another
// row.
TEST_CASE("a range keeps its own keys and bounds") {
  for (const std::size_t length : {0, 30, 255, 256, 5000}) {
    CAPTURE(length);
    api::Database db = *api::Database::open();
    const auto players = db.table<Player>();
    const std::string prefix(length, 'p');
    for (std::uint8_t id = 1; id <= 4; ++id) {
      const std::string name = prefix + std::to_string(id);
      REQUIRE(players.insert({.id = id, .name = name, .token = token_of(id), .badge = {id}, .team = 9}).ok());
      REQUIRE(db.table<api::Log>().insert({id, name}).ok());
    }
    std::string name = prefix + "2";
    Guid token = token_of(2);
    std::vector<std::uint8_t> badge = {2};

    const std::uint64_t before = allocations();
    std::optional original = players.by_name(name);
    const auto copy = original->take(1);
    const auto by_token = players.by_token(token);
    const auto by_badge = players.by_badge(badge);
    const auto later = players.by_order().above(name);
    const auto earlier = players.by_roster(9).at_most(name).descending();
    const auto whole_key = players.by_roster(9, name);
    const auto on_disk = db.table<api::Log>().by_text(name);
    if (name.size() <= 256) CHECK(allocations() == before);
    name.back() = '4';
    token = token_of(4);
    badge[0] = 4;
    original = players.by_name(name);

    const std::uint64_t made = allocations();
    CHECK(original->first()->id == 4);
    CHECK(copy.first()->id == 2);
    CHECK(by_token.first()->id == 2);
    CHECK(by_badge.first()->id == 2);
    CHECK(later.size() == 2);
    CHECK(earlier.first()->id == 2);
    CHECK(whole_key.first()->id == 2);
    CHECK(allocations() == made);
    CHECK(on_disk.first()->id == 2);
    const auto from_temporary = players.by_name(prefix + "1");
    const std::string reuses_its_memory = prefix + "3";
    CHECK(from_temporary.first()->id == 1);
    CHECK(players.by_name(reuses_its_memory).first()->id == 3);
  }
}

}  // namespace
}  // namespace tidepool::testing
