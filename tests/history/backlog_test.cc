// The bound on the events that are kept for a system that has stopped reading.
#include "backlog.tide.h"
#include "src/compiler/driver/console.h"
#include "tests/support/schemas.h"

namespace tidepool::testing {
namespace {

using backlog::Flow;
using backlog::Got;

struct Stream {
  Database& db;
  compiler::Console console;
  const std::vector<std::string>& log;

  void run(int rate, int frames, double seconds = 1.0 / 60) {
    db.singleton<Flow>().rate = rate;
    for (int frame = 0; frame < frames; ++frame) REQUIRE(db.frame().pump(seconds));
  }
  const Got& read_all() {
    db.singleton<Flow>().is_open = true;
    run(0, 1);
    db.singleton<Flow>().is_open = false;
    REQUIRE(console.run({"ask()"}));
    REQUIRE(console.run({"mourn()"}));
    return db.singleton<Got>();
  }
  std::int64_t missed(std::string_view system) const {
    return static_cast<std::int64_t>(db.frame().missed_events(system));
  }
};

template <class Test>
void with_each_stream(Options options, Test test) {
  static const auto kSchema = compile_file("tests/history/backlog.tide");
  std::vector<std::string> log;
  options.log = [&](LogLevel /*level*/, std::string_view line) { log.emplace_back(line); };
  Database compiled = *backlog::Database::open(options);
  Database interpreted = *compiler::open_interpreted(kSchema, options);
  for (Database* db : {&compiled, &interpreted}) {
    log.clear();
    test(Stream{*db, {*kSchema, *db}, log});
  }
  CHECK(compiled.digest() == interpreted.digest());
}

TEST_CASE("by default the events of a reader that never runs take bounded memory, and the host is told") {
  with_each_stream({}, [](Stream stream) {
    REQUIRE(stream.db.frame().set_enabled("slow", false));
    stream.run(200, 1000);
    const std::size_t bytes = stream.db.memory_report().bytes;
    stream.run(200, 1000);
    CHECK(stream.db.memory_report().bytes == bytes);
    REQUIRE(stream.log.size() == 3);
    CHECK(stream.log[0].starts_with(
        "system `ask` has stopped reading Tick, and misses all but the newest 65536"));
    const Got& got = stream.read_all();
    CHECK(got.asked == 65536);
    CHECK(got.oldest == 400000 - 65536);
    CHECK(got.asked + stream.missed("ask") == 400000);
    CHECK(got.gated + stream.missed("gated") == 400000);
    CHECK(got.gone + stream.missed("mourn") == 400000);
    CHECK(got.ticked == 400000);
  });
}

TEST_CASE("a burst is kept whole, however long its readers stay away") {
  with_each_stream({}, [](Stream stream) {
    stream.run(1, 400);
    stream.run(100000, 1);
    stream.run(0, 400);
    const Got& got = stream.read_all();
    for (const std::int64_t count : {got.asked, got.gated, got.slow, got.gone}) CHECK(count == 100400);
    CHECK(stream.log.empty());
  });
}

TEST_CASE("a reader that only waits for its turn or its tick misses nothing") {
  with_each_stream({.backlog_limit = 5}, [](Stream stream) {
    stream.run(2, 1401, 1e-6);
    const Got& got = stream.read_all();
    CHECK(got.slow == 2802);
    CHECK(got.ticked == 2802);
    CHECK(got.asked == 5);

    // With no game time, no tick is on the way.
    stream.run(2, 400, 0);
    CHECK(stream.missed("ticked") == 795);
  });
}

TEST_CASE("reading starts the wait afresh") {
  with_each_stream({.backlog_limit = 5}, [](Stream stream) {
    for (int round = 1; round <= 3; ++round) {
      stream.run(10, 300);
      CHECK(stream.read_all().asked == round * 3000);
    }
    stream.run(10, 301);
    CHECK(stream.missed("ask") == 3005);
  });
}

TEST_CASE("a restored or decoded world misses the same events") {
  with_each_stream({.backlog_limit = 5}, [](Stream stream) {
    for (const int frames : {200, 50}) {
      stream.run(3, frames);
      const Snapshot snapshot = *stream.db.snapshot();
      const Snapshot decoded = *stream.db.decode(*stream.db.encode(snapshot));
      stream.run(3, 150);
      const std::uint64_t digest = stream.db.digest();
      const std::int64_t missed = stream.missed("gated");
      CHECK(missed > 0);
      for (const Snapshot* again : {&snapshot, &decoded}) {
        REQUIRE(stream.db.restore(*again));
        stream.run(3, 150);
        CHECK(stream.db.digest() == digest);
        CHECK(stream.missed("gated") == missed);
      }
    }
    REQUIRE(stream.db.reset_frame_state());
    CHECK(stream.missed("gated") == 0);
  });
}

}  // namespace
}  // namespace tidepool::testing
