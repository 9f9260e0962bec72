// What a host sees of workers and fusion: the pool, an executor, faults, reports and parallel_each.
#include <chrono>
#include <mutex>
#include <set>
#include <thread>

#include "tests/ephemeral/support.h"
#include "tests/support/teams.h"
#include "tests/support/waiting.h"
#include "threads.tide.h"

namespace tidepool::test {
namespace {

using threads::Body;

// Enough for one worker to fuse systems.
constexpr int kBodies = 33'000;
const Options kFourWorkers{.workers = 4, .min_rows_per_worker = 1, .adapt_workers = false};

threads::Database open_bodies(Options options) {
  Result<threads::Database> db = threads::Database::open(std::move(options));
  REQUIRE_OK(db);
  REQUIRE_OK(db->spawn_many(kBodies, [](std::size_t i) { return Body{.team = static_cast<int>(i % 3000)}; }));
  return *std::move(db);
}

std::uint64_t digest_after_frames(Options options) {
  threads::Database db = open_bodies(std::move(options));
  for (int frame = 0; frame < 5; ++frame) {
    REQUIRE_OK(db.frame().step());
    // This leaves the index untidy for the next frame's probes.
    db.table<Body>().each([](auto body) { body.team = (body.team + body.id) % 3000; });
  }
  CHECK(db.singleton<threads::Tally>() == threads::Tally{5 * kBodies / 10, 5 * kBodies / 10});
  return db.digest();
}

// The number of bodies whose x is this.
int bodies_at(threads::Database& db, int x) {
  int count = 0;
  db.table<Body>().each([&](auto body) { count += body.x == x ? 1 : 0; });
  return count;
}

TEST_CASE("every team ends on the same digest") {
  const std::uint64_t digest = digest_after_frames({});
  testing::with_each_team([&](const std::string& team, const Options& options) {
    CAPTURE(team);
    CHECK(digest_after_frames(options) == digest);
  });
}

TEST_CASE("workers share a query, with the rows and the faults of one thread") {
  const auto run = [](Options options) {
    threads::Database db = open_bodies(std::move(options));
    std::vector<std::array<std::int64_t, 3>> rows;
    const auto keep = [&](const auto& row) { rows.push_back({row.team, *row.most, row.pairs}); };
    CHECK(db.best_by_team(kBodies - 5, keep).code() == Code::division_by_zero);
    REQUIRE_OK(db.best_by_team(0, keep));
    return rows;
  };
  const auto alone = run({});
  CHECK(alone.size() == 3000);
  CHECK(run(kFourWorkers) == alone);
  int rounds = 0;
  const auto backwards = [&](std::uint32_t count, Job job) {
    for (++rounds; count > 0;) job(--count);
  };
  CHECK(run({.workers = 3, .executor = backwards}) == alone);
  CHECK(rounds == 2);
}

TEST_CASE("workers share a query that scans no table, however few rows its list has") {
  int rounds = 0;
  const auto backwards = [&](std::uint32_t count, Job job) {
    for (++rounds; count > 0;) job(--count);
  };
  threads::Database alone = open_bodies({});
  threads::Database pooled = open_bodies(kFourWorkers);
  threads::Database hosted = open_bodies({.workers = 3, .executor = backwards});
  for (const int teams : {0, 1, 127, 1500}) {
    std::vector<std::pair<int, int>> expected;
    for (int team = 0; team < teams; ++team) {
      for (int id = team + 1; id <= kBodies; id += 3000) {
        if ((id + team) % 7 == 0) expected.emplace_back(team, id);
      }
    }
    for (threads::Database* db : {&alone, &pooled, &hosted}) {
      std::vector<std::pair<int, int>> rows;
      REQUIRE_OK(db->rivals(teams, [&](const auto& row) { rows.emplace_back(row.i, row.rival); }));
      CHECK(rows == expected);
    }
  }
  CHECK(rounds == 4);
}

TEST_CASE("an executor runs the work on the host's threads, unless there is too little") {
  int rounds = 0;
  const auto on_threads = [&](std::uint32_t count, Job job) {
    CHECK((count >= 2 && count <= 3));
    ++rounds;
    std::vector<std::thread> threads;
    for (std::uint32_t i = 0; i < count; ++i) threads.emplace_back(job, i);
    for (std::thread& thread : threads) thread.join();
  };
  const std::uint64_t digest = digest_after_frames({});
  CHECK(digest_after_frames({.workers = 3, .min_rows_per_worker = 100'000, .executor = on_threads}) ==
        digest);
  CHECK(rounds == 0);
  CHECK(digest_after_frames(
            {.workers = 3, .min_rows_per_worker = 100, .adapt_workers = false, .executor = on_threads}) ==
        digest);
  CHECK(rounds >= 5 * 3);
  const auto drops_it = [](std::uint32_t /*count*/, Job /*job*/) {};
  CHECK(digest_after_frames(
            {.workers = 3, .min_rows_per_worker = 100, .adapt_workers = false, .executor = drops_it}) ==
        digest);
}

TEST_CASE("the pool's workers wake to take rows") {
  threads::Database db = open_bodies(kFourWorkers);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::mutex mutex;
  std::set<std::thread::id> seen;
  const auto count_seen = [&] {
    const std::lock_guard lock(mutex);
    seen.insert(std::this_thread::get_id());
    return seen.size();
  };
  db.table<const Body>().parallel_each(
      [&](auto /*body*/) { tidepool::testing::wait_until([&] { return count_seen() >= 4; }); });
  CHECK(seen.size() == 4);
}

TEST_CASE("a count of workers out of range is refused") {
  CHECK_FAILS(invalid_argument, "workers must be from 1 to 256", threads::Database::open({.workers = 0}));
  CHECK_FAILS(invalid_argument, "workers must be from 1 to 256", threads::Database::open({.workers = 257}));
  CHECK_FAILS(invalid_argument, "min_rows_per_worker", threads::Database::open({.min_rows_per_worker = 0}));
}

TEST_CASE("a split system's fault names its lowest row, and takes back its effects and frame events") {
  testing::with_each_team([](const std::string& team, Options options) {
    CAPTURE(team);
    options.on_fault = OnFault::disable_system;
    std::string logged;
    options.log = [&](LogLevel /*level*/, std::string_view message) { logged = message; };
    threads::Database db = open_bodies(options);
    db.singleton<threads::Knob>().bad = 1500;
    REQUIRE_OK(db.frame().step());
    CHECK(has(logged, "system `spark` failed at row 1500"));
    CHECK(db.singleton<threads::Tally>() == threads::Tally{149, 0});
    CHECK(db.table<threads::Spark>().empty());
    CHECK(db.frame().is_enabled("greet"));
  });
}

TEST_CASE("each refused allocation of a split frame fails cleanly or not at all") {
  for (long countdown = 0;; ++countdown) {
    FlakyAllocator allocator;
    Options options = kFourWorkers;
    options.allocator = allocator.hook();
    threads::Database db = open_bodies(options);
    allocator.countdown = countdown;
    const Status status = db.frame().step();
    CHECK((status.ok() || status.code() == Code::out_of_memory));
    allocator.countdown = -1;
    REQUIRE_OK(db.frame().step());
    CHECK(db.table<threads::Spark>().size() == kBodies / 10);
    if (allocator.refusals == 0) break;
  }
}

TEST_CASE("fused systems are switched, substituted, reported and profiled one by one") {
  std::vector<std::string> brackets;
  Options options;
  SUBCASE("one worker") {}
  SUBCASE("four workers") { options = kFourWorkers; }
  SUBCASE("a profiler") {
    options.profiler = {[&](std::string_view name) { brackets.emplace_back(name); },
                        [&](std::string_view /*name*/) { brackets.emplace_back("end"); }};
  }
  threads::Database db = open_bodies(options);
  CHECK(has(db.frame().explain(), "fused with move\n    may overlap fade"));
  REQUIRE_OK(db.frame().step());
  CHECK(bodies_at(db, 1) == kBodies);
  for (const SystemReport& report : std::span(db.frame().last_report().systems).first(2)) {
    CHECK(report.runs == 1);
    CHECK(report.rows == kBodies);
    CHECK(report.nanoseconds > 0);
  }
  if (options.profiler.begin) {
    brackets.resize(4);
    CHECK(brackets == std::vector<std::string>{"push", "end", "move", "end"});
  }
  REQUIRE_OK(db.frame().set_enabled("push", false));
  REQUIRE_OK(db.frame().step());
  CHECK(bodies_at(db, 2) == kBodies);

  threads::Database other = open_bodies(options);
  REQUIRE_OK(other.frame().substitute(
      "push", [](Write<Body, &Body::v> bodies) { bodies.each([](auto body) { body.v = 7; }); }));
  CHECK_FALSE(has(other.frame().explain(), "fused with"));
  REQUIRE_OK(other.frame().step());
  CHECK(bodies_at(other, 7) == kBodies);
  CHECK(has(open_bodies({.fuse_systems = false}).frame().explain(), "not fused: fuse_systems is off"));
}

TEST_CASE("parallel_each visits each row once, and may read through other parameters") {
  testing::with_each_team([](const std::string& team, const Options& options) {
    CAPTURE(team);
    threads::Database db = open_bodies(options);
    REQUIRE_OK(db.table<threads::Kind>().insert({.id = 9, .bonus = 30}));
    REQUIRE_OK(db.table<threads::Kind>().insert({.id = 2, .bonus = 10}));
    REQUIRE_OK(db.frame().add_system(
        {.name = "shift", .phase = Phase::frame_end},
        [](Write<Body, &Body::x> places, Read<Body, &Body::v> speeds, Read<threads::Kind> kinds) {
          join(places, speeds).parallel_each([&](auto entity, auto place, auto speed) {
            place.x += speed.v + speeds.find(entity)->v;
            kinds.each([&](auto kind) { place.x += kind.bonus; });
          });
        }));
    REQUIRE_OK(db.frame().step());
    CHECK(bodies_at(db, 1 + 2 + 40) == kBodies);
  });
}

TEST_CASE("parallel_each refuses what only one thread may do, with any number of workers") {
  for (const Options& options : {Options(), kFourWorkers}) {
    threads::Database db = open_bodies(options);
    int mistake = 0;
    REQUIRE_OK(db.frame().add_system(
        {.name = "wrong", .phase = Phase::frame_end},
        [&](Read<Body> bodies, Commands<detail::DomainOf<Body>> commands, Emit<threads::Flash> flashes) {
          bodies.parallel_each([&](auto entity, auto body) {
            if (mistake == 0) commands.destroy(entity);
            if (mistake == 1) flashes.append({body.id});
            if (mistake == 2) static_cast<void>(bodies.by_team(body.team).size());
            if (mistake == 3) static_cast<void>(db.table<const Body>().size());
          });
        }));
    for (const char* action :
         {"record an effect", "send an event", "probe an index", "use the database's tables"}) {
      CHECK_FAILS(refused, "cannot " + std::string(action) + " inside parallel_each", db.frame().step());
      ++mistake;
    }
    REQUIRE_OK(db.frame().step());
    CHECK(db.table<Body>().size() == kBodies);
  }
}

}  // namespace
}  // namespace tidepool::test
