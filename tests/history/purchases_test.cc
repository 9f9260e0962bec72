// Commands and `call`s where they meet snapshots, faults, a busy save and replays.
#include "tests/history/shop.h"
#include "tests/support/allocations.h"
#include "tidepool/recording.h"

namespace tidepool::testing {
namespace {

bool says(const Status& status, std::string_view text) {
  return status.message().find(text) != std::string::npos;
}

void meet_busy_save(Shop& shop, int serial) {
  shop.lock();
  shop.order(serial);
  REQUIRE(shop.frame().step().code() == Code::busy);
  REQUIRE(shop.frame().waiting_calls() == 1);
}

TEST_CASE("a command's events are in the digest, a snapshot and its bytes") {
  in_each_shop([](Shop& shop) {
    shop.step();
    const std::uint64_t before = shop.db().digest();
    REQUIRE(shop.pay(1));
    CHECK(shop.db().digest() != before);
    const Snapshot snapshot = *shop.db().snapshot();
    const Snapshot decoded = *shop.db().decode(*shop.db().encode(snapshot));
    shop.step();
    const std::uint64_t after = shop.db().digest();
    for (const Snapshot* again : {&snapshot, &decoded}) {
      REQUIRE(shop.db().restore(*again));
      shop.step();
      CHECK(shop.swords() == Serials{1});
      CHECK(shop.db().digest() == after);
    }
  });
}

TEST_CASE("a commit that fails sends no events") {
  in_each_shop([](Shop& shop) {
    const std::uint64_t digest = shop.db().digest();
    shop.lock();
    CHECK(shop.pay(1).code() == Code::busy);
    CHECK(shop.db().digest() == digest);
  });
}

TEST_CASE("a snapshot is refused while a transaction has events to send") {
  in_each_shop([](Shop& shop) {
    REQUIRE(shop.db().transaction([&]() -> Status {
      CHECK(shop.db().snapshot());
      TIDEPOOL_TRY(shop.pay(1));
      CHECK(says(shop.db().snapshot().status(), "take it after the commit"));
      return {};
    }));
  });
}

TEST_CASE("flush commits the calls that met a busy save, or fails") {
  in_each_shop([](Shop& shop) {
    meet_busy_save(shop, 1);
    CHECK(shop.db().flush().code() == Code::busy);
    shop.unlock();
    CHECK(shop.db().transaction([&] { return shop.db().flush(); }).code() == Code::refused);
    REQUIRE(shop.db().flush());
    CHECK(shop.receipts() == Serials{1});
    shop.step(2);
    CHECK(shop.receipts() == Serials{1});
    CHECK(shop.swords() == Serials{1});
  });
}

TEST_CASE("closing commits waiting calls, or logs their loss") {
  for (const bool stays_locked : {false, true}) {
    in_each_shop([&](Shop& shop) {
      meet_busy_save(shop, 1);
      if (!stays_locked) shop.unlock();
      shop.close();
      shop.unlock();
      CHECK(shop.receipts() == (stays_locked ? Serials{} : Serials{1}));
      CHECK(shop.has_logged("its waiting calls are lost") == stays_locked);
    });
  }
}

TEST_CASE("closing between two phases commits the calls of those that ran") {
  in_each_shop([](Shop& shop) {
    shop.order(1);
    REQUIRE(shop.frame().frame_start(0));
    REQUIRE(shop.frame().fixed_update());
    shop.close();
    CHECK(shop.receipts() == Serials{1});
  });
}

TEST_CASE("a backup has the waiting calls, or says that it lacks them") {
  in_each_shop([](Shop& shop) {
    REQUIRE(shop.pay(1));
    meet_busy_save(shop, 2);
    CHECK(says(shop.db().backup(shop.path("copy.db")), "lacks the waiting calls"));
    CHECK(receipts_in(shop.path("copy.db")) == Serials{1});
    shop.unlock();
    REQUIRE(shop.db().backup(shop.path("copy.db")));
    CHECK(receipts_in(shop.path("copy.db")) == Serials{1, 2});
  });
}

TEST_CASE("a snapshot is not encoded until its calls are in the save, and then has their events") {
  in_each_shop([](Shop& shop) {
    meet_busy_save(shop, 1);
    shop.unlock();
    const Snapshot snapshot = *shop.db().snapshot();
    CHECK(says(shop.db().encode(snapshot).status(), "flush() first"));
    REQUIRE(shop.db().flush());
    REQUIRE(shop.db().restore(*shop.db().decode(*shop.db().encode(snapshot))));
    shop.step(2);
    CHECK(shop.receipts() == Serials{1});
    CHECK(shop.swords() == Serials{1});
  });
}

TEST_CASE("each queued call that fails is logged, and stands in the way of no restore") {
  in_each_shop([](Shop& shop) {
    const Snapshot snapshot = *shop.db().snapshot();
    shop.step();
    shop.order(7);
    shop.order(14);
    shop.step();
    CHECK(shop.frame().last_report().calls.failures.size() == 2);
    CHECK(shop.has_logged("a queued call of `pay` failed in frame 1"));
    CHECK(std::ranges::count(shop.log, '\n') == 2);
    CHECK(shop.db().restore(snapshot));
  });
}

TEST_CASE("a restore across committed calls is refused, unless they are kept or it was decoded") {
  in_each_shop([](Shop& shop) {
    shop.order(1);
    const Snapshot snapshot = *shop.db().snapshot();
    const Snapshot foreign = *shop::Database::open()->snapshot();
    shop.step(2);
    const std::uint64_t digest = shop.db().digest();
    CHECK(shop.db().restore(snapshot).code() == Code::refused);
    CHECK(says(shop.db().restore(foreign), "playing their frames again would repeat them"));
    CHECK(shop.db().digest() == digest);
    CHECK(shop.db().restore(snapshot, {.keep_calls = true}));
    CHECK(shop.db().restore(*shop.db().decode(*shop.db().encode(snapshot))));
    CHECK(shop.receipts() == Serials{1});
  });
}

TEST_CASE("held calls outlast a flush, and a reset or closing says that it drops them") {
  in_each_shop([](Shop& shop) {
    REQUIRE(shop.frame().hold_calls(true));
    shop.order(1);
    shop.step();
    REQUIRE(shop.db().flush());
    CHECK(shop.frame().waiting_calls() == 1);
    CHECK(says(shop.db().encode(*shop.db().snapshot()).status(), "confirm that frame first"));
    REQUIRE(shop.db().reset_frame_state());
    CHECK(shop.has_logged("dropped 1 queued call of unconfirmed frames, because the frame state was reset"));
    shop.order(2);
    shop.step();
    shop.close();
    CHECK(shop.has_logged("because the database was closed"));
    CHECK(shop.receipts().empty());
  });
}

TEST_CASE("a warm rollback with held calls allocates nothing") {
  Database db = *shop::Database::open();
  REQUIRE(db.frame().hold_calls(true));
  Snapshot snapshot;
  // No frame is confirmed, so this measures the frames and not the save.
  const auto play = [&] {
    bool ok = db.snapshot(snapshot).ok();
    for (int frame = 0; frame < 3; ++frame)
      ok = ok && db.table<shop::Order>().append({1}) && db.frame().step();
    return ok && db.frame().waiting_calls() == 3 && db.restore(snapshot);
  };
  for (int round = 0; round < 4; ++round) REQUIRE(play());
  const auto before = allocations();
  const bool played = play();
  CHECK(allocations() == before);
  CHECK(played);
}

TEST_CASE("a replay runs no calls, and reaches the same digests") {
  in_each_shop([](Shop& shop) {
    // The first voucher's call meets a busy save, and the host flushes it between two frames.
    const auto give_voucher = [](Database& db, int frame) {
      if (frame < 3) REQUIRE(db.spawn(shop::Voucher{frame + 1}));
    };
    const Snapshot start = *shop.db().snapshot();
    Database fresh = *shop::Database::open();
    Recording recording = *Recording::start(shop.db());
    std::vector<std::uint64_t> digests;
    for (int frame = 0; frame < 5; ++frame) {
      give_voucher(shop.db(), frame);
      if (frame == 0) shop.lock();
      CHECK(shop.frame().step().ok() == (frame != 0));
      digests.push_back(shop.db().digest());
      shop.unlock();
      REQUIRE(shop.db().flush());
    }
    recording.stop();
    REQUIRE(shop.db().restore(start, {.keep_calls = true}));
    for (Database* db : {&shop.db(), &fresh}) {
      for (int frame = 0; frame < 5; ++frame) {
        give_voucher(*db, frame);
        REQUIRE(recording.replay(*db, frame));
        CHECK(db->digest() == digests[frame]);
      }
    }
    CHECK(shop.receipts() == Serials{1, 2, 3});
    CHECK(shop.swords() == Serials{1, 2, 3});
    CHECK(fresh.table<shop::Receipt>().empty());
  });
}

TEST_CASE("a standalone replay gets the events of calls once, however late they were committed") {
  in_each_shop([](Shop& shop) {
    const Recording recording = *Recording::start(shop.db(), {.standalone = true});
    std::vector<std::uint64_t> digests;
    for (int frame = 0; frame < 6; ++frame) {
      if (frame < 4) REQUIRE(shop.db().spawn(shop::Voucher{frame + 1}));
      if (frame == 1) shop.lock();
      CHECK(shop.frame().step().ok() == (frame != 1));
      digests.push_back(shop.db().digest());
      shop.unlock();
      REQUIRE(shop.db().flush());
    }
    Database fresh = *shop::Database::open();
    for (std::size_t frame = 0; frame < digests.size(); ++frame) {
      REQUIRE(recording.replay(fresh, frame));
      CHECK(fresh.digest() == digests[frame]);
    }
  });
}

TEST_CASE("a replay does not repeat the events that a restore has sent again") {
  in_each_shop([](Shop& shop) {
    const Recording recording = *Recording::start(shop.db());
    meet_busy_save(shop, 1);
    shop.unlock();
    const Snapshot snapshot = *shop.db().snapshot();
    shop.step(2);
    REQUIRE(shop.db().restore(snapshot));
    for (const int frame : {1, 2}) REQUIRE(recording.replay(shop.db(), frame));
    CHECK(shop.swords() == Serials{1});
  });
}

}  // namespace
}  // namespace tidepool::testing
