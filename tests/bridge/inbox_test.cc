// Events and requests from other threads, and their replay.
#include "tidepool/inbox.h"

#include <array>
#include <atomic>
#include <optional>
#include <random>
#include <thread>

#include "tests/bridge/harbour.h"
#include "tests/support/waiting.h"
#include "tidepool/recording.h"

namespace tidepool::test {
namespace {

using harbour::Steer;

TEST_CASE("an event waits for a tick, and is read in that tick") {
  harbour::Database db = open_harbour(1);
  Result<Inbox> inbox = Inbox::open(db, {.capacity = 256});
  REQUIRE_OK(inbox);
  Status sent = inbox->send(harbour::Steer{.seat = 0, .speed = 7});  // from any thread
  REQUIRE_OK(sent);
  REQUIRE_OK(db.frame().pump(0));
  CHECK(db.table<Steer>().empty());
  REQUIRE_OK(db.frame().pump(3 * kTick));
  CHECK(steers(db) == 1);
  CHECK(db.sprites()->at(0).x == 21);
}

TEST_CASE("a full inbox refuses events, and still takes requests") {
  harbour::Database db = open_harbour(1);
  const Inbox inbox = *Inbox::open(db, {.capacity = 3});
  REQUIRE_OK(inbox.send(Steer{0, 1}));
  REQUIRE_OK(inbox.pause());
  for (int round = 0; round < 4; ++round) {
    REQUIRE_OK(db.frame().step());
    for (int i = 0; i < 3; ++i) REQUIRE_OK(inbox.send(Steer{0, 1}));
    CHECK_FAILS(busy, "full with 3 events", inbox.send(Steer{0, 1}));
    CHECK(steers(db) == 1 + 3 * round);
  }
  REQUIRE_OK(inbox.step());
  REQUIRE_OK(db.frame().pump(0));
  CHECK(steers(db) == 13);
}

TEST_CASE("requests arrive while paused") {
  harbour::Database db = open_harbour(1);
  const Inbox inbox = *Inbox::open(db);
  REQUIRE_OK(inbox.pause());
  REQUIRE_OK(db.frame().pump(kTick));
  CHECK(db.frame().is_paused());
  CHECK(db.frame().time().frame == 0);

  REQUIRE_OK(inbox.step());
  REQUIRE_OK(inbox.step());
  for (const int ticks : {1, 2, 2}) {
    REQUIRE_OK(db.frame().pump(4 * kTick));
    CHECK(db.frame().time().fixed_tick == ticks);
  }

  REQUIRE_OK(inbox.step());
  REQUIRE_OK(db.frame().frame_start(0));
  CHECK(db.frame().ticks_due() == 1U);
  REQUIRE_OK(db.frame().fixed_update());
  REQUIRE_OK(db.frame().frame_end());

  CHECK_FAILS(invalid_argument, "time scale", inbox.set_time_scale(-1));
  REQUIRE_OK(inbox.set_time_scale(2));
  REQUIRE_OK(inbox.resume());
  REQUIRE_OK(db.frame().pump(kTick));
  CHECK(db.frame().time().fixed_tick == 5);

  // A request is taken once, and does not undo what the owner does later.
  db.frame().pause();
  REQUIRE_OK(db.frame().pump(kTick));
  CHECK(db.frame().is_paused());
}

TEST_CASE("each sender's events arrive once and in order") {
  static constexpr int kEach = 500;
  harbour::Database db = open_harbour(0);
  std::array<int, 3> next{};
  int disorders = 0;
  REQUIRE_OK(db.frame().add_system({.name = "listen", .phase = Phase::fixed_update}, [&](Read<Steer> events) {
    events.each([&](const Steer& steer) { disorders += steer.speed == next[steer.seat]++ ? 0 : 1; });
  }));
  const Inbox inbox = *Inbox::open(db, {.capacity = 16});
  std::atomic<int> finished = 0;
  std::vector<std::thread> senders;
  for (int seat = 0; seat < 3; ++seat) {
    senders.emplace_back([inbox, seat, &finished] {
      for (int i = 0; i < kEach; ++i) {
        tidepool::testing::wait_until([&] { return inbox.send(Steer{seat, i}).code() != Code::busy; });
      }
      ++finished;
    });
  }
  bool all_ran = true;
  tidepool::testing::wait_until([&] {
    all_ran = db.frame().step().ok() && all_ran;
    return finished == 3;
  });
  for (std::thread& sender : senders) sender.join();
  REQUIRE_OK(db.frame().step());
  CHECK(all_ran);
  CHECK(disorders == 0);
  for (const int count : next) CHECK(count == kEach);
}

TEST_CASE("events that the database has no memory for stay in the inbox") {
  FlakyAllocator allocator;
  std::vector<std::string> lines;
  Options options = logging_to(lines);
  options.allocator = allocator.hook();
  harbour::Database db = open_harbour(1, options);
  const Inbox inbox = *Inbox::open(db);
  REQUIRE_OK(db.frame().step());
  REQUIRE_OK(inbox.send(Steer{0, 2}));
  allocator.countdown = 0;
  REQUIRE_OK(db.frame().step());
  CHECK(steers(db) == 0);
  REQUIRE(lines.size() == 1U);
  CHECK(has(lines[0], "the inbox keeps its events"));
  REQUIRE_OK(db.frame().step());
  CHECK(steers(db) == 1);
}

TEST_CASE("either an inbox or its database may end first") {
  std::optional<harbour::Database> db(open_harbour(1));
  CHECK_FAILS(invalid_argument, "capacity", Inbox::open(*db, {.capacity = 0}));
  REQUIRE_OK(Inbox::open(*db)->send(Steer{0, 1}));
  REQUIRE_OK(db->frame().step());
  CHECK(steers(*db) == 0);

  const Inbox inbox = *Inbox::open(*db);
  db.reset();
  CHECK_FAILS(refused, "closed", inbox.send(Steer{0, 1}));
  CHECK_FAILS(refused, "closed", inbox.pause());
}

Status run_by_phases(Database& db, const Inbox& inbox) {
  TIDEPOOL_TRY(db.frame().frame_start(kTick / 3));
  TIDEPOOL_TRY(db.frame().fixed_update());
  TIDEPOOL_TRY(inbox.send(Steer{1, -4}));
  TIDEPOOL_TRY(db.frame().fixed_update());
  return db.frame().frame_end();
}

TEST_CASE("a replay has the recorded digest after every frame") {
  harbour::Database db = open_harbour(4);
  const Inbox inbox = *Inbox::open(db);
  Recording recording = *Recording::start(db);
  std::vector<std::uint64_t> digests;
  std::mt19937 random(1);
  const auto roll = [&](unsigned sides) { return static_cast<int>(random() % sides); };
  for (int turn = 0; turn < 200; ++turn) {
    for (int i = roll(3); i > 0; --i) REQUIRE_OK(inbox.send(Steer{roll(4), roll(9)}));
    if (roll(5) == 0) REQUIRE_OK(inbox.send(harbour::Horn{roll(9), 1}));
    if (roll(12) == 0) REQUIRE_OK(inbox.pause());
    if (roll(4) == 0) REQUIRE_OK(inbox.resume());
    if (roll(8) == 0) REQUIRE_OK(inbox.step());
    if (roll(8) == 0) REQUIRE_OK(inbox.set_time_scale(roll(5) / 2.0));
    REQUIRE_OK(roll(10) == 0 ? run_by_phases(db, inbox) : db.frame().pump(roll(40) / 1000.0));
    if (recording.size() > digests.size()) digests.push_back(db.digest());
  }
  recording.stop();
  REQUIRE_OK(db.frame().step());
  REQUIRE(recording.size() == digests.size());
  REQUIRE(digests.size() > 100U);

  harbour::Database again = open_harbour(4);
  const Inbox live = *Inbox::open(again);
  REQUIRE_OK(live.send(Steer{0, 1000}));
  REQUIRE_OK(live.pause());
  for (std::size_t frame = 0; frame < recording.size(); ++frame) {
    REQUIRE_OK(recording.replay(again, frame));
    CHECK(again.digest() == digests[frame]);
  }
  const std::int64_t replayed = steers(again);
  REQUIRE_OK(again.frame().step());
  CHECK(steers(again) == replayed + 1);
}

TEST_CASE("a replay fails where the recorded game did, and is refused where it cannot match") {
  std::optional<harbour::Database> db(open_harbour(2));
  fail_in_frame(*db, 1);
  const Recording recording = *Recording::start(*db);
  for (const bool runs : {true, false, true}) CHECK(db->frame().step().ok() == runs);
  const std::uint64_t digest = db->digest();
  db.reset();

  harbour::Database same = open_harbour(2);
  fail_in_frame(same, 1);
  CHECK_FAILS(incompatible, "in order", recording.replay(same, 1));
  REQUIRE_OK(recording.replay(same, 0));
  CHECK_FAILS(constraint, "aground", recording.replay(same, 1));
  REQUIRE_OK(recording.replay(same, 2));
  CHECK(same.digest() == digest);
  CHECK_FAILS(out_of_range, "has 3 frames", recording.replay(same, 3));

  harbour::Database sound = open_harbour(2);
  REQUIRE_OK(recording.replay(sound, 0));
  CHECK_FAILS(incompatible, "did not fail now", recording.replay(sound, 1));
  REQUIRE_OK(sound.frame().step());

  harbour::Database crowded = open_harbour(3);
  CHECK_FAILS(incompatible, "digest", recording.replay(crowded, 0));
  harbour::Database slow = open_harbour(2, {.fixed_step = 0.5});
  CHECK_FAILS(incompatible, "fixed_step", recording.replay(slow, 0));
}

}  // namespace
}  // namespace tidepool::test
