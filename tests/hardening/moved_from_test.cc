// A Database that was moved from refuses what it can, is empty for the rest, and can be used again.
#include <thread>

#include "tests/hardening/host.h"
#include "tidepool/binding.h"
#include "tidepool/csv.h"
#include "tidepool/inbox.h"
#include "tidepool/output.h"
#include "tidepool/prepare.h"
#include "tidepool/recording.h"
#include "tidepool/report.h"
#include "tidepool/runner.h"

namespace tidepool::testing {
namespace {

// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

TEST_CASE("each call on a Database that was moved from is refused or finds nothing") {
  host::Database db = *host::Database::open();
  const auto thing = *db.spawn(host::Node{}, host::Motion{});
  REQUIRE(db.pay(1));
  const Snapshot snapshot = *db.snapshot();
  const std::vector<std::uint8_t> bytes = *db.encode(snapshot);
  const auto nodes = db.table<host::Node>();
  {
    const host::Database heir = std::move(db);
    db.singleton<host::Tally>().n = 3;
    CHECK(heir.singleton<host::Tally>().n == 0);
    CHECK(nodes.find(thing));
  }

  const auto nothing = [](const auto& /*row*/) {};
  const auto succeed = [] { return Status(); };
  Scheduler& frame = db.frame();
  int position = 0;
  for (const Status& status : {db.spawn(host::Node{}).status(),
                               db.spawn_many(2, host::Node{}).status(),
                               db.clone(thing).status(),
                               db.destroy(thing),
                               db.in_scene({1}, succeed),
                               db.move_to_scene(thing, {1}),
                               db.unload_scene({1}),
                               db.transaction(succeed),
                               db.flush(),
                               db.backup("moved.db"),
                               db.reset_frame_state(),
                               Status(db.observe<host::Node>(nothing)),
                               Status(db.subscribe<host::Crew>(nothing)),
                               db.snapshot().status(),
                               db.restore(snapshot),
                               db.encode(snapshot).status(),
                               db.decode(bytes).status(),
                               db.statistics().status(),
                               db.table<host::Motion>().attach(thing),
                               db.table<host::Ping>().append({}),
                               db.table<host::Purse>().insert({}).status(),
                               db.pay(1),
                               db.speeds().status(),
                               db.speeds(nothing),
                               db.weigh(1),
                               frame.step(),
                               frame.pump(1),
                               frame.frame_start(1),
                               frame.update(),
                               frame.seal(),
                               frame.add_system({.name = "idle"}, [] {}),
                               frame.set_enabled("slow", false),
                               frame.set_time_scale(2),
                               frame.hold_calls(true),
                               frame.confirm(0),
                               prepare(db, "from Node n").status(),
                               load_csv_bytes(db, "Purse", "gold\n1\n", "rows"),
                               write_report(db, "moved.html"),
                               write_trace(db, "moved.json"),
                               Inbox::open(db).status(),
                               Recording::start(db).status(),
                               Runner::start(db).status(),
                               Output<host::speeds>::open(db, {.capacity = 1}).status()}) {
    CAPTURE(position);
    CHECK_MESSAGE(says(status, "this Database was moved from"), status.message());
    ++position;
  }
  CHECK_FALSE(db.is_alive(thing));
  CHECK_FALSE(db.table<host::Node>().find(thing));
  CHECK(db.table<host::Node>().by_team(0).empty());
  CHECK(db.table<host::Purse>().size() == 0);
  CHECK(db.table<host::Crew>().size() == 0);
  CHECK(db.scenes().empty());
  CHECK(db.migration_report().changes.empty());
  CHECK(db.memory_report().tables.size() == db.catalog().tables.size());
  CHECK(frame.last_report().frame == -1);
  CHECK_FALSE(Binding<int>(db).set(thing, 1));
  std::thread([&] { CHECK(db.table<host::Node>().size() == 0); }).join();

  // What stands in can be moved too.
  host::Database second = std::move(db);
  CHECK_FALSE(second.frame().step());
  CHECK_FALSE(db.frame().step());

  db = *host::Database::open();
  CHECK(db.spawn(host::Node{}));
  CHECK(frame.step());
  CHECK(db.pay(1));
}

TEST_CASE("the same holds on the interpreter, and after a move by assignment") {
  Database db = open_host(true);
  Database heir = open_host(true);
  REQUIRE(db.spawn(host::Node{}));
  heir = std::move(db);
  CHECK(says(db.frame().step(), "moved from"));
  CHECK(db.table<host::Node>().size() == 0);
  std::swap(db, heir);
  CHECK(db.frame().step());
  CHECK(db.table<host::Node>().size() == 1);
}

// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

}  // namespace
}  // namespace tidepool::testing
