// A database on its own thread. Each test waits for what it expects, so no result depends on speed.
#include "tidepool/runner.h"

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include "tests/bridge/harbour.h"
#include "tests/support/waiting.h"
#include "tidepool/inbox.h"
#include "tidepool/output.h"
#include "tidepool/recording.h"

namespace tidepool::test {
namespace {

using tidepool::testing::wait_until;
using Sprites = Output<harbour::sprites>;

constexpr double kQuickTick = 0.001;

TEST_CASE("a runner takes input, publishes frames and gives the database back") {
  harbour::Database db = open_harbour(2, {.fixed_step = kQuickTick});
  const Inbox inbox = *Inbox::open(db);
  Sprites sprites = *Sprites::open(db, {.capacity = 2});
  const Recording recording = *Recording::start(db);
  Runner runner = *Runner::start(db);
  CHECK_FAILS(refused, "does not own", Runner::start(db));
  CHECK_FAILS(refused, "does not own", Inbox::open(db));

  REQUIRE_OK(inbox.send(harbour::Steer{1, -1}));
  wait_until([&] {
    const auto frame = sprites.read();
    return !frame.rows().empty() && frame.rows()[1].x < 0;
  });
  REQUIRE_OK(runner.stop());
  CHECK(steers(db) == 1);

  harbour::Database again = open_harbour(2, {.fixed_step = kQuickTick});
  for (std::size_t frame = 0; frame < recording.size(); ++frame) REQUIRE_OK(recording.replay(again, frame));
  CHECK(again.digest() == db.digest());
  REQUIRE_OK(db.frame().step());
}

TEST_CASE("a suspended runner runs nothing, and does not catch up") {
  harbour::Database db = open_harbour(1, {.fixed_step = kQuickTick});
  std::vector<std::int64_t> ticks;
  std::atomic<std::size_t> frames = 0;
  REQUIRE_OK(db.frame().add_system({.name = "count", .phase = Phase::frame_end}, [&](const Frame& time) {
    ticks.push_back(time.fixed_tick);
    ++frames;
  }));
  Runner runner = *Runner::start(db);
  wait_until([&] { return frames > 0; });
  runner.suspend();
  const std::size_t before = frames;
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  CHECK(frames.load() == before);
  runner.resume();
  wait_until([&] { return frames > before; });
  runner.suspend();
  REQUIRE_OK(runner.stop());
  CHECK(ticks[before] == ticks[before - 1] + 1);
}

TEST_CASE("the first failure ends the run, and goes to the host") {
  harbour::Database db = open_harbour(1, {.fixed_step = kQuickTick});
  fail_in_frame(db, 3);
  std::atomic<bool> failed = false;
  Result<Runner> runner = Runner::start(db, {.on_failure = [&](const Status&) { failed = true; }});
  REQUIRE_OK(runner);
  wait_until([&] { return failed.load(); });
  CHECK_FAILS(constraint, "aground", runner->status());
  runner->suspend();
  runner->resume();
  CHECK_FAILS(constraint, "system `reef` failed", runner->stop());
  CHECK(db.frame().time().frame == 4);

  Runner second = *Runner::start(db);
  REQUIRE_OK(second.stop());
}

TEST_CASE("a system may suspend and stop its own runner") {
  harbour::Database db = open_harbour(1, {.fixed_step = kQuickTick});
  std::atomic<Runner*> known = nullptr;
  std::atomic<std::int64_t> last_frame = -1;
  REQUIRE_OK(db.frame().add_system({.name = "quit"}, [&](const Frame& time) -> Status {
    Runner* const own = known;
    if (own == nullptr) return {};
    own->suspend();
    Status stopped = own->stop();
    last_frame = time.frame;
    return stopped;
  }));
  Runner runner = *Runner::start(db);
  known = &runner;
  wait_until([&] { return last_frame >= 0; });
  REQUIRE_OK(runner.stop());
  CHECK(db.frame().time().frame == last_frame.load() + 1);
}

TEST_CASE("a runner that cannot start says why") {
  harbour::Database db = open_harbour(1);
  CHECK_FAILS(invalid_argument, "period", Runner::start(db, {.period = -1}));
  REQUIRE_OK(db.frame().frame_start(0));
  CHECK_FAILS(refused, "while a frame is open", Runner::start(db));
}

TEST_CASE("anything may end while a runner runs") {
  std::optional<harbour::Database> db(open_harbour(1, {.fixed_step = kQuickTick}));
  Sprites sprites = *Sprites::open(*db, {.capacity = 1});
  std::optional<Sprites> other(*Sprites::open(*db, {.capacity = 1}));
  std::optional<Inbox> inbox(*Inbox::open(*db));
  std::optional<Runner> runner(*Runner::start(*db));
  const auto let_frames_pass = [&] {
    const std::int64_t seen = sprites.read().time().frame;
    wait_until([&] { return sprites.read().time().frame > seen + 2; });
  };
  let_frames_pass();
  other.reset();
  inbox.reset();
  let_frames_pass();
  runner.reset();
  REQUIRE_OK(db->frame().step());

  Runner last = *Runner::start(*db);
  let_frames_pass();
  db.reset();
  last.suspend();
  REQUIRE_OK(last.stop());
}

}  // namespace
}  // namespace tidepool::test
