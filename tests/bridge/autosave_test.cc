// The save's own thread encodes worlds while the game plays on.

#include "tests/bridge/harbour.h"
#include "tests/support/folder.h"

namespace tidepool::test {
namespace {

TEST_CASE("worlds that are saved in the background are as they were at the call") {
  const tidepool::testing::Folder folder;
  {
    Result<harbour::Database> db =
        harbour::Database::open({.path = folder / "save.db", .durability = Durability::background});
    REQUIRE_OK(db);
    std::array<std::uint64_t, 3> digests{};
    for (int frame = 0; frame < 60; ++frame) {
      REQUIRE_OK(db->spawn_many(200, harbour::Ship{.seat = frame, .speed = frame}));
      REQUIRE_OK(db->frame().step());
      digests[frame % 3] = db->digest();
      REQUIRE_OK(db->save_world(std::to_string(frame % 3)));
      if (frame % 20 == 0) REQUIRE_OK(db->trim_memory());
    }
    for (std::size_t slot = 0; slot < digests.size(); ++slot) {
      REQUIRE_OK(db->load_world(std::to_string(slot)));
      CHECK(db->digest() == digests[slot]);
    }
  }
}

}  // namespace
}  // namespace tidepool::test
