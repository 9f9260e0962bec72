// Inboxes, recordings and outputs on the interpreter, and what a frame with them allocates.
#include "tests/bridge/harbour.h"
#include "tests/support/allocations.h"
#include "tests/support/schemas.h"
#include "tidepool/inbox.h"
#include "tidepool/output.h"
#include "tidepool/recording.h"

namespace tidepool::test {
namespace {

using Seats = Output<harbour::sprites, &harbour::sprites::Row::seat>;

TEST_CASE("a game recorded on the interpreter replays from its bytes in generated code") {
  Database interpreted = *compiler::open_interpreted(testing::compile_file("tests/bridge/harbour.tide"), {});
  launch_ships(interpreted, 3);
  const Inbox inbox = *Inbox::open(interpreted);
  Seats first = *Seats::open(interpreted, {.capacity = 3});
  const Recording recording = *Recording::start(interpreted);
  for (int i = 0; i < 30; ++i) {
    REQUIRE_OK(inbox.send(harbour::Steer{i % 3, i}));
    REQUIRE_OK(interpreted.frame().pump(i % 4 * 0.011));
  }

  harbour::Database compiled = open_harbour(3);
  Seats second = *Seats::open(compiled, {.capacity = 3});
  const Recording decoded = *Recording::decode(*recording.encode());
  for (std::size_t frame = 0; frame < recording.size(); ++frame) REQUIRE_OK(decoded.replay(compiled, frame));
  CHECK(steers(compiled) > 20);
  CHECK(compiled.digest() == interpreted.digest());
  REQUIRE(first.read().rows().size() == 3U);
  REQUIRE(second.read().rows().size() == 3U);
  for (int seat = 0; seat < 3; ++seat) CHECK((*first.read().find(seat) == *second.read().find(seat)));
}

TEST_CASE("sending, delivering, publishing and reading allocate nothing") {
  harbour::Database db = open_harbour(100);
  const Inbox inbox = *Inbox::open(db, {.capacity = 4});
  const auto play = [&] { return inbox.send(harbour::Steer{0, 2}).ok() && db.frame().pump(kTick).ok(); };
  for (int i = 0; i < 5; ++i) REQUIRE(play());

  Seats seats = *Seats::open(db, {.capacity = 100});
  const std::uint64_t before = testing::allocations();
  int whole_frames = 0;
  for (int i = 0; i < 20; ++i) whole_frames += play() && seats.read().rows().size() == 100 ? 1 : 0;
  const std::uint64_t after = testing::allocations();
  CHECK(after == before);
  CHECK(whole_frames == 20);
}

}  // namespace
}  // namespace tidepool::test
